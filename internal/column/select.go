package column

import (
	"iter"

	"github.com/alluvia-dev/alluvia/schema"
)

// Select returns the values whose owners are kept. number gives each owner's new number, or -1.
func (v *Vector) Select(number []int32) *Vector {
	out := &Vector{Name: v.Name, ID: v.ID, Type: v.Type, Owners: make([]int32, 0, len(v.Owners))}
	for _, owner := range v.Owners {
		if number[owner] >= 0 {
			out.Owners = append(out.Owners, number[owner])
		}
	}
	switch {
	case v.Type.Kind >= schema.Struct:
		out.selectParts(v, number)
	case len(v.Ints) > 0:
		out.selectInts(v, number)
	case len(v.Ends) > 0:
		out.selectBytes(v, number)
	}
	return out
}

// keptRuns yields where each stretch of kept values starts and ends.
func (v *Vector) keptRuns(number []int32) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from := 0; from < len(v.Owners); from++ {
			to := from
			for to < len(v.Owners) && number[v.Owners[to]] >= 0 {
				to++
			}
			if to > from && !yield(from, to) {
				return
			}
			from = to
		}
	}
}

func (v *Vector) selectInts(all *Vector, number []int32) {
	v.Ints = make([]int64, 0, len(v.Owners))
	odd := 0
	for from, to := range all.keptRuns(number) {
		for ; odd < len(all.Odd) && int(all.Odd[odd]) < to; odd++ {
			if within := int(all.Odd[odd]) - from; within >= 0 {
				v.Odd = append(v.Odd, int32(len(v.Ints)+within))
				v.Bytes = append(v.Bytes, all.bytesAt(odd)...)
				v.EndBytes()
			}
		}
		v.Ints = append(v.Ints, all.Ints[from:to]...)
	}
}

func (v *Vector) selectBytes(all *Vector, number []int32) {
	v.Ends = make([]uint32, 0, len(v.Owners))
	v.Bytes = make([]byte, 0, len(all.Bytes))
	for from, to := range all.keptRuns(number) {
		start, _ := all.Span(from)
		v.Ends = appendShifted(v.Ends, all.Ends[from:to], uint32(len(v.Bytes))-start)
		v.Bytes = append(v.Bytes, all.Bytes[start:all.Ends[to-1]]...)
	}
}

// selectParts keeps what lies in the structs, the arrays or the maps that are kept.
func (v *Vector) selectParts(all *Vector, number []int32) {
	inner := make([]int32, 0, len(all.Owners)) // the new numbers of the structs, or of the entries
	var kept int32
	for i, owner := range all.Owners {
		parts := 1
		if all.Elem != nil {
			from, to := all.Span(i)
			parts = int(to - from)
		}
		if number[owner] < 0 {
			inner = appendSteps(inner, -1, 0, parts)
			continue
		}
		inner = appendSteps(inner, kept, 1, parts)
		kept += int32(parts)
		if all.Elem != nil {
			v.Ends = append(v.Ends, uint32(kept))
		}
	}
	for _, f := range all.Fields {
		v.Fields = append(v.Fields, f.Select(inner))
	}
	if all.Key != nil {
		v.Key = all.Key.Select(inner)
	}
	if all.Elem != nil {
		v.Elem = all.Elem.Select(inner)
	}
}
