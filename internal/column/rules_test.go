package column_test

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/jsonscan"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// table builds rows under a fixed schema, and gives them back as JSON.
type table struct {
	t       *testing.T
	schema  schema.Type
	builder *column.Builder
}

// newTable adds the column for rescued values to some DDL. pairs are options, separated by spaces.
func newTable(t *testing.T, ddl string, inferred bool, pairs string) *table {
	t.Helper()
	return newTableWith(t, ddl, inferred, strings.Fields(pairs))
}

func newTableWith(t *testing.T, ddl string, inferred bool, pairs []string) *table {
	t.Helper()
	columns, err := schema.ParseDDL(ddl + ", _rescued_data STRING")
	if err != nil {
		t.Fatal(err)
	}
	for i := range len(columns.Fields) - 1 {
		columns.Fields[i].Inferred = inferred
	}
	set, _, err := options.Parse(pairs)
	if err != nil {
		t.Fatal(err)
	}
	config, err := column.NewConfig(column.Layout{Schema: columns, Frozen: true}, set)
	if err != nil {
		t.Fatal(err)
	}
	b := column.NewBuilder(config)
	if err := b.Begin(column.File{Location: "f"}); err != nil {
		t.Fatal(err)
	}
	return &table{t: t, schema: columns, builder: b}
}

func (b *table) addJSON(text string) error {
	b.t.Helper()
	var record column.Record
	if !jsonscan.Scan([]byte(text), &record) {
		b.t.Fatalf("%s is not JSON", text)
	}
	return b.builder.Object(&record)
}

// addText adds a row whose one field, v, has no stated type, as in CSV.
func (b *table) addText(text string) error {
	if _, err := b.builder.Header([]schema.Key{{Name: "v"}}); err != nil {
		return err
	}
	record := column.Record{Data: []byte(text)}
	record.Add(column.Text, column.Span{}, column.SpanOf(0, len(text)))
	return b.builder.Row(&record)
}

// row is the JSON of a row's values, and of what was rescued, without the file's path.
type row struct {
	values  []string
	rescued string
}

// rows names the fields of structs by their positions.
func (b *table) rows() (rows []row) {
	b.t.Helper()
	vector := &column.Vector{Type: b.schema, Fields: b.builder.Vectors(strconv.Itoa)}
	for i := range int32(b.builder.Counts().Rows) {
		vector.Owners = append(vector.Owners, i)
	}
	err := vector.Records(len(vector.Owners), &column.Composer{}, func(r *column.Record) error {
		var got row
		for v := r.Values[1:]; len(v) > 0; v = v[1+v[0].Nested:] {
			text := string(r.Bytes(v[0].Text))
			if v[0].Kind == column.String {
				text = strconv.Quote(text)
			}
			got.values = append(got.values, text)
		}
		last := len(got.values) - 1
		rescued, _ := strconv.Unquote(got.values[last]) // A null gives nothing.
		if rescued != "" && !json.Valid([]byte(rescued)) {
			b.t.Errorf("the rescued %s is not JSON", rescued)
		}
		rows = append(rows, row{got.values[:last], strings.Replace(rescued, `,"_file_path":"f"`, "", 1)})
		return nil
	})
	if err != nil {
		b.t.Fatal(err)
	}
	return rows
}

// rescued stands for a value that leaves its column null, and is kept as it was written.
const rescued = "rescued"

// conversion is what becomes of one value in a column that a user declared, and in one that was inferred.
type conversion struct{ typ, value, declared, inferred string }

func checkConversions(t *testing.T, asText bool, pairs string, cases []conversion) {
	t.Helper()
	for _, c := range cases {
		for inferred, want := range map[bool]string{false: c.declared, true: c.inferred} {
			b := newTable(t, "v "+c.typ, inferred, pairs)
			var err error
			kept := c.value
			if asText {
				kept = strconv.Quote(c.value)
				err = b.addText(c.value)
			} else {
				err = b.addJSON(`{"v":` + c.value + `}`)
			}
			if err != nil {
				t.Fatal(err)
			}
			wantRescued := ""
			if want == rescued {
				want = "null"
				wantRescued = `{"v":` + kept + `}`
			}
			if got := b.rows()[0]; got.values[0] != want || got.rescued != wantRescued {
				t.Errorf("%s as %s, inferred %v: got %s and rescued %s, want %s and %s", c.value, c.typ, inferred, got.values[0], got.rescued, want, wantRescued)
			}
		}
	}
}

