package sorted

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// record is a key's value, or with no value, a toggle of one of its members.
type record struct{ key, member, value []byte }

func (r record) isToggle() bool { return len(r.value) == 0 }

func (r record) compare(other record) int {
	if order := bytes.Compare(r.key, other.key); order != 0 {
		return order
	}
	return bytes.Compare(r.member, other.member)
}

func (r record) appendTo(b []byte) []byte {
	for _, part := range [...][]byte{r.key, r.member, r.value} {
		b = binary.AppendUvarint(b, uint64(len(part)))
		b = append(b, part...)
	}
	return b
}

// cutRecord undoes appendTo.
func cutRecord(b []byte) (r record, rest []byte) {
	r.key, b = cutPart(b)
	r.member, b = cutPart(b)
	r.value, b = cutPart(b)
	return r, b
}

func cutPart(b []byte) (part, rest []byte) {
	length, size := binary.Uvarint(b)
	return b[size:][:length], b[size:][length:]
}

// source gives records in order. Each is valid until the next call.
type source func() (r record, ok bool, err error)

// head is a source with its next record.
type head struct {
	record
	next source
}

// merge calls visit with what some sources add up to, until that returns false. The oldest source comes first.
func merge(sources []source, visit func(record) bool) error {
	var heads []head
	for _, next := range sources {
		first, ok, err := next()
		if err != nil {
			return err
		}
		if ok {
			heads = append(heads, head{first, next})
		}
	}
	// held is the last record so far. It counts unless it has cancelled a toggle.
	var held record
	var heldBytes []byte
	counts := false
	for len(heads) > 0 {
		i := least(heads)
		r := heads[i].record
		repeats := counts && r.compare(held) == 0
		if counts && !repeats && !visit(held) {
			return nil
		}
		counts = !repeats || !r.isToggle()
		heldBytes = r.appendTo(heldBytes[:0])
		held, _ = cutRecord(heldBytes)

		following, ok, err := heads[i].next()
		if err != nil {
			return err
		}
		heads[i].record = following
		if !ok {
			heads = slices.Delete(heads, i, i+1)
		}
	}
	if counts {
		visit(held)
	}
	return nil
}

// least returns the first of the heads with the least record. They are too few for a heap.
func least(heads []head) (at int) {
	for i := 1; i < len(heads); i++ {
		if heads[i].compare(heads[at].record) < 0 {
			at = i
		}
	}
	return at
}
