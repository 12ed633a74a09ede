package excelformat

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/tabular"
	"github.com/alluvia-dev/alluvia/schema"
)

const (
	// sampleRows is how many are judged. Unlike text, a sheet is not looked at a second time where few leave doubt.
	sampleRows = 100
	// maxHeldBytes holds fewer rows back where they are huge, which no title or footer is.
	maxHeldBytes = 16 << 20
	// maxFullHeader is the most columns that every row has a value or a null for. In a wider
	// sheet each row has a header of its own, so that it costs only as much as its cells.
	maxFullHeader = 1024
)

// sheetTable finds the table in a sheet's rows, by the rules for CSV. It holds
// some back: first to find the header, and then in case they are a footer.
type sheetTable struct {
	settings  *settings
	builder   reader.Builder
	state     *reader.State
	record    column.Record
	held      []*sheetRow
	heldBytes int

	started     bool
	left, width int // the columns of the header
	names       []string
	named       int            // how many of the names are not empty
	keys        []schema.Key   // one for each name
	spellings   map[string]int // how often the header has each name, in lower case
	positions   []int          // of the columns that the Builder has been told of
	wide        bool           // there have been more than maxFullHeader
	footer      tabular.Footer
	sums        tabular.Sums
	last        *sheetRow
	// spare is a row that is no longer needed, but for its buffers.
	spare *sheetRow
}

func (t *sheetTable) add(row *sheetRow) error {
	if row.number <= t.settings.rules.SkipRows {
		row.addTo(&t.state.Margins)
		return nil
	}
	kept := t.spare
	t.spare = nil
	if kept == nil {
		kept = newRowLike(row)
	}
	kept.swap(row)
	t.held = append(t.held, kept)
	t.heldBytes += len(kept.Data)
	if !t.started && t.holdsEnough() {
		if err := t.start(false); err != nil {
			return err
		}
	}
	for t.holdsEnough() {
		if err := t.push(); err != nil {
			return err
		}
	}
	return nil
}

func (t *sheetTable) holdsEnough() bool {
	enough := sampleRows
	if t.started {
		enough = tabular.FooterLines
	}
	return len(t.held) > enough || len(t.held) > 1 && t.heldBytes > maxHeldBytes
}

// line gives a row as Excel's own CSV would have it.
func (t *sheetTable) line(row, above *sheetRow) tabular.Line {
	cells := make([]string, max(t.width, row.width()-t.left))
	data := string(row.Data)
	for i, position := range row.columns {
		if span := row.Values[i].Text; position >= t.left {
			cells[position-t.left] = strings.TrimSpace(data[span.From:span.To])
		}
	}
	l := tabular.NewLine(cells)
	l.Above = row.number - 1
	l.AfterGap = above != nil && row.number > above.number+1
	return l
}

func (t *sheetTable) lines() []tabular.Line {
	lines := make([]tabular.Line, 0, len(t.held))
	above := t.last
	for _, row := range t.held {
		lines = append(lines, t.line(row, above))
		above = row
	}
	return lines
}

// measure sets the table's columns to those that the held rows fill.
func (t *sheetTable) measure() {
	left, right := math.MaxInt, 0
	for _, row := range t.held {
		left = min(left, row.columns[0])
		right = max(right, row.width())
	}
	t.left = left
	t.width = right - left
}