func TestConversionOfJSON(t *testing.T) {
	checkConversions(t, false, "", []conversion{
		{"BOOLEAN", `true`, `true`, `true`},
		{"BOOLEAN", `1`, rescued, rescued},
		{"BOOLEAN", `"true"`, rescued, rescued},

		{"TINYINT", `-128`, `-128`, `-128`},
		{"TINYINT", `128`, rescued, rescued},
		{"SMALLINT", `32768`, rescued, rescued},
		{"INT", `2147483647`, `2147483647`, `2147483647`},
		{"INT", `2147483648`, rescued, rescued},
		{"BIGINT", `-9223372036854775808`, `-9223372036854775808`, `-9223372036854775808`},
		{"BIGINT", `9223372036854775808`, rescued, rescued},
		{"BIGINT", `2.0`, `2`, `2`},
		{"BIGINT", `1e3`, `1000`, `1000`},
		{"BIGINT", `2.5`, rescued, rescued},
		{"BIGINT", `"7"`, rescued, rescued},
		{"BIGINT", `null`, `null`, `null`},

		{"DOUBLE", `0.1`, `0.1`, `0.1`},
		{"DOUBLE", `NaN`, `NaN`, `NaN`},
		{"DOUBLE", `"-Infinity"`, `-Infinity`, rescued},
		// A declared type rounds fractions, as it is meant to. None rounds a whole number.
		{"DOUBLE", `0.12345678901234567890`, `0.12345678901234568`, rescued},
		{"DOUBLE", `9007199254740993`, rescued, rescued},
		{"DOUBLE", `1e999`, rescued, rescued},
		{"FLOAT", `0.123456789`, `0.12345679`, rescued},
		{"FLOAT", `16777217`, rescued, rescued},

		{"DECIMAL(5,2)", `-999.9`, `-999.90`, `-999.90`},
		{"DECIMAL(5,2)", `1000`, rescued, rescued},
		{"DECIMAL(5,2)", `0.001`, rescued, rescued},
		{"DECIMAL(5,2)", `"1.5"`, `1.50`, rescued},

		{"DATE", `"2024-02-29"`, `"2024-02-29"`, `"2024-02-29"`},
		{"DATE", `"31 Jan 2026"`, `"2026-01-31"`, `"2026-01-31"`},
		{"DATE", `"2025-02-29"`, rescued, rescued},
		{"DATE", `"01/02/2026"`, rescued, rescued},
		{"DATE", `"20260131"`, `"2026-01-31"`, rescued},
		{"DATE", noon, rescued, rescued},

		{"TIMESTAMP", `"2026-01-31T14:00:00+02:00"`, noon, noon},
		{"TIMESTAMP", `"2026-01-31"`, `"2026-01-31T00:00:00Z"`, `"2026-01-31T00:00:00Z"`},
		{"TIMESTAMP", `"2026-01-31T12:00:00.0000001Z"`, rescued, rescued},
		{"TIMESTAMP", `1769860800`, noon, rescued},
		{"TIMESTAMP", `1769860800000`, rescued, rescued},
		{"TIMESTAMP_NTZ", `"2026-01-31 12:00"`, `"2026-01-31T12:00:00"`, `"2026-01-31T12:00:00"`},
		{"TIMESTAMP_NTZ", noon, rescued, rescued},

		{"STRING", `1.50`, `"1.50"`, `"1.50"`},
		{"STRING", `{"a": [1]}`, `"{\"a\": [1]}"`, `"{\"a\": [1]}"`},
		{"STRING", `"\ud83d"`, rescued, rescued},
		{"BINARY", `"aGk="`, `"aGk="`, `"aGk="`},
		{"BINARY", `"not base64"`, rescued, rescued},

		{"ARRAY<INT>", `[1,null]`, `[1,null]`, `[1,null]`},
		{"ARRAY<INT>", `1`, rescued, rescued},
		{"STRUCT<a: INT>", `[1]`, rescued, rescued},
		{"MAP<INT, INT>", `{"1":2}`, `{"1":2}`, `{"1":2}`},
		{"MAP<INT, INT>", `{"x":2}`, rescued, rescued},
		{"MAP<STRING, INT>", `{"k":1,"k":2}`, rescued, rescued},
	})
}

func TestConversionOfText(t *testing.T) {
	checkConversions(t, true, "", []conversion{
		{"BOOLEAN", `TRUE`, `true`, `true`},
		{"BOOLEAN", `yes`, rescued, rescued},
		{"BIGINT", ` 7 `, `7`, `7`},
		// These are codes, unless a user says that they are numbers.
		{"BIGINT", `007`, `7`, rescued},
		{"BIGINT", `+7`, `7`, rescued},
		{"BIGINT", `1,234`, rescued, rescued},
		{"DOUBLE", `4,25`, `4.25`, `4.25`},
		{"DOUBLE", `1.234,5`, `1234.5`, `1234.5`},
		{"DOUBLE", `1.234`, `1.234`, `1.234`},
		{"DATE", `13/02/2026`, `"2026-02-13"`, `"2026-02-13"`},
		{"DATE", `02/13/2026`, `"2026-02-13"`, `"2026-02-13"`},
		{"STRING", ` 007 `, `" 007 "`, `" 007 "`},
		{"BINARY", `hi`, `"aGk="`, `"aGk="`},
	})
}

