package expr

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// Spark judges far more values than these, in testdata/interop/test_expressions.py.

const sampleRows = 3

// sample returns columns that have an ordinary value, an extreme one, and NULL.
func sample(t testing.TB) (Scope, *column.Vector) {
	const list = `CASE n WHEN 0 THEN 7 WHEN 1 THEN 2147483647 END AS i, CASE n WHEN 0 THEN '12' WHEN 1 THEN 'é x' END AS s,
		CASE n WHEN 0 THEN 1.25 WHEN 1 THEN -99.99 END AS d, CASE n WHEN 0 THEN 0.5D WHEN 1 THEN double('NaN') END AS f,
		CASE n WHEN 0 THEN TIMESTAMP '2026-03-01 10:00:00' WHEN 1 THEN TIMESTAMP '9999-12-31 23:59:59' END AS t,
		CASE n WHEN 0 THEN array(1, NULL) WHEN 1 THEN array() END AS a, CASE n WHEN 0 THEN map('k', 1) END AS m,
		CASE n WHEN 0 THEN named_struct('x', 1, 'y', 'a') WHEN 1 THEN named_struct('x', NULL, 'y', 'b') END AS r`
	numbers := column.NewVector("", schema.StructOf(schema.Field{Name: "n", Type: intType}))
	numbers.Fields[0].Owners = []int32{0, 1, 2}
	numbers.Fields[0].Ints = []int64{0, 1, 2}
	parsed, err := ParseList(list)
	if err != nil {
		t.Fatal(err)
	}
	items, _, err := parsed.Bind(Scope{Columns: numbers.Type})
	if err != nil {
		t.Fatal(err)
	}
	rows := &column.Vector{Type: schema.StructOf()}
	for _, item := range items {
		rows.Type.Fields = append(rows.Type.Fields, item.Field)
		rows.Fields = append(rows.Fields, item.Program.Eval(numbers, sampleRows).Values)
	}
	return Scope{Columns: rows.Type}, rows
}

func bind(text string, scope Scope) (*Program, error) {
	parsed, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return parsed.Bind(scope)
}

// evaluate returns each of the sample's rows as text, NULL, or a cause in parentheses.
func evaluate(t *testing.T, text string) []string {
	t.Helper()
	scope, rows := sample(t)
	p, err := bind("CAST(("+text+"\n) AS STRING)", scope)
	if err != nil {
		t.Fatal(err)
	}
	return show(p.Eval(rows, sampleRows))
}

