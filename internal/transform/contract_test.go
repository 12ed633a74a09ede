package transform_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/schema"
)

var ctx = context.Background()

// create makes a table as another engine would. Each of the metadata is a column, a key and a value, with spaces between.
func create(w *apptest.World, ddl string, properties map[string]string, metadata ...string) {
	columns := apptest.Must(schema.ParseDDL(ddl))
	for _, text := range metadata {
		parts := strings.SplitN(text, " ", 3)
		columns.Fields[columns.Column(parts[0])].Metadata = map[string]json.RawMessage{parts[1]: apptest.Must(json.Marshal(parts[2]))}
	}
	definition := map[string]any{"metaData": map[string]any{
		"id": "t", "format": map[string]any{"provider": "parquet"}, "partitionColumns": []string{}, "configuration": properties,
		"schemaString": string(apptest.Must(json.Marshal(columns))),
	}}
	const protocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":7,` +
		`"writerFeatures":["checkConstraints","invariants","generatedColumns","allowColumnDefaults"]}}`
	w.Write(apptest.Version(0), protocol+"\n"+string(apptest.Must(json.Marshal(definition))))
}

var positive = map[string]string{"delta.constraints.positive": "n > 0"}

func TestARowThatBreaksAConstraintQuarantinesItsFile(t *testing.T) {
	w := apptest.NewWorld(t)
	create(w, "n INT, s STRING", positive, `s delta.invariants {"expression":{"expression":"length(s) < 3"}}`)
	w.Put("good.json", `{"n":1,"s":"a"}`, "negative.json", `{"n":1,"s":"a"}`+"\n"+`{"n":-1,"s":"a"}`, "null.json", `{"s":"a"}`, "long.json", `{"n":1,"s":"abc"}`)
	w.Run()
	w.Holds(`[1,"a"]`)
	w.ReasonHas("negative.json", "record 2 breaks the constraint positive (n > 0)")
	w.ReasonHas("null.json", "record 1 breaks the constraint positive")
	w.ReasonHas("long.json", "breaks the invariant of s (length(s) < 3)")

	w.Run("where=n > 0", "expect=short: length(s) < 3 ON VIOLATION DROP ROW")
	w.Holds(`[1,"a",null]`, `[1,"a",null]`)
	if _, err := w.Alter("retype", "n", "STRING"); err == nil || !strings.Contains(err.Error(), "a constraint") {
		t.Errorf("retype gave %v", err)
	}
}

func TestAnExpressionOutsideTheSubsetIsRefusedByName(t *testing.T) {
	for _, metadata := range []string{"s delta.generationExpression soundex(t)", "s CURRENT_DEFAULT soundex('a')"} {
		w := apptest.NewWorld(t)
		create(w, "s STRING, t STRING", nil, metadata)
		w.Put("a.json", `{"t":"a"}`)
		w.Refuses("the function soundex is not supported")
	}
}

func TestGeneratedColumns(t *testing.T) {
	w := apptest.NewWorld(t)
	create(w, "at TIMESTAMP, day DATE NOT NULL", nil, "day delta.generationExpression CAST(at AS DATE)")
	w.Put("a.csv", "at\n2026-03-01 10:00:00\n", "b.csv", "at,day\n2026-03-02 10:00:00,2026-03-02\n", "c.csv", "at,day\n2026-03-03 10:00:00,2026-03-04\n")
	w.Equal("missing columns", len(w.Run().MissingColumns), 0)
	w.Holds(`["2026-03-01T10:00:00Z","2026-03-01"]`, `["2026-03-02T10:00:00Z","2026-03-02"]`)
	w.ReasonHas("c.csv", "does not give the generated column day (CAST(at AS DATE)) its value")
}

func TestADefaultIsForARecordThatDoesNotNameItsColumn(t *testing.T) {
	for _, pairs := range [][]string{nil, {"select=*"}, {"select=id, s", "where=id < 5"}} {
		w := apptest.NewWorld(t)
		create(w, "id INT, s STRING", nil, "s CURRENT_DEFAULT 'new'")
		w.Put("a.json", `{"id":1}`+"\n"+`{"id":2,"s":null}`+"\n"+`{"id":3,"s":"own"}`+"\n")
		if len(pairs) > 1 {
			w.Put("a.json", strings.Repeat(`{"id":9,"s":null}`+"\n", 9)+w.Read("in/a.json"))
		}
		w.Run(pairs...)
		w.Holds(`[1,"new"]`, `[2,null]`, `[3,"own"]`)
	}
	w := apptest.NewWorld(t)
	create(w, "id INT, s STRING", nil, "s CURRENT_DEFAULT 'new'")
	w.Put("a.csv", "id\n1\n", "b.csv", "id,s\n2,\n")
	w.Run()
	w.Put("c.csv", "id,s\n3,left out\n")
	w.Run("select=id")
	w.Holds(`[1,"new"]`, `[2,null]`, `[3,"new"]`)
}

func TestAnotherEnginesColumnsTakeWhatIsSelected(t *testing.T) {
	w := apptest.NewWorld(t)
	create(w, "zip STRING, price DECIMAL(5,2), qty INT, code STRING, tags ARRAY<STRUCT<a: BIGINT, b: STRING>>", nil, "code __CHAR_VARCHAR_TYPE_STRING varchar(2)")
	w.Put("a.json", `{"zip":7,"cents":1234.5,"n":3,"c":"ab"}`, "b.json", `{"zip":8,"cents":1,"n":3,"c":"abc"}`)
	w.Run("select=zip, cents / 100 AS price, n AS qty, upper(c) AS code, array(named_struct('b', c, 'a', 1)) AS tags")
	w.Holds(`["7",12.35,3,"AB",[{"a":1,"b":"ab"}]]`)
	w.ReasonHas("b.json", "has more than the 2 characters that the column code takes")
}

func TestKafkaSetsARowThatBreaksAConstraintAside(t *testing.T) {
	c := apptest.NewCluster(t, 1)
	create(c.World, "n INT", positive)
	c.SendValues(`{"n":1}`, `oops`, `{"n":0}`, `{"n":2}`)
	pairs := []string{"format=json", "mode=DROPMALFORMED"}
	c.Refuses("t partition 0, offset 2 breaks the constraint positive (n > 0): -o badRecordsPath", pairs...)

	c.Equal("dropped", c.Run(append(pairs, "badRecordsPath=memory:///bad")...).RecordsDropped, 2)
	c.Shows("n _offset", "[1,0]", "[2,3]")
	if bad := c.Read(c.List("bad")[0]); !strings.Contains(bad, `"offset":2`) || !strings.Contains(bad, "the record breaks the constraint positive") {
		t.Errorf("the bad records are %s", bad)
	}
}