func TestOptionsSettleWhatIsInDoubt(t *testing.T) {
	const summerNoon = `"2026-07-01T10:00:00Z"`
	checkConversions(t, true, "locale=de-DE dateFormat=dd/MM/yyyy timeZone=Europe/Berlin nanValue=n/a", []conversion{
		{"BIGINT", `1.234`, `1234`, `1234`},
		{"DOUBLE", `1,234`, `1.234`, `1.234`},
		{"DOUBLE", `n/a`, `NaN`, `NaN`},
		{"DATE", `01/02/2026`, `"2026-02-01"`, `"2026-02-01"`},
		{"DATE", `02/13/2026`, rescued, rescued},
		{"TIMESTAMP", `2026-07-01 12:00`, summerNoon, summerNoon},
		{"TIMESTAMP", `2026-07-01T10:00:00Z`, summerNoon, summerNoon},
		// The clocks skipped the first of these times, and repeated the second.
		{"TIMESTAMP", `2026-03-29 02:30`, rescued, rescued},
		{"TIMESTAMP", `2026-10-25 02:30`, `"2026-10-25T00:30:00Z"`, `"2026-10-25T00:30:00Z"`},
	})
}

func TestRescue(t *testing.T) {
	for _, c := range []struct {
		name, ddl, options, record string
		values, rescued            string
		counts                     column.Counts
	}{
		{
			name: "a new field is rescued, and is no misfit",
			ddl:  "a INT", record: `{"a":1,"b":{"c": [1]},"null":null}`,
			values: `1`, rescued: `{"b":{"c": [1]}}`, counts: column.Counts{Rescued: 1},
		},
		{
			name: "a misfit costs only itself",
			ddl:  "o STRUCT<a: INT, b: INT>, z INT", record: `{"o":{"a":"x","b":2},"z":3}`,
			values: `{"0":null,"1":2} 3`, rescued: `{"o":{"a":"x"}}`, counts: column.Counts{Rescued: 1, Misfit: 1},
		},
		{
			name: "an array's elements are kept under their positions",
			ddl:  "l ARRAY<STRUCT<n: INT>>", record: `{"l":[{"n":1},{"n":"x","k":true},7]}`,
			values: `[{"0":1},{"0":null},null]`, rescued: `{"l":{"1":{"n":"x","k":true},"2":7}}`, counts: column.Counts{Rescued: 1, Misfit: 1},
		},
		{
			name: "a map's values are kept under their keys",
			ddl:  "m MAP<STRING, INT>", record: `{"m":{"a":1,"b":"x"}}`,
			values: `{"a":1,"b":null}`, rescued: `{"m":{"b":"x"}}`, counts: column.Counts{Rescued: 1, Misfit: 1},
		},
		{
			name: "the first of a repeated key has the column",
			ddl:  "a INT", record: `{"a":1,"a":2,"a":3}`,
			values: `1`, rescued: `{"a":2,"a#3":3}`, counts: column.Counts{Rescued: 1, Misfit: 1},
		},
		{
			name: "a field cannot pass for our own key",
			ddl:  "a INT", record: `{"_file_path":"theirs"}`,
			values: `null`, rescued: `{"_file_path#2":"theirs"}`, counts: column.Counts{Rescued: 1},
		},
		{
			name: "numbers that JSON lacks become strings",
			ddl:  "a INT", record: `{"b":[NaN,-Infinity,"NaN"]}`,
			values: `null`, rescued: `{"b":["NaN","-Infinity","NaN"]}`, counts: column.Counts{Rescued: 1},
		},
		{
			name: "names match in any case",
			ddl:  "a INT", record: `{"A":1}`,
			values: `1`,
		},
		{
			name: "another case is rescued where that matters",
			ddl:  "a INT", options: "readerCaseSensitive=true", record: `{"A":1}`,
			values: `null`, rescued: `{"A":1}`, counts: column.Counts{Rescued: 1},
		},
		{
			name: "with no evolution a new field is dropped, and a misfit still rescued",
			ddl:  "a INT", options: "cloudFiles.schemaEvolutionMode=none", record: `{"a":"x","b":1}`,
			values: `null`, rescued: `{"a":"x"}`, counts: column.Counts{Rescued: 1, Misfit: 1, Ignored: 1},
		},
	} {
		b := newTable(t, c.ddl, false, c.options)
		if err := b.addJSON(c.record); err != nil {
			t.Fatal(err)
		}
		got := b.rows()[0]
		if values := strings.Join(got.values, " "); values != c.values || got.rescued != c.rescued {
			t.Errorf("%s:\n got %s and %s\nwant %s and %s", c.name, values, got.rescued, c.values, c.rescued)
		}
		c.counts.Rows = 1
		if counts := b.builder.Counts(); counts != c.counts {
			t.Errorf("%s: the counts are %+v", c.name, counts)
		}
	}
}