func show(result Result) []string {
	shown := slices.Repeat([]string{"NULL"}, sampleRows)
	for i, row := range result.Values.Owners {
		from, to := result.Values.Span(i)
		shown[row] = string(result.Values.Bytes[from:to])
	}
	for _, failure := range result.Failures {
		shown[failure.Row] = "(" + failure.Cause + ")"
	}
	return shown
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"i + 1":                              "8|(arithmetic overflow)|NULL",
		"i / 2":                              "3.5|1.0737418235E9|NULL",
		"d * d":                              "1.5625|9998.0001|NULL",
		"d / 3":                              "0.416667|-33.330000|NULL",
		"1 / (i - 7)":                        "(division by zero)|4.656612890424627E-10|NULL",
		"CAST(s AS INT)":                     "12|(the value is no INT)|NULL",
		"try_cast(s AS INT)":                 "12|NULL|NULL",
		"CASE WHEN i = 7 THEN s::int END":    "12|NULL|NULL",
		"i = 7 AND s > 5":                    "true|false|NULL",
		"i > 0 OR NULL":                      "true|true|NULL",
		"i IN (7, NULL)":                     "true|NULL|NULL",
		"i NOT BETWEEN 1 AND 9":              "false|true|NULL",
		"f > 1e300":                          "false|true|NULL",
		"s LIKE '_ %'":                       "false|true|NULL",
		`s RLIKE '^\\d+$'`:                   "true|false|NULL",
		"a[0]":                               "1|(the index is out of bounds)|NULL",
		"m.k + r.x":                          "2|NULL|NULL",
		"struct(r.*)":                        "{1, a}|{null, b}|{null, null}",
		"t + INTERVAL 1 DAY":                 "2026-03-02 10:00:00|(the time is outside the years 1 to 9999)|NULL",
		"repeat(s, i)":                       "12121212121212|(the result is over the limit on length)|NULL",
		"nowhere IS NULL -- and a comment\n": "true|true|true",
		"`I` <=> NULL /* in any case */":     "false|false|true",
	} {
		if got := strings.Join(evaluate(t, text), "|"); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	scope, _ := sample(t)
	for text, want := range map[string]string{
		"i +":                       "expected a value\n  i +\n     ^",
		"'東京' || lengte(s)":         "the function lengte is not supported; did you mean length?\n  '東京' || lengte(s)\n            ^",
		"i > 0 AND\n  a * 2":        "* takes numbers, and not ARRAY<INT> and INT; CAST them\n    a * 2\n      ^",
		"s RLIKE '(?=a)'":           "lookaround, an atomic group, or a flag other than i and s in a regular expression is not supported\n  s RLIKE '(?=a)'\n          ^",
		"from_json(s, 'a INT').b":   "there is no column or field b; did you mean a?\n  from_json(s, 'a INT').b\n                        ^",
		strings.Repeat("(", 300):    "an expression may nest at most 256 deep",
		strings.Repeat("i+", 300):   "an expression may nest at most 256 deep",
		strings.Repeat(" ", 65<<10): "an expression may have at most 65536 bytes",
	} {
		if _, err := bind(text, scope); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAGapLeavesAConditionOpen(t *testing.T) {
	scope, rows := sample(t)
	gaps := []column.Gap{{Row: 1, Path: schema.Trail{{Name: "r"}, {Name: "x"}}}}
	for text, isOpen := range map[string]bool{
		"r.x IS NOT NULL": true, "r IS NULL": true, "coalesce(r.x, 0) > 0": true, "r.x > 0 OR i < 0": true,
		"r.x > 0 AND i < 0": false, "i < 0 AND r.x > 0": false, "r.y = 'a'": false,
	} {
		p, err := bind(text, scope)
		if err != nil {
			t.Fatal(err)
		}
		if v := p.Test(rows, sampleRows, gaps); slices.Contains(v.Open, 1) != isOpen || slices.Contains(v.Unmet, 1) == isOpen {
			t.Errorf("%s: %+v", text, v)
		}
	}
}

// FuzzExpression requires a fault with a place, or else values that do not depend on an earlier evaluation.
func FuzzExpression(f *testing.F) {
	for _, family := range families() {
		for _, function := range family.functions {
			f.Add(function.example)
			f.Add(strings.Fields(function.names)[0] + "(s, i)")
		}
	}
	f.Add("* EXCEPT (r.x), r.*, CASE i WHEN 1 THEN a[0] ELSE m['k'] END AS c")
	f.Add("rule: t - INTERVAL '1' DAY BETWEEN d::timestamp AND now() OR s NOT LIKE ANY ('a%', r'\\_') ON VIOLATION DROP ROW")
	scope, rows := sample(f)
	f.Fuzz(func(t *testing.T, text string) {
		check := func(err error) bool {
			if fault, ok := errors.AsType[*Error](err); err != nil && (!ok || !strings.HasSuffix(fault.Error(), "^")) {
				t.Fatal(err)
			}
			return err == nil
		}
		_, err := ParseExpectation(text)
		check(err)
		if list, err := ParseList(text); check(err) {
			_, _, err = list.Bind(scope)
			check(err)
		}
		p, err := bind(text, scope)
		if !check(err) {
			return
		}
		p.Eval(rows, sampleRows)
		if p, err = p.Assign(schema.Field{Type: stringType}); !check(err) {
			return
		}
		if first, second := show(p.Eval(rows, sampleRows)), show(p.Eval(rows, sampleRows)); !slices.Equal(first, second) {
			t.Fatalf("%q and then %q", first, second)
		}
	})
}
