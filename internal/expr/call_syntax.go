package expr

import (
	"strings"

	"github.com/alluvia-dev/alluvia/schema"
)

// call reads a function's name and its arguments. Some functions have keywords between those.
func (p *parser) call() *syntax {
	word := p.take()
	name := strings.ToLower(word.text)
	p.expect("(")
	if word.is("CAST", "TRY_CAST") {
		value := p.expression()
		p.expect("AS")
		to := p.dataType()
		p.expect(")")
		return castTo(word.at, strings.ToUpper(name), value, to)
	}
	lookUpFunction(word.at, name)
	startsWithUnit := p.peek().kind == wordToken && p.ahead(1).is(",")
	var args []*syntax
	switch {
	case p.peek().is(")"):
	case name == "extract":
		args = append(args, p.unit())
		p.expect("FROM")
		args = append(args, p.value())
	case word.is("timestampadd", "timestampdiff") && startsWithUnit:
		args = append(args, p.unit())
		p.expect(",")
		args = append(args, p.commaList(p.expression)...)
	case name == "trim":
		name, args = p.trimArguments()
	case name == "struct":
		args = p.commaList(p.item)
	case name == "position":
		args = p.keywordArguments(func() *syntax { return p.nested(p.value) }, "IN")
	case word.is("substring", "substr"):
		args = p.keywordArguments(p.expression, "FROM", "FOR")
	default:
		args = p.commaList(p.expression)
	}
	if !p.accept(")") {
		p.expected("a comma or )")
	}
	return compound(callForm, word.at, name, args...)
}

// unit reads a word such as DAY as a string.
func (p *parser) unit() *syntax {
	next := p.take()
	return literal(next.at, schema.String, next.text)
}

// keywordArguments reads arguments that have either commas or these keywords between them.
func (p *parser) keywordArguments(argument func() *syntax, keywords ...string) []*syntax {
	args := p.commaList(argument)
	for i, keyword := range keywords {
		if len(args) == i+1 && p.accept(keyword) {
			args = append(args, argument())
		}
	}
	return args
}

var trimSides = map[string]string{"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}

// trimArguments reads "[BOTH | LEADING | TRAILING] [characters] FROM text", or plain arguments.
func (p *parser) trimArguments() (name string, args []*syntax) {
	name = "trim"
	if p.peek().is("BOTH", "LEADING", "TRAILING") && !p.ahead(1).is(")", ",") {
		name = trimSides[strings.ToUpper(p.take().text)]
	}
	if p.accept("FROM") {
		return name, []*syntax{p.expression()}
	}
	return name, p.keywordArguments(p.expression, "FROM")
}
