package excelformat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/alluvia-dev/alluvia/internal/format/formattest"
)

const (
	workbookPart  = "xl/workbook.xml"
	relationsPart = "xl/_rels/workbook.xml.rels"
	stylesPart    = "xl/styles.xml"
)

// Under these options a small part may have 4 MiB and 65,536 elements, and the shared strings 16 MiB.
const smallLimits = "format=excel maxRecordBytes=1m"

func TestAWorkbooksPartsMeetTheirLimits(t *testing.T) {
	many := func(element string) string { return strings.Repeat(element, 70_000) }
	for _, c := range []struct{ part, content, want string }{
		{stylesPart, "<styleSheet><cellXfs>" + many("<xf/>") + "</cellXfs></styleSheet>", "xl/styles.xml has more than 4194304 bytes or 65536 elements"},
		{stylesPart, "<styleSheet><numFmts>" + many("<numFmt/>") + "</numFmts></styleSheet>", "65536 elements"},
		{stylesPart, "<styleSheet>" + strings.Repeat(" ", 5<<20) + "</styleSheet>", "4194304 bytes"},
		{workbookPart, "<workbook><sheets>" + many(`<sheet r:id="1"/>`) + "</sheets></workbook>", "xl/workbook.xml has more than"},
		{relationsPart, "<Relationships>" + many("<Relationship/>") + "</Relationships>", "workbook.xml.rels has more than"},
		{"xl/sharedStrings.xml", "<sst>" + many("<si><t>"+strings.Repeat("x", 250)+"</t></si>") + "</sst>", "shared strings has more than 16777216 bytes"},
		{"xl/s.xml", "<worksheet" + many(` a=""`) + "/>", "longer than maxRecordBytes"},
	} {
		book := formattest.Workbook(t, formattest.Sheet("id", "1"), c.part, c.content)
		var err error
		allocated := formattest.AllocatedBy(func() { _, _, err = formattest.Read(t, smallLimits, formattest.File(book)) })
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "maxRecordBytes") || allocated > 30<<20 {
			t.Errorf("%.40s: %v, after allocating %d MB", c.content, err, allocated>>20)
		}
	}
}

func TestACellMeetsTheLimitOnNesting(t *testing.T) {
	book := formattest.Workbook(t, "<row><c><v>"+strings.Repeat("<a>", 1000)+"</v></c></row>")
	if _, _, err := formattest.Read(t, "format=excel", formattest.File(book)); err == nil || !strings.Contains(err.Error(), "maxNestingDepth") {
		t.Error(err)
	}
}

func TestEachUseOfASharedStringCountsAsUnpacked(t *testing.T) {
	// The cells lie outside the area, so that no row keeps their text.
	rows := strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 400)
	book := formattest.Workbook(t, rows, "xl/sharedStrings.xml", "<sst><si><t>"+strings.Repeat("x", 1<<20)+"</t></si></sst>")
	if _, _, err := formattest.Read(t, "format=excel dataAddress=B:C", formattest.File(book)); err == nil || !strings.Contains(err.Error(), "maxUnpackRatio") {
		t.Error(err)
	}
}

func TestWhatFollowsTheCellStylesIsNotRead(t *testing.T) {
	styles := `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="yyyy"/></numFmts><cellStyleXfs><xf/></cellStyleXfs>` +
		`<cellXfs><xf/><xf numFmtId="164"/></cellXfs><dxfs>` + strings.Repeat("<dxf/>", 70_000) + "</dxfs></styleSheet>"
	book := formattest.Workbook(t, formattest.Sheet("day")+`<row><c s="1"><v>46023</v></c></row>`, stylesPart, styles)
	records, _, err := formattest.Read(t, smallLimits, formattest.File(book))
	if got := fmt.Sprint(records.Rows); err != nil || got != "[[2026-01-01]]" {
		t.Error(got, err)
	}
}

func TestARowCostsOnlyItsCells(t *testing.T) {
	const rows = 2000
	for name, columnOf := range map[string]func(row int) int{
		"the last column":     func(int) int { return excelize.MaxColumns },
		"a new one each time": func(row int) int { return 2 + row },
	} {
		sheet := formattest.Sheet("id,n")
		for row := range rows {
			letters, _ := excelize.ColumnNumberToName(columnOf(row))
			sheet += fmt.Sprintf(`<row><c><v>1</v></c><c r="%s"><v>%d</v></c></row>`, letters, row)
		}
		book := formattest.Workbook(t, sheet)
		var records *formattest.Recorder
		var err error
		allocated := formattest.AllocatedBy(func() { records, _, err = formattest.Read(t, "format=excel headerRows=1", formattest.File(book)) })
		if err != nil || len(records.Rows) != rows || allocated > 150<<20 {
			t.Fatalf("%s: %d rows, %v, after allocating %d MB", name, len(records.Rows), err, allocated>>20)
		}
		if last := strings.Fields(strings.Join(records.Rows[rows-1], " ")); fmt.Sprint(last) != "[1 1999]" {
			t.Errorf("%s: the last row is %q", name, last)
		}
	}
}

func TestAPartThatManySheetsShareIsReadOnce(t *testing.T) {
	book := formattest.Workbook(t, strings.Repeat("<row/>", 1000), workbookPart, "<workbook><sheets>"+strings.Repeat(`<sheet r:id="1"/>`, 5000)+"</sheets></workbook>")
	var err error
	allocated := formattest.AllocatedBy(func() { _, _, err = formattest.Read(t, "format=excel", formattest.File(book)) })
	if err != nil || allocated > 10<<20 {
		t.Errorf("%v, after allocating %d MB", err, allocated>>20)
	}
}
