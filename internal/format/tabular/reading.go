package tabular

import "slices"

// Split is the start of a file, cut into cells in one way. A sheet has only one.
type Split struct {
	// ID is the caller's own number for it.
	ID    int
	Lines []Line
	// Whole says that the lines reach the end of the file.
	Whole bool
	// Cost is how unlikely this way is before any line is seen. It becomes Score.Dialect.
	Cost float64
	// Everyday says that the separator is common in text, as a space is.
	Everyday bool
	// AgainstName says that it is Everyday, in a file whose name does not lead to expect such a separator.
	AgainstName bool
	// Spaced says that the separator is a space, and so cuts up a footer's sentence.
	Spaced bool
	// OnlyAdvised says that it is too risky to be chosen without asking.
	OnlyAdvised bool
	// Familiar says that the stream's earlier files had this separator, and so had their rows right below their header.
	Familiar bool
	// KnownUntrailed says that the stream's earlier files had no separators at the ends of their rows.
	KnownUntrailed bool
}

// AnyTrailing is the Shape.Trailing that lets rows end in any number of separators.
const AnyTrailing = -1

// Shape says which lines are rows of a table.
type Shape struct {
	// Width is the header's. A row needs only Least fields, since it need not reach a header's empty end.
	Width, Least int
	// Trailing is how many empty fields the file's rows have past the header's last, as a habit.
	Trailing int
	// Short lets a row have fewer fields than Least.
	Short bool
}

// Fits reports whether a line is a row. It has count fields, and the last with text is number reach.
func (s Shape) Fits(count, reach int) bool {
	surplus := count - s.Width
	isSurplusUsual := surplus <= 0 || surplus == s.Trailing || s.Trailing == AnyTrailing
	isLongEnough := count >= s.Least || s.Short && count > 0
	return isLongEnough && reach <= s.Width && isSurplusUsual
}

func (s Shape) fitsLine(l *Line) bool { return !l.Broken && s.Fits(len(l.Cells), l.reach) }

// Reading is one candidate for a file's layout.
type Reading struct {
	Split *Split
	// Top is the table's first line in the split. Those before it are a title. Above is that line's.
	Top, Above int
	NoHeader   bool
	// Under is how many lines below the header are left out, such as one of units.
	Under int
	Shape Shape
	Score Score

	// rows are the lines below, without a footer, and misfits counts those that do not have the shape.
	rows        []Line
	misfits     int
	footerLines int
	columns     columns
	// unnamed is the share of the columns that the header has no name for.
	unnamed float64
	topRole role
}

// top returns the header, or the first row if there is none.
func (r *Reading) top() *Line { return &r.Split.Lines[r.Top] }

// Footer returns what tells the lines below this table from its rows.
func (r *Reading) Footer() Footer { return r.FooterFrom(0) }

// FooterFrom is Footer for a table that starts in a later column, as on a sheet whose title lies further left.
func (r *Reading) FooterFrom(column int) Footer {
	keyed := column < len(r.columns.of) && r.columns.of[column].kind >= Number
	return Footer{Shape: r.Shape, Keyed: keyed, spaced: r.Split != nil && r.Split.Spaced}
}

// IsOneColumn reports whether no more of them have a name or a value.
func (r *Reading) IsOneColumn() bool { return r.Shape.Width == 1 || r.Score.OneColumn > 0 }

// HasValues reports whether some column holds numbers, dates or the like, so that words can be told from a row.
func (r *Reading) HasValues() bool { return r.columns.hasValues() }

// Admits reports whether a line has the shape of a row, and no words where the columns have values.
func (r *Reading) Admits(l *Line) bool { return r.Shape.fitsLine(l) && r.columns.admit(l) }