// start leaves out a title, and takes the header. whole says that all of the sheet's rows are held.
func (t *sheetTable) start(whole bool) error {
	t.started = true
	t.measure()
	judge := tabular.NewJudge(&t.settings.rules)
	judge.Weigh(&tabular.Split{Lines: t.lines(), Whole: whole})
	verdict := judge.Verdict()
	if !verdict.IsClear() {
		return fmt.Errorf("row %d: %w", t.held[0].number, t.adviser().Explain(verdict))
	}
	reading := verdict.Best
	left := t.left
	t.leaveOut(reading.Top)
	t.measure()
	t.footer = reading.FooterFrom(t.left - left)
	t.footer.Shape = tabular.Shape{Width: t.width, Least: t.width}
	if reading.NoHeader {
		var names []string
		for _, key := range t.settings.positional {
			names = append(names, key.Name)
		}
		t.setNames(names)
		return nil
	}
	header := t.held[0]
	foreign, err := t.takeHeader()
	if foreign && err == nil {
		err = t.adviser().CheckForeign(reading)
	}
	if err != nil {
		return fmt.Errorf("row %d: %w", header.number, err)
	}
	t.leaveOut(min(reading.Under, len(t.held)))
	return nil
}

// takeHeader gives the Builder the first row that is held as the names.
func (t *sheetTable) takeHeader() (foreign bool, err error) {
	t.last = t.release()
	t.setNames(t.line(t.last, nil).Cells)
	for i, name := range t.names {
		if name != "" {
			t.positions = append(t.positions, t.left+i)
		}
	}
	return t.giveHeader()
}

