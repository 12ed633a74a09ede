package protoformat_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/format/formattest"
	"github.com/alluvia-dev/alluvia/internal/format/message"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// typesByWire has the types of fields, but for messages.
var typesByWire = map[protowire.Type][]string{
	protowire.VarintType:  {"bool", "int32", "int64", "uint32", "uint64", "sint32", "sint64", "E"},
	protowire.Fixed32Type: {"fixed32", "sfixed32", "float"},
	protowire.Fixed64Type: {"fixed64", "sfixed64", "double"},
	protowire.BytesType:   {"string", "bytes"},
}

const messageTypes = 3

type randomField struct {
	number protowire.Number
	wire   protowire.Type
	typ    string
	// fields is set for a message.
	fields *[]randomField
	label  string
	// key is set for a map.
	key *randomField
}

type generator struct {
	*rand.Rand
	messages [messageTypes][]randomField
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) field(number protowire.Number) randomField {
	switch g.IntN(8) {
	case 0:
		i := g.IntN(messageTypes)
		return randomField{number: number, wire: protowire.BytesType, typ: fmt.Sprint("M", i), fields: &g.messages[i]}
	case 1:
		parts := []randomField{{number: 1}, {number: 2}}
		return randomField{number: number, wire: protowire.BytesType, typ: "google.protobuf.Timestamp", fields: &parts}
	}
	wire := pick(g, protowire.VarintType, protowire.VarintType, protowire.Fixed32Type, protowire.Fixed64Type, protowire.BytesType)
	return randomField{number: number, wire: wire, typ: pick(g, typesByWire[wire]...)}
}

// source makes the message types, and returns their .proto file.
func (g *generator) source() string {
	syntax := pick(g, "proto2", "proto3", "proto3")
	plain := map[string]string{"proto2": "required"}[syntax]
	var text strings.Builder
	fmt.Fprintf(&text, `syntax = %q; import "google/protobuf/timestamp.proto"; enum E { A = 0; B = 1; C = 2; }`, syntax)
	for i := range g.messages {
		var oneof string
		fmt.Fprintf(&text, "message M%d {", i)
		for k := range g.IntN(6) {
			f := g.field(protowire.Number(k + 1 + 100*(g.IntN(6)/5)))
			f.label = pick(g, plain, plain, "optional", "optional", "repeated", "map", "oneof")
			line := fmt.Sprintf("%s f%d = %d;", f.typ, k, f.number)
			switch f.label {
			case "map":
				f.key = &randomField{number: 1, wire: protowire.BytesType, typ: "string"}
				if g.IntN(4) == 0 {
					f.key = &randomField{number: 1, typ: "int32"}
				}
				fmt.Fprintf(&text, "map<%s, %s> f%d = %d;", f.key.typ, f.typ, k, f.number)
			case "oneof":
				oneof += line
			default:
				text.WriteString(f.label + " " + line)
			}
			g.messages[i] = append(g.messages[i], f)
		}
		if oneof != "" {
			text.WriteString("oneof o {" + oneof + "}")
		}
		text.WriteString("}")
	}
	return text.String()
}

func (g *generator) appendValue(dst []byte, f randomField, depth int) []byte {
	number := pick(g, 0, 1, 2, 1, 2, 1<<31, 1<<32, 1<<63, g.Uint64()>>g.IntN(64))
	switch {
	case f.fields != nil:
		return protowire.AppendBytes(dst, g.message(*f.fields, depth+1))
	case f.wire == protowire.BytesType && g.IntN(50) == 0:
		return protowire.AppendString(dst, "\xff")
	case f.wire == protowire.BytesType:
		return protowire.AppendString(dst, pick(g, "", "7", "é\"", strings.Repeat("\x00", 70), fmt.Sprint(number)))
	case f.wire == protowire.Fixed32Type:
		return protowire.AppendFixed32(dst, uint32(number))
	case f.wire == protowire.Fixed64Type:
		return protowire.AppendFixed64(dst, number)
	}
	return protowire.AppendVarint(dst, number)
}

// appendField now and then gives it the wrong wire type, or an unknown number.
func (g *generator) appendField(dst []byte, f randomField, depth int) []byte {
	if g.IntN(60) == 0 {
		f = g.field(f.number + protowire.Number(g.IntN(2)))
	}
	var inner []byte
	switch {
	case f.key != nil:
		inner = g.message([]randomField{*f.key, {number: 2, wire: f.wire, fields: f.fields}}, depth)
	case f.label == "repeated" && f.wire != protowire.BytesType && g.IntN(2) == 0:
		for range g.IntN(3) {
			inner = g.appendValue(inner, f, depth)
		}
	default:
		return g.appendValue(protowire.AppendTag(dst, f.number, f.wire), f, depth)
	}
	return protowire.AppendBytes(protowire.AppendTag(dst, f.number, protowire.BytesType), inner)
}

func (g *generator) message(fields []randomField, depth int) (data []byte) {
	if depth > 4 {
		return nil
	}
	for round := range 2 {
		for _, f := range fields {
			repeats := f.label == "repeated" || f.key != nil
			if (round == 0 || repeats || g.IntN(40) == 0) && g.IntN(4) > 0 {
				data = g.appendField(data, f, depth)
			}
		}
	}
	if len(data) > 0 && g.IntN(50) == 0 {
		data[g.IntN(len(data))] = byte(g.Uint32())
	}
	return data
}

func TestColumnsGiveWhatRecordsDo(t *testing.T) {
	const seeds = 400
	taken := 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
			files := message.SchemaFiles{"s.proto": []byte(g.source())}
			set := options.Set{options.SchemaFile.Name: "s.proto", options.MessageName.Name: "M0"}
			for _, pair := range [][2]string{
				{options.EmitDefaults.Name, "true"},
				{options.EnumsAsInts.Name, "true"},
				{options.MaxRecordBytes.Name, fmt.Sprint(50 + g.IntN(3000))},
				{options.MaxNestingDepth.Name, fmt.Sprint(1 + g.IntN(6))},
			} {
				if g.IntN(4) == 0 {
					set[pair[0]] = pair[1]
				}
			}
			var all [][]byte
			for range 30 {
				all = append(all, g.message(g.messages[0], 0))
			}
			source := formattest.Messages(message.Config{Format: format.Protobuf, Options: set, Files: files}, all)
			taken += formattest.CompareWithRecords(t, source, g.Rand)
		})
	}
	if taken < 30*seeds {
		t.Errorf("only %d messages went as columns", taken)
	}
}

func TestAKeyOfTwoWireTypesCostsOnlyItsMessage(t *testing.T) {
	d, err := format.NewMessageDecoder(message.Config{
		Format:  format.Protobuf,
		Options: options.Set{options.SchemaFile.Name: "s.proto"},
		Files:   message.SchemaFiles{"s.proto": []byte(`syntax = "proto3"; message M { map<string, int32> m = 1; }`)},
		Rows:    &formattest.Recorder{},
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := d.Add([]byte("\x0a\x05\x0a\x01k\x08\x01"), nil); !errors.As(err, new(message.Undecodable)) {
		t.Errorf("got %v", err)
	}
}