// findRows looks at the lines below the header.
func (r *Reading) findRows() {
	lines := r.Split.Lines
	below := lines[min(r.Top+1+r.Under, len(lines)):]
	r.columns = profileOf(r.untilReordered(below), r.Shape)
	r.topRole = r.columns.roleOf(r.top())
	r.rows = below
	if r.NoHeader {
		r.rows = lines[r.Top:]
	}
	if r.Split.Whole {
		all := len(r.rows)
		r.rows = r.Footer().trim(r.rows)
		r.footerLines = all - len(r.rows)
		if len(r.rows) < min(len(below), profileRows) {
			r.columns = profileOf(r.untilReordered(r.rows), r.Shape)
		}
	}
	r.misfits = 0
	for i := range r.rows {
		if !r.Shape.fitsLine(&r.rows[i]) {
			r.misfits++
		}
	}
}

// total returns the line of the footer that calls itself one, or nil.
func (r *Reading) total() *Line {
	lines := r.Split.Lines
	for i := len(lines) - r.footerLines; i < len(lines); i++ {
		if lines[i].totalLabel() >= 0 && lines[i].HasValue() {
			return &lines[i]
		}
	}
	return nil
}

// hasTotalInDoubt reports whether the rows' sums leave it open if the footer has their total.
func (r *Reading) hasTotalInDoubt() bool {
	total := r.total()
	if total == nil {
		return false
	}
	var sums Sums
	for _, row := range r.rows {
		for i, cell := range row.Cells {
			sums.Add(i, cell)
		}
	}
	return sums.areInLast(total, r.Shape) == Unset
}

// untilReordered returns the first lines, up to one that has the header's names and so may order the columns anew.
func (r *Reading) untilReordered(lines []Line) []Line {
	for i := 1; i < min(len(lines), profileRows); i++ {
		if lines[i].hasCellsOf(r.top()) {
			return lines[:i]
		}
	}
	return lines
}

// habitualTrailing returns how many empty fields nearly all rows have past the header's last.
// A row that alone has some may have had a separator in a value, which shifts all after it.
func (r *Reading) habitualTrailing() int {
	const majority = 4
	surplus, with := 0, 0
	for i := range r.rows {
		row := &r.rows[i]
		count := len(row.Cells) - r.Shape.Width
		if count > 0 && row.reach <= r.Shape.Width && (surplus == 0 || count == surplus) {
			surplus = count
			with++
		}
	}
	without := len(r.rows) - r.misfits
	isLoneException := with == 1 && r.Split.KnownUntrailed
	if with < majority*without || isLoneException {
		return 0
	}
	return surplus
}

// secondHeader returns which of the rows looks like a header itself, or -1, and how many of its words are above values.
// None does below a full row of values.
func (r *Reading) secondHeader() (at, words int) {
	fullest := 0
	for i := range r.rows[:min(len(r.rows), profileRows)] {
		row := &r.rows[i]
		if row.HasValue() {
			fullest = max(fullest, row.filled)
			continue
		}
		mayHead := (row.filled > fullest || row.AfterGap) && r.Shape.fitsLine(row) && !row.hasCellsOf(r.top())
		if !mayHead {
			continue
		}
		if words := profileOf(r.rows[i+1:], r.Shape).headedBy(row, r.top(), r.Split.Familiar); words > 0 {
			return i, words
		}
	}
	return -1, 0
}

// contradicts reports whether two readings would load different names or values. A line that is
// malformed in one of them is no contradiction, since it is never loaded as if it were right.
func (r *Reading) contradicts(other *Reading) bool {
	sameCells := func(a, b *Line) bool { return slices.Equal(a.Cells[:a.reach], b.Cells[:b.reach]) }
	if r.Above != other.Above || r.NoHeader != other.NoHeader || r.Under != other.Under || !sameCells(r.top(), other.top()) {
		return true
	}
	for i := range r.rows {
		row := &r.rows[i]
		at, found := slices.BinarySearchFunc(other.rows, row.Above, func(l Line, above int) int { return l.Above - above })
		if found && r.Shape.fitsLine(row) && other.Shape.fitsLine(&other.rows[at]) && !sameCells(row, &other.rows[at]) {
			return true
		}
	}
	return false
}
