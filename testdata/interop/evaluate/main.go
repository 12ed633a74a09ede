// Evaluate answers as Evaluate.java does, with Alluvia's expressions in the place of Spark's. That file describes both.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/schema"
)

type request struct {
	Zone, Columns string
	Rows          int
	Expressions   []string
}

type answer struct {
	Error string `json:"error,omitempty"`
	// Unsupported says that the error is no claim about Spark.
	Unsupported bool   `json:"unsupported,omitempty"`
	Type        string `json:"type,omitempty"`
	Values      []any  `json:"values,omitempty"`
}

func main() {
	var requests []request
	check(json.NewDecoder(os.Stdin).Decode(&requests))
	out := json.NewEncoder(os.Stdout)
	for _, r := range requests {
		scope, rows := makeRows(r)
		for _, text := range r.Expressions {
			a, err := evaluate(text, scope, rows, r.Rows)
			if fault, ok := errors.AsType[*expr.Error](err); ok {
				a = answer{Error: fault.Message, Unsupported: fault.Unsupported != ""}
			}
			check(out.Encode(a))
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func makeRows(r request) (expr.Scope, *column.Vector) {
	zone, err := time.LoadLocation(r.Zone)
	check(err)
	ids := column.NewVector("", schema.StructOf(schema.Field{Name: "id", Type: schema.Type{Kind: schema.Long}}))
	for row := range r.Rows {
		ids.Fields[0].Owners = append(ids.Fields[0].Owners, int32(row))
		ids.Fields[0].Ints = append(ids.Fields[0].Ints, int64(row))
	}
	list, err := expr.ParseList(r.Columns)
	check(err)
	items, _, err := list.Bind(expr.Scope{Columns: ids.Type, Zone: zone})
	check(err)
	rows := &column.Vector{Type: schema.StructOf()}
	for _, item := range items {
		rows.Type.Fields = append(rows.Type.Fields, item.Field)
		rows.Fields = append(rows.Fields, item.Program.Eval(ids, r.Rows).Values)
	}
	return expr.Scope{Columns: rows.Type, Zone: zone}, rows
}

func bind(text string, scope expr.Scope) (*expr.Program, error) {
	parsed, err := expr.Parse(text)
	if err != nil {
		return nil, err
	}
	return parsed.Bind(scope)
}

func evaluate(text string, scope expr.Scope, rows *column.Vector, count int) (a answer, err error) {
	program, err := bind(text, scope)
	if err != nil {
		return a, err
	}
	if unknown := program.Unknown(); len(unknown) > 0 {
		return a, unknown[0]
	}
	a = answer{Type: program.Type().String(), Values: make([]any, count)}
	show := "CAST((%s) AS STRING)"
	if program.Type().Kind == schema.Binary {
		show = "hex(%s)"
	}
	if program, err = bind(fmt.Sprintf(show, text), scope); err != nil {
		return a, err
	}
	result := program.Eval(rows, count)
	for i, row := range result.Values.Owners {
		from, to := result.Values.Span(i)
		a.Values[row] = string(result.Values.Bytes[from:to])
	}
	for _, failure := range result.Failures {
		a.Values[failure.Row] = map[string]string{"failed": failure.Cause}
	}
	return a, nil
}
