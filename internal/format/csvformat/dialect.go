package csvformat

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/format/tabular"
	"github.com/alluvia-dev/alluvia/internal/habit"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// This file lists the dialects that a file may have, and how unlikely each is before its lines are weighed.

// The values of the option sep that are not the separator itself.
const (
	sepSpaces = "spaces"
	sepNone   = "none"
)

// dialect is a way to cut text into fields.
type dialect struct {
	// sep is as the option gives it.
	sep string
	quoting
}

// quoting has 0 for none.
type quoting struct{ quote, escape byte }

var rfcQuoting = quoting{quote: '"'}

// The costs of dialects, in the points of tabular.Score.
const (
	spaceSeparator = 5
	rareSeparator  = 6
	notCommaInCSV  = 2 // Many files called .csv have another separator.
	// unexpected is for going against the extension or the stream's habit. It is just enough to settle a tie.
	unexpected = tabular.Margin + 1

	backslashEscape = 6
	singleQuotes    = 7
	noQuotes        = 7
)

var (
	commonSeparators = []string{",", ";", "\t", "|"}
	extensionSep     = map[string]string{".tsv": "\t", ".tab": "\t", ".psv": "|"}
)

const (
	// A rare separator is a run of these.
	rareSymbols = "^~|;:*#!\x01\x02\x1c\x1e\x1f¦§þ"
	// textSymbols are those that are common in text too.
	textSymbols = ":*#!"
)

// expectation is what is known of a file beside its text.
type expectation struct {
	extension string
	habit     habit.Table
}

// separators returns the expected ones, and then the common ones that the first lines have.
func (e expectation) separators(head []byte) []string {
	seps := []string{cmp.Or(e.habit.Separator, extensionSep[e.extension], ",")}
	for _, sep := range commonSeparators {
		if sep != seps[0] && bytes.IndexByte(head, sep[0]) >= 0 {
			seps = append(seps, sep)
		}
	}
	return seps
}

// unusualSeparators returns the others that are worth trying: spaces, the runs of symbols that most lines have, and none.
func unusualSeparators(head []byte) (seps []string) {
	const lookedAt, most = 16, 3
	lines := bytes.FieldsFunc(head, isLineEnd)
	lines = lines[max(len(lines)-lookedAt, 0):]
	linesWith := map[string]int{}
	for _, line := range lines {
		seen := map[string]bool{}
		for _, run := range symbolRuns(string(line)) {
			isCommon := strings.Trim(run, "|") == "" || strings.Trim(run, ";") == ""
			if isCommon || seen[run] || len(run) > 4 {
				continue
			}
			seen[run] = true
			linesWith[run]++
			if linesWith[run] == max(len(lines)/3, 1) {
				seps = append(seps, run)
			}
		}
	}
	slices.SortStableFunc(seps, func(a, b string) int { return linesWith[b] - linesWith[a] })
	seps = seps[:min(len(seps), most)]
	if bytes.IndexByte(head, ' ') >= 0 {
		seps = append(seps, sepSpaces, " ")
	}
	return append(seps, sepNone)
}

// symbolRuns returns those of a line. Empty fields repeat a separator, so a run that repeats a part gives that part too.
func symbolRuns(line string) (runs []string) {
	isPlain := func(r rune) bool { return !strings.ContainsRune(rareSymbols, r) }
	for run := range strings.FieldsFuncSeq(line, isPlain) {
		period := strings.Index(run[1:]+run, run) + 1
		runs = append(runs, run, run[:period])
	}
	return runs
}

func isLineEnd(r rune) bool { return r == '\r' || r == '\n' }

// isEveryday reports whether a separator is common in text.
func isEveryday(sep string) bool {
	return sep == " " || sep == sepSpaces || len(sep) == 1 && strings.Contains(textSymbols, sep)
}

func (e expectation) separatorCost(sep string) (cost float64) {
	switch {
	case sep == e.habit.Separator, sep == sepNone, slices.Contains(commonSeparators, sep):
	case sep == " ", sep == sepSpaces:
		cost = spaceSeparator
	default:
		cost = rareSeparator
	}
	if e.extension == ".csv" && sep != "," && sep != e.habit.Separator {
		cost += notCommaInCSV
	}
	for _, expected := range [...]string{extensionSep[e.extension], e.habit.Separator} {
		if expected != "" && sep != expected {
			cost += unexpected
		}
	}
	return cost
}

