package schema

import "strings"

// Answers reports whether a name is f's, in the table or in the files.
func (f Field) Answers(name string) bool {
	return f.Is(name) || strings.EqualFold(CleanName(f.Key().Name), CleanName(name))
}

// Trail is the fields that lead from a record to one of its values. Arrays and maps count as a whole.
type Trail []Field

// Overlaps reports whether a dotted name leads to the trail's value, into it, or to something that it is in.
func (t Trail) Overlaps(name []string) bool {
	for i := range min(len(t), len(name)) {
		if !t[i].Answers(name[i]) {
			return false
		}
	}
	return true
}

// Within reports whether a dotted name leads to the trail's value, or to something that it is in.
func (t Trail) Within(name []string) bool { return len(name) <= len(t) && t.Overlaps(name) }

// String returns the path as a schema hint has it.
func (t Trail) String() (path string) {
	for _, f := range t {
		path = Path(path, f.Name)
	}
	return path
}

// TrailOf returns the trail of a path as a schema hint has it. Past t's fields it goes by the names alone.
func (t Type) TrailOf(steps []string) (trail Trail) {
	for _, step := range steps {
		if t.Elem != nil {
			break
		}
		f := Field{Name: step}
		if i := t.Column(step); i >= 0 {
			f = t.Fields[i]
		}
		trail = append(trail, f)
		t = f.Type
	}
	return trail
}
