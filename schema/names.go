package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Key names a field in a file. Keys that differ only in letter case are the same, unless one is Cased.
type Key struct {
	Name string `json:"name"`
	// Repeat tells apart the columns of a header that share a name.
	Repeat int `json:"repeat,omitempty"`
	// Cased stands for this spelling alone. It is for a key that shares an object with another spelling, as E does with e.
	Cased bool `json:"cased,omitempty"`
}

// Fold returns the form in which equal keys are ==.
func (k Key) Fold() Key {
	if !k.Cased {
		k.Name = strings.ToLower(k.Name)
	}
	return k
}

// Key returns the key that feeds f.
func (f Field) Key() Key {
	if f.Source != nil {
		return *f.Source
	}
	return Key{Name: f.Name}
}

// HeaderKeys gives each name of a header a distinct key. Names that differ in
// case are numbered by spelling, so the order of the columns does not matter.
func HeaderKeys(names []string) []Key {
	keys := make([]Key, len(names))
	order := make([]int, len(names))
	for i, name := range names {
		if name == "" {
			name = fmt.Sprintf("_c%d", i)
		}
		keys[i], order[i] = Key{Name: name}, i
	}
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(keys[b].Name, keys[a].Name) })
	seen := map[Key]int{}
	for _, i := range order {
		folded := keys[i].Fold()
		keys[i].Repeat = seen[folded]
		seen[folded]++
	}
	return keys
}

// CleanName returns a name that Delta allows without column mapping.
func CleanName(name string) string {
	if name != "" && !strings.ContainsFunc(name, isBarred) {
		return name
	}
	words := strings.FieldsFunc(name, isBarred)
	if len(words) == 0 {
		return "_unnamed"
	}
	return strings.Join(words, "_")
}

func isBarred(r rune) bool {
	return strings.ContainsRune(",;{}()=", r) || unicode.IsSpace(r) || unicode.IsControl(r)
}

// ValidName reports whether Delta allows a name as it is.
func ValidName(name string) bool { return name == CleanName(name) }

// nameFields renames those of the new fields whose key Delta does not allow, or
// whose name is taken. Keys that can stand as they are go first, so that a made
// name never displaces a real one.
func nameFields(added []Field, present []string, anyName bool) {
	allowed := CleanName
	if anyName {
		allowed = func(name string) string { return cmp.Or(name, CleanName(name)) }
	}
	taken := map[string]bool{}
	claim := func(name string) bool {
		name = strings.ToLower(name)
		free := !taken[name]
		taken[name] = true
		return free
	}
	for _, name := range present {
		claim(name)
	}
	var rest []*Field
	for i := range added {
		f := &added[i]
		key := f.Key()
		switch {
		case f.Branch > 0:
			numberBranch(f, taken)
		case key.Repeat == 0 && !key.Cased && allowed(key.Name) == key.Name && claim(key.Name):
			f.Name, f.Source = key.Name, nil
		default:
			f.Source = &key
			rest = append(rest, f)
		}
	}
	// By key and not by position: the same fields get the same names in any order.
	slices.SortFunc(rest, func(a, b *Field) int {
		if a.Source.Repeat != b.Source.Repeat {
			return a.Source.Repeat - b.Source.Repeat
		}
		return strings.Compare(a.Source.Name, b.Source.Name)
	})
	for _, f := range rest {
		base := allowed(f.Source.Name)
		f.Name = base
		for n := max(2, f.Source.Repeat+1); !claim(f.Name); n++ {
			f.Name = fmt.Sprintf("%s_%d", base, n)
		}
	}
}

// Index finds the field that a key feeds.
type Index struct {
	byKey  map[Key]int
	byName map[Key]int // fields that a user named
	fields []Field
	// hasTwins says that some field's key is Cased or repeats another.
	hasTwins bool
}

// NewIndex indexes a struct's fields. At the top level no key feeds the columns
// that Alluvia adds.
func NewIndex(fields []Field, top bool) Index {
	x := Index{byKey: make(map[Key]int, len(fields)), byName: map[Key]int{}, fields: fields}
	for i, f := range fields {
		if top && f.Own() {
			continue
		}
		x.byKey[f.Key().Fold()] = i
		x.hasTwins = x.hasTwins || f.Key().Cased || f.Key().Repeat > 0
		if !f.Inferred && f.Source == nil {
			x.byName[f.Key().Fold()] = i
		}
	}
	return x
}

// Find returns the position of the key's field. A user's column Order_ID is
// also fed by the key "Order ID".
func (x Index) Find(key Key) (int, bool) {
	if i, ok := x.byKey[x.Resolve(key).Fold()]; ok {
		return i, true
	}
	key.Name = CleanName(key.Name)
	i, ok := x.byName[key.Fold()]
	return i, ok
}

// Resolve makes a key Cased if its spelling has a field of its own.
func (x Index) Resolve(key Key) Key {
	if x.hasTwins && key.Repeat == 0 {
		cased := Key{Name: key.Name, Cased: true}
		if _, ok := x.byKey[cased]; ok {
			return cased
		}
	}
	return key
}

// Renumber returns a header's keys, numbered so that each field gets the one that is spelled as its own.
// It changes only names that differ in letter case from another of the header or of the fields.
func (x Index) Renumber(keys []Key) []Key {
	if !x.hasTwins && !slices.ContainsFunc(keys, func(k Key) bool { return k.Repeat > 0 }) {
		return keys
	}
	keys = slices.Clone(keys)
	for i := range keys {
		key := keys[i]
		repeat, found := x.exactRepeat(key)
		if !found || repeat == key.Repeat {
			continue
		}
		holder := slices.IndexFunc(keys, func(k Key) bool { return k.Repeat == repeat && strings.EqualFold(k.Name, key.Name) })
		switch {
		case holder < 0:
		case keys[holder].Name == key.Name:
			continue
		default:
			keys[holder].Repeat = key.Repeat
		}
		keys[i].Repeat = repeat
	}
	return keys
}

// exactRepeat returns the number of a field that is spelled as the key is. The key's own number goes first.
func (x Index) exactRepeat(key Key) (repeat int, found bool) {
	if i, ok := x.byKey[key.Fold()]; ok && x.fields[i].Key() == key {
		return key.Repeat, true
	}
	for key.Repeat = 0; ; key.Repeat++ {
		i, ok := x.byKey[key.Fold()]
		if !ok || x.fields[i].Key() == key {
			return key.Repeat, ok
		}
	}
}

// Quote returns a name as DDL writes it.
func Quote(name string) string {
	if name != "" && strings.IndexFunc(name, func(r rune) bool { return !isWordRune(r) }) < 0 {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
