package expr

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// List is a parsed select list.
type List struct {
	text  string
	items []*syntax
}

// Item is one column of a bound select list.
type Item struct {
	// Field has the column's name and type. If there is a Source, it has the rest from there.
	Field   schema.Field
	Program *Program
	// Source is the path of the column or field that a name or a star stands for, or nil.
	Source []string
	// Whole says that the Source has lost no field to EXCEPT.
	Whole bool
}

// Plain is an item that computes nothing: a name, or a star.
type Plain struct {
	// Name is the column's. It is empty for a star.
	Name string
	Path []string
	// Except has the whole paths that a star leaves out.
	Except [][]string
}

// ParseList reads a select list.
func ParseList(text string) (l *List, err error) {
	defer catch(text, &err)
	p := newParser(text, 0)
	items := p.commaList(p.item)
	if p.peek().kind != endToken {
		p.expected("a comma or the end; a name with spaces or symbols goes in `backquotes`")
	}
	for _, item := range items {
		if item.form != starForm && columnName(item) == "" {
			fail(item.at, "give this column a name with AS")
		}
	}
	return &List{text: text, items: items}, nil
}

// item reads a star, or an expression and its alias.
func (p *parser) item() *syntax {
	steps := 0
	for p.ahead(steps).isName() && p.ahead(steps+1).is(".") {
		steps += 2
	}
	if p.ahead(steps).is("*") {
		return p.star()
	}
	s := p.expression()
	if p.accept("AS") || p.peek().isName() {
		s.alias = p.identifier()
	}
	return s
}

func (p *parser) star() *syntax {
	s := &syntax{form: starForm, at: p.peek().at}
	for !p.accept("*") {
		s.path = append(s.path, p.identifier())
		p.expect(".")
	}
	if p.accept("EXCEPT") {
		s.args = p.parenthesizedList(p.name)
	}
	for _, excepted := range s.args {
		excepted.path = slices.Concat(s.path, excepted.path)
	}
	return s
}

// columnName is ownName, and as in Spark a column that is only cast keeps its name.
func columnName(s *syntax) string {
	if s.alias == "" && s.form == castForm {
		return columnName(s.args[0])
	}
	return s.ownName()
}

// Plain returns the items that compute nothing.
func (l *List) Plain() (items []Plain) {
	for _, s := range l.items {
		switch s.form {
		case nameForm:
			items = append(items, Plain{Name: columnName(s), Path: s.path})
		case starForm:
			star := Plain{Path: s.path}
			for _, excepted := range s.args {
				star.Except = append(star.Except, excepted.path)
			}
			items = append(items, star)
		}
	}
	return items
}

// Computed returns the names of the other items, and the dotted names that they use.
func (l *List) Computed() (columns []string, reads [][]string) {
	for _, s := range l.items {
		if s.form != nameForm && s.form != starForm {
			columns = append(columns, columnName(s))
			reads = s.names(reads)
		}
	}
	return columns, reads
}

// Bind expands the stars, and types each column. Two columns may have one name. unknown is as for a Program.
func (l *List) Bind(scope Scope) (items []Item, unknown []*Error, err error) {
	defer catch(l.text, &err)
	for _, s := range l.items {
		if s.form != starForm {
			item := l.bindItem(scope, s)
			items = append(items, item)
			unknown = append(unknown, item.Program.Unknown()...)
			continue
		}
		expander := newBinder(scope)
		for _, m := range expander.expand(s) {
			program := compile(l.text, scope, func(b *binder) *node {
				b.at = s.at
				return b.bindMember(m)
			})
			item := Item{Field: m.declared, Program: program, Source: m.path, Whole: len(m.excepted) == 0}
			item.Field.Type = program.Type()
			items = append(items, item)
		}
		unknown = append(unknown, inText(l.text, expander.unknown)...)
	}
	return items, unknown, nil
}

func (l *List) bindItem(scope Scope, s *syntax) Item {
	item := Item{Program: compile(l.text, scope, func(b *binder) *node { return b.bind(s) })}
	if at := item.Program.root.place; at != nil && s.form == nameForm {
		item.Field = at.declared
		item.Source = at.path
		item.Whole = true
	}
	// A name that a file has and Delta does not allow gives the column that stands for it.
	if name := columnName(s); item.Source == nil || s.alias != "" || item.Field.Is(name) {
		item.Field.Name = name
	}
	item.Field.Type = item.Program.Type()
	// What kind of number round(amount, 2) is shows only when amount has a type.
	root := item.Program.root
	if root.isNull && root.kind().IsNumber() && s.form != castForm && len(item.Program.unknown) > 0 {
		item.Field.Type = schema.Type{}
	}
	return item
}

// member is a column or field that a star stands for.
type member struct {
	place
	// excepted has the paths inside it that EXCEPT leaves out, from there on.
	excepted [][]string
}

func (b *binder) expand(star *syntax) []member {
	b.at = star.at
	parent, found := b.resolve(star.path)
	if !found || parent.typ.Kind == schema.None {
		return nil
	}
	if parent.typ.Kind != schema.Struct {
		fail(star.at, "only a struct has fields for a star, and this is %s", parent.typ)
	}
	var excepted [][]string
	for _, name := range star.args {
		b.at = name.at
		if _, found := b.resolve(name.path); found {
			excepted = append(excepted, name.path[len(star.path):])
		}
	}
	b.at = star.at
	isHidden := func(m member) bool { return len(star.path) == 0 && slices.Contains(b.scope.Hidden, m.name()) }
	return slices.DeleteFunc(members(parent, excepted), isHidden)
}

// members leaves out every field that answers to a name, since a file may have one name twice.
func members(parent place, excepted [][]string) []member {
	var all []member
	for i, field := range parent.typ.Fields {
		m := member{place: parent.field(i)}
		isLeftOut := false
		for _, path := range excepted {
			if field.Answers(path[0]) {
				m.excepted = append(m.excepted, path[1:])
				isLeftOut = isLeftOut || len(path) == 1
			}
		}
		// A struct that has lost all of its fields goes too.
		if !isLeftOut && (len(m.excepted) == 0 || len(members(m.place, m.excepted)) > 0) {
			all = append(all, m)
		}
	}
	return all
}

// bindMember builds a struct anew if it loses fields, so that those are never read.
func (b *binder) bindMember(m member) *node {
	if len(m.excepted) == 0 {
		return b.column(m.place)
	}
	var fields []schema.Field
	var values []*node
	for _, field := range members(m.place, m.excepted) {
		fields = append(fields, field.declared)
		values = append(values, b.bindMember(field))
	}
	return b.structLike(b.presence(m.place), fields, values)
}
