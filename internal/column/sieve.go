package column

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// Run is some owners in a row that a Sieve keeps. The first of them gets the number At.
type Run struct{ From, To, At int32 }

// AppendRuns appends the runs of the rows that are not dropped, and returns how many those are.
func AppendRuns(runs []Run, dropped []bool) (_ []Run, kept int) {
	for row := 0; row < len(dropped); row++ {
		from := row
		for row < len(dropped) && !dropped[row] {
			row++
		}
		if row > from {
			runs = append(runs, Run{From: int32(from), To: int32(row), At: int32(kept)})
			kept += row - from
		}
	}
	return runs, kept
}

// Sieve copies some of a vector's values. It keeps its buffers.
type Sieve struct {
	out Vector
	// values are the places of those that are kept, and entries those of their entries.
	values, entries []Run
	fields          []Sieve
	key, elem       *Sieve
}

// KeepRows returns the rows of a struct's vector that are in the runs. They are valid until the next call.
func (s *Sieve) KeepRows(rows *Vector, runs []Run) *Vector {
	s.out = Vector{Type: rows.Type, Fields: s.out.Fields[:0]}
	s.keepFields(rows, runs)
	return &s.out
}

// keep returns the values whose owners are in the runs.
func (s *Sieve) keep(v *Vector, runs []Run) *Vector {
	out := &s.out
	*out = Vector{
		Name: v.Name, ID: v.ID, Type: v.Type,
		Owners: out.Owners[:0], Ints: out.Ints[:0], Bytes: out.Bytes[:0], Ends: out.Ends[:0], Odd: out.Odd[:0], Fields: out.Fields[:0],
	}
	values := s.keepOwners(v.Owners, runs)
	switch {
	case v.Type.Kind == schema.Struct:
		s.keepFields(v, values)
	case v.Elem != nil:
		s.keepEntries(v, values)
	case len(v.Ints) > 0:
		s.keepInts(v, values)
	case len(v.Ends) > 0:
		s.keepBytes(v, values)
	}
	return out
}

// keepOwners returns the runs of the values that the owners in some runs have.
func (s *Sieve) keepOwners(owners []int32, runs []Run) []Run {
	count := int32(len(owners))
	if count == 0 || len(runs) == 0 {
		return nil
	}
	last := runs[len(runs)-1]
	if count >= last.To && owners[count-1] == count-1 { // Each owner has a value.
		s.out.Owners = append(s.out.Owners, owners[:last.At+last.To-last.From]...)
		return runs
	}
	s.values = s.values[:0]
	var to int32
	for _, run := range runs {
		from := seek(owners, to, run.From)
		to = seek(owners, from, run.To)
		if from < to {
			s.values = append(s.values, Run{From: from, To: to, At: int32(len(s.out.Owners))})
			s.out.Owners = appendShifted(s.out.Owners, owners[from:to], run.At-run.From)
		}
	}
	return s.values
}

// seek returns the first place from start on whose owner is not below a bound.
func seek(owners []int32, start, bound int32) int32 {
	const near = 16
	for end := min(start+near, int32(len(owners))); start < end; start++ {
		if owners[start] >= bound {
			return start
		}
	}
	further, _ := slices.BinarySearch(owners[start:], bound)
	return start + int32(further)
}

func (s *Sieve) keepInts(v *Vector, values []Run) {
	out := &s.out
	odd := 0
	for _, run := range values {
		for ; odd < len(v.Odd) && v.Odd[odd] < run.To; odd++ {
			if within := v.Odd[odd] - run.From; within >= 0 {
				out.Odd = append(out.Odd, run.At+within)
				out.Bytes = append(out.Bytes, v.bytesAt(odd)...)
				out.EndBytes()
			}
		}
		out.Ints = append(out.Ints, v.Ints[run.From:run.To]...)
	}
}

func (s *Sieve) keepBytes(v *Vector, values []Run) {
	all := s.out.Bytes
	ends := slices.Grow(s.out.Ends, len(s.out.Owners))[:len(s.out.Owners)]
	for _, run := range values {
		start, _ := v.Span(int(run.From))
		shift := uint32(len(all)) - start
		kept := ends[run.At:]
		for i, end := range v.Ends[run.From:run.To] {
			kept[i] = end + shift
		}
		all = append(all, v.Bytes[start:v.Ends[run.To-1]]...)
	}
	s.out.Bytes = all
	s.out.Ends = ends
}

func (s *Sieve) keepFields(v *Vector, values []Run) {
	if len(s.fields) < len(v.Fields) {
		s.fields = make([]Sieve, len(v.Fields))
	}
	for i, field := range v.Fields {
		s.out.Fields = append(s.out.Fields, s.fields[i].keep(field, values))
	}
}

func (s *Sieve) keepEntries(v *Vector, values []Run) {
	s.entries = s.entries[:0]
	for _, run := range values {
		first, _ := v.Span(int(run.From))
		kept := s.out.Entries()
		if end := v.Ends[run.To-1]; end > first {
			s.entries = append(s.entries, Run{From: int32(first), To: int32(end), At: kept})
		}
		s.out.Ends = appendShifted(s.out.Ends, v.Ends[run.From:run.To], uint32(kept)-first)
	}
	if s.elem == nil {
		s.key = &Sieve{}
		s.elem = &Sieve{}
	}
	s.out.Elem = s.elem.keep(v.Elem, s.entries)
	if v.Key != nil {
		s.out.Key = s.key.keep(v.Key, s.entries)
	}
}
