package schema

import "encoding/json"

// FailedExpectations is the column that lists the rules which a row has broken.
var FailedExpectations = Field{Name: "_failed_expectations", Type: Type{Kind: Array, Elem: &Type{Kind: String}}, Added: true}

// Generation returns the expression that gives a generated column its values. It is empty for any other.
func (f Field) Generation() string { return f.metadataText("delta.generationExpression") }

// Default returns the expression for a row that does not name the column. It is empty if there is none.
func (f Field) Default() string { return f.metadataText("CURRENT_DEFAULT") }

// Invariant returns the condition that a field's metadata sets for each row. It is empty if there is none.
func (f Field) Invariant() string {
	text := f.metadataText("delta.invariants")
	var invariant struct{ Expression struct{ Expression string } }
	if json.Unmarshal([]byte(text), &invariant) != nil || invariant.Expression.Expression == "" {
		return text // No parser takes it, so the table is refused.
	}
	return invariant.Expression.Expression
}

func (f Field) metadataText(key string) (text string) {
	if json.Unmarshal(f.Metadata[key], &text) != nil {
		return string(f.Metadata[key])
	}
	return text
}

// MapFields returns t with each field at any depth changed, the innermost first.
func (t Type) MapFields(change func(Field) Field) Type {
	if t.Elem != nil {
		t.Elem = new(t.Elem.MapFields(change))
	}
	if t.Fields == nil {
		return t
	}
	fields := make([]Field, len(t.Fields))
	for i, f := range t.Fields {
		f.Type = f.Type.MapFields(change)
		fields[i] = change(f)
	}
	t.Fields = fields
	return t
}
