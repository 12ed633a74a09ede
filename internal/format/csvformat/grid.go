package csvformat

import (
	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/tabular"
)

// This file hands ordinary rows to the builder many at a time. A grid ends before any line that
// may be something else, or that the builder does not take, and that line is then read alone.

// gridBuilder is a builder that takes grids. column.Builder has the contract.
type gridBuilder interface {
	Grid(*column.Grid) (rows int, err error)
}

// grids makes them, and keeps its buffers between files.
type grids struct {
	index index
	grid  column.Grid
	// starts has the position of each row in the window, and of what follows the last.
	starts []int
	pace   reader.Pace
}

// readGrids gives the builder the ordinary rows at the window's position.
func (c *fileReader) readGrids(b gridBuilder) error {
	if c.grids.pace.Waits() {
		return nil
	}
	for c.allowsGrids() {
		goesOn, err := c.readGrid(b)
		if !goesOn || err != nil {
			return err
		}
	}
	return nil
}

// readGrid gives the builder one grid, and reports whether another may follow at once.
func (c *fileReader) readGrid(b gridBuilder) (goesOn bool, err error) {
	g, w := &c.grids, &c.window
	// A footer is looked for line by line.
	limit := len(w.Text) - maxFooter
	reach := g.pace.Reach()
	to := min(w.Pos+reach, limit)
	areOrdinary := c.makeGrid(to)
	made := len(g.starts) - 1
	hasNoLine := made == 0 && areOrdinary
	if hasNoLine && to == limit {
		return false, nil
	}
	taken := 0
	if made > 0 {
		taken, err = b.Grid(&g.grid)
		c.passRows(taken)
	}
	isLineTooLong := hasNoLine && reach == reader.MostReach
	if err != nil || !areOrdinary || taken < made || isLineTooLong {
		g.pace.BackOff(taken, g.starts[taken]-g.starts[0])
		return false, err
	}
	g.pace.Grow()
	return true, nil
}

// passRows moves past the grid's first rows.
func (c *fileReader) passRows(rows int) {
	g := &c.grids
	if rows == 0 {
		return
	}
	c.window.Pos = g.starts[rows]
	c.good += rows
	c.afterGap = false
	c.lastKeyed = startsWithDigit(g.grid.Bytes(g.grid.Cells[(rows-1)*g.grid.Stride]))
}

// allowsGrids reports whether a line's fields are all that there is to know about it.
func (c *fileReader) allowsGrids() bool {
	needsEachRow := c.isLog || c.settings.empty != nil || c.settings.rules.TotalRow == tabular.Yes || c.sums != nil
	// The index looks out for an escape or for the other quote, but not for both.
	hasOneDoubt := c.scanner.escape == 0 || c.hasQuotes
	return c.scanner.isSimple() && c.shape.Width > 1 && !needsEachRow && hasOneDoubt
}

// makeGrid takes the rows from the window's position that end before another, and reports whether all are ordinary.
func (c *fileReader) makeGrid(to int) (isWhole bool) {
	g, w := &c.grids, &c.window
	doubtful := c.scanner.escape
	if !c.hasQuotes {
		doubtful = c.scanner.otherQuote()
	}
	g.index.build(w.Text, w.Pos, to, seek(c.scanner.sep[0], c.scanner.quote, doubtful))
	g.grid.Reset(w.Text)
	g.starts = append(g.starts[:0], w.Pos)
	if len(g.index.lines) == 0 {
		return true
	}
	g.grid.Stride = int(g.index.lines[0].end)
	isWhole = g.grid.Stride >= c.shape.Width && c.shape.Fits(g.grid.Stride, c.shape.Width) && c.takeLines()
	rows := len(g.starts) - 1
	g.grid.Cells = g.index.fields[:rows*g.grid.Stride]
	g.grid.Size = g.starts[rows] - g.starts[0]
	return isWhole
}

// takeLines makes the indexed fields into cells, up to the first line that is no ordinary row.
func (c *fileReader) takeLines() (all bool) {
	g := &c.grids
	var first int32
	for _, line := range g.index.lines {
		cells := g.index.fields[first:line.end]
		next := int(cells[len(cells)-1].To) + 1
		hadQuotes := c.hasQuotes
		if !c.takeLine(line, cells) {
			c.hasQuotes = hadQuotes
			return false
		}
		g.starts = append(g.starts, next)
		first = line.end
	}
	return true
}

// takeLine does that for one line, and reports whether it is an ordinary row.
func (c *fileReader) takeLine(line indexedLine, cells []column.Span) bool {
	w := &c.window
	last := &cells[len(cells)-1]
	start, next := int(cells[0].From), int(last.To)+1
	if len(cells) != c.grids.grid.Stride || !c.input.Reaches(w.OffsetOf(start)) {
		return false
	}
	if last.Len() > 0 && w.Text[last.To-1] == '\r' {
		last.To--
	}
	text := w.Text[start:last.To]
	isRead := true
	switch {
	case line.isInDoubt:
		isRead = c.rescan(cells, start, next)
	case line.hasQuotes:
		c.hasQuotes = true
		isRead = c.unquote(cells)
	}
	if !isRead || !c.isOrdinary(text, cells) {
		return false
	}
	if len(c.null) > 0 {
		c.emptyNulls(cells)
	}
	return true
}

// unquote takes the quotes off a row's cells. It fails for an empty string, which a grid cannot hold.
func (c *fileReader) unquote(cells []column.Span) bool {
	text, quote := c.window.Text, c.scanner.quote
	for i, cell := range cells {
		if text[cell.From] != quote {
			continue
		}
		if cell.Len() == 2 && len(c.null) > 0 {
			return false
		}
		cells[i] = column.Span{From: cell.From + 1, To: cell.To - 1}
	}
	return true
}

// rescan has the scanner read a line that the index is not sure of, and reports whether it is a row with those bounds.
func (c *fileReader) rescan(cells []column.Span, start, next int) bool {
	w := &c.window
	end, after := c.scanner.scan(w.Text, start, false)
	hasEmptyString := c.scanner.emptyQuoted && len(c.null) > 0
	if end < 0 || after != next || len(c.record.Values) != len(cells) || hasEmptyString {
		return false
	}
	pos := w.Pos
	w.Pos = start
	err := c.checkQuotes(w.Text[start:end])
	w.Pos = pos
	for i, v := range c.record.Values {
		cells[i] = v.Text
		if v.Text.IsDecoded() {
			cells[i] = c.grids.grid.Keep(c.record.Bytes(v.Text))
		}
	}
	return err == nil
}

// isOrdinary reports whether a line is surely a row: no comment, repeated header or subtotal, and neither empty nor too long.
func (c *fileReader) isOrdinary(text []byte, cells []column.Span) bool {
	grid, width := &c.grids.grid, c.shape.Width
	if c.isComment(text) || len(text) > c.settings.limits.RecordBytes {
		return false
	}
	if hasText(cells[width:]) || !hasText(cells) {
		return false
	}
	mayBeHeader := c.isAsLongAsHeader(text) && c.isName(grid.Bytes(cells[width-1]))
	return !mayBeHeader && !mayHaveTotalLabel(grid, cells)
}

func hasText(cells []column.Span) bool {
	for _, cell := range cells {
		if cell.Len() > 0 {
			return true
		}
	}
	return false
}

// emptyNulls empties the cells that have a nullValue.
func (c *fileReader) emptyNulls(cells []column.Span) {
	for i, cell := range cells {
		if c.null.Has(c.grids.grid.Bytes(cell)) {
			cells[i] = column.Span{}
		}
	}
}
