package tabular

import (
	"errors"
	"fmt"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/options"
)

// This file puts a doubt into words, with the options that settle it.

// Adviser writes advice for one file.
type Adviser struct {
	Rules *Rules
	// Words returns what a user pastes to give an option a value.
	Words func(option *options.Spec, value string) string
	// Dialect returns the options that cut a file as a split does. It is nil for a sheet.
	Dialect func(*Split) []Setting
}

// Advice returns the words that have the file read in one way.
func (a Adviser) Advice(r *Reading) string {
	settings := a.Rules.settingsOf(r)
	if a.Dialect != nil {
		settings = append(a.Dialect(r.Split), settings...)
	}
	words := make([]string, len(settings))
	for i, s := range settings {
		words[i] = a.Words(s.Option, s.Value)
	}
	return strings.Join(words, " ")
}

// Explain returns the reason why a verdict is not clear, with the first lines as each likely reading sees them.
func (a Adviser) Explain(v Verdict) error { return errors.New(v.cause() + ": " + a.Choices(v)) }

// Choices returns the advice for each likely reading.
func (a Adviser) Choices(v Verdict) string {
	var offers []string
	for _, r := range v.offers() {
		offers = append(offers, fmt.Sprintf("%s to read %s", a.Advice(r), r.view()))
	}
	if v.doubt == fitsFew {
		offers = append(offers, a.Advice(v.Best)+" to load those rows as malformed records")
	}
	return "set " + strings.Join(offers, "; or ")
}

// CheckForeign refuses a header that names none of the columns that the table has.
func (a Adviser) CheckForeign(r *Reading) error {
	without := *r
	without.NoHeader = true
	switch {
	case options.Schema.In(a.Rules.set):
		return fmt.Errorf("no name in the header %s is in the schema: if the file has no header, set %s", r.top().View(), a.Advice(&without))
	case a.Rules.Header == Unset && r.topRole != names:
		return fmt.Errorf("no name in the first row %s is a column of the table: set %s if it is data, or %s to add these columns",
			r.top().View(), a.Advice(&without), a.Advice(r))
	}
	return nil
}

// IsTotal reports whether a line that calls itself a total is one, by the options or else by the rows' sums.
// The option does not make one of a line that mayBeRow, as Footer.Confirm tells.
func (a Adviser) IsTotal(l *Line, mayBeRow bool, shape Shape, sums *Sums) (bool, error) {
	answer := a.Rules.TotalRow
	switch {
	case answer == Unset:
		answer = sums.areInLast(l, shape)
	case answer == Yes && mayBeRow:
		return sums.areInLast(l, shape) != No, nil
	}
	if answer == Unset {
		return false, fmt.Errorf("the row %s may be a total: set %s to leave it out; or %s if it is data",
			l.View(), a.Words(options.TotalRow.Spec, "true"), a.Words(options.TotalRow.Spec, "false"))
	}
	return answer == Yes, nil
}

// IsSubtotal reports whether a line among the rows is to be left out as the sum of those above it.
// That takes the option, since some tables have such rows as data.
func (a Adviser) IsSubtotal(l *Line, shape Shape, sums *Sums) (bool, error) {
	if a.Rules.TotalRow == No || !l.MayBeSubtotal(shape) {
		return false, nil
	}
	if !sums.endGroup(l, shape) {
		missed := sums.missedSubtotal(l, shape)
		if missed == "" {
			return false, nil
		}
		// The earlier row is with the builder already, so the option cannot leave it out.
		return false, fmt.Errorf("the row %s is the sum of the rows below %s, which cannot be told from data: take the subtotals out of the file; or set %s if they are data",
			l.View(), missed, a.Words(options.TotalRow.Spec, "false"))
	}
	if a.Rules.TotalRow == Unset {
		return false, fmt.Errorf("the row %s is the sum of rows above it: set %s to leave subtotals and totals out; or %s if they are data",
			l.View(), a.Words(options.TotalRow.Spec, "true"), a.Words(options.TotalRow.Spec, "false"))
	}
	return true, nil
}

func (v Verdict) cause() string {
	best := v.Best
	if v.doubt == fitsFew {
		return best.misfitCause()
	}
	if v.doubt == lacksHeader && best.Top == 0 {
		return "the first row is data, not names"
	}
	offers := v.offers()
	sameTop := func(r *Reading) bool { return r.Above == best.Above && r.Under == best.Under }
	if v.doubt == tie && len(offers) > 1 && sameTop(offers[1]) {
		return "the lines can be cut into fields in more than one way"
	}
	if best.Under > 0 {
		return "the row below the header may be a second header or data"
	}
	return "the first row may be a title or a header"
}

func (r *Reading) misfitCause() string {
	widths := map[int]int{}
	commonest := 0
	for i := range r.rows {
		row := &r.rows[i]
		width := len(row.Cells)
		if row.Broken {
			width = 0
		}
		if !r.Shape.fitsLine(row) {
			widths[width]++
		}
		if widths[width] > widths[commonest] {
			commonest = width
		}
	}
	switch {
	case commonest == 0:
		return "a quote in the rows is never closed, or text follows it"
	case r.NoHeader:
		return fmt.Sprintf("the table has %d columns, the rows %d fields", r.Shape.Width, commonest)
	}
	return fmt.Sprintf("the header has %d fields, the rows %d", r.Shape.Width, commonest)
}

// view shows a reading's header and first row.
func (r *Reading) view() string {
	switch {
	case r.NoHeader:
		return r.top().View() + " as the first row"
	case len(r.rows) == 0:
		return r.top().View() + " as the header"
	}
	return r.top().View() + " above " + r.rows[0].View()
}

// View shows the first cells, for a message.
func (l *Line) View() string {
	const cells = 5
	if len(l.Cells) > cells {
		return fmt.Sprintf("%.24q and %d more", l.Cells[:cells], len(l.Cells)-cells)
	}
	return fmt.Sprintf("%.24q", l.Cells)
}
