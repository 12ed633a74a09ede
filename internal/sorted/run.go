package sorted

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"
)

// blockSize is how many bytes of records are read for one lookup.
const blockSize = 8 << 10

// run is a file of blocks of records.
type run struct {
	name string // empty for a temporary file
	file *os.File
	hash xxh3.Uint128
	contents

	// records are those of the block that was last looked into. A listing asks for keys in order, so it mostly has the next too.
	block   []byte
	records []record
}

// contents describes a run's blocks. A run that is kept has it after them.
type contents struct {
	// Lasts has the last key of each block, and Ends the offset after it.
	Lasts  [][]byte
	Ends   []int64
	Filter filter
	Count  int
}

func (c *contents) size() int64 { return c.start(len(c.Ends)) }

func (c *contents) start(block int) int64 {
	if block == 0 {
		return 0
	}
	return c.Ends[block-1]
}

// find returns the first block that could have a key. It may be past the last.
func (c *contents) find(key []byte) int {
	block, _ := slices.BinarySearchFunc(c.Lasts, key, bytes.Compare)
	return block
}

// fill writes what some sources add up to, which is at most so many records.
func (r *run) fill(to io.Writer, count int, sources []source) error {
	r.Filter = newFilter(count)
	out := bufio.NewWriterSize(to, min(count, 16)*blockSize)
	var block, last []byte
	var writeErr error
	endBlock := func() {
		r.Lasts = append(r.Lasts, slices.Clone(last))
		r.Ends = append(r.Ends, r.size()+int64(len(block)))
		_, writeErr = out.Write(block)
		block = block[:0]
	}
	err := merge(sources, func(next record) bool {
		if len(block) >= blockSize {
			endBlock()
		}
		start := len(block)
		block = next.appendTo(block)
		last, _ = cutPart(block[start:])
		r.Filter.add(xxh3.Hash(next.key))
		r.Count++
		return writeErr == nil
	})
	if len(block) > 0 {
		endBlock()
	}
	return errors.Join(err, out.Flush()) // Flush repeats the error of any write.
}

func (r *run) read(block int, buffer []byte) ([]byte, error) {
	size := int(r.Ends[block] - r.start(block))
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := r.file.ReadAt(buffer, r.start(block))
	return buffer, err
}

// get returns a key's value, or nil. That is valid until the next call.
func (r *run) get(key []byte) ([]byte, error) {
	last := len(r.records) - 1
	isAtHand := last >= 0 && bytes.Compare(r.records[0].key, key) <= 0 && bytes.Compare(key, r.records[last].key) <= 0
	if !isAtHand {
		if err := r.load(r.find(key)); err != nil {
			return nil, err
		}
	}
	i, found := sort.Find(len(r.records), func(i int) int { return bytes.Compare(key, r.records[i].key) })
	if !found {
		return nil, nil
	}
	return r.records[i].value, nil
}

func (r *run) load(block int) (err error) {
	r.records = r.records[:0]
	if block == len(r.Ends) {
		return nil
	}
	if r.block, err = r.read(block, r.block); err != nil {
		return err
	}
	for rest := r.block; len(rest) > 0; {
		var next record
		next, rest = cutRecord(rest)
		r.records = append(r.records, next)
	}
	return nil
}

// from returns the records from the start of the first block that could have a key.
func (r *run) from(key []byte) source {
	block := r.find(key)
	var buffer, rest []byte
	return func() (next record, ok bool, err error) {
		if len(rest) == 0 {
			if block == len(r.Ends) {
				return next, false, nil
			}
			if buffer, err = r.read(block, buffer); err != nil {
				return next, false, err
			}
			rest = buffer
			block++
		}
		next, rest = cutRecord(rest)
		return next, true, nil
	}
}

func sourcesOf(runs []*run, from []byte) (sources []source) {
	for _, r := range runs {
		sources = append(sources, r.from(from))
	}
	return sources
}
