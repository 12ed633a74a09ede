package sink

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// grouping sorts rows by their partitions.
type grouping struct {
	ids []int32 // of each row
	// counts has an entry for each partition, and present lists those that have rows.
	counts, present []int32
	sorted          []int32
}

// group is the rows of one partition, in their order.
type group struct {
	id   int
	rows []int32
}

func (g *grouping) rows() int       { return len(g.ids) }
func (g *grouping) partitions() int { return len(g.present) }

func (g *grouping) add(ids []int32) {
	g.ids = append(g.ids, ids...)
	for _, id := range ids {
		for len(g.counts) <= int(id) {
			g.counts = append(g.counts, 0)
		}
		if g.counts[id] == 0 {
			g.present = append(g.present, id)
		}
		g.counts[id]++
	}
}

// take returns the groups, which are valid until the next call, and starts anew.
func (g *grouping) take() []group {
	g.sorted = resize(g.sorted, len(g.ids))
	groups := make([]group, len(g.present))
	// Each count gives way to the place of its partition's next row.
	next := g.counts
	start := int32(0)
	for i, id := range g.present {
		end := start + g.counts[id]
		groups[i] = group{int(id), g.sorted[start:end]}
		next[id] = start
		start = end
	}
	for row, id := range g.ids {
		g.sorted[next[id]] = int32(row)
		next[id]++
	}
	clear(g.counts)
	g.ids = g.ids[:0]
	g.present = g.present[:0]
	return groups
}

func resize[T any](s []T, length int) []T { return slices.Grow(s[:0], length)[:length] }

// picker finds the levels and values of some rows in a column.
type picker struct {
	column.Column
	// alike says that each row has one level, and all the same.
	alike bool
	// Otherwise these say where each row's values start, and in an array where its levels do. They end with the totals.
	firstValue, firstLevel []int32
	// Each of the Ints is at most so many bytes above least.
	least int64
	width int
	// runEnds has, for each text, the index after the last of its neighbours that equal it. countRun fills it.
	runEnds []int32

	// These are of the rows that were picked last.
	def, rep []byte
	values   []int32
	// encoded is for their levels.
	encoded []byte
}

func (p *picker) set(in column.Column) {
	p.Column = in
	p.runEnds = p.runEnds[:0]
	if len(in.Ints) > 0 {
		least, most := in.Ints[0], in.Ints[0]
		for _, n := range in.Ints {
			least = min(least, n)
			most = max(most, n)
		}
		p.least = least
		p.width = (bits.Len64(uint64(most-least)) + 7) / 8
	}
	p.alike = len(in.Rep) == 0 && isRun(in.Def)
	switch {
	case len(in.Rep) > 0:
		p.findRepeatedRows()
	case !p.alike:
		p.findRows()
	}
}

func isRun(levels []byte) bool {
	return len(levels) == 0 || bytes.Count(levels, levels[:1]) == len(levels)
}

func (p *picker) findRows() {
	p.firstValue = resize(p.firstValue, len(p.Def)+1)
	first := p.firstValue
	value := int32(0)
	for row, level := range p.Def {
		first[row] = value
		if level == p.MaxDef {
			value++
		}
	}
	first[len(p.Def)] = value
}

func (p *picker) findRepeatedRows() {
	p.firstValue = append(p.firstValue[:0], 0)
	p.firstLevel = append(p.firstLevel[:0], 0)
	value := 0
	for start := 0; start < len(p.Rep); {
		end := len(p.Rep)
		if next := bytes.IndexByte(p.Rep[start+1:], 0); next >= 0 {
			end = start + 1 + next
		}
		value += bytes.Count(p.Def[start:end], []byte{p.MaxDef})
		p.firstValue = append(p.firstValue, int32(value))
		p.firstLevel = append(p.firstLevel, int32(end))
		start = end
	}
}

// pick returns the levels of some rows, and the indexes of their values. They are valid until the next call.
func (p *picker) pick(rows []int32) (def, rep []byte, values []int32) {
	switch {
	case p.alike && p.Def[0] == p.MaxDef:
		return p.Def[:len(rows)], nil, rows
	case p.alike:
		return p.Def[:len(rows)], nil, nil
	case len(p.Rep) > 0:
		return p.pickRepeated(rows)
	}
	p.def = resize(p.def, len(rows))
	p.values = resize(p.values, len(rows))
	def, values = p.def, p.values
	count := int32(0)
	for i, row := range rows {
		def[i] = p.Def[row]
		// The next value overwrites a null's, so there is no branch to mispredict.
		values[count] = p.firstValue[row]
		count += p.firstValue[row+1] - p.firstValue[row]
	}
	return def, nil, values[:count]
}

func (p *picker) pickRepeated(rows []int32) (def, rep []byte, values []int32) {
	def, rep, values = p.def[:0], p.rep[:0], p.values[:0]
	for _, row := range rows {
		from, to := p.firstLevel[row], p.firstLevel[row+1]
		def = append(def, p.Def[from:to]...)
		rep = append(rep, p.Rep[from:to]...)
		for i := p.firstValue[row]; i < p.firstValue[row+1]; i++ {
			values = append(values, i)
		}
	}
	p.def, p.rep, p.values = def, rep, values
	return def, rep, values
}

// countRun returns how many of some texts, whose indexes ascend, lie in the same run of equal ones as the first.
func (p *picker) countRun(values []int32) int {
	if len(p.runEnds) == 0 {
		p.findRuns()
	}
	end := p.runEnds[values[0]]
	count := 1
	for count < len(values) && values[count] < end {
		count++
	}
	return count
}

func (p *picker) findRuns() {
	p.runEnds = resize(p.runEnds, len(p.Ends))
	var next []byte
	end := int32(len(p.Ends))
	for i := end - 1; i >= 0; i-- {
		text := p.Entry(i)
		if !bytes.Equal(text, next) {
			end = i + 1
		}
		p.runEnds[i] = end
		next = text
	}
}
