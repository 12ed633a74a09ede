package schema

import (
	"encoding/json"
	"fmt"
	"maps"
)

// Keys of the field metadata that Alluvia writes.
const (
	sourceNameKey   = "alluvia.sourceName"
	sourceRepeatKey = "alluvia.sourceRepeat"
	sourceCasedKey  = "alluvia.sourceCased"
	unitKey         = "alluvia.unit"
	inferredKey     = "alluvia.inferred"
	notationKey     = "alluvia.notation"
	addedKey        = "alluvia.added"
	computedKey     = "alluvia.computed"
	dateOfKey       = "alluvia.dateOf"
	dateZoneKey     = "alluvia.dateZone"
)

type typeJSON struct {
	Type              string  `json:"type"`
	Fields            []Field `json:"fields,omitzero"`
	ElementType       *Type   `json:"elementType,omitempty"`
	ContainsNull      *bool   `json:"containsNull,omitempty"`
	KeyType           *Type   `json:"keyType,omitempty"`
	ValueType         *Type   `json:"valueType,omitempty"`
	ValueContainsNull *bool   `json:"valueContainsNull,omitempty"`
}

// MarshalJSON writes t as the Delta log does.
func (t Type) MarshalJSON() ([]byte, error) {
	j := typeJSON{Type: kindNames[t.Kind].delta}
	switch t.Kind {
	case Struct:
		j.Fields = append([]Field{}, t.Fields...)
	case Array:
		j.ElementType, j.ContainsNull = t.Elem, new(!t.ElemRequired)
	case Map:
		j.KeyType, j.ValueType, j.ValueContainsNull = t.Key, t.Elem, new(!t.ElemRequired)
	case Decimal:
		return json.Marshal(fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale))
	default:
		return json.Marshal(j.Type)
	}
	return json.Marshal(j)
}

// UnmarshalJSON reads a type of the Delta log.
func (t *Type) UnmarshalJSON(data []byte) error {
	var j typeJSON
	if json.Unmarshal(data, &j.Type) == nil {
		return t.setPrimitive(j.Type)
	}
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	required := func(nullable *bool) bool { return nullable != nil && !*nullable }
	switch {
	case j.Type == "struct":
		*t = Type{Kind: Struct, Fields: j.Fields}
	case j.Type == "array" && j.ElementType != nil:
		*t = Type{Kind: Array, Elem: j.ElementType, ElemRequired: required(j.ContainsNull)}
	case j.Type == "map" && j.KeyType != nil && j.ValueType != nil:
		*t = Type{Kind: Map, Key: j.KeyType, Elem: j.ValueType, ElemRequired: required(j.ValueContainsNull)}
	default:
		return fmt.Errorf("the type %q is not supported", j.Type)
	}
	return nil
}

func (t *Type) setPrimitive(name string) error {
	*t = Type{Kind: Decimal}
	if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &t.Precision, &t.Scale); err == nil {
		return t.checkDecimal()
	}
	for kind := range Struct {
		if kind != Decimal && kindNames[kind].delta == name {
			*t = Type{Kind: kind}
			return nil
		}
	}
	return fmt.Errorf("the type %q is not supported", name)
}

func (t Type) checkDecimal() error {
	if t.Precision < 1 || t.Precision > MaxPrecision || t.Scale < 0 || t.Scale > t.Precision {
		return fmt.Errorf("%s is not a decimal type: its precision is 1 to %d, and its scale at most that", t, MaxPrecision)
	}
	return nil
}

type fieldJSON struct {
	Name     string                     `json:"name"`
	Type     Type                       `json:"type"`
	Nullable bool                       `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

// MarshalJSON writes f as the Delta log does.
func (f Field) MarshalJSON() ([]byte, error) {
	metadata := map[string]json.RawMessage{}
	maps.Copy(metadata, f.Metadata)
	set := func(key string, value any) {
		metadata[key], _ = json.Marshal(value) // a string, number or boolean
	}
	if f.Source != nil {
		set(sourceNameKey, f.Source.Name)
		if f.Source.Repeat > 0 {
			set(sourceRepeatKey, f.Source.Repeat)
		}
		if f.Source.Cased {
			set(sourceCasedKey, true)
		}
	}
	if f.Inferred {
		set(inferredKey, true)
	}
	if f.Notation != 0 {
		set(notationKey, f.Notation)
	}
	if f.Unit != "" {
		set(unitKey, f.Unit)
	}
	if f.Added {
		set(addedKey, true)
	}
	if f.Computed {
		set(computedKey, true)
	}
	if f.DateOf != nil {
		set(dateOfKey, f.DateOf.Column)
		set(dateZoneKey, f.DateOf.Zone)
	}
	return json.Marshal(fieldJSON{f.Name, f.Type, !f.Required, metadata})
}

// UnmarshalJSON reads a field of the Delta log.
func (f *Field) UnmarshalJSON(data []byte) error {
	j := fieldJSON{Nullable: true}
	if err := json.Unmarshal(data, &j); err != nil {
		return fmt.Errorf("column %s: %w", Quote(j.Name), err)
	}
	*f = Field{Name: j.Name, Type: j.Type, Required: !j.Nullable}
	take := func(key string, value any) bool {
		defer delete(j.Metadata, key)
		return json.Unmarshal(j.Metadata[key], value) == nil
	}
	if source := new(Key); take(sourceNameKey, &source.Name) {
		take(sourceRepeatKey, &source.Repeat)
		take(sourceCasedKey, &source.Cased)
		f.Source = source
	}
	take(inferredKey, &f.Inferred)
	take(notationKey, &f.Notation)
	take(unitKey, &f.Unit)
	take(addedKey, &f.Added)
	take(computedKey, &f.Computed)
	if of := new(DateOf); take(dateOfKey, &of.Column) && take(dateZoneKey, &of.Zone) {
		f.DateOf = of
	}
	if len(j.Metadata) > 0 {
		f.Metadata = j.Metadata
	}
	return nil
}
