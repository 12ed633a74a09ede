package format_test

import (
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app/apptest"
)

// unionFile has a row for each value of the union u.
func unionFile(branches string, values ...any) string {
	var rows []row
	for _, v := range values {
		rows = append(rows, row{"u": v})
	}
	return avroOf(`{"name":"u","type":[`+branches+`]}`, nil, rows)
}

func TestABranchKeepsItsNumber(t *testing.T) {
	for _, endsBatch := range []bool{true, false} {
		w := apptest.NewWorld(t)
		w.Put("a.avro", unionFile(`"null","string","long"`, "a", 1))
		if endsBatch {
			w.Run()
		}
		w.Put("b.avro", unionFile(`"boolean","long","string"`, true, 2, "b"))
		w.Run()
		w.Equal("schema", w.DDL(), "u STRUCT<member0: STRING, member1: BIGINT, member2: BOOLEAN>")
		w.Holds(`[{"member0":"a","member1":null,"member2":null}]`, `[{"member0":null,"member1":1,"member2":null}]`,
			`[{"member0":null,"member1":null,"member2":true}]`, `[{"member0":null,"member1":2,"member2":null}]`,
			`[{"member0":"b","member1":null,"member2":null}]`)
	}
}

func TestColumnsThatNameNoBranchGoByPosition(t *testing.T) {
	for option, want := range map[string]string{
		"schema=u STRUCT<member0: STRING, member1: INT>": `[{"member0":null,"member1":1}]`,
		"schemaHints=u.member1 INT":                      `[{"member0":null,"member1":1}]`,
		"schemaHints=u STRING":                           `["{\"member1\":1}"]`,
	} {
		w := apptest.NewWorld(t)
		w.Put("a.avro", unionFile(`"string","long"`, 1))
		w.Run(option)
		w.Holds(want)
	}
}

func TestAHintForANewBranchMovesNoOther(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("a.avro", unionFile(`"string","long"`, "a"))
	w.Run()
	w.Put("b.avro", unionFile(`"long","string","float"`, "b", float32(1.5)))
	w.Run("schemaHints=u.member2 DOUBLE")
	w.Equal("schema", w.DDL(), "u STRUCT<member0: STRING, member1: BIGINT, member2: DOUBLE>")
	w.Holds(`[{"member0":"a","member1":null,"member2":null}]`, `[{"member0":"b","member1":null,"member2":null}]`,
		`[{"member0":null,"member1":null,"member2":1.5}]`)
}

func TestAUnionFindsItsColumnsAtAnyPlaceOfItsRecord(t *testing.T) {
	const record = `{"type":"record","name":"W","fields":[{"name":"u","type":["string","long"]}]}`
	const members = "STRUCT<u: STRUCT<member0: STRING, member1: BIGINT>>"
	for _, c := range []struct{ first, second []string }{
		{first: []string{"schemaHints=b " + members}, second: []string{"schemaHints=b " + members}},
		{second: []string{"schemaHints=a STRING"}},
	} {
		w := apptest.NewWorld(t)
		w.Put("1.avro", avroOf(`{"name":"b","type":`+record+`}`, nil, []row{{"b": row{"u": "x"}}}))
		w.Run(c.first...)
		w.Put("2.avro", avroOf(`{"name":"a","type":`+record+`},{"name":"b","type":"W"}`, nil, []row{{"a": row{"u": "y"}, "b": row{"u": "z"}}}))
		w.Run(c.second...)
		if ddl := w.DDL(); !strings.HasPrefix(ddl, "b "+members+",") {
			t.Errorf("with %v, b has other members: %s", c.second, ddl)
		}
	}
}
