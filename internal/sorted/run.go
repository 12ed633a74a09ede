package sorted

import (
	"bufio"
	"errors"
	"io"
	"os"
	"slices"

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
	loaded  int
	block   []byte
	records []record
}

// contents describes a run's blocks. A run that is kept has it after them.
type contents struct {
	// Lasts has the last key of each block, and Ends the offset after it.
	Lasts  []string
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
func (c *contents) find(key string) int {
	block, _ := slices.BinarySearch(c.Lasts, key)
	return block
}

// fill writes what some sources add up to, which is at most so many records.
func (r *run) fill(to io.Writer, count int, sources []source) error {
	r.Filter = newFilter(count)
	out := bufio.NewWriterSize(to, min(count, 16)*blockSize)
	var block []byte
	var last record
	var writeErr error
	endBlock := func() {
		r.Lasts = append(r.Lasts, string(last.key()))
		r.Ends = append(r.Ends, r.size()+int64(len(block)))
		_, writeErr = out.Write(block)
		block = block[:0]
	}
	err := merge(sources, func(next record) bool {
		if len(block) >= blockSize {
			endBlock()
		}
		block = append(block, next...)
		last = block[len(block)-len(next):]
		r.Filter.add(xxh3.Hash(next.key()))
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

// get returns a key's value, which is empty if it has none. That is valid until the next call.
func (r *run) get(key string) ([]byte, error) {
	if err := r.load(r.find(key)); err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(r.records, key, compareKey)
	if !found {
		return nil, nil
	}
	_, value := r.records[i].content()
	return value, nil
}

func (r *run) load(block int) (err error) {
	if block == r.loaded && len(r.records) > 0 {
		return nil
	}
	r.loaded = block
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
func (r *run) from(key string) source {
	block := r.find(key)
	var buffer, rest []byte
	return func() (next record, err error) {
		if len(rest) == 0 {
			if block == len(r.Ends) {
				return nil, nil
			}
			if buffer, err = r.read(block, buffer); err != nil {
				return nil, err
			}
			rest = buffer
			block++
		}
		next, rest = cutRecord(rest)
		return next, nil
	}
}

func sourcesOf(runs []*run, from string) (sources []source) {
	for _, r := range runs {
		sources = append(sources, r.from(from))
	}
	return sources
}
