package xmlformat_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/format/formattest"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// outcome is what is read of a file, or of its ranges together.
type outcome struct {
	Rows    []string
	Margins string
	Unread  bool
}

// rowTexts keeps each record as JSON.
type rowTexts struct {
	formattest.Recorder
	rows *[]string
}

func (r *rowTexts) Object(record *column.Record) error {
	*r.rows = append(*r.rows, string(record.Bytes(record.Values[0].Text)))
	return nil
}

// readInRanges reads a file that is cut at some offsets. It reports whether all of its ranges were read, and met.
func readInRanges(content string, cuts ...int) (all outcome, isSound bool) {
	files := format.NewReader(options.Set{}.With(options.Format.Spec, format.XML).With(options.RowTag.Spec, "o"), nil)
	var start, next int64
	for _, end := range append(cuts, 0) {
		in := format.Input{Head: strings.NewReader(content), Body: strings.NewReader(content[start:]), Start: start, End: int64(end)}
		report, err := files.Read(in, &rowTexts{rows: &all.Rows})
		if err != nil || start > 0 && report.First != next {
			return all, false
		}
		all.Margins = strings.TrimSpace(all.Margins + "\n" + report.Margins)
		all.Unread = all.Unread || report.Unread != ""
		start = in.End
		next = report.Next
	}
	return all, true
}

func TestRangesThatMeetGiveWhatTheFileDoes(t *testing.T) {
	// alwaysMeet says that no guess is wrong, wherever the file is cut.
	for content, alwaysMeet := range map[string]bool{
		"\ufeff<r v='1'><h>x</h>\n<o>1</o>\n<o/><other/><o\nk='2'><oo/></o><!--c--><f>y</f></r>\n": true,
		`<s:r xmlns:s="u"><s:o>1</s:o><s:o>2</s:o><s:o s:k="3"/></s:r>`:                            true,
		`<!DOCTYPE r [<!ENTITY e "E">]><r><o>&e;</o><o>&e;&e;</o></r>`:                             true,
		`<r><g k="a"><o>1</o><o>2</o></g><g k="b"><o>3</o></g><g k="c"><o>4</o></g></r>`:           true,
		`<o>1</o><?xml version="1.0"?><o>2</o>`:                                                    true,
		`<o><a>1</a><b>2</b></o>`:                                                                  true,

		`<r><o><![CDATA[<o>x</o>]]></o><!-- <o>y</o> --><?p <o>z</o>?><o>2</o></r>`:        false,
		`<r><o><o>in</o><o>in</o></o><o><o>in</o></o></r>`:                                 false,
		`<r><o>1</o><s:o>2</s:o><o>3</o></r>`:                                              false,
		`<r><o>1</o><g><o>2</o></g><o>3</o></r>`:                                           false,
		`<!DOCTYPE o [<!ENTITY e "1">]><o>&e;</o><!DOCTYPE o [<!ENTITY e "2">]><o>&e;</o>`: false,
		"<o>\xc3\xa4</o><?xml encoding='latin1'?><o>\xc3\xa4</o><o>\xc3\xa4</o>":           false,

		// These are broken, though each range may look sound.
		`<r><o>1</o></r><q><o>2</o></r>`: false,
		`<r><o>1</o><g><o>2</o></r>`:     false,
		`<r><o>1</o><o>2</o>`:            false,
	} {
		want, isSound := readInRanges(content)
		for first := 1; first < len(content); first++ {
			for second := first + 1; second < len(content); second += 7 {
				got, meet := readInRanges(content, first, second)
				if meet && (!isSound || !reflect.DeepEqual(got, want)) || !meet && alwaysMeet {
					t.Fatalf("%s, cut at %d and %d: they meet: %v\n got %+v\nwant %+v", content, first, second, meet, got, want)
				}
			}
		}
	}
}

func TestALargeFileIsSplitAndKeepsItsLines(t *testing.T) {
	const rows = 20_000
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, "<o><id>%d</id></o>\n", i)
	}
	w := apptest.NewWorld(t)
	w.Tune = func(c *app.Config) {
		c.Limits.Workers = 3
		c.Limits.Sizes.MinTask = 1
	}
	w.Put("a.xml", "<r>\n"+text.String()+"</r>")
	w.Equal("rows", w.Run("rowTag=o").RowsWritten, rows)
	w.Equal("it was split", w.Verify().DataFiles > 1, true)
	w.Put("b.xml", "<r>\n"+text.String()+"<o></r>")
	w.Equal("rows of a broken file", w.Run("rowTag=o").RowsWritten, 0)
	w.ReasonHas("b.xml", "line 20002: the XML is broken")
}
