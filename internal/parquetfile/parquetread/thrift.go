package parquetread

import (
	"encoding/binary"
	"errors"
	"math"
)

// Footers and page headers are in Thrift's compact protocol. parquet-go reads all
// of their fields by reflection, which costs more than a small file's values do.

// These are the protocol's types. A struct's boolean has its value in its type.
const (
	thriftTrue = 1 + iota
	thriftFalse
	thriftByte
	thriftInt16
	thriftInt32
	thriftInt64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftStruct
	thriftUUID
)

// maxThriftDepth is far more than Parquet's structs nest.
const maxThriftDepth = 32

var (
	errThriftShort   = errors.New("it ends early")
	errThriftInvalid = errors.New("it is not valid Thrift")
	errThriftMissing = errors.New("it lacks a required field")
)

// thriftReader keeps its first error, and then gives zeros.
type thriftReader struct {
	data []byte
	at   int
	err  error
}

// thriftField is the field at hand of a struct. One whose type is not the format's counts as absent.
type thriftField struct {
	id   int
	kind byte
	read uint64 // a bit for each id
}

func (t *thriftReader) fail(err error) {
	if t.err == nil {
		t.err = err
	}
	t.at = len(t.data)
}

func (t *thriftReader) byte() byte {
	if t.at == len(t.data) {
		t.fail(errThriftShort)
		return 0
	}
	t.at++
	return t.data[t.at-1]
}

func (t *thriftReader) take(size uint64) []byte {
	if size > uint64(len(t.data)-t.at) {
		t.fail(errThriftShort)
		return nil
	}
	t.at += int(size)
	return t.data[t.at-int(size) : t.at]
}

func (t *thriftReader) unsigned() uint64 {
	n, size := binary.Uvarint(t.data[t.at:])
	switch {
	case size == 0:
		t.fail(errThriftShort)
	case size < 0:
		t.fail(errThriftInvalid)
	default:
		t.at += size
	}
	return n
}

func (t *thriftReader) signed() int64 {
	n := t.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

// next moves f to its struct's next field, and reports whether there is one.
func (t *thriftReader) next(f *thriftField) bool {
	head := t.byte()
	f.kind = head & 15
	f.id += int(head >> 4)
	if head>>4 == 0 && f.kind != 0 {
		f.id = int(t.signed())
	}
	return f.kind != 0
}

// require fails unless the struct had the fields with these ids.
func (t *thriftReader) require(f *thriftField, ids ...uint) {
	for _, id := range ids {
		if f.read&(1<<id) == 0 {
			t.fail(errThriftMissing)
		}
	}
}

// is reports whether the field's type is among some, and skips the field if not.
func (t *thriftReader) is(f *thriftField, first, last byte) bool {
	if f.kind < first || f.kind > last {
		t.skip(f)
		return false
	}
	f.read |= 1 << uint(f.id)
	return true
}

func (t *thriftReader) isStruct(f *thriftField) bool { return t.is(f, thriftStruct, thriftStruct) }

func (t *thriftReader) isFalse(f *thriftField) bool { return t.is(f, thriftFalse, thriftFalse) }

func (t *thriftReader) int64(f *thriftField) int64 {
	if !t.is(f, thriftInt16, thriftInt64) {
		return 0
	}
	return t.signed()
}

func (t *thriftReader) int32(f *thriftField) int32 {
	n := t.int64(f)
	if n < math.MinInt32 || n > math.MaxInt32 {
		t.fail(errThriftInvalid)
	}
	return int32(n)
}

func (t *thriftReader) binary(f *thriftField) []byte {
	if !t.is(f, thriftBinary, thriftBinary) {
		return nil
	}
	return t.take(t.unsigned())
}

// eachStruct calls read at the start of each struct in a list.
func (t *thriftReader) eachStruct(f *thriftField, read func()) {
	if !t.is(f, thriftList, thriftList) {
		return
	}
	count, kind := t.listHead()
	if count > 0 && kind != thriftStruct {
		t.fail(errThriftInvalid)
	}
	for ; count > 0 && t.err == nil; count-- {
		read()
	}
}

func (t *thriftReader) listHead() (count uint64, kind byte) {
	head := t.byte()
	count = uint64(head >> 4)
	if count == 15 {
		count = t.unsigned()
	}
	return count, head & 15
}

func (t *thriftReader) skip(f *thriftField) {
	if f.kind > thriftFalse {
		t.skipValue(f.kind, 0)
	}
}

func (t *thriftReader) skipValue(kind byte, depth int) {
	if depth > maxThriftDepth {
		t.fail(errThriftInvalid)
		return
	}
	switch kind {
	case thriftTrue, thriftFalse, thriftByte:
		t.byte()
	case thriftInt16, thriftInt32, thriftInt64:
		t.unsigned()
	case thriftDouble:
		t.take(8)
	case thriftUUID:
		t.take(16)
	case thriftBinary:
		t.take(t.unsigned())
	case thriftList, thriftSet:
		for count, element := t.listHead(); count > 0 && t.err == nil; count-- {
			t.skipValue(element, depth+1)
		}
	case thriftMap:
		t.skipMap(depth)
	case thriftStruct:
		for f := (thriftField{}); t.next(&f); {
			if f.kind > thriftFalse {
				t.skipValue(f.kind, depth+1)
			}
		}
	default:
		t.fail(errThriftInvalid)
	}
}

func (t *thriftReader) skipMap(depth int) {
	count := t.unsigned()
	if count == 0 {
		return
	}
	for kinds := t.byte(); count > 0 && t.err == nil; count-- {
		t.skipValue(kinds>>4, depth+1)
		t.skipValue(kinds&15, depth+1)
	}
}
