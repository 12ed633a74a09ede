package transform

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// contract is what a table asks of every writer.
type contract struct {
	defaults    []filler
	generated   []filler
	constraints []constraint
	// bounded are the positions of the columns that are NOT NULL or have a length, or that have such a part.
	bounded []int
	// partitions are those of the columns in which the log takes an empty string for NULL.
	partitions []int
}

// filler gives the column at a position its values.
type filler struct {
	position int
	values   *expr.Program
	// cause completes "the record ..." for one that it fails on.
	cause string
	// agrees is set for a generated column, and tests the values that the records have for it.
	agrees *expr.Program
}

type constraint struct {
	condition *expr.Program
	cause     string
}

// clause is an expression of the table's.
type clause struct {
	// what names it, as in "the constraint positive".
	what, text string
}

func constraintsOf(table schema.Type, settings delta.Settings) (all []clause) {
	constraints := settings.Constraints()
	for _, name := range slices.Sorted(maps.Keys(constraints)) {
		all = append(all, clause{"the constraint " + name, constraints[name]})
	}
	table.Walk(func(path string, f schema.Field) {
		if text := f.Invariant(); text != "" {
			all = append(all, clause{"the invariant of " + path, text})
		}
	})
	return all
}

// HasContract reports whether a table has constraints, invariants, generated columns or defaults.
func HasContract(table schema.Type, settings delta.Settings) bool {
	hasFiller := func(f schema.Field) bool { return f.Generation() != "" || f.Default() != "" }
	return slices.ContainsFunc(table.Fields, hasFiller) || len(constraintsOf(table, settings)) > 0
}

// Constrained returns the dotted names of the columns that those depend on or fill. Where one cannot be read, that is all.
func Constrained(table schema.Type, settings delta.Settings) (names [][]string) {
	clauses := constraintsOf(table, settings)
	var all [][]string
	for _, f := range table.Fields {
		all = append(all, []string{f.Name})
		if f.Generation() != "" {
			clauses = append(clauses, clause{text: f.Generation()})
		}
		if f.Generation() != "" || f.Default() != "" {
			names = append(names, []string{f.Name})
		}
	}
	for _, c := range clauses {
		parsed, err := expr.Parse(c.text)
		if err != nil {
			return all
		}
		names = append(names, parsed.Names()...)
	}
	return names
}

// bind binds the clause as a part of a larger expression, with some text before it and after it.
func (c clause) bind(before, after string, scope expr.Scope) (*expr.Program, error) {
	if _, err := expr.Parse(c.text); err != nil {
		return nil, c.refuse(err)
	}
	parsed, err := expr.Parse(before + "(" + c.text + "\n)" + after) // The line may end in a comment.
	if err != nil {
		return nil, c.refuse(err)
	}
	program, err := parsed.Bind(scope)
	if err == nil && len(program.Unknown()) > 0 {
		err = program.Unknown()[0]
	}
	if err != nil {
		return nil, c.refuse(err)
	}
	return program, nil
}

func (c clause) refuse(cause error) error {
	if fault, ok := errors.AsType[*expr.Error](cause); ok {
		cause = errors.New(fault.Message)
	}
	return fmt.Errorf("the table has %s (%s), %w: %v", c.what, c.text, delta.ErrUnsupported, cause) //nolint:errorlint // It is no fault of the command line's.
}

func (p *Plan) bindContract(scope expr.Scope, settings delta.Settings) (c contract, err error) {
	for _, cl := range constraintsOf(p.table, settings) {
		condition, err := cl.bind("true AND ", "", scope)
		if err != nil {
			return c, err
		}
		c.constraints = append(c.constraints, constraint{condition, fmt.Sprintf("breaks %s (%s)", cl.what, cl.text)})
	}
	for i, f := range p.table.Fields {
		if err := c.addFillers(p, i, scope); err != nil {
			return c, err
		}
		if isBounded(f) {
			c.bounded = append(c.bounded, i)
		}
		if f.Type.Kind == schema.String && settings.IsPartition(f) {
			c.partitions = append(c.partitions, i)
		}
	}
	return c, nil
}

// addFillers adds those that the column at a position has.
func (c *contract) addFillers(p *Plan, position int, scope expr.Scope) (err error) {
	f := p.table.Fields[position]
	asType := " AS " + f.Type.String() + ")"
	fill := filler{position: position}
	switch {
	case f.Generation() != "":
		generation := clause{"the generated column " + schema.Quote(f.Name), f.Generation()}
		fill.cause = fmt.Sprintf("does not give %s (%s) its value", generation.what, generation.text)
		if fill.values, err = generation.bind("CAST(", asType, scope); err != nil {
			return err
		}
		fill.agrees, err = generation.bind(backquote(f.Name)+" IS NULL OR "+backquote(f.Name)+" <=> CAST(", asType, scope)
		c.generated = append(c.generated, fill)
	case f.DateOf != nil && p.spec.Selects() && p.table.At([]string{f.DateOf.Column}).Kind.IsTime():
		fill.cause = "has no date for " + f.Name
		scope.Zone, _ = options.ParseZone(f.DateOf.Zone) // It is nil, which is UTC, for one that is unknown.
		fill.values, err = clause{text: backquote(f.DateOf.Column)}.bind("CAST(", asType, scope)
		c.generated = append(c.generated, fill)
	case f.Default() != "" && p.mayLack(position):
		fill.cause = "gets no value from the default of " + schema.Quote(f.Name)
		scope.Columns = schema.StructOf(schema.Field{Name: "given", Type: f.Type}, schema.Field{Name: "named", Type: namedType})
		byDefault := clause{"a default for " + schema.Quote(f.Name), f.Default()}
		fill.values, err = byDefault.bind("if(given IS NULL AND named IS NULL, CAST(", asType+", given)", scope)
		c.defaults = append(c.defaults, fill)
	}
	return err
}

// namedType is that of a vector which has a value for each row that names a column.
var namedType = schema.Type{Kind: schema.Boolean}

// mayLack reports whether a record may leave a column out. One that a list computes always has a value, if only NULL.
func (p *Plan) mayLack(position int) bool {
	out := p.outputs[position]
	return out.formula == nil && (out.position < 0 || p.source.Columns.Fields[out.position].Default() != "")
}

// backquote quotes any name, since one such as date may be a keyword.
func backquote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
