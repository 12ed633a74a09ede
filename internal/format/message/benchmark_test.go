package message_test

import (
	"encoding/binary"
	"math"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/format/message"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

const (
	orderColumns = "id BIGINT, customer BIGINT, price DOUBLE, discount DOUBLE, status STRING, email STRING, at TIMESTAMP, tags ARRAY<STRING>"
	avroOrder    = `{"type":"record","name":"Order","fields":[
		{"name":"id","type":"long"}, {"name":"customer","type":"long"}, {"name":"price","type":"double"},
		{"name":"discount","type":"double"},
		{"name":"status","type":"string"}, {"name":"email","type":"string"},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}}, {"name":"tags","type":{"type":"array","items":"string"}}]}`
	protoOrder = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; message Order {
		int64 id = 1; int64 customer = 2; double price = 3; double discount = 4; string status = 5; string email = 6;
		google.protobuf.Timestamp at = 7; repeated string tags = 8; }`
)

func encodeOrder() (avro, proto []byte) {
	const seconds = 1_790_000_000
	for i, n := range []int64{123_456_789, 54_321} {
		avro = binary.AppendVarint(avro, n)
		proto = protowire.AppendVarint(protowire.AppendTag(proto, protowire.Number(1+i), protowire.VarintType), uint64(n))
	}
	for i, f := range []float64{149.95, math.Pi / 10} {
		avro = binary.LittleEndian.AppendUint64(avro, math.Float64bits(f))
		proto = protowire.AppendFixed64(protowire.AppendTag(proto, protowire.Number(3+i), protowire.Fixed64Type), math.Float64bits(f))
	}
	addText := func(number protowire.Number, text string) {
		avro = append(binary.AppendVarint(avro, int64(len(text))), text...)
		proto = protowire.AppendString(protowire.AppendTag(proto, number, protowire.BytesType), text)
	}
	addText(5, "shipped")
	addText(6, "someone@example.com")
	avro = binary.AppendVarint(binary.AppendVarint(avro, seconds*1000), 2)
	at := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), seconds)
	proto = protowire.AppendBytes(protowire.AppendTag(proto, 7, protowire.BytesType), at)
	addText(8, "gift")
	addText(8, "express")
	return append(avro, 0), proto
}

// BenchmarkOrder times one message from its bytes to a batch.
func BenchmarkOrder(b *testing.B) {
	avro, proto := encodeOrder()
	for _, c := range []struct {
		format, file, schema string
		data                 []byte
	}{{format.Avro, "s.avsc", avroOrder, avro}, {format.Protobuf, "s.proto", protoOrder, proto}} {
		for _, route := range []string{"columns", "records"} {
			b.Run(c.format+"/"+route, func(b *testing.B) {
				table, _ := schema.ParseDDL(orderColumns)
				set := options.Set{options.SchemaFile.Name: c.file}
				config, _ := column.NewConfig(column.Layout{Schema: table, Frozen: true}, set)
				builder := column.NewBuilder(config)
				builder.Enclose(&column.Message{}, false, false)
				var rows reader.Builder = builder
				if route == "records" {
					rows = struct{ reader.Builder }{builder}
				}
				files := message.SchemaFiles{c.file: []byte(c.schema)}
				d, err := format.NewMessageDecoder(message.Config{Format: c.format, Options: set, Files: files, Rows: rows})
				if err != nil {
					b.Fatal(err)
				}
				b.ReportAllocs()
				for b.Loop() {
					if err := d.Add(c.data, nil); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
