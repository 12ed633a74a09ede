package delta

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/alluvia-dev/alluvia/internal/parquetfile"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// bitmapOf serializes deleted rows, after the format's magic number.
func bitmapOf(t *testing.T, rows ...uint64) []byte {
	t.Helper()
	data, err := roaring64.BitmapOf(rows...).ToBytes()
	must(t, err)
	return append(binary.LittleEndian.AppendUint32(nil, 1681511377), data...)
}

// framed puts a bitmap's length before it, and its checksum after.
func framed(bitmap []byte) []byte {
	length := binary.BigEndian.AppendUint32(nil, uint32(len(bitmap)))
	return binary.BigEndian.AppendUint32(append(length, bitmap...), crc32.ChecksumIEEE(bitmap))
}

func TestDeletionVectors(t *testing.T) {
	const id = "\x01\x23\x45\x67\x89\xab\xcd\xef\x01\x23\x45\x67\x89\xab\xcd\xef"
	const name = "ab/deletion_vector_01234567-89ab-cdef-0123-456789abcdef.bin"
	first := bitmapOf(t, 3, 4, 7)
	second := bitmapOf(t, 0, 1<<33)
	// The file starts with its version, and holds two vectors.
	file := slices.Concat([]byte{1}, framed(first), framed(second))
	store := storage.NewMemory()
	put(t, store, name, string(file))
	file[10] ^= 1
	put(t, store, "flipped.bin", string(file))

	stored := func(kind, path string, offset int, bitmap []byte, rows int64) *DeletionVector {
		return &DeletionVector{StorageType: kind, PathOrInlineDV: path, Offset: new(int32(offset)), SizeInBytes: int32(len(bitmap)), Cardinality: rows}
	}
	byID := "ab" + encodeZ85([]byte(id))
	for _, c := range []struct {
		name   string
		vector *DeletionVector
		rows   string
		err    error
	}{
		{name: "none", rows: "[]"},
		{name: "inline", vector: &DeletionVector{StorageType: "i", PathOrInlineDV: encodeZ85(first), Cardinality: 3}, rows: "[3 4 7]"},
		{name: "by its id", vector: stored("u", byID, 1, first, 3), rows: "[3 4 7]"},
		{name: "the second of a file", vector: stored("u", byID, 1+len(framed(first)), second, 2), rows: "[0 8589934592]"},
		{name: "by its path", vector: stored("p", name, 1, first, 3), rows: "[3 4 7]"},
		{name: "a flipped bit", vector: stored("p", "flipped.bin", 1, first, 3), err: parquetfile.ErrDamaged},
		{name: "a wrong offset", vector: stored("u", byID, 2, first, 3), err: parquetfile.ErrDamaged},
		{name: "a wrong count", vector: stored("u", byID, 1, first, 4), err: parquetfile.ErrDamaged},
		{name: "inline and cut short", vector: &DeletionVector{StorageType: "i", PathOrInlineDV: encodeZ85(first)[:20], Cardinality: 3}, err: parquetfile.ErrDamaged},
		{name: "a missing file", vector: stored("p", "gone.bin", 1, first, 3), err: storage.ErrNotExist},
	} {
		rows, err := tableIn(store).Deleted(ctx, File{Path: "data.parquet", DeletionVector: c.vector})
		if !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.err)
		}
		if err == nil {
			equal(t, c.name, fmt.Sprint(rows.ToArray()), c.rows)
		}
	}
}

func TestAFileIsKnownByItsPathAndItsDeletionVector(t *testing.T) {
	action := func(kind, vector string) string {
		return fmt.Sprintf(`{%q:{"path":"a","deletionVector":{"storageType":"i","pathOrInlineDv":%q}}}`+"\n", kind, vector)
	}
	// The add comes first, so a log read by path alone would lose the file.
	store := logOf(t, plainTable, addLine("a"), action("add", "one")+removeLine("a"), action("add", "two")+action("remove", "one"))
	files := liveFiles(t, load(t, store))
	if len(files) != 1 || files[0].DeletionVector.PathOrInlineDV != "two" {
		t.Errorf("got %+v", files)
	}
}
