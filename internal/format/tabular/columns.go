package tabular

import (
	"slices"
	"strconv"
	"strings"
)

// This file compares a line with the columns below it, to tell names from values.

// profileRows is how many rows show what the columns hold.
const profileRows = 12

// profile is what the first rows have in a column.
type profile struct {
	// kind is that of most of its cells, or Words if they do not agree.
	kind   Kind
	counts [kindCount]int
	// used says that some cell has text.
	used bool
}

// columns describes a table by its first rows.
type columns struct {
	of   []profile
	rows []*Line
}

func profileOf(lines []Line, shape Shape) columns {
	c := columns{of: make([]profile, shape.Width), rows: make([]*Line, 0, profileRows)}
	for i := 0; i < len(lines) && len(c.rows) < profileRows; i++ {
		if shape.fitsLine(&lines[i]) {
			c.rows = append(c.rows, &lines[i])
		}
	}
	for _, row := range c.rows {
		for i, cell := range row.Cells[:row.reach] {
			c.of[i].counts[row.kinds[i]]++
			c.of[i].used = c.of[i].used || cell != ""
		}
	}
	for i := range c.of {
		p := &c.of[i]
		present := 0
		for _, count := range p.counts[Words:] {
			present += count
		}
		for kind := Words; kind < kindCount && present > 0; kind++ {
			if kind == Words || 2*p.counts[kind] > present {
				p.kind = kind
			}
		}
	}
	return c
}

func (c columns) hasValues() bool {
	return slices.ContainsFunc(c.of, func(p profile) bool { return p.kind.isValue() })
}

func (c columns) countWithValues() (count int) {
	for _, p := range c.of {
		if p.kind.isValue() {
			count++
		}
	}
	return count
}

// admit reports whether a line has no words where the columns have values.
func (c columns) admit(l *Line) bool {
	for i, p := range c.of {
		if p.kind.isValue() && l.Kind(i) == Words {
			return false
		}
	}
	return true
}

// role is what a line plainly is, if anything.
type role uint8

const (
	unclear role = iota
	names
	data
)

// roleOf weighs the cells of a line that stand out from their columns against those that are like them.
// One word above numbers outweighs any numbers above numbers, since a header may list sizes or ages.
func (c columns) roleOf(l *Line) role {
	standOut, times, alike, positions := 0, 0, 0, 0
	for i, p := range c.of {
		kind := l.Kind(i)
		isLikeColumn := kind == p.kind || p.kind == Missing
		switch {
		case kind == Words && p.kind.isValue():
			standOut++
		case kind == Words && c.recurs(l, i):
			alike++
		case !kind.isValue(), !isLikeColumn:
		case kind == Time:
			times++
		case l.Cells[i] == strconv.Itoa(i):
			positions++
		case !isYear(l.Cells[i]) || c.holdsYears(i):
			alike++
		}
	}
	if positions == 1 {
		alike++ // Only a run of them numbers the columns.
	}
	switch {
	case standOut == 0 && times+alike > 0, times > 0 && times+alike > standOut:
		return data
	case standOut > 0:
		return names
	}
	return unclear
}

// recurs reports whether a line's cell is a common value of its column.
func (c columns) recurs(l *Line, cell int) bool {
	const common = 3
	count := 0
	for _, row := range c.rows {
		if cell < row.reach && row.Cells[cell] == l.Cells[cell] && !row.hasCellsOf(l) {
			count++
		}
	}
	return count >= common
}

func (c columns) holdsYears(cell int) bool {
	isOther := func(row *Line) bool { return row.Kind(cell) != Missing && !isYear(row.Cells[cell]) }
	return c.of[cell].kind == Number && !slices.ContainsFunc(c.rows, isOther)
}

func isYear(cell string) bool { return len(cell) == 4 && cell >= "1900" && cell <= "2100" }

// headedBy returns how many words a line has above columns that have none, or 0 if it is only a row with odd values.
// One word is enough if the line has nothing else, and is not just the first value under a name.
// In a familiar feed, one word above several values is only an odd value.
func (c columns) headedBy(l, header *Line, familiar bool) int {
	const enoughValues = 3
	headed, values, isLikeRows := 0, 0, false
	for i, p := range c.of {
		// A list of keys and values may have any kind in any row.
		holdsAnything := i < header.reach && strings.EqualFold(header.Cells[i], "value")
		holdsValues := p.kind >= Number || p.kind == Code && len(c.of) == 1 && p.counts[Code] > 1
		switch {
		case l.Kind(i) != Words || holdsAnything:
		case holdsValues && p.counts[Words] == 0:
			headed++
			values += p.counts[p.kind]
		case p.kind == Words:
			isLikeRows = isLikeRows || c.hasLike(l.Cells[i], i)
		}
	}
	isFirstValue := len(c.of) == 1 && header.isPlainName() && !l.AfterGap
	isHeader := headed > 1 || values >= enoughValues && !familiar || headed == l.filled
	if !isHeader || isLikeRows || isFirstValue {
		return 0
	}
	return headed
}

// hasLike reports whether a column has a text, or a code that differs from it only in its digits.
func (c columns) hasLike(text string, column int) bool {
	isSameButForDigits := func(a, b byte) bool { return a == b || isDigit(a) && isDigit(b) }
	return slices.ContainsFunc(c.rows, func(row *Line) bool {
		return column < row.reach && slices.EqualFunc([]byte(row.Cells[column]), []byte(text), isSameButForDigits)
	})
}

// unnamedShare returns the share of the used columns that a header does not name, and how many are used.
func (c columns) unnamedShare(header *Line) (share float64, used int) {
	unnamed := 0
	for i, p := range c.of {
		if i < header.reach && header.Cells[i] != "" {
			used++
		} else if p.used {
			used++
			unnamed++
		}
	}
	// An index, as pandas and R write it, has no name.
	if unnamed == 1 && header.Cells[0] == "" && c.of[0].used {
		return 0, used
	}
	return float64(unnamed) / float64(max(used, 1)), used
}