// quoting returns that of the stream's earlier files.
func (e expectation) quoting() quoting {
	q := rfcQuoting
	if e.habit.Quote != "" {
		q.quote = e.habit.Quote[0]
	}
	if e.habit.Escape != "" {
		q.escape = e.habit.Escape[0]
	}
	return q
}

// quotings returns the expected one, and the others that some text suggests. All keep to the options.
func (s *settings) quotings(expected quoting, text []byte) []quoting {
	if s.widths != nil {
		return []quoting{{}}
	}
	var all []quoting
	add := func(q quoting) {
		if s.quoteGiven {
			q.quote = s.quote
		}
		if s.escapeGiven {
			q.escape = s.escape
		}
		if !slices.Contains(all, q) {
			all = append(all, q)
		}
	}
	add(expected)
	add(rfcQuoting)
	for _, quote := range []byte{'"', '\''} {
		if bytes.IndexByte(text, quote) < 0 {
			continue
		}
		add(quoting{quote: quote})
		if bytes.Contains(text, []byte{'\\', quote}) || bytes.Contains(text, []byte(`\\`)) {
			add(quoting{quote: quote, escape: '\\'})
		}
		if quote == '"' {
			add(quoting{})
		}
	}
	return all
}

func (s *settings) quotingCost(d dialect, expected quoting) (cost float64) {
	if d.quoting == expected || s.widths != nil {
		return 0
	}
	switch {
	case d.quoting == rfcQuoting && !s.quoteGiven && !s.escapeGiven:
		return unexpected
	case s.quoteGiven || d.quote == expected.quote:
	case d.quote == '"':
		cost = unexpected
	case d.quote != 0:
		cost = singleQuotes
	default:
		cost = noQuotes
	}
	if !s.escapeGiven && d.escape != expected.escape {
		cost += backslashEscape
	}
	return cost
}

// character returns the value of the option quote or escape.
func character(c byte) string {
	if c == 0 {
		return ""
	}
	return string(rune(c))
}

// options returns those that give a file a dialect. The quoting is among them if it is unusual or in doubt.
func (s *settings) options(d dialect, quotingInDoubt bool) (all []tabular.Setting) {
	if s.widths != nil {
		return nil
	}
	if s.sep == "" {
		all = append(all, tabular.Setting{Option: options.Sep.Spec, Value: strings.ReplaceAll(d.sep, "\t", `\t`)})
	}
	if !s.quoteGiven && (d.quote != '"' || quotingInDoubt) {
		all = append(all, tabular.Setting{Option: options.Quote.Spec, Value: character(d.quote)})
	}
	if !s.escapeGiven && (d.escape != 0 || quotingInDoubt && d.quote != 0) {
		all = append(all, tabular.Setting{Option: options.Escape.Spec, Value: character(d.escape)})
	}
	return all
}

// habit returns what later files may be expected to share. A file with no quotes tells nothing of theirs.
func (d dialect) habit(shape tabular.Shape) habit.Table {
	if shape.Width == 1 {
		return habit.Table{}
	}
	h := habit.Table{Separator: d.sep, Escape: character(d.escape), Trailing: shape.Trailing != 0}
	if d.quote != '"' {
		h.Quote = character(d.quote)
	}
	return h
}

func (d dialect) String() string {
	text := "separator " + strconv.Quote(d.sep)
	switch d.sep {
	case "":
		return "fixed widths"
	case sepNone:
		text = "one column"
	}
	if d.quote == 0 {
		return text + ", no quotes"
	}
	if d.quote != '"' {
		text += ", quote " + character(d.quote)
	}
	if d.escape != 0 {
		text += ", escape " + character(d.escape)
	}
	return text
}

// leastUnusualCost returns the least that a reading with one of unusualSeparators costs.
func (e expectation) leastUnusualCost() float64 { return e.separatorCost(sepSpaces) }
