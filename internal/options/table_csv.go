package options

import (
	"errors"
	"math"
	"strings"
)

// The options of CSV, of which Excel heeds some.
var (
	Sep = declare(csv, separator, Spec{
		Name: "sep", Aliases: []string{"delimiter"}, Reads: true,
		Help: "The separator; `spaces` for any run of them, or `none` for one column. By default it is found for each file.",
	})
	Header = declare(csv, boolean, Spec{
		Name: "header", Reads: true,
		Help: "Whether the first row holds names. By default it does, and a file whose first row is plainly data is quarantined. With `false`, fields go to the given schema's columns in order, or to `_c0`, `_c1` and so on.",
	})
	Quote = declare(csv, character, Spec{
		Name: "quote", Default: `"`, Reads: true, explicit: true,
		Help: "The quote character. Empty for none. Unless it is given, a file may show that it has `'` or none.",
	})
	Escape = declare(csv, character, Spec{
		Name: "escape", Reads: true,
		Help: "A character that escapes a quote inside quotes. A doubled quote always does. Unless it is given, a file may show that `\\` does.",
	})
	SkipRows = declare(csv, number(0, math.MaxInt32), Spec{
		Name: "skipRows", Default: "0", Reads: true, explicit: true, formats: "csv excel",
		Help: "Lines to leave out before the header, in Excel too. Even 0 turns the search for a title off.",
	})
	SkipAfterHeader = declare(csv, number(0, 10), Spec{
		Name: "skipRowsAfterHeader", Reads: true, formats: "csv excel",
		Help: "Rows to leave out below the header, such as one of units, in Excel too. Empty lines do not count.",
	})
	TotalRow = declare(csv, boolean, Spec{
		Name: "totalRow", Reads: true, formats: "csv excel",
		Help: "Whether a last row with a label such as `Total`, and subtotals, are left out, in Excel too. By default that row is if it holds a column's sum, and subtotals quarantine the file.",
	})
	RepeatedHeaders = declare(csv, boolean, Spec{
		Name: "repeatedHeaders", Reads: true, formats: "csv excel",
		Help: "Whether a row that has the header's names is a header, in Excel too. By default it is, but a CSV file of text alone that has them in another order is quarantined.",
	})
	TrailingSeparators = declare(csv, boolean, Spec{
		Name: "ignoreTrailingSeparators", Reads: true,
		Help: "Drop the empty fields that a row has past the header's last. By default they are dropped if nearly all rows have as many, and otherwise make the row malformed.",
	})
	ShortRows = declare(csv, boolean, Spec{
		Name: "allowShortRows", Default: "false", Reads: true,
		Help: "Take a row with too few fields as one whose last are NULL. Otherwise it is malformed.",
	})
	ColumnWidths = declare(csv, widths, Spec{
		Name: "columnWidths", Reads: true,
		Help: "Cut each line into fields of so many characters, as in `8,20,5`, and drop the spaces around them. It takes the place of `sep`, `quote` and `escape`.",
	})
	Comment = declare(csv, character, Spec{
		Name: "comment", Reads: true,
		Help: "Leave out the lines that start with this character.",
	})
	EmptyValue = declare(csv, text, Spec{
		Name: "emptyValue", Reads: true,
		Help: "The value of `\"\"`, which is otherwise NULL.",
	})
	TrimLeading = declare(csv, boolean, Spec{
		Name: "ignoreLeadingWhiteSpace", Reads: true,
		Help: "Drop spaces and tabs before a field. By default spaces are dropped in a file whose header has one after each separator.",
	})
	TrimTrailing = declare(csv, boolean, Spec{
		Name: "ignoreTrailingWhiteSpace", Default: "false", Reads: true,
		Help: "Drop spaces and tabs after a field.",
	})
)

var widths = kind[[]int]{"list", func(s string) (all []int, err error) {
	for item := range strings.SplitSeq(s, ",") {
		width, err := number(1, math.MaxInt32).parse(strings.TrimSpace(item))
		if err != nil {
			return nil, errors.New("give the number of characters in each column, such as 8,20,5")
		}
		all = append(all, width)
	}
	return all, nil
}}
