package sorted

import (
	"cmp"
	"slices"
)

// Batch gathers the records of one write, in any order.
type Batch struct {
	// chunks hold the records. Unlike one buffer, they are not copied as the batch grows.
	chunks [][]byte
	places []place
	size   int64
}

// place says where a record starts.
type place struct{ chunk, offset int32 }

const maxChunk = 256 << 10

// Put gives a key a value, which is not empty, in the place of any that it has.
func (b *Batch) Put(key string, value []byte) { b.add(key, "", value) }

// Toggle adds a member, which is not empty, to a key's set, or takes it out if it is there. The
// two cancel when their runs are merged, so a set whose members come and go stays quick to read.
func (b *Batch) Toggle(key, member string) { b.add(key, member, nil) }

// Len counts the records.
func (b *Batch) Len() int { return len(b.places) }

func (b *Batch) add(key, member string, value []byte) {
	const lengths = 8 // That is enough for most. Otherwise the chunk grows.
	size := len(key) + len(member) + len(value) + lengths
	last := len(b.chunks) - 1
	if last < 0 || len(b.chunks[last])+size > cap(b.chunks[last]) {
		b.chunks = append(b.chunks, make([]byte, 0, size+int(min(b.size, maxChunk))))
		last++
	}
	b.places = append(b.places, place{int32(last), int32(len(b.chunks[last]))})
	b.chunks[last] = appendRecord(b.chunks[last], key, member, value)
	b.size += int64(size)
}

func (b *Batch) at(p place) []byte { return b.chunks[p.chunk][p.offset:] }

// compare keeps equal records in the order in which they were added.
func (b *Batch) compare(x, y place) int {
	return cmp.Or(compareRecords(b.at(x), b.at(y)), cmp.Compare(x.chunk, y.chunk), cmp.Compare(x.offset, y.offset))
}

func (b *Batch) sorted() source {
	slices.SortFunc(b.places, b.compare)
	left := b.places
	return func() (record, error) {
		if len(left) == 0 {
			return nil, nil
		}
		r, _ := cutRecord(b.at(left[0]))
		left = left[1:]
		return r, nil
	}
}

func (b *Batch) reset() { *b = Batch{places: b.places[:0]} }
