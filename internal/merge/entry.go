package merge

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// key stands for a row's key. With 96 bits, two of a billion keys share one in fewer than one of 10^11 tables.
type key struct {
	high uint64
	low  uint32
}

const keySize = 12

// hasher makes keys. Its seed is the stream's own, so that no sender can choose keys that collide.
type hasher uint64

func (h hasher) hash(columns []byte) key {
	sum := xxh3.Hash128Seed(columns, uint64(h))
	return key{high: sum.Hi, low: uint32(sum.Lo)}
}

func (k key) appendTo(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, k.high), k.low)
}

func readKey(data []byte) key {
	return key{high: binary.BigEndian.Uint64(data), low: binary.BigEndian.Uint32(data[8:])}
}

// role says what an entry is. Where two have the same order, the later role wins.
type role uint8

const (
	// A tombstone is the delete of an earlier batch. A carried one lies in a segment that this batch writes anew.
	tombstone role = iota
	carriedTombstone
	// stored is a row of the table.
	stored
	// These are the batch's events.
	upsert
	deletion
)

func (r role) isEvent() bool { return r >= upsert }

// entry is something that is known of a key.
type entry struct {
	key  key
	role role
	// file and row place an upsert or a stored row. file is an input's number.
	file, row int64
	order
}

// appendTo appends the entry in a form that lasts as long as its batch does.
func (e *entry) appendTo(dst []byte) []byte {
	dst = append(e.key.appendTo(dst), byte(e.role))
	for _, n := range [...]int64{e.file, e.row, e.origin, e.number, int64(len(e.sequence))} {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	dst = binary.LittleEndian.AppendUint64(dst, uint64(e.time))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(e.loaded))
	return append(dst, e.sequence...)
}

// read undoes appendTo, and returns the rest. The entry's sequence is a part of data.
func (e *entry) read(data []byte) (rest []byte) {
	e.key = readKey(data)
	e.role = role(data[keySize])
	data = data[keySize+1:]
	var numbers [5]int64
	for i := range numbers {
		n, size := binary.Uvarint(data)
		numbers[i] = int64(n)
		data = data[size:]
	}
	e.file, e.row, e.origin, e.number = numbers[0], numbers[1], numbers[2], numbers[3]
	e.time = int64(binary.LittleEndian.Uint64(data))
	e.loaded = int64(binary.LittleEndian.Uint64(data[8:]))
	data = data[16:]
	e.sequence = data[:numbers[4]]
	return data[numbers[4]:]
}
