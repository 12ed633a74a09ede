package sink

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/schema"
)

// partitioner numbers the partitions that rows belong to, in the order first seen.
type partitioner struct {
	columns    []partitionColumn
	numbers    map[string]int32
	partitions []delta.Partition
	ids        []int32
	key        []byte
}

type partitionColumn struct {
	name  string // physical
	typ   schema.Type
	field int
	// These are of the batch: the column, and its next value.
	column.Column
	next int
}

func newPartitioner(t schema.Type, settings delta.Settings) *partitioner {
	p := &partitioner{numbers: map[string]int32{}}
	for _, name := range settings.PartitionColumns {
		i := t.Column(name)
		c := partitionColumn{typ: t.Fields[i].Type, field: i}
		c.name, _ = t.Fields[i].Physical(settings.Mapped)
		p.columns = append(p.columns, c)
	}
	return p
}

// split returns the number of each row's partition. It is valid until the next call.
func (p *partitioner) split(b *column.Batch) []int32 {
	alike := true
	for i := range p.columns {
		c := &p.columns[i]
		c.Column = b.Field(c.field, c.Def)
		c.next = 0
		alike = alike && isRun(c.Def) && c.Same()
	}
	p.ids = resize(p.ids, b.Rows)
	for row := range p.ids {
		if alike && row > 0 {
			p.ids[row] = p.ids[0]
			continue
		}
		key := p.key[:0]
		for i := range p.columns {
			key = p.columns[i].appendKey(key, row)
		}
		p.key = key
		p.ids[row] = p.number(key)
	}
	return p.ids
}

func (p *partitioner) number(key []byte) int32 {
	id, ok := p.numbers[string(key)]
	if !ok {
		id = int32(len(p.partitions))
		p.numbers[string(key)] = id
		p.partitions = append(p.partitions, p.parseKey(key))
	}
	return id
}

// appendKey appends a row's value after its length. NULL and the empty string, which the log cannot tell apart, have none.
func (c *partitionColumn) appendKey(key []byte, row int) []byte {
	if c.Def[row] != c.MaxDef {
		return append(key, 0)
	}
	if c.next++; len(c.Ints) > 0 {
		return binary.BigEndian.AppendUint64(append(key, 8), uint64(c.Ints[c.next-1]))
	}
	value := c.Entry(int32(c.next - 1))
	return append(binary.AppendUvarint(key, uint64(len(value))), value...)
}

func (p *partitioner) parseKey(key []byte) delta.Partition {
	partition := delta.Partition{}
	for _, c := range p.columns {
		length, n := binary.Uvarint(key)
		if partition[c.name] = nil; length > 0 {
			partition[c.name] = new(partitionValue(c.typ, key[n:n+int(length)]))
		}
		key = key[n+int(length):]
	}
	return partition
}

// partitionValue writes a value as the log has it.
func partitionValue(t schema.Type, raw []byte) string {
	switch t.Kind {
	case schema.String:
		return string(raw)
	case schema.Decimal:
		return column.FormatDecimal(raw, t.Scale)
	}
	switch n := int64(binary.BigEndian.Uint64(raw)); t.Kind {
	case schema.Boolean:
		return strconv.FormatBool(n != 0)
	case schema.Float:
		return string(column.AppendFloat(nil, math.Float64frombits(uint64(n)), 32))
	case schema.Double:
		return string(column.AppendFloat(nil, math.Float64frombits(uint64(n)), 64))
	case schema.Date:
		return time.Unix(n*86_400, 0).UTC().Format(time.DateOnly)
	case schema.Timestamp:
		return time.UnixMicro(n).UTC().Format("2006-01-02T15:04:05.000000Z")
	case schema.TimestampNTZ:
		return time.UnixMicro(n).UTC().Format("2006-01-02 15:04:05.000000")
	default:
		return strconv.FormatInt(n, 10)
	}
}

// maxFolderName keeps names within what file systems take. Readers go by the log, so a name may be cut.
const maxFolderName = 160

// folder returns a partition's, with its last slash.
func (p *partitioner) folder(partition delta.Partition) string {
	if p == nil {
		return ""
	}
	var folder strings.Builder
	for _, c := range p.columns {
		value := "__HIVE_DEFAULT_PARTITION__"
		if v := partition[c.name]; v != nil && *v != "" {
			value = escapeFolder(*v)
		}
		name := escapeFolder(c.name) + "=" + value
		if len(name) > maxFolderName {
			cut := strings.ToValidUTF8(name[:maxFolderName-17], "")
			if i := strings.LastIndexByte(cut, '%'); i >= len(cut)-2 {
				cut = cut[:i]
			}
			name = fmt.Sprintf("%s-%016x", cut, xxh3.HashString(name))
		}
		folder.WriteString(name + "/")
	}
	return folder.String()
}

// escapeFolder follows Hive. It also escapes an end that some stores would drop.
func escapeFolder(text string) string {
	var out []byte
	for i, c := range []byte(text) {
		if c < ' ' || c == 0x7f || strings.IndexByte(`"#%'*/:=?\{[]^`, c) >= 0 || i == len(text)-1 && (c == ' ' || c == '.') {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}