func TestAMalformedRecordIsARowOfNulls(t *testing.T) {
	b := newTable(t, "a INT", false, "")
	if err := b.builder.Malformed([]byte(`{"a":`)); err != nil {
		t.Fatal(err)
	}
	if got := b.rows()[0]; got.values[0] != "null" || got.rescued != `{"_corrupt_record":"{\"a\":"}` {
		t.Errorf("got %+v", got)
	}
	if counts := b.builder.Counts(); counts != (column.Counts{Rows: 1, Rescued: 1, Misfit: 1, Malformed: 1}) {
		t.Errorf("the counts are %+v", counts)
	}
}

func TestMisfitsNameTheirColumnAndWhatWouldSettleThem(t *testing.T) {
	b := newTable(t, "o STRUCT<day: DATE>", false, "")
	if err := errors.Join(b.addJSON(`{"o":{"day":"01/02/2026"}}`), b.addJSON(`{"o":{"day":"soon"}}`)); err != nil {
		t.Fatal(err)
	}
	want := column.Misfit{Column: "o.day", Type: "DATE", Count: 2, Example: "01/02/2026", Option: "dateFormat"}
	if got := b.builder.Misfits(); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v", got)
	}
}

func TestARecordIsRefusedWhereAValueCanGoNowhere(t *testing.T) {
	for _, record := range []string{`{}`, `{"id":null}`, `{"id":"x"}`} {
		err := newTable(t, "id INT NOT NULL", false, "").addJSON(record)
		if !column.IsRefusal(err) || !strings.Contains(err.Error(), "column id is NOT NULL") {
			t.Errorf("%s: got %v", record, err)
		}
	}
	columns, _ := schema.ParseDDL("id INT")
	noRescue := &table{t: t, builder: column.NewBuilder(column.PlainConfig(columns))}
	if err := noRescue.addJSON(`{"id":"x"}`); !column.IsRefusal(err) || !strings.Contains(err.Error(), "no column to rescue") {
		t.Errorf("with no column for rescued values: got %v", err)
	}
}

func TestAFileIsRolledBackUnlessItHasLeftAMark(t *testing.T) {
	b := newTable(t, "l ARRAY<INT>", false, "")
	begin := func() error { return b.builder.Begin(column.File{Location: "f"}) }
	if err := errors.Join(b.addJSON(`{"l":[1,2]}`), b.addJSON(`{"l":[3]}`)); err != nil {
		t.Fatal(err)
	}
	if !b.builder.Rollback() {
		t.Error("a clean file was not rolled back")
	}
	if err := errors.Join(begin(), b.addJSON(`{"l":[4,"x"]}`)); err != nil {
		t.Fatal(err)
	}
	if got := b.rows(); len(got) != 1 || got[0].values[0] != "[4,null]" {
		t.Errorf("got %+v", got)
	}
	if b.builder.Rollback() {
		t.Error("a file was rolled back whose misfit has been counted")
	}
}

func TestAFileIsRolledBackAfterAFlushOnlyIfNoneOfItsRowsWent(t *testing.T) {
	b := newTable(t, "n INT", false, "")
	begin := func() error { return b.builder.Begin(column.File{Location: "f"}) }
	if err := errors.Join(b.addJSON(`{"n":1}`), begin(), b.builder.Flush(), b.addJSON(`{"n":2}`)); err != nil {
		t.Fatal(err)
	}
	if !b.builder.Rollback() {
		t.Error("a file was not rolled back, though only the rows before it were written")
	}
	if left := b.builder.Vectors(strconv.Itoa)[0].Ints; len(left) > 0 {
		t.Errorf("%v is left", left)
	}
	if err := errors.Join(begin(), b.addJSON(`{"n":3}`), b.builder.Flush()); err != nil {
		t.Fatal(err)
	}
	if b.builder.Rollback() {
		t.Error("a file was rolled back whose row has been written")
	}
}
