package parquetwrite

import (
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/s2"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"
)

// scale estimates what a copied chunk would take if it were encoded anew. Writers keep dictionaries
// of values that never repeat, and may have been told to keep none for values that always do.
type scale struct {
	physical pq.Type
	// ownCodec says that the chunk does not have the table's codec, so its sizes under that come from samples.
	ownCodec bool

	dictionary, indexed, plain pageTally
	sample                     repeats
	compressed                 []byte
}

// pageTally adds up pages of one kind.
type pageTally struct {
	count                  int64 // of values
	levels, values, packed float64
	ratio                  float64
}

// trialBytes is how much of a page is compressed to learn its ratio.
const trialBytes = 32 << 10

func (s *scale) start(physical pq.Type, ownCodec bool) {
	s.physical = physical
	s.ownCodec = ownCodec
	s.dictionary = pageTally{}
	s.indexed = pageTally{}
	s.plain = pageTally{}
}

// add takes a page, and its size as it is to be written.
func (s *scale) add(in *CheckedPage, size int) {
	t := &s.plain
	count := in.Present
	switch {
	case in.IsDictionary:
		t = &s.dictionary
		count = in.Count
	case in.IsIndexed:
		t = &s.indexed
	case t.count == 0 && s.dictionary.count == 0 && s.physical != pq.Boolean:
		s.sample.count(in.Values, in.Present, s.physical == pq.ByteArray)
	}
	t.count += int64(count)
	t.levels += float64(len(in.Levels))
	t.values += float64(len(in.Values))
	if !s.ownCodec {
		t.packed += float64(size)
		return
	}
	if t.ratio == 0 && len(in.Values) > 0 {
		trial := in.Values[:min(len(in.Values), trialBytes)]
		s.compressed = s2.EncodeSnappy(s.compressed[:cap(s.compressed)], trial)
		t.ratio = float64(len(s.compressed)) / float64(len(trial))
	}
	t.packed += float64(len(in.Levels)) + t.ratio*float64(len(in.Values))
}

// leastRepeats is how often values must occur, in the mean, before the estimate of a dictionary's size is trusted.
const leastRepeats = 5

// Estimate says how a copied chunk compares with what encoding its values anew would give.
type Estimate struct {
	// FairSize is about what they would take in the best of the usual ways.
	FairSize int64
	// SharedSize is the part of that which would not grow with more rows.
	SharedSize int64
}

// chunkOverhead is about what a chunk takes in page headers and in the footer.
const chunkOverhead = 100

func (s *scale) estimate() Estimate {
	e := Estimate{FairSize: s.fairSize(), SharedSize: chunkOverhead}
	if s.dictionary.count*leastRepeats < s.indexed.count {
		e.SharedSize += int64(s.dictionary.packed)
	}
	return e
}

func (s *scale) fairSize() int64 {
	asItIs := s.dictionary.packed + s.indexed.packed + s.plain.packed
	other := asItIs
	switch count := float64(s.plain.count); {
	case s.dictionary.count > 0:
		perValue := s.dictionary.packed / float64(s.dictionary.count)
		other = perValue*float64(s.indexed.count) + s.indexed.levels + s.plain.packed
	case count > 0 && s.physical != pq.Boolean:
		distinct := s.sample.distinctAmong(count)
		if distinct*leastRepeats < count {
			other = distinct*s.plain.values/count + count*float64(bits.Len(uint(distinct)))/8 + s.plain.levels
		}
	}
	return int64(min(asItIs, other))
}

// sampleValues are enough to tell thousands of distinct values from tens of thousands.
const sampleValues = 2048

// repeats counts how often the first values of a chunk occur.
type repeats struct {
	values, distinct, once, twice float64
	// The table is at most half full. A slot's lowest bits count its hash, up to three.
	table [2 * sampleValues]uint64
}

// count takes a page's PLAIN values.
func (r *repeats) count(data []byte, count int, hasLengths bool) {
	clear(r.table[:])
	width := len(data) / max(count, 1)
	count = min(count, sampleValues)
	var reached [4]int // how many values have occurred at least so often
	for range count {
		if hasLengths {
			width = 4 + int(binary.LittleEndian.Uint32(data))
		}
		hash := xxh3.Hash(data[:width])
		data = data[width:]
		at := hash >> 2 % uint64(len(r.table))
		for r.table[at] != 0 && r.table[at]>>2 != hash>>2 {
			at = (at + 1) % uint64(len(r.table))
		}
		if times := r.table[at] & 3; times < 3 {
			r.table[at] = hash&^3 | (times + 1)
			reached[times+1]++
		}
	}
	r.values = float64(count)
	r.distinct = float64(reached[1])
	r.once = float64(reached[1] - reached[2])
	r.twice = float64(reached[2] - reached[3])
}

// distinctAmong estimates how many of so many values differ. It is Chao's estimate, which a few frequent values do not mislead.
func (r *repeats) distinctAmong(values float64) float64 {
	most := r.once * (values/r.values - 1)
	const leastEvidence = 8
	if r.twice < leastEvidence {
		return r.distinct + most
	}
	return r.distinct + min(r.once*r.once/(2*r.twice), most)
}
