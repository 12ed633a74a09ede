package expr

import (
	"slices"
	"time"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// Scope is what an expression is bound to.
type Scope struct {
	// Columns is a struct. Names match in any case.
	Columns schema.Type
	// Hidden lists top-level columns that can be named, and that a star leaves out.
	Hidden []string
	// Zone is the session's. Nil means UTC.
	Zone *time.Location
	// Now is the value of current_timestamp().
	Now time.Time
}

// Program is a typed expression. It has its own buffers, so only one goroutine may use it.
type Program struct {
	text  string
	scope Scope
	build func(*binder) *node

	root      *node
	steps     []*node // each after those that it needs
	input     *input
	causes    []string
	unknown   []*Error
	spellings []string

	output   output
	failures []Failure
	verdict  Verdict
}

// Result is a program's values for some rows. A row that failed has no value.
type Result struct {
	Values *column.Vector
	// Failures ascend by row.
	Failures []Failure
}

// Failure is a row on which Spark would throw, or whose value is past a limit of this package.
type Failure struct {
	Row int32
	// Cause never has a value in it.
	Cause string
}

// Bind types the expression.
func (e *Expr) Bind(scope Scope) (p *Program, err error) {
	defer catch(e.source, &err)
	return compile(e.source, scope, func(b *binder) *node { return b.bind(e.root) }), nil
}

// BindCondition is Bind for an expression that must be a BOOLEAN.
func (e *Expr) BindCondition(scope Scope) (p *Program, err error) {
	defer catch(e.source, &err)
	return compile(e.source, scope, func(b *binder) *node { return b.condition(b.bind(e.root)) }), nil
}

func compile(text string, scope Scope, build func(*binder) *node) *Program {
	b := newBinder(scope)
	root := build(b)
	p := &Program{text: text, scope: scope, build: build, root: root, input: b.input, causes: b.causes, spellings: b.spellings}
	p.unknown = inText(text, b.unknown)
	p.steps = schedule(nil, root, map[*node]bool{})
	for _, step := range p.steps {
		// Spark, too, throws while it plans such an expression.
		if step.isConstant && step.states[0].failed() {
			fail(step.at, "this fails for every row: %s", p.causes[step.states[0]])
		}
	}
	p.output = newOutput("", root.typ)
	return p
}

// schedule appends n to some steps, after the nodes that it needs.
func schedule(steps []*node, n *node, seen map[*node]bool) []*node {
	if seen[n] {
		return steps
	}
	seen[n] = true
	for _, arg := range n.args {
		steps = schedule(steps, arg, seen)
	}
	return append(steps, n)
}

// Type returns that of the values. An untyped NULL has the kind None.
func (p *Program) Type() schema.Type { return p.root.typ }

// Reads returns the paths of the scope's columns and struct fields that the program reads.
func (p *Program) Reads() [][]string {
	var paths [][]string
	for _, step := range p.steps {
		if step.place != nil {
			paths = addPath(paths, step.place.path)
		}
	}
	return paths
}

// Columns returns the names of the scope's top-level columns that the program looks at.
func (p *Program) Columns() []string { return p.input.columns }

// DependsOn reports whether a gap may change the program's value.
func (p *Program) DependsOn(gap column.Gap) bool {
	return slices.ContainsFunc(p.steps, func(step *node) bool { return step.place != nil && p.hides(gap, step.place.path) }) ||
		slices.ContainsFunc(p.unknown, func(fault *Error) bool { return gap.Path.Overlaps(fault.Name) })
}

// hides reports whether a gap is at a path of the scope. A malformed record lacks all but the columns that Alluvia fills.
func (p *Program) hides(gap column.Gap, path []string) bool {
	if len(gap.Path) == 0 {
		return !p.scope.Columns.TrailOf(path[:1])[0].Own()
	}
	return gap.Path.Overlaps(path)
}

// Unknown returns a fault for each name that the scope lacks. Such a name is an untyped NULL, since a later file may bring it.
func (p *Program) Unknown() []*Error { return p.unknown }

// Spellings describes how the program turns values into text or hashes. Under a wider type it gives the same
// value the same result only if these stay the same.
func (p *Program) Spellings() []string { return p.spellings }

// Eval evaluates some rows of a struct that has the scope's fields in order. The result is valid until the next call.
func (p *Program) Eval(rows *column.Vector, count int) Result {
	p.run(rows, count, nil)
	p.listFailures(count)
	p.output.storeRows(&p.root.vec, count)
	return Result{Values: p.output.vector, Failures: p.failures}
}

func (p *Program) run(rows *column.Vector, count int, gaps []column.Gap) {
	p.input.rows = rows
	for _, step := range p.steps {
		step.run(&step.vec, count)
		if step.place == nil {
			continue
		}
		for _, gap := range gaps {
			if p.hides(gap, step.place.path) {
				step.states[gap.Row] = lacking
			}
		}
	}
}

func (p *Program) listFailures(count int) {
	p.failures = p.failures[:0]
	states := p.root.states[:count]
	if allPresent(states) {
		return
	}
	for row, s := range states {
		if s > lacking {
			p.failures = append(p.failures, Failure{Row: int32(row), Cause: p.causes[s]})
		}
	}
}