// setNames takes the names of the columns from t.left on. Some may be empty.
func (t *sheetTable) setNames(names []string) {
	keys := schema.HeaderKeys(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" }))
	t.names = names
	t.named = len(keys)
	t.keys = make([]schema.Key, len(names))
	t.spellings = map[string]int{}
	for i, name := range names {
		if name != "" {
			t.keys[i] = keys[0]
			keys = keys[1:]
			t.spellings[strings.ToLower(name)]++
		}
	}
}

// giveHeader gives the Builder the columns at t.positions. One with no name is called by its number.
func (t *sheetTable) giveHeader() (foreign bool, err error) {
	keys := make([]schema.Key, len(t.positions))
	for k, position := range t.positions {
		i := position - t.left
		if i >= 0 && i < len(t.names) && t.names[i] != "" {
			keys[k] = t.keys[i]
			continue
		}
		name := fmt.Sprintf("_c%d", i)
		keys[k] = schema.Key{Name: name, Repeat: t.spellings[name]}
	}
	return t.builder.Header(keys)
}

// coverColumns makes sure that the Builder's header has each of a row's columns.
func (t *sheetTable) coverColumns(row *sheetRow) error {
	t.wide = t.wide || len(t.positions) > maxFullHeader
	changed := false
	if t.wide {
		changed = !slices.Equal(t.positions, row.columns)
		t.positions = append(t.positions[:0], row.columns...)
	} else {
		at := 0
		for _, position := range row.columns {
			for at < len(t.positions) && t.positions[at] < position {
				at++
			}
			if at == len(t.positions) || t.positions[at] != position {
				t.positions = slices.Insert(t.positions, at, position)
				changed = true
			}
		}
	}
	if !changed {
		return nil
	}
	_, err := t.giveHeader()
	return err
}

// leaveOut moves so many of the held rows into the margins.
func (t *sheetTable) leaveOut(count int) {
	for range count {
		t.builder.LeaveOut()
		t.release().addTo(&t.state.Margins)
	}
}

// release takes out the first row that is held.
func (t *sheetTable) release() *sheetRow {
	row := t.held[0]
	t.held = slices.Delete(t.held, 0, 1)
	t.heldBytes -= len(row.Data)
	return row
}

// repeatsHeader reports whether a row has the header's names in their places, and nothing else.
func (t *sheetTable) repeatsHeader(row *sheetRow) bool {
	hasHeader := t.settings.rules.RepeatedHeaders != tabular.No && t.width > 1 && len(t.names) >= t.width
	liesUnderHeader := row.columns[0] == t.left && row.width()-t.left <= len(t.names)
	if !hasHeader || !liesUnderHeader {
		return false
	}
	if string(row.Bytes(row.Values[0].Text)) != t.names[0] {
		return false
	}
	filled := 0
	for i, position := range row.columns {
		text := row.text(i)
		if string(text) != t.names[position-t.left] {
			return false
		}
		filled += min(len(text), 1)
	}
	return filled == t.named
}

// push adds the first row that is held.
func (t *sheetTable) push() error {
	row := t.release()
	t.spare = t.last
	t.last = row
	if t.repeatsHeader(row) {
		t.builder.LeaveOut()
		return nil
	}
	isSubtotal, err := t.isSubtotal(row)
	if err != nil {
		return fmt.Errorf("row %d: %w", row.number, err)
	}
	if isSubtotal {
		t.builder.LeaveOut()
		row.addTo(&t.state.Margins)
		return nil
	}
	t.addToSums(row)
	err = t.coverColumns(row)
	if err == nil {
		err = t.builder.Row(t.recordOf(row))
	}
	if column.IsRefusal(err) {
		return fmt.Errorf("row %d: %w", row.number, err)
	}
	return err
}

func (t *sheetTable) addToSums(row *sheetRow) {
	for i, position := range row.columns {
		switch v := &row.Values[i]; {
		case position < t.left:
		case v.Kind == column.Number:
			t.sums.AddNumber(position-t.left, row.numbers[i])
		case v.Form == column.ISO, tabular.StartsWithLetter(row.Bytes(v.Text)):
			t.sums.AddOther(position-t.left, row.Bytes(v.Text))
		default:
			t.sums.Add(position-t.left, string(row.text(i)))
		}
	}
}

// isSubtotal reports whether a row is to be left out as the sum of those above it.
func (t *sheetTable) isSubtotal(row *sheetRow) (bool, error) {
	for i := range min(len(row.columns), tabular.LabelCells) {
		if tabular.IsTotalLabel(row.text(i)) {
			line := t.line(row, nil)
			return t.adviser().IsSubtotal(&line, t.footer.Shape, &t.sums)
		}
	}
	return false, nil
}

// recordOf returns a row with a value for each of t.positions, which cover its columns.
func (t *sheetTable) recordOf(row *sheetRow) *column.Record {
	if len(row.columns) == len(t.positions) && len(t.settings.null) == 0 {
		return &row.Record
	}
	t.record.Reset(row.Data)
	t.record.Values = append(t.record.Values, make([]column.Value, len(t.positions))...)
	at := 0
	for i, position := range row.columns {
		for t.positions[at] < position {
			at++
		}
		if !t.settings.null.Has(row.Bytes(row.Values[i].Text)) {
			t.record.Values[at] = row.Values[i]
		}
	}
	return &t.record
}

func (t *sheetTable) finish() error {
	if !t.started && len(t.held) > 0 {
		if err := t.start(true); err != nil {
			return err
		}
	}
	for len(t.held) > 0 && (t.last == nil || len(t.held) > tabular.FooterLines) {
		if err := t.push(); err != nil {
			return err
		}
	}
	for lines := t.lines(); len(lines) > 0; lines = lines[1:] {
		isFooter, err := t.isFooter(lines)
		if isFooter {
			t.leaveOut(len(t.held))
			return nil
		}
		if err == nil {
			err = t.push()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isFooter reports whether the lines of the rows that are held, which are the sheet's last, are a footer.
func (t *sheetTable) isFooter(lines []tabular.Line) (bool, error) {
	footer := t.footer
	last := t.line(t.last, nil)
	footer.Keyed = footer.Keyed && last.Kind(0) >= tabular.Number
	holds, err := footer.Confirm(lines, func(l *tabular.Line, mayBeRow bool) (bool, error) {
		return t.adviser().IsTotal(l, mayBeRow, footer.Shape, &t.sums)
	})
	if err != nil {
		return false, fmt.Errorf("row %d: %w", t.held[0].number, err)
	}
	return holds, nil
}

func (t *sheetTable) adviser() tabular.Adviser {
	return tabular.Adviser{Rules: &t.settings.rules, Words: t.state.Advice}
}
