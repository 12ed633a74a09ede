package sorted

import (
	"bytes"
	"encoding/binary"
)

// record is a key, a member and a value, each after its length. One with a member toggles that, and has no value.
type record []byte

func appendRecord(b []byte, key, member string, value []byte) []byte {
	b = append(binary.AppendUvarint(b, uint64(len(key))), key...)
	b = append(binary.AppendUvarint(b, uint64(len(member))), member...)
	return append(binary.AppendUvarint(b, uint64(len(value))), value...)
}

func cutPart(b []byte) (part, rest []byte) {
	length, size := binary.Uvarint(b)
	return b[size:][:length], b[size:][length:]
}

// cutRecord returns the record with which some bytes start.
func cutRecord(b []byte) (r record, rest []byte) {
	rest = b
	for range 3 {
		_, rest = cutPart(rest)
	}
	return b[:len(b)-len(rest)], rest
}

func (r record) key() []byte {
	key, _ := cutPart(r)
	return key
}

func (r record) content() (member, value []byte) {
	_, rest := cutPart(r)
	member, rest = cutPart(rest)
	value, _ = cutPart(rest)
	return member, value
}

func (r record) isToggle() bool {
	member, _ := r.content()
	return len(member) > 0
}

// compareRecords orders by key and then by member, so a key's value comes before its toggles.
func compareRecords(a, b record) int {
	if order := bytes.Compare(a.key(), b.key()); order != 0 {
		return order
	}
	first, _ := a.content()
	second, _ := b.content()
	return bytes.Compare(first, second)
}

// compareKey orders a record against a key.
func compareKey(r record, key string) int {
	switch own := r.key(); { // The operators do not copy the bytes, and strings.Compare would.
	case string(own) < key:
		return -1
	case string(own) == key:
		return 0
	}
	return 1
}
