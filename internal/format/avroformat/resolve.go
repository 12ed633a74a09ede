package avroformat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// This file matches a writer's schema with a reader's.

// resolve returns the type as which to read a value that was written as w, which is no union, and is
// wanted as r. member is set if the value goes under that key in the struct of r's branches.
func resolve(w, r *avroType) (wanted *avroType, member []byte) {
	wanted = r
	if r.kind == avroUnion && w.kind != avroNull {
		i := r.branchFor(w)
		if i < 0 {
			return w, nil
		}
		wanted = r.parts[i]
		if r.members != nil {
			member = r.members[i]
		}
	}
	if w.kind >= avroEnum && wanted.kind != w.kind {
		wanted = w
	}
	return wanted, member
}

// meaningOf returns the one of a simple value's two types whose logical type applies to it.
func meaningOf(w, r *avroType) *avroType {
	holdsItsBits := r.kind == w.kind && r.Size == w.Size || w.kind == avroInt && r.kind == avroLong
	if w.logical == "" && holdsItsBits {
		return r
	}
	return w
}

// replacesSymbol reports whether a reader's enum has its default in the place of a writer's symbol.
func (t *avroType) replacesSymbol(writer *avroType, symbol string) bool {
	return t != writer && t.HasEnumDefault && !slices.Contains(t.Symbols, symbol)
}

// recordPlan matches the fields of a writer's record with a reader's.
type recordPlan struct {
	// For each of the writer's fields: its key, and the reader's type or nil.
	keys  [][]byte
	types []*avroType
	// defaults are for the reader's other fields.
	defaults []fieldDefault
}

type fieldDefault struct {
	key, encoded []byte
	typ          *avroType
}

func planRecord(writer, reader *avroType) (*recordPlan, error) {
	plan := &recordPlan{}
	fed := map[int]bool{}
	for k, f := range writer.Fields {
		i := k
		if reader != writer {
			i = slices.IndexFunc(reader.Fields, func(r avro.SchemaField) bool { return r.Name == f.Name })
		}
		if i < 0 {
			i = slices.IndexFunc(reader.Fields, func(r avro.SchemaField) bool {
				return slices.Contains(r.Aliases, f.Name) || strings.EqualFold(r.Name, f.Name)
			})
		}
		key := []byte(f.Name)
		var typ *avroType
		if i >= 0 {
			key = reader.keys[i]
			typ = reader.parts[i]
			fed[i] = true
		}
		plan.keys = append(plan.keys, key)
		plan.types = append(plan.types, typ)
	}
	for i, f := range reader.Fields {
		if fed[i] || !f.HasDefault || f.Default == nil {
			continue
		}
		own, err := reader.Fields[i].Type.Schema(avro.WithLaxNames(nil))
		d := fieldDefault{key: reader.keys[i], typ: reader.parts[i]}
		if err == nil {
			d.encoded, err = own.Encode(f.Default)
		}
		if err != nil {
			return nil, column.RecordError(fmt.Sprintf("the default of %s in avroSchema cannot be used: %s", f.Name, err))
		}
		plan.defaults = append(plan.defaults, d)
	}
	return plan, nil
}

// branchFor returns the branch of a reader's union that takes a writer's type: its own, or else the first that it widens to.
func (t *avroType) branchFor(writer *avroType) int {
	for _, takes := range []func(b *avroType) bool{
		func(b *avroType) bool { return b == writer },
		func(b *avroType) bool { return b.kind == writer.kind && b.shortName() == writer.shortName() },
		func(b *avroType) bool { return b.kind == writer.kind },
		func(b *avroType) bool {
			widerNumber := writer.kind >= avroInt && writer.kind < b.kind && b.kind <= avroDouble
			return widerNumber || arePair(b.kind, writer.kind, avroBytes, avroString)
		},
	} {
		if i := slices.IndexFunc(t.parts, takes); i >= 0 {
			return i
		}
	}
	return -1
}
