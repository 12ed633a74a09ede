package sorted

import (
	"cmp"
	"slices"
)

// Batch gathers the records of one write, in any order. It holds less than 4 GiB.
type Batch struct {
	data  []byte
	spans []span
}

// span has the offsets at which a record's parts start, and its end.
type span struct{ key, member, value, end uint32 }

// Put gives a key a value, which is not empty, in the place of any that it has.
func (b *Batch) Put(key, value []byte) { b.add(record{key: key, value: value}) }

// Toggle adds a member to a key's set, or takes it out if it is there. The two cancel
// when their runs are merged, so a set whose members come and go stays quick to read.
func (b *Batch) Toggle(key, member []byte) { b.add(record{key: key, member: member}) }

// Len counts the records.
func (b *Batch) Len() int { return len(b.spans) }

func (b *Batch) add(r record) {
	b.spans = append(b.spans, span{key: b.append(r.key), member: b.append(r.member), value: b.append(r.value), end: b.append(nil)})
}

// append returns the offset at which it has put some bytes.
func (b *Batch) append(part []byte) uint32 {
	start := len(b.data)
	if start+len(part) > cap(b.data) {
		b.data = slices.Grow(b.data, start+len(part)) // By itself, append would grow it by only a quarter.
	}
	b.data = append(b.data, part...)
	return uint32(start)
}

func (b *Batch) record(s span) record {
	return record{key: b.data[s.key:s.member], member: b.data[s.member:s.value], value: b.data[s.value:s.end]}
}

// sorted returns the records in order. Equal ones stay in the order in which they were added.
func (b *Batch) sorted() source {
	slices.SortFunc(b.spans, func(x, y span) int { return cmp.Or(b.record(x).compare(b.record(y)), cmp.Compare(x.key, y.key)) })
	left := b.spans
	return func() (r record, ok bool, _ error) {
		if len(left) == 0 {
			return r, false, nil
		}
		r = b.record(left[0])
		left = left[1:]
		return r, true, nil
	}
}

func (b *Batch) reset() {
	b.data = b.data[:0]
	b.spans = b.spans[:0]
}
