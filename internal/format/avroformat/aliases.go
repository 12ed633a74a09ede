package avroformat

import (
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file gives the fields and union branches of a schema the columns that they had before.

// branchScope is that of the aliases of union branches. Those of a field have its record's name, which is never empty.
const branchScope = ""

// hiddenAliases is the property in which a writer's field has its aliases.
// The parser would refuse one that another field has taken as its name, though the values can be read.
const hiddenAliases = "alluvia.aliases"

// hideAliases takes a record's fields as JSON has them.
func hideAliases(fields any) {
	list, _ := fields.([]any)
	for _, item := range list {
		field, _ := item.(map[string]any)
		if names, has := field["aliases"]; has {
			field[hiddenAliases] = names
			delete(field, "aliases")
		}
	}
}

// formerNames returns the aliases that hideAliases has put aside.
func formerNames(f avro.SchemaField) (names []string) {
	list, _ := f.Props[hiddenAliases].([]any)
	for _, item := range list {
		if name, isText := item.(string); isText {
			names = append(names, name)
		}
	}
	return names
}

// aliases returns those of all the fields and branches in a schema.
func aliases(root *avroType, s *settings) schema.Aliases {
	var found schema.Aliases
	for _, t := range allTypes(root) {
		for _, f := range t.Fields {
			for _, former := range formerNames(f) {
				for _, scope := range t.allNames() {
					found = append(found, schema.Alias{Scope: scope, Name: f.Name, Former: former})
				}
			}
		}
		for i, member := range t.members {
			for _, former := range t.parts[i].Aliases {
				short := former[strings.LastIndex(former, ".")+1:]
				found = append(found, schema.Alias{Scope: branchScope, Name: string(member), Former: s.unionPrefix + short})
			}
		}
	}
	return slices.DeleteFunc(found, func(a schema.Alias) bool { return a.Name == a.Former })
}

// allNames returns a record's full name, and after it those that it had before.
func (t *avroType) allNames() []string {
	names := []string{t.fullName()}
	for _, former := range t.Aliases {
		if !strings.Contains(former, ".") {
			former = t.namespace() + "." + former
		}
		names = append(names, former)
	}
	return names
}

// inherited returns the aliases that a schema's renamed records had under their former names.
func inherited(root *avroType, known schema.Aliases) (found schema.Aliases) {
	for _, t := range allTypes(root) {
		if t.kind != avroRecord {
			continue
		}
		earlier := t.allNames()[1:]
		for _, a := range known {
			if slices.Contains(earlier, a.Scope) {
				a.Scope = t.fullName()
				found = append(found, a)
			}
		}
	}
	return found
}

// allTypes returns each node of a schema once.
func allTypes(root *avroType) []*avroType {
	all := []*avroType{root}
	seen := map[*avroType]bool{root: true}
	for i := 0; i < len(all); i++ {
		for _, part := range all[i].parts {
			if !seen[part] {
				seen[part] = true
				all = append(all, part)
			}
		}
	}
	return all
}

// matchColumns gives the wanted schema's fields and branches the keys of the columns that the table has for them.
// The table's type is that of the rows, unless isBare says that it is the value's own.
func (d *decoder) matchColumns(all schema.Aliases, table schema.Type, isBare bool) error {
	if d.wrapped && !isBare {
		table = columnType(table, d.declared.Fields[0].Name)
	}
	r := renamer{aliases: all, places: map[*avroType][]schema.Type{}}
	r.rename(d.wanted, table)
	for t, places := range r.places {
		if t.numbered {
			t.matchPositions(places)
		}
	}
	return d.declare()
}

// columnType returns None if the table has no such column.
func columnType(table schema.Type, name string) schema.Type {
	if i := table.Column(name); i >= 0 {
		return table.Fields[i].Type
	}
	return schema.Type{}
}

// branchAliases returns those of a schema's branches alone.
func branchAliases(root *avroType, s *settings) schema.Aliases {
	return slices.DeleteFunc(aliases(root, s), func(a schema.Alias) bool { return a.Scope != branchScope })
}

// renamer sets the keys of a schema's fields and branches.
type renamer struct {
	aliases schema.Aliases
	// places has the table's types for each of the schema's. A named type may be used in several, and has one set of keys.
	places map[*avroType][]schema.Type
}

// rename takes the type that the table has at t's place. It may be None. Aliases are resolved at t's first place.
func (r renamer) rename(t *avroType, table schema.Type) {
	isFirst := len(r.places[t]) == 0
	hasParts := len(table.Fields) > 0 || table.Elem != nil
	if !isFirst && !hasParts {
		return
	}
	r.places[t] = append(r.places[t], table)
	switch {
	case t.kind == avroRecord:
		r.renameParts(t, t.fullName(), t.keys, table)
	case t.members != nil:
		r.renameParts(t, branchScope, t.members, table)
	case (t.kind == avroArray || t.kind == avroMap) && table.Elem != nil:
		r.rename(t.parts[0], *table.Elem)
	default:
		for _, part := range t.parts {
			r.rename(part, table)
		}
	}
}

func (r renamer) renameParts(t *avroType, scope string, keys [][]byte, table schema.Type) {
	if len(r.places[t]) == 1 {
		r.resolveAliases(scope, keys, table)
	}
	index := schema.NewIndex(table.Fields, false)
	for i, part := range t.parts {
		k, found := index.Find(schema.Key{Name: string(keys[i])})
		if !found && t.numbered {
			k, found = index.Find(t.positionKey(part))
		}
		var inner schema.Type
		switch {
		case found:
			inner = table.Fields[k].Type
		case table.Kind == schema.String:
			inner = table
		}
		r.rename(part, inner)
	}
}

func (r renamer) resolveAliases(scope string, keys [][]byte, table schema.Type) {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = string(key)
	}
	for i, key := range r.aliases.Keys(scope, names, table) {
		keys[i] = []byte(key)
	}
}
