// Package expr is a subset of Spark SQL's expressions, with Spark 4's ANSI meaning. An expression is
// parsed, bound to the types of some columns, and then evaluated a column at a time.
//
// Binding turns the syntax into a graph of nodes, each with a vector of results. A failure is a row's
// state, as NULL is. So every branch is evaluated for every row, and a conditional only picks results.
//
// Where Spark's value cannot be had, Bind refuses the expression or the row fails. No other value is given.
package expr

import (
	"regexp"
	"strings"
)

// The limits of an expression's text, in bytes, and of its nesting.
const (
	maxLength = 64 << 10
	maxDepth  = 256
)

// Expr is a parsed expression. It never changes, so goroutines may share it.
type Expr struct {
	source string // what offsets count in, which may be a whole expectation
	text   string
	root   *syntax
}

// Parse reads one expression.
func Parse(text string) (e *Expr, err error) {
	defer catch(text, &err)
	p := newParser(text, 0)
	root := p.expression()
	p.end()
	return &Expr{source: text, text: strings.TrimSpace(text), root: root}, nil
}

// String returns the expression as it was written.
func (e *Expr) String() string { return e.text }

// Names returns the dotted names that the expression uses.
func (e *Expr) Names() [][]string { return e.root.names(nil) }

// Action is what becomes of a row that breaks an expectation.
type Action uint8

// The actions.
const (
	Keep Action = iota
	DropRow
	FailUpdate
)

// Expectation is a named condition that rows should meet.
type Expectation struct {
	Name   string
	Expr   *Expr
	Action Action
}

var expectationName = regexp.MustCompile(`^\s*([\pL\pN_](?:[\pL\pN_ .-]*[\pL\pN_])?)\s*:`)

// ParseExpectation reads "name: condition [ON VIOLATION DROP ROW | ON VIOLATION FAIL UPDATE]".
func ParseExpectation(text string) (e Expectation, err error) {
	defer catch(text, &err)
	label := expectationName.FindStringSubmatch(text)
	if label == nil || strings.HasPrefix(text[len(label[0]):], ":") {
		fail(0, "start with a name and a colon, as in \"positive: amount >= 0\"")
	}
	start := len(label[0])
	p := newParser(text, start)
	root := p.expression()
	condition := &Expr{source: text, text: strings.TrimSpace(text[start:p.peek().at]), root: root}
	action := Keep
	if p.accept("ON", "VIOLATION") {
		switch {
		case p.accept("DROP", "ROW"):
			action = DropRow
		case p.accept("FAIL", "UPDATE"):
			action = FailUpdate
		default:
			p.expected("DROP ROW or FAIL UPDATE")
		}
	}
	p.end()
	return Expectation{Name: label[1], Expr: condition, Action: action}, nil
}
