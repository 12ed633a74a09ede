package schema

import (
	"cmp"
	"fmt"
	"slices"
)

// Alias says that a field had another name in earlier versions of its source's schema.
type Alias struct {
	// Scope tells apart the fields that have one name. It is the name of the field's record, for example.
	Scope  string `json:"scope,omitempty"`
	Name   string `json:"name"`
	Former string `json:"former"`
}

// Aliases is a set of them.
type Aliases []Alias

// With returns the union of two sets, sorted. It changes neither.
func (all Aliases) With(more Aliases) Aliases {
	union := slices.Concat(all, more)
	slices.SortFunc(union, func(a, b Alias) int {
		return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Former, b.Former))
	})
	return slices.Compact(union)
}

// Keys returns the key under which each field of one record is loaded, so that all versions of a field feed one column.
// That is the table's column for the newest of the field's names that has one, or else a new one with its newest name.
func (all Aliases) Keys(scope string, names []string, table Type) []string {
	inScope := slices.DeleteFunc(slices.Clone(all), func(a Alias) bool { return a.Scope != scope })
	if len(inScope) == 0 {
		return names
	}
	index := NewIndex(table.Fields, false)
	keys := slices.Clone(names)
	for i, name := range names {
		keys[i] = inScope.key(name, names, table, index)
	}
	// A field that has taken over an old name leaves that name's column to the field which filled it.
	for i, name := range names {
		others := slices.Concat(keys[:i], keys[i+1:])
		for n := 2; inScope.isReused(name, names) && slices.Contains(others, keys[i]); n++ {
			keys[i] = fmt.Sprintf("%s_%d", name, n)
		}
	}
	return keys
}

// key returns that of one field. names are those of its whole record.
func (all Aliases) key(name string, names []string, table Type, index Index) string {
	synonyms := all.synonyms(name)
	// Two fields that come from one, or that have swapped their names, cannot share a column.
	hasRival := slices.ContainsFunc(synonyms[1:], func(other string) bool {
		return slices.Contains(names, other) && !all.isReused(other, names)
	})
	if hasRival || all.isReused(name, names) {
		return name
	}
	withColumns := slices.DeleteFunc(slices.Clone(synonyms), func(other string) bool {
		i, found := index.Find(Key{Name: other})
		// A column that a user declared is for the field that has its name now.
		isForAnother := found && other != name && slices.Contains(names, other) && !table.Fields[i].Inferred
		return !found || isForAnother
	})
	if len(withColumns) > 0 {
		return all.newest(withColumns)
	}
	return all.newest(synonyms)
}

// isReused reports whether a record has both a name and one that replaced it, so that the name is another field's now.
func (all Aliases) isReused(name string, names []string) bool {
	return slices.ContainsFunc(all.successors(name), func(later string) bool {
		return slices.Contains(names, later) && !slices.Contains(all.successors(later), name)
	})
}

// successors returns the names that have replaced a name, at once or by way of others.
func (all Aliases) successors(name string) []string {
	found := []string{name}
	for i := 0; i < len(found); i++ {
		for _, a := range all {
			if a.Former == found[i] && !slices.Contains(found, a.Name) {
				found = append(found, a.Name)
			}
		}
	}
	return found[1:]
}

// synonyms returns a name, and after it all the others that its field has had.
func (all Aliases) synonyms(name string) []string {
	found := []string{name}
	for i := 0; i < len(found); i++ {
		for _, a := range all {
			switch {
			case a.Name == found[i] && !slices.Contains(found, a.Former):
				found = append(found, a.Former)
			case a.Former == found[i] && !slices.Contains(found, a.Name):
				found = append(found, a.Name)
			}
		}
	}
	return found
}

// newest returns the name that the fewest others have replaced. It does not depend on the order of the names.
func (all Aliases) newest(names []string) string {
	return slices.MinFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(len(all.successors(a)), len(all.successors(b))), cmp.Compare(a, b))
	})
}
