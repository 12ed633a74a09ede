package avroformat_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/format/formattest"
	"github.com/alluvia-dev/alluvia/internal/format/message"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// randomType is a writer's schema, a reader's that is mostly the same, and what appends a value of the writer's.
type randomType struct {
	written, wanted string
	appendValue     func([]byte) []byte
}

type generator struct {
	*rand.Rand
	names int
}

func (g *generator) name() string {
	g.names++
	return fmt.Sprintf("N%d", g.names)
}

func (g *generator) appendLong(dst []byte) []byte {
	n := g.Int64() >> (33 + g.IntN(31))
	switch g.IntN(40) {
	case 0:
		n = g.Int64() >> g.IntN(32)
	case 1:
		n = math.MaxInt64
	}
	return binary.AppendVarint(dst, n*int64(1-2*g.IntN(2)))
}

func (g *generator) appendDays(dst []byte) []byte {
	return binary.AppendVarint(dst, g.Int64N(400_000)-150_000)
}

func (g *generator) appendText(dst []byte) []byte {
	texts := []string{"", "7", "é\"", "2026-01-01", strings.Repeat("\x00", 70), fmt.Sprint(g.IntN(1000)), fmt.Sprint("k", g.IntN(1000))}
	text := texts[g.IntN(len(texts))]
	if g.IntN(100) == 0 {
		text = "\xff"
	}
	return appendSized(dst, text)
}

