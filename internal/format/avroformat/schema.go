package avroformat

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/twmb/avro"

	"github.com/alluvia-dev/alluvia/internal/format/connect"
	"github.com/alluvia-dev/alluvia/internal/logical"
	"github.com/alluvia-dev/alluvia/schema"
)

// avroKind is how a value is encoded.
type avroKind uint8

const (
	avroNull avroKind = iota
	avroBoolean
	avroInt
	avroLong
	avroFloat
	avroDouble
	avroBytes
	avroString
	avroFixed
	avroEnum
	avroArray
	avroMap
	avroRecord
	avroUnion
)

var avroKinds = map[string]struct {
	avroKind
	schema.Kind
}{
	"null": {avroNull, schema.None}, "boolean": {avroBoolean, schema.Boolean}, "int": {avroInt, schema.Int}, "long": {avroLong, schema.Long},
	"float": {avroFloat, schema.Float}, "double": {avroDouble, schema.Double}, "bytes": {avroBytes, schema.Binary},
	"string": {avroString, schema.String}, "fixed": {avroFixed, schema.Binary}, "enum": {avroEnum, schema.String},
	"array": {avroArray, schema.Array}, "map": {avroMap, schema.Map}, "record": {avroRecord, schema.Struct},
	"error": {avroRecord, schema.Struct}, "union": {avroUnion, schema.Struct},
}

// avroType is a node of a schema, with its references followed. It may contain itself.
type avroType struct {
	*avro.SchemaNode
	kind avroKind
	// stated is what a simple value becomes, by logical if that is set.
	stated  schema.Type
	logical string
	unit    time.Duration
	// connect is the logical type that Kafka Connect has given it, if any. It overrides logical.
	connect *connect.Type

	parts []*avroType // a record's fields, a union's branches, or the elements
	// members are the keys under which a union's branches are loaded. It is nil where they make one type.
	members [][]byte
	// numbered says that new columns for them are named by position.
	numbered bool
	// keys are those under which a record's fields are loaded.
	keys [][]byte
}

// Schema is a parsed schema.
type Schema = avro.Schema

// ParseSchema reports what is wrong with a schema's text.
func ParseSchema(text string) (*Schema, error) {
	return avro.Parse(text, avro.WithLaxNames(nil))
}

// encodingOnly takes from a writer's schema what is often wrong in real files, and
// says nothing of how values are encoded: defaults, and decimals that are not sound.
func encodingOnly(text string) string {
	var strip func(node any)
	strip = func(node any) {
		switch node := node.(type) {
		case []any:
			for _, part := range node {
				strip(part)
			}
		case map[string]any:
			precision, _ := node["precision"].(float64)
			scale, _ := node["scale"].(float64)
			if _, sound := logical.DecimalType(int(precision), int(scale)); !sound && node["logicalType"] == "decimal" {
				delete(node, "logicalType")
			}
			delete(node, "default")
			hideAliases(node["fields"])
			strip([]any{node["type"], node["fields"], node["items"], node["values"]})
		}
	}
	var root any
	if json.Unmarshal([]byte(text), &root) != nil {
		return text // The parser will say what is wrong.
	}
	strip(root)
	stripped, _ := json.Marshal(root) // It came from JSON.
	return string(stripped)
}

func parseAvro(text string, s *settings) (*avroType, error) {
	parsed, err := ParseSchema(text)
	if err != nil {
		return nil, err
	}
	return linker{s, map[string]*avroType{}}.link(parsed.Root(), ""), nil
}

type linker struct {
	settings *settings
	named    map[string]*avroType
}

