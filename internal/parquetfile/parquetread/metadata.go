package parquetread

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
)

// This file picks what is needed out of footers and page headers. The numbers are the fields' ids in parquet.thrift.

// footer is a FileMetaData. It points into the bytes that it was parsed from.
type footer struct {
	// schema stays encoded, since it is mostly that of the file before.
	schema    []byte
	rows      int64
	groups    []rowGroup
	keys      []keyValue
	createdBy []byte
	encrypted bool

	chunks []chunk // of all groups
}

type rowGroup struct {
	rows   int64
	chunks []chunk
}

// chunk is a column's part of a row group.
type chunk struct {
	// file is empty unless the chunk lies in another.
	file                              []byte
	physical                          pq.Type
	codec                             pq.CompressionCodec
	start, size, unpackedSize, levels int64
}

func (c *chunk) end() int64 { return c.start + c.size }

type keyValue struct{ key, value []byte }

// parse reads a footer. lastSchema, if it is not empty, is a schema that was read before.
func (m *footer) parse(data, lastSchema []byte) error {
	*m = footer{groups: m.groups[:0], keys: m.keys[:0], chunks: m.chunks[:0]}
	t := &thriftReader{data: data}
	var f thriftField
	for t.next(&f) {
		switch f.id {
		case 1:
			t.int32(&f)
		case 2:
			m.schema = readSchema(t, &f, lastSchema)
		case 3:
			m.rows = t.int64(&f)
		case 4:
			t.eachStruct(&f, func() { m.addGroup(t) })
		case 5:
			t.eachStruct(&f, func() { m.addKey(t) })
		case 6:
			m.createdBy = t.binary(&f)
		case 8:
			m.encrypted = f.kind == thriftStruct
			t.skip(&f)
		default:
			t.skip(&f)
		}
	}
	t.require(&f, 1, 2, 3, 4)
	if t.at < len(data) {
		return fmt.Errorf("%d bytes follow its end", len(data)-t.at)
	}
	return t.err
}

func readSchema(t *thriftReader, f *thriftField, last []byte) []byte {
	if !t.is(f, thriftList, thriftList) {
		return nil
	}
	start := t.at
	if len(last) > 0 && bytes.HasPrefix(t.data[start:], last) {
		return t.take(uint64(len(last)))
	}
	t.skip(f)
	return t.data[start:t.at]
}

// elements decodes the schema.
func (m *footer) elements() ([]pq.SchemaElement, error) {
	var holder struct {
		Elements []pq.SchemaElement `thrift:"1,required"`
	}
	encoded := slices.Concat([]byte{1<<4 | thriftList}, m.schema, []byte{0})
	err := guard(func() error { return thrift.Unmarshal(new(thrift.CompactProtocol), encoded, &holder) })
	return holder.Elements, err
}

func (m *footer) addGroup(t *thriftReader) {
	var group rowGroup
	first := len(m.chunks)
	var f thriftField
	for t.next(&f) {
		switch f.id {
		case 1:
			t.eachStruct(&f, func() { m.chunks = append(m.chunks, readChunk(t)) })
		case 2:
			t.int64(&f)
		case 3:
			group.rows = t.int64(&f)
		default:
			t.skip(&f)
		}
	}
	t.require(&f, 1, 2, 3)
	group.chunks = m.chunks[first:]
	m.groups = append(m.groups, group)
}

func readChunk(t *thriftReader) (c chunk) {
	var f thriftField
	for t.next(&f) {
		switch f.id {
		case 1:
			c.file = t.binary(&f)
		case 2:
			t.int64(&f)
		case 3:
			if t.isStruct(&f) {
				c.readMetadata(t)
			}
		default:
			t.skip(&f)
		}
	}
	t.require(&f, 2)
	return c
}

