package delta

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

// WritesVectors reports whether rows are to be deleted by marking them, with their data files left as they are.
func (s *Snapshot) WritesVectors() bool { return s.has("deletionVectors") && s.isOn(deletionVectors) }

// Marking is a data file of the table, with all of its rows that are to count as deleted.
type Marking struct {
	Add     *Add
	Deleted *roaring64.Bitmap
	// Rows counts the deleted ones too.
	Rows int64
}

// WriteVectors stores the markings in one file, and returns the adds that are to take the place of theirs.
func (t *Table) WriteVectors(ctx context.Context, markings []Marking) ([]*Add, error) {
	const formatVersion = 1
	id := uuid.New()
	data := []byte{formatVersion}
	var adds []*Add
	for _, m := range markings {
		m.Deleted.RunOptimize()
		bitmap, err := m.Deleted.ToBytes()
		if err != nil {
			return nil, err
		}
		vector := append(binary.LittleEndian.AppendUint32(nil, vectorMagic), bitmap...)
		adds = append(adds, m.marked(&DeletionVector{
			StorageType:    "u",
			PathOrInlineDV: encodeZ85(id[:]),
			Offset:         new(int32(len(data))),
			SizeInBytes:    int32(len(vector)),
			Cardinality:    int64(m.Deleted.GetCardinality()),
		}))
		data = binary.BigEndian.AppendUint32(data, uint32(len(vector)))
		data = append(data, vector...)
		data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(vector))
	}
	if adds == nil {
		return nil, nil
	}
	return adds, storage.WriteBytes(ctx, t.Store, adds[0].DeletionVector.Path(), data)
}

// marked returns the add with a vector. Its statistics must then have the number of rows, and their bounds may be wide.
func (m Marking) marked(vector *DeletionVector) *Add {
	stats := map[string]json.RawMessage{}
	if m.Add.Stats != nil && (json.Unmarshal([]byte(*m.Add.Stats), &stats) != nil || stats == nil) {
		stats = map[string]json.RawMessage{}
	}
	stats["numRecords"] = strconv.AppendInt(nil, m.Rows, 10)
	stats["tightBounds"] = json.RawMessage("false")
	text, _ := json.Marshal(stats) // Each value is JSON.

	add := *m.Add
	add.DataChange = true
	add.DeletionVector = vector
	add.PartitionValues = orEmpty(add.PartitionValues)
	add.Stats = new(string(text))
	add.ParsedStats = nil
	add.ParsedPartition = nil
	return &add
}

// encodeZ85 pads the data with zeros to whole words of four bytes.
func encodeZ85(data []byte) string {
	data = slices.Concat(data, make([]byte, -len(data)&3))
	text := make([]byte, len(data)/4*5)
	for i := range len(data) / 4 {
		word := binary.BigEndian.Uint32(data[4*i:])
		for place := 4; place >= 0; place-- {
			text[5*i+place] = z85Digits[word%85]
			word /= 85
		}
	}
	return string(text)
}
