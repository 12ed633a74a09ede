package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/alluvia-dev/alluvia/internal/parquetfile"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

const (
	vectorMagic = 1681511377
	z85Digits   = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
)

// DeletionVector says where to find which rows of a data file are deleted.
type DeletionVector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDV string `json:"pathOrInlineDv"`
	Offset         *int32 `json:"offset,omitempty"`
	SizeInBytes    int32  `json:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality"`
	MaxRowIndex    *int64 `json:"maxRowIndex,omitempty"`
}

func (d *DeletionVector) id() string {
	switch {
	case d == nil:
		return ""
	case d.Offset == nil:
		return d.StorageType + d.PathOrInlineDV
	}
	return fmt.Sprintf("%s%s@%d", d.StorageType, d.PathOrInlineDV, *d.Offset)
}

// Path returns the vector's file in the table's store, or nothing if it has none.
func (d *DeletionVector) Path() string {
	const encodedID = 20
	switch {
	case d == nil:
	case d.StorageType == "p":
		return StorePath(d.PathOrInlineDV)
	case d.StorageType == "u" && len(d.PathOrInlineDV) >= encodedID:
		prefix := len(d.PathOrInlineDV) - encodedID
		return path.Join(d.PathOrInlineDV[:prefix], "deletion_vector_"+uuid.UUID(decodeZ85(d.PathOrInlineDV[prefix:])).String()+".bin")
	}
	return ""
}

func decodeZ85(text string) (data []byte) {
	for ; len(text) >= 5; text = text[5:] {
		var word uint32
		for i := range 5 {
			word = word*85 + uint32(strings.IndexByte(z85Digits, text[i]))
		}
		data = binary.BigEndian.AppendUint32(data, word)
	}
	return data
}

// Deleted returns the numbers of a data file's rows that are not in the table.
func (t *Table) Deleted(ctx context.Context, f File) (*roaring64.Bitmap, error) {
	rows, d := roaring64.New(), f.DeletionVector
	if d == nil {
		return rows, nil
	}
	data, where := decodeZ85(d.PathOrInlineDV), "the deletion vector of "+t.Store.Location(StorePath(f.Path))
	if d.Path() != "" {
		// Its length is before it, and its checksum after.
		framed, err := storage.ReadRange(ctx, t.Store, d.Path(), storage.Range{Offset: int64(*cmp.Or(d.Offset, new(int32))), Length: int64(max(d.SizeInBytes, 0)) + 8}, storage.Version{})
		if err != nil {
			return nil, err
		}
		data, where = nil, t.Store.Location(d.Path())
		if end := len(framed) - 4; end >= 4 && crc32.ChecksumIEEE(framed[4:end]) == binary.BigEndian.Uint32(framed[end:]) {
			data = framed[4:end]
		}
	}
	err := errors.New("its checksum or its start is wrong")
	if len(data) >= 4 && binary.LittleEndian.Uint32(data) == vectorMagic {
		_, err = rows.ReadFrom(bytes.NewReader(data[4:]))
	}
	if err == nil && int64(rows.GetCardinality()) != d.Cardinality {
		err = fmt.Errorf("it has %d rows, and the log says %d", rows.GetCardinality(), d.Cardinality)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w (%w)", where, parquetfile.ErrDamaged, err)
	}
	return rows, nil
}
