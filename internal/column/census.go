package column

import (
	"strings"

	"github.com/alluvia-dev/alluvia/schema"
)

// Census counts what some messages have at one position, and at those inside it.
// A Shape says which kinds there are; this says how common each is.
type Census struct {
	// Values counts those of each family.
	Values [schema.Families]int64 `json:"values"`
	// Records counts those that have this key.
	Records int64 `json:"records"`
	// Members are keyed in lower case.
	Members map[string]*Census `json:"members,omitempty"`
	Elem    *Census            `json:"elem,omitempty"`

	lastRecord int64
}

// Merge adds the counts of other, which may be nil.
func (c *Census) Merge(other *Census) {
	if other == nil {
		return
	}
	c.Records += other.Records
	for family, count := range other.Values {
		c.Values[family] += count
	}
	for key, member := range other.Members {
		c.member(key).Merge(member)
	}
	if other.Elem != nil {
		c.element().Merge(other.Elem)
	}
}

func (c *Census) member(key string) *Census {
	if c.Members == nil {
		c.Members = map[string]*Census{}
	}
	if c.Members[key] == nil {
		c.Members[strings.Clone(key)] = &Census{}
	}
	return c.Members[key]
}

func (c *Census) element() *Census {
	if c.Elem == nil {
		c.Elem = &Census{}
	}
	return c.Elem
}

// censusTaker makes a Census of records.
type censusTaker struct {
	root   Census
	scalar scalar
	record *Record
	// room is how many more keys it takes. It bounds the memory for keys that are data.
	room int
}

// addObject counts a record whose first value is an Object.
func (t *censusTaker) addObject(r *Record) {
	t.record = r
	t.root.Records++
	t.addValue(&t.root, r.Values)
}

// addRow counts a record that has a simple value for each column.
func (t *censusTaker) addRow(r *Record, header []*node) {
	t.record = r
	t.root.Records++
	for i, column := range header {
		t.addMember(&t.root, column.name, r.Values[i:i+1])
	}
}

// addEmpty counts a message that has no values of its own.
func (t *censusTaker) addEmpty() { t.root.Records++ }

// addKey counts the decoded key of the message whose value was added last.
func (t *censusTaker) addKey(r *Record) {
	t.record = r
	t.addMember(&t.root, schema.MessageKey, r.Values)
}

func (t *censusTaker) addMember(parent *Census, name string, v []Value) {
	key := strings.ToLower(name)
	c := parent.Members[key]
	if c == nil {
		if t.room == 0 {
			return
		}
		t.room--
		c = parent.member(key)
	}
	if c.lastRecord != t.root.Records {
		c.lastRecord = t.root.Records
		c.Records++
	}
	t.addValue(c, v)
}

// addValue counts v[0], and the values nested in it.
func (t *censusTaker) addValue(c *Census, v []Value) {
	c.Values[t.scalar.family(t.record, v[0])]++
	for inner := range Children(v) {
		if v[0].Kind == Object {
			t.addMember(c, borrow(t.record.Bytes(inner[0].Key)), inner)
		} else {
			t.addValue(c.element(), inner)
		}
	}
}

// family returns a value's, as inference would see it in a new field.
func (s *scalar) family(r *Record, v Value) schema.Family {
	switch {
	case v.Kind == Null, v.Kind >= Opaque:
		return schema.NoFamily
	case v.Kind == Object:
		return schema.Objects
	case v.Kind == Array:
		return schema.Arrays
	case v.Form == Typed:
		return statedFamily(v)
	}
	newField := node{typ: &noType, open: true, inferred: true}
	s.read(&newField, v.Kind, r.Bytes(v.Text))
	return s.class.Family()
}

// statedFamily returns that of a simple value whose type is stated. Text has none, since a
// word such as infinity may stand for a time, and a column of text holds any value.
func statedFamily(v Value) schema.Family {
	switch {
	case v.Kind == Boolean:
		return schema.Booleans
	case v.Kind == Number:
		return schema.Numbers
	case v.Stated == schema.Date, v.Stated == schema.Timestamp, v.Stated == schema.TimestampNTZ:
		return schema.Times
	}
	return schema.NoFamily
}
