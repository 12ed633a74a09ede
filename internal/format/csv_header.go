package format

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

var (
	separators = [][]byte{{','}, {';'}, {'\t'}, {'|'}}
	markup     = regexp.MustCompile(`^\s*<(\?xml|![Dd][Oo][Cc]|!--|[A-Za-z][\w:.-]*(\s+[\w:.-]+=[^>]*)?>(\s*[<\r\n]|[^<,;]*</))`)
	excelSep   = regexp.MustCompile(`^"?sep=(.)"?\r?\n`)
)

// evidenceRows is how many rows help to find a file's separator.
const evidenceRows = 20

// readHeader settles the file's separator and names, and moves to its first row.
func (c *csvReader) readHeader(name string, b Builder) error {
	w := &c.window
	c.width, c.header = 0, c.header[:0]
	switch head := w.rest()[:min(len(w.rest()), HeadSize)]; {
	case looksLikeJSON(head):
		return otherFormat("JSON", "CSV")
	case markup.Match(head):
		return otherFormat("XML or HTML", "CSV")
	}
	sep := []byte(options.Sep.Get(c.options))
	if m := excelSep.FindSubmatch(w.rest()[:min(len(w.rest()), 16)]); m != nil {
		if w.pos += len(m[0]); len(sep) == 0 {
			sep = bytes.Clone(m[1])
		}
	}
	if err := c.skipLines(options.SkipRows.Get(c.options)); err != nil || len(w.rest()) == 0 {
		return err
	}
	if c.scanner.sep = sep; len(sep) == 0 {
		c.scanner.sep = c.findSeparator()
	}
	end, next, err := c.scan()
	if err != nil {
		return err
	}
	names := c.fields()
	if len(names) == 0 {
		return w.errorf(w.pos, "the first row has text after a closing quote: mend the file, or set sep, quote or escape")
	}
	if options.Header.In(c.options) && !options.Header.Get(c.options) {
		keys := c.positional
		if len(keys) == 0 {
			keys = schema.HeaderKeys(make([]string, len(names)))
		}
		c.width = len(keys)
		_, err := b.Header(keys)
		return err
	}
	foreign, err := b.Header(schema.HeaderKeys(names))
	if err == nil {
		err = c.checkHeader(name, names, next, len(sep) > 0, foreign)
	}
	c.width, c.header, w.pos = len(names), append(c.header, w.text[w.pos:end]...), next
	c.names = slices.Sorted(slices.Values(names))
	return err
}

// skipLines moves past some lines, and then past any that hold nothing.
func (c *csvReader) skipLines(count int) error {
	w := &c.window
	for len(w.rest()) > 0 || !w.eof {
		line, whole, ok := w.lineEnd(w.rest())
		switch {
		case !ok:
			if err := w.more(); err != nil {
				return err
			}
		case count <= 0 && len(bytes.Trim(w.rest()[:line], " \t,;|")) > 0:
			return nil
		default:
			w.pos, count = w.pos+whole, count-1
		}
	}
	return nil
}

// fields returns the scanned record's fields, without the space around them.
func (c *csvReader) fields() []string {
	fields := make([]string, len(c.record.Values))
	for i, v := range c.record.Values {
		fields[i] = string(bytes.TrimSpace(bytes.TrimPrefix(c.record.Bytes(v.Text), utf8Mark)))
	}
	return fields
}

// widths returns the number of fields in each of the first rows from pos, as sep
// splits them. Empty rows are left out, and a broken one ends the list.
func (c *csvReader) widths(sep []byte, pos int) []int {
	w, scanner := &c.window, c.scanner
	scanner.sep = sep
	var widths []int
	for pos < len(w.text) && len(widths) < evidenceRows {
		end, next := scanner.scan(w.text, pos, w.eof)
		if end < 0 {
			break
		}
		if pos = next; c.filled() > 0 {
			widths = append(widths, len(c.record.Values))
		}
	}
	return widths
}

// agreeing counts the rows that have as many fields as the first, if that has several.
func agreeing(widths []int) (n int) {
	for _, width := range widths {
		if width == widths[0] && width > 1 {
			n++
		}
	}
	return n
}