func (c *chunk) readMetadata(t *thriftReader) {
	var dataStart, dictionaryStart int64
	var f thriftField
	for t.next(&f) {
		switch f.id {
		case 1:
			c.physical = pq.Type(t.int32(&f))
		case 2, 3:
			if t.is(&f, thriftList, thriftList) {
				t.skip(&f)
			}
		case 4:
			c.codec = pq.CompressionCodec(t.int32(&f))
		case 5:
			c.levels = t.int64(&f)
		case 6:
			c.unpackedSize = t.int64(&f)
		case 7:
			c.size = t.int64(&f)
		case 9:
			dataStart = t.int64(&f)
		case 11:
			dictionaryStart = t.int64(&f)
		default:
			t.skip(&f)
		}
	}
	t.require(&f, 1, 2, 3, 4, 5, 6, 7, 9)
	c.start = cmp.Or(dictionaryStart, dataStart)
}

func (m *footer) addKey(t *thriftReader) {
	var pair keyValue
	var f thriftField
	for t.next(&f) {
		switch f.id {
		case 1:
			pair.key = t.binary(&f)
		case 2:
			pair.value = t.binary(&f)
		default:
			t.skip(&f)
		}
	}
	t.require(&f, 1)
	m.keys = append(m.keys, pair)
}

func (m *footer) lookup(key string) ([]byte, bool) {
	for _, pair := range m.keys {
		if string(pair.key) == key {
			return pair.value, true
		}
	}
	return nil, false
}

// pageHeader is a PageHeader, with the fields of the header for its kind of page.
type pageHeader struct {
	kind               pq.PageType
	size, unpackedSize int32
	checksum           uint32
	// count is of levels, or of a dictionary's values.
	count    int32
	encoding pq.Encoding
	// These are of version 1.
	defEncoding, repEncoding pq.Encoding
	// These are of version 2.
	nulls, rows, defSize, repSize int32
	uncompressed                  bool
}

// parse returns how many bytes the header takes.
func (h *pageHeader) parse(data []byte) (int, error) {
	*h = pageHeader{}
	t := &thriftReader{data: data}
	described := pq.PageType(-1)
	var f thriftField
	for t.next(&f) {
		switch f.id {
		case 1:
			h.kind = pq.PageType(t.int32(&f))
		case 2:
			h.unpackedSize = t.int32(&f)
		case 3:
			h.size = t.int32(&f)
		case 4:
			h.checksum = uint32(t.int32(&f))
		case 5, 7, 8:
			if kind := pq.PageType(f.id - 5); kind != h.kind {
				t.skip(&f)
			} else if t.isStruct(&f) {
				described = kind
				h.readOwnHeader(t)
			}
		default:
			t.skip(&f)
		}
	}
	t.require(&f, 1, 2, 3)
	if described != h.kind {
		t.fail(errThriftMissing)
	}
	if min(h.size, h.unpackedSize, h.count-h.nulls, h.nulls, h.rows, h.defSize, h.repSize) < 0 {
		t.fail(errThriftInvalid)
	}
	return t.at, t.err
}

func (h *pageHeader) readOwnHeader(t *thriftReader) {
	isV1, isV2 := h.kind == pq.DataPage, h.kind == pq.DataPageV2
	var f thriftField
	for t.next(&f) {
		switch {
		case f.id == 1:
			h.count = t.int32(&f)
		case f.id == 2 && !isV2, f.id == 4 && isV2:
			h.encoding = pq.Encoding(t.int32(&f))
		case f.id == 3 && isV1:
			h.defEncoding = pq.Encoding(t.int32(&f))
		case f.id == 4 && isV1:
			h.repEncoding = pq.Encoding(t.int32(&f))
		case f.id == 2 && isV2:
			h.nulls = t.int32(&f)
		case f.id == 3 && isV2:
			h.rows = t.int32(&f)
		case f.id == 5 && isV2:
			h.defSize = t.int32(&f)
		case f.id == 6 && isV2:
			h.repSize = t.int32(&f)
		case f.id == 7 && isV2:
			h.uncompressed = t.isFalse(&f)
		default:
			t.skip(&f)
		}
	}
	switch {
	case isV1:
		t.require(&f, 1, 2, 3, 4)
	case isV2:
		t.require(&f, 1, 2, 3, 4, 5, 6)
	default:
		t.require(&f, 1, 2)
	}
}