func appendSized(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func (g *generator) fixed(size int) func([]byte) []byte {
	return func(dst []byte) []byte {
		for range size {
			dst = append(dst, byte(g.Uint32()))
		}
		return dst
	}
}

func (g *generator) simple() (text string, appendValue func([]byte) []byte) {
	with := func(base, more string) string { return fmt.Sprintf(`{"type":%q,"name":%q,%s}`, base, g.name(), more) }
	appendDecimal := func(dst []byte) []byte { return appendSized(dst, string(g.fixed(g.IntN(5))(nil))) }
	appendNanos := func(dst []byte) []byte { return binary.AppendVarint(dst, g.Int64N(1e15)*1000+g.Int64N(30)/29) }
	choices := []struct {
		text        string
		appendValue func([]byte) []byte
	}{
		{`"null"`, g.fixed(0)},
		{`"boolean"`, g.fixed(1)},
		{`"int"`, g.appendLong},
		{`"long"`, g.appendLong},
		{`"float"`, g.fixed(4)},
		{`"double"`, g.fixed(8)},
		{`"string"`, g.appendText},
		{`"bytes"`, g.appendText},
		{with("fixed", `"size":3`), g.fixed(3)},
		{with("fixed", `"size":16,"logicalType":"uuid"`), g.fixed(16)},
		{with("fixed", `"size":12,"logicalType":"duration"`), g.fixed(12)},
		{with("fixed", `"size":4,"logicalType":"decimal","precision":9,"scale":2`), g.fixed(4)},
		{with("bytes", `"logicalType":"decimal","precision":12,"scale":3`), appendDecimal},
		{with("bytes", `"logicalType":"decimal","precision":50,"scale":3`), appendDecimal},
		{with("int", `"logicalType":"date"`), g.appendDays},
		{with("int", `"logicalType":"time-millis"`), g.appendLong},
		{with("long", `"logicalType":"timestamp-millis"`), g.appendLong},
		{with("long", `"logicalType":"local-timestamp-micros"`), g.appendLong},
		{with("long", `"logicalType":"timestamp-nanos"`), appendNanos},
		{with("int", `"connect.type":"int16"`), g.appendLong},
		{with("int", `"connect.name":"io.debezium.time.Date"`), g.appendDays},
		{with("long", `"connect.name":"io.debezium.time.MicroTimestamp"`), g.appendLong},
		{with("long", `"connect.name":"io.debezium.time.MicroTime"`), g.appendLong},
		{with("string", `"connect.name":"io.debezium.time.IsoDate"`), g.appendText},
		{with("bytes", `"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}`), appendDecimal},
		{with("bytes", `"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"-2"}`), appendDecimal},
	}
	choice := choices[g.IntN(len(choices))]
	return choice.text, choice.appendValue
}

func (g *generator) any(depth int) randomType {
	switch choice := g.IntN(12); {
	case choice == 0:
		enum := `{"type":"enum","name":"` + g.name() + `","default":"A","symbols":`
		appendSymbol := func(dst []byte) []byte { return binary.AppendVarint(dst, g.Int64N(21)/10) }
		return randomType{enum + `["A","B","C"]}`, enum + `["B","A"]}`, appendSymbol}
	case depth == 0 || choice > 5:
		text, appendValue := g.simple()
		t := randomType{text, text, appendValue}
		if g.IntN(8) == 0 {
			t.wanted, _ = g.simple()
		}
		return t
	case choice == 1:
		return g.record(depth)
	case choice == 2:
		return g.entries(`{"type":"array","items":%s}`, g.fixed(0), depth)
	case choice == 3:
		return g.entries(`{"type":"map","values":%s}`, g.appendText, depth)
	}
	branches := []randomType{{`"null"`, `"null"`, g.fixed(0)}, g.any(depth - 1), g.any(depth - 1)}[:2+g.IntN(2)]
	var written, wanted []string
	for _, b := range branches {
		written = append(written, b.written)
		wanted = append([]string{b.wanted}, wanted...)
	}
	return randomType{"[" + strings.Join(written, ",") + "]", "[" + strings.Join(wanted, ",") + "]", func(dst []byte) []byte {
		i := g.IntN(len(branches))
		return branches[i].appendValue(binary.AppendVarint(dst, int64(i)))
	}}
}

func (g *generator) entries(pattern string, appendKey func([]byte) []byte, depth int) randomType {
	entry := g.any(depth - 1)
	return randomType{fmt.Sprintf(pattern, entry.written), fmt.Sprintf(pattern, entry.wanted), func(dst []byte) []byte {
		for count := g.Int64N(3); count > 0; count = g.Int64N(2) {
			var block []byte
			for range count {
				block = entry.appendValue(appendKey(block))
			}
			if g.IntN(2) == 0 {
				dst = append(binary.AppendVarint(dst, count), block...)
			} else {
				dst = appendSized(binary.AppendVarint(dst, -count), string(block))
			}
		}
		return append(dst, 0)
	}}
}

func (g *generator) record(depth int) randomType {
	name := g.name()
	var fields []randomType
	var written, wanted []string
	keys := []string{"a", "b", "c", "d"}
	if g.IntN(6) == 0 {
		keys[1] = "A"
	}
	for _, key := range keys[:1+g.IntN(4)] {
		f := g.any(depth - 1)
		if g.IntN(30) == 0 {
			f = g.self(name, &fields)
		}
		fields = append(fields, f)
		written = append(written, fmt.Sprintf(`{"name":%q,"type":%s}`, key, f.written))
		if g.IntN(20) > 0 {
			wanted = append([]string{fmt.Sprintf(`{"name":%q,"type":%s}`, key, f.wanted)}, wanted...)
		}
	}
	wanted = append(wanted, `{"name":"new","type":{"type":"array","items":"int"},"default":[1,2]}`)
	start := `{"type":"record","name":"` + name + `","fields":[`
	return randomType{start + strings.Join(written, ",") + "]}", start + strings.Join(wanted, ",") + "]}", appendAll(&fields)}
}

func appendAll(fields *[]randomType) func([]byte) []byte {
	return func(dst []byte) []byte {
		for _, f := range *fields {
			dst = f.appendValue(dst)
		}
		return dst
	}
}

// self returns a field that may hold the record that it is in.
func (g *generator) self(name string, fields *[]randomType) randomType {
	text := `["null","` + name + `"]`
	return randomType{text, text, func(dst []byte) []byte {
		if g.IntN(5) > 1 {
			return append(dst, 0)
		}
		return appendAll(fields)(append(dst, 2))
	}}
}

func (g *generator) damage(data []byte) []byte {
	if len(data) == 0 || g.IntN(30) > 0 {
		return data
	}
	at := g.IntN(len(data))
	if g.IntN(3) == 0 {
		return data[:at]
	}
	data[at] = byte(g.Uint32())
	return data
}

func (g *generator) options(t randomType) options.Set {
	set := options.Set{options.Format.Name: format.Avro}
	for _, pair := range [][2]string{
		{options.AvroSchema.Name, t.wanted},
		{options.MaxRecordBytes.Name, fmt.Sprint(50 + g.IntN(3000))},
		{options.MaxNestingDepth.Name, fmt.Sprint(1 + g.IntN(4))},
		{options.DatetimeRebaseMode.Name, "EXCEPTION"},
	} {
		if g.IntN(4) == 0 {
			set[pair[0]] = pair[1]
		}
	}
	return set
}

func (g *generator) file(t randomType) formattest.Source {
	marker := strings.Repeat("#", 16)
	file := appendSized(appendSized([]byte("Obj\x01\x02"), "avro.schema"), t.written)
	file = append(file, "\x00"+marker...)
	for range 6 {
		count := g.Int64N(5)
		var block []byte
		for range count {
			block = t.appendValue(block)
		}
		file = append(appendSized(binary.AppendVarint(file, count), string(g.damage(block))), marker...)
	}
	set := g.options(t)
	return formattest.Source{Options: set, Push: func(b reader.Builder) string {
		report, err := format.NewReader(set, nil).Read(format.Input{Body: bytes.NewReader(file)}, b)
		return fmt.Sprint(report, err)
	}}
}

func (g *generator) messages(t randomType) formattest.Source {
	var all [][]byte
	for range 12 {
		all = append(all, g.damage(t.appendValue(nil)))
	}
	set := g.options(t)
	set[options.SchemaFile.Name] = "s.avsc"
	files := message.SchemaFiles{"s.avsc": []byte(t.written)}
	return formattest.Messages(message.Config{Format: format.Avro, Options: set, Files: files}, all)
}

func TestColumnsGiveWhatRecordsDo(t *testing.T) {
	const seeds = 300
	var fromFiles, fromMessages int
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
			root := g.record(3)
			if seed%5 == 0 {
				root = g.any(3)
			}
			fromFiles += formattest.CompareWithRecords(t, g.file(root), g.Rand)
			fromMessages += formattest.CompareWithRecords(t, g.messages(root), g.Rand)
		})
	}
	if min(fromFiles, fromMessages) < 10*seeds {
		t.Errorf("only %d rows of files and %d messages went as columns", fromFiles, fromMessages)
	}
}

func TestAFieldDoesNotFillTheColumnOfItsNullTwin(t *testing.T) {
	const text = `{"type":"record","name":"R","fields":[{"name":"a","type":["null","int"]},{"name":"A","type":"int"}]}`
	table, _ := schema.ParseDDL("a INT, _rescued_data STRING")
	set := options.Set{options.AvroSchema.Name: text}
	config, _ := column.NewConfig(column.Layout{Schema: table, Frozen: true}, set)
	b := column.NewBuilder(config)
	outcome := formattest.Messages(message.Config{Format: format.Avro, Options: set}, [][]byte{{0, 2}}).Push(b)
	if b.Counts().Rescued != 1 {
		t.Errorf("%s: got %+v, and want A rescued", outcome, b.Counts())
	}
}