// findSeparator picks the one under which most rows match the first, and of
// those the one that gives most fields.
func (c *csvReader) findSeparator() []byte {
	w := &c.window
	best, bestRows, bestWidth := separators[0], 0, 0
	for _, sep := range separators {
		if !bytes.Contains(w.rest(), sep) {
			continue
		}
		widths := c.widths(sep, w.pos)
		if rows := agreeing(widths); rows > bestRows || rows > 0 && rows == bestRows && widths[0] > bestWidth {
			best, bestRows, bestWidth = sep, rows, widths[0]
		}
	}
	return best
}

// checkHeader refuses a first row that is not a row of names. The second row
// starts at next. What an option has settled is not questioned.
func (c *csvReader) checkHeader(file string, names []string, next int, sepGiven, foreign bool) error {
	w := &c.window
	if ext, _ := Extension(file); len(names) == 1 && !sepGiven && ext != "" && OfExtension(ext) != CSV {
		return otherFormat("text with no separator", "CSV")
	}
	if !sepGiven && !options.SkipRows.In(c.options) && c.isTitle(names, next) {
		return w.errorf(w.pos, "the first row, %.60q, is a title and not a header: leave it out with -o skipRows=N, or set sep if the file has one column", names[0])
	}
	var second []string
	if end, _ := c.scanner.scan(w.text, next, w.eof); end > next {
		second = c.fields()
	}
	isData, isNames := compareRows(names, second)
	switch asked := options.Header.In(c.options); {
	case !asked && isData:
		return w.errorf(w.pos, "the first row is data, not names: set -o header=false, or -o header=true if it is a header after all")
	case foreign && options.Schema.In(c.options):
		return w.errorf(w.pos, "no name in the header %.80q is in the schema: if the file has no header, set -o header=false", strings.Join(names, ","))
	case foreign && !asked && !isNames:
		return w.errorf(w.pos, "no name in the first row %.80q is a column of the table: set -o header=false if it is data, or -o header=true to add these columns", strings.Join(names, ","))
	}
	return nil
}

// isTitle reports whether a row of one field stands above a table of several.
func (c *csvReader) isTitle(names []string, next int) bool {
	if strings.Join(names[1:], "") != "" {
		return false
	}
	if len(names) > 1 { // a spreadsheet pads a title with separators
		end, _ := c.scanner.scan(c.window.text, next, c.window.eof)
		return len(names) > 2 || end >= 0 && c.filled() != 1
	}
	return slices.ContainsFunc(separators, func(sep []byte) bool {
		widths := c.widths(sep, next)
		table := widths[len(widths)-len(slices.DeleteFunc(slices.Clone(widths), func(n int) bool { return n == 1 })):]
		return len(table) >= 2 && agreeing(table) == len(table)
	})
}

// compareRows tells what a first row plainly is, if anything. It is names if it
// has a word above a number, a date or a boolean, and otherwise data if it has
// such a value itself. Years, and a run of positions, can be names too.
func compareRows(first, second []string) (isData, isNames bool) {
	values, positions := 0, 0
	for i, cell := range first {
		class, below := column.Classify(cell), schema.Class(0)
		if i < len(second) {
			below = column.Classify(second[i])
		}
		n, err := strconv.Atoi(cell)
		switch {
		case class == schema.IsText && below&^schema.IsText != 0:
			return false, true
		case class&^schema.IsText == 0, err == nil && n >= 1900 && n <= 2100:
		case err == nil && n == i:
			positions++
		case below == 0 || isTime(class) == isTime(below) && below != schema.IsText:
			values++
		}
	}
	return values > 0 || positions == 1, false
}

func isTime(c schema.Class) bool { return c&(schema.IsDate|schema.IsTimestamp) != 0 }

// isHeader reports whether the scanned row has the header's names, in any order.
// Files that were joined have one for each part.
func (c *csvReader) isHeader() bool {
	last := bytes.TrimSpace(c.record.Bytes(c.record.Values[c.width-1].Text))
	return c.width > 1 && slices.Contains(c.names, string(last)) && slices.Equal(slices.Sorted(slices.Values(c.fields())), c.names)
}

func (c *csvReader) repeatHeader(b Builder, text []byte) error {
	if c.ranged && !bytes.HasSuffix(text, c.header) {
		return errors.New("the columns change their order, which later ranges cannot know")
	}
	b.LeaveOut()
	_, err := b.Header(schema.HeaderKeys(c.fields()))
	return err
}
