package merge

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sort"
)

// This file has the index of one data file: its rows' keys, sorted, in a file of the cache folder.
// A data file never changes, so its index never goes stale. One that is missing or damaged costs a scan.
//
// Blocks of rows come first. The tail has each block's first key and checksum, the time and the sequence
// of the latest row, the number of rows, its own length and its own checksum.

const (
	indexRowSize   = keySize + 4
	indexBlockRows = 256
	indexBlockSize = indexBlockRows * indexRowSize
	blockHeadSize  = 8 + 4
	tailEndSize    = 3 * 4
)

var (
	castagnoli      = crc32.MakeTable(crc32.Castagnoli)
	errDamagedIndex = errors.New("the index is damaged")
)

// indexRow is a key, with the row that has it. Its fields lie so that it takes no more memory than it does on disk.
type indexRow struct {
	high     uint64
	low, row uint32
}

// writeIndex sorts the rows. latest is the greatest of their bounds.
func writeIndex(path string, rows []indexRow, latest bound) error {
	slices.SortFunc(rows, func(a, b indexRow) int { return cmp.Compare(a.high, b.high) })
	file, err := os.CreateTemp(filepath.Dir(path), "new-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // It has that name only after a failure.
	out := bufio.NewWriterSize(file, 1<<20)
	var block, tail []byte
	for some := range slices.Chunk(rows, indexBlockRows) {
		block = block[:0]
		for _, r := range some {
			block = binary.BigEndian.AppendUint32(key{r.high, r.low}.appendTo(block), r.row)
		}
		tail = binary.BigEndian.AppendUint64(tail, some[0].high)
		tail = binary.BigEndian.AppendUint32(tail, crc32.Checksum(block, castagnoli))
		_, _ = out.Write(block) // Flush repeats any error.
	}
	tail = binary.BigEndian.AppendUint64(tail, uint64(latest.time))
	tail = append(tail, latest.sequence...)
	tail = binary.BigEndian.AppendUint32(tail, uint32(len(rows)))
	tail = binary.BigEndian.AppendUint32(tail, uint32(len(tail)+8))
	tail = binary.BigEndian.AppendUint32(tail, crc32.Checksum(tail, castagnoli))
	_, _ = out.Write(tail)
	if err := errors.Join(out.Flush(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// index is one that is open.
type index struct {
	file   io.ReaderAt
	rows   int
	heads  []byte
	latest bound
	// block has the one that was read last, whose number is held.
	block []byte
	held  int
}

func openIndex(file io.ReaderAt, size int64) (*index, error) {
	var end [tailEndSize]byte
	if _, err := file.ReadAt(end[:], size-tailEndSize); err != nil {
		return nil, err
	}
	rows, length := int64(binary.BigEndian.Uint32(end[:])), int64(binary.BigEndian.Uint32(end[4:]))
	headsSize := (rows + indexBlockRows - 1) / indexBlockRows * blockHeadSize
	if rows*indexRowSize+length != size || length < headsSize+8+tailEndSize {
		return nil, errDamagedIndex
	}
	tail := make([]byte, length)
	if _, err := file.ReadAt(tail, size-length); err != nil {
		return nil, err
	}
	if crc32.Checksum(tail[:length-4], castagnoli) != binary.BigEndian.Uint32(end[8:]) {
		return nil, errDamagedIndex
	}
	latest := bound{time: int64(binary.BigEndian.Uint64(tail[headsSize:])), sequence: tail[headsSize+8 : length-tailEndSize]}
	return &index{file: file, rows: int(rows), heads: tail[:headsSize], latest: latest, block: make([]byte, indexBlockSize), held: -1}, nil
}

func (x *index) firstOf(block int) uint64 {
	return binary.BigEndian.Uint64(x.heads[block*blockHeadSize:])
}

// find calls visit with the number of each row that has a key.
func (x *index) find(k key, visit func(row int64)) error {
	blocks := len(x.heads) / blockHeadSize
	notBefore := sort.Search(blocks, func(i int) bool { return x.firstOf(i) >= k.high })
	for number := max(notBefore-1, 0); number < blocks && x.firstOf(number) <= k.high; number++ {
		if err := x.load(number); err != nil {
			return err
		}
		first := sort.Search(len(x.block)/indexRowSize, func(i int) bool { return readKey(x.block[i*indexRowSize:]).high >= k.high })
		for rest := x.block[first*indexRowSize:]; len(rest) > 0 && readKey(rest).high == k.high; rest = rest[indexRowSize:] {
			if readKey(rest) == k {
				visit(int64(binary.BigEndian.Uint32(rest[keySize:])))
			}
		}
	}
	return nil
}

func (x *index) load(number int) error {
	if x.held == number {
		return nil
	}
	x.block = x.block[:min(x.rows-number*indexBlockRows, indexBlockRows)*indexRowSize]
	if _, err := x.file.ReadAt(x.block, int64(number)*indexBlockSize); err != nil {
		return err
	}
	if crc32.Checksum(x.block, castagnoli) != binary.BigEndian.Uint32(x.heads[number*blockHeadSize+8:]) {
		return errDamagedIndex
	}
	x.held = number
	return nil
}
