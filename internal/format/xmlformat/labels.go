package xmlformat

import (
	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
)

// role is what a part of a row is.
type role uint8

const (
	// ownText is text that stands beside an element's attributes or children.
	ownText role = iota
	element
	// The others are attributes.
	attribute
	structural // see isStructure
	excluded   // by excludeAttribute
)

// label is what the name of an element or an attribute means.
type label struct {
	name  string // as written
	role  role
	field int32
	// next is the label that followed this one last time. Rows are alike, so it seldom has to be looked up.
	next int32
}

// field is a key of the records. Several labels may have the same one, such as a:id and b:id under ignoreNamespace.
type field struct {
	key column.ElementKey
	// object is the serial number of the last object that had the field, and last the part that it last had for it.
	object uint64
	last   int32
}

// ownTextLabel is the number of the one label that has no name.
const ownTextLabel = 0

// maxKeptLabels is how many are kept from one row to the next.
const maxKeptLabels = 1 << 16

// labels numbers the names that rows have.
type labels struct {
	settings *settings
	all      []label
	fields   []field
	// The labels by their names, and the fields by their keys.
	ofElements, ofAttributes, byKey map[string]int32
	last                            int32
	// objects counts those that the fields have been listed for.
	objects uint64
}

func (l *labels) startRow() {
	if len(l.all) == 0 || len(l.all) > maxKeptLabels {
		*l = labels{settings: l.settings, ofElements: map[string]int32{}, ofAttributes: map[string]int32{}, byKey: map[string]int32{}}
		l.all = []label{{role: ownText, field: l.fieldOf(l.settings.valueTag)}}
	}
	l.last = ownTextLabel
}

// find returns the number of the label for the next name in a row.
func (l *labels) find(name xmltoken.Name, isAttribute bool) int32 {
	number := l.all[l.last].next
	if likely := &l.all[number]; likely.name != string(name) || (likely.role >= attribute) != isAttribute {
		number = l.lookUp(name, isAttribute)
		l.all[l.last].next = number
	}
	l.last = number
	return number
}

func (l *labels) lookUp(name xmltoken.Name, isAttribute bool) int32 {
	byName := l.ofElements
	if isAttribute {
		byName = l.ofAttributes
	}
	number, isKnown := byName[string(name)]
	if !isKnown {
		number = int32(len(l.all))
		l.all = append(l.all, l.newLabel(name, isAttribute))
		byName[l.all[number].name] = number
	}
	return number
}

func (l *labels) newLabel(name xmltoken.Name, isAttribute bool) label {
	written := string(name)
	key := written
	if !l.settings.prefixes {
		_, local := name.Split()
		key = string(local)
	}
	switch {
	case !isAttribute:
		return label{name: written, role: element, field: l.fieldOf(key)}
	case isStructure(name):
		return label{name: written, role: structural}
	case !l.settings.attributes:
		return label{name: written, role: excluded}
	}
	return label{name: written, role: attribute, field: l.fieldOf(l.settings.attributePrefix + key)}
}

func (l *labels) fieldOf(key string) int32 {
	number, isKnown := l.byKey[key]
	if !isKnown {
		number = int32(len(l.fields))
		l.fields = append(l.fields, field{key: column.NewElementKey(key)})
		l.byKey[key] = number
	}
	return number
}

// isStructure reports whether an attribute is no data: it names a namespace, or says that an empty element is NULL.
func isStructure(name xmltoken.Name) bool {
	prefix, local := name.Split()
	namesNamespace := string(prefix) == "xmlns" || string(name) == "xmlns"
	return namesNamespace || len(prefix) > 0 && string(local) == "nil"
}
