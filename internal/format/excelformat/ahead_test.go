package excelformat_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/format/formattest"
	"github.com/alluvia-dev/alluvia/internal/options"
)

const largeRows = 30_000

// largeWorkbook has a shared string for each row, and ends its rows with some text.
func largeWorkbook(t *testing.T, ending string) string {
	t.Helper()
	var rows, shared strings.Builder
	rows.WriteString(formattest.Sheet("title", "id,name"))
	for i := range largeRows {
		fmt.Fprintf(&rows, `<row><c><v>%d</v></c><c t="s"><v>%[1]d</v></c></row>`, i)
		fmt.Fprintf(&shared, "<si><t>n%d</t></si>", i)
	}
	return formattest.Workbook(t, rows.String()+ending, "xl/sharedStrings.xml", "<sst>"+shared.String()+"</sst>")
}

func TestALargeSheetGivesItsRowsInOrder(t *testing.T) {
	book := largeWorkbook(t, `<row><c r="D1"><v>1</v></c></row>`)
	for _, isSurvey := range []bool{false, true} {
		in := formattest.File(book)
		in.Survey = isSurvey
		records, report, err := formattest.Read(t, "format=excel dataAddress=A2:B40000", in)
		if err != nil || len(records.Rows) != largeRows || report.Margins != "title" || !strings.HasSuffix(report.Unread, "D30003") {
			t.Fatalf("%d rows, %+v, %v", len(records.Rows), report, err)
		}
		for i, row := range records.Rows {
			if id := strconv.Itoa(i); row[0] != id || row[1] != "n"+id {
				t.Fatalf("row %d is %q", i, row)
			}
		}
	}
}

type refusingBuilder struct{ formattest.Recorder }

var errRefused = errors.New("refused")

func (b *refusingBuilder) Row(r *column.Record) error {
	if len(b.Rows) == largeRows*2/3 {
		return errRefused
	}
	return b.Recorder.Row(r)
}

func TestALargeSheetEndsWithItsFirstError(t *testing.T) {
	book := largeWorkbook(t, `<row><c t="s"><v>30000</v></c></row>`)
	_, _, err := formattest.Read(t, "format=excel", formattest.File(book))
	if err == nil || !strings.Contains(err.Error(), "row 30003: the workbook has no string") {
		t.Error(err)
	}
	_, err = format.NewReader(options.Set{}.With(options.Format.Spec, format.Excel), nil).Read(formattest.File(book), &refusingBuilder{})
	if !errors.Is(err, errRefused) {
		t.Error(err)
	}
}