func (l linker) link(n *avro.SchemaNode, namespace string) *avroType {
	kinds, ok := avroKinds[n.Type]
	if !ok || n.Type == "union" && n.Branches == nil {
		return cmp.Or(l.named[namespace+"."+n.Type], l.named[n.Type], l.named["."+n.Type], &avroType{SchemaNode: n})
	}
	t := &avroType{SchemaNode: n, kind: kinds.avroKind, stated: schema.Type{Kind: kinds.Kind}}
	if t.kind == avroRecord || t.kind == avroEnum || t.kind == avroFixed {
		namespace = t.namespace()
		l.named[t.fullName()] = t
	}
	switch t.kind {
	case avroArray:
		t.parts = []*avroType{l.link(n.Items, namespace)}
	case avroMap:
		t.parts = []*avroType{l.link(n.Values, namespace)}
	case avroRecord:
		for i := range n.Fields {
			t.parts = append(t.parts, l.link(&n.Fields[i].Type, namespace))
			t.keys = append(t.keys, []byte(n.Fields[i].Name))
		}
	case avroUnion:
		for i := range n.Branches {
			t.parts = append(t.parts, l.link(&n.Branches[i], namespace))
		}
		l.nameMembers(t)
	default:
		t.setLogical()
	}
	if l.settings.connectTypes {
		t.setConnectType()
	}
	return t
}

func (t *avroType) shortName() string { return t.Name[strings.LastIndex(t.Name, ".")+1:] }

// fullName starts with a dot if there is no namespace.
func (t *avroType) fullName() string { return t.namespace() + "." + t.shortName() }

func (t *avroType) namespace() string {
	if dot := strings.LastIndex(t.Name, "."); dot >= 0 {
		return t.Name[:dot]
	}
	return t.Namespace
}

// setLogical is the table of logical types. One that does not suit its type is ignored.
func (t *avroType) setLogical() {
	name, unit, _ := strings.Cut(strings.TrimPrefix(t.LogicalType, "local-"), "-")
	t.unit = map[string]time.Duration{"millis": time.Millisecond, "micros": time.Microsecond, "nanos": time.Nanosecond}[unit]
	decimal, sound := logical.DecimalType(t.Precision, t.Scale)
	isInteger := t.kind == avroInt || t.kind == avroLong
	isBytes := t.kind == avroBytes || t.kind == avroFixed
	switch {
	case name == "date" && t.kind == avroInt:
		t.stated.Kind = schema.Date
	case name == "timestamp" && t.kind == avroLong && t.unit != 0:
		t.stated.Kind = schema.Timestamp
		if strings.HasPrefix(t.LogicalType, "local-") {
			t.stated.Kind = schema.TimestampNTZ
		}
	case name == "time" && isInteger && t.unit != 0,
		name == "uuid" && t.kind == avroFixed && t.Size == 16,
		name == "duration" && t.kind == avroFixed && t.Size == 12:
		t.stated.Kind = schema.String
	case name == "decimal" && isBytes && sound:
		t.stated = decimal
	default:
		return
	}
	t.logical = name
}

// isPlain reports whether t has no logical type of any sort.
func (t *avroType) isPlain() bool { return t.logical == "" && t.connect == nil }

// values returns a union's branches but null.
func (t *avroType) values() []*avroType {
	return slices.DeleteFunc(slices.Clone(t.parts), func(b *avroType) bool { return b.kind == avroNull })
}

// arePair reports whether two kinds are these two, in either order.
func arePair(a, b, first, second avroKind) bool {
	return a == first && b == second || a == second && b == first
}

// differInWidth reports whether two types are the plain numbers of one sort.
func differInWidth(a, b *avroType) bool {
	plain := a.isPlain() && b.isPlain()
	return plain && (arePair(a.kind, b.kind, avroInt, avroLong) || arePair(a.kind, b.kind, avroFloat, avroDouble))
}

// nameMembers follows Spark: int with long, and float with double, are the wider of the two.
func (l linker) nameMembers(t *avroType) {
	values := t.values()
	if len(values) < 2 {
		return
	}
	if len(values) == 2 && differInWidth(values[0], values[1]) {
		return
	}
	t.numbered = !l.settings.stableUnionNames
	for _, b := range t.parts {
		t.members = append(t.members, []byte(l.settings.unionPrefix+t.branchName(b)))
	}
}

// branchName returns the name of a branch's type. It includes the namespace only if another branch has the same name.
func (t *avroType) branchName(b *avroType) string {
	name := cmp.Or(b.shortName(), b.Type)
	isNamesake := func(other *avroType) bool {
		return other != b && strings.EqualFold(cmp.Or(other.shortName(), other.Type), name)
	}
	if b.namespace() == "" || !slices.ContainsFunc(t.parts, isNamesake) {
		return name
	}
	return strings.ReplaceAll(b.namespace(), ".", "_") + "_" + name
}
