package schema_test

import (
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/schema"
)

func TestAllVersionsOfAFieldHaveOneKey(t *testing.T) {
	aliases := schema.Aliases{{Scope: "R", Name: "c", Former: "b"}, {Scope: "R", Name: "b", Former: "a"}, {Scope: "Other", Name: "y", Former: "x"}}
	for _, c := range []struct{ fields, table, want string }{
		{"a x", "id INT", "c x"},
		{"c", "id INT", "c"},
		{"c", "A INT", "a"},
		{"a", "b INT", "b"},
		// Of two columns, the newer takes all versions.
		{"a", "a INT, b INT", "b"},
		// The name a has been given to another field.
		{"a b", "a INT", "a_2 a"},
		{"a b", "a INT, a_2 INT", "a_2 a"},
		{"a b", "b INT", "a b"},
		{"a b", "a INT, b INT", "a b"},
		{"a c", "id INT", "a c"},
	} {
		table, err := schema.ParseDDL(c.table)
		if err != nil {
			t.Fatal(err)
		}
		for i := range table.Fields {
			table.Fields[i].Inferred = true
		}
		if got := strings.Join(aliases.Keys("R", strings.Fields(c.fields), table), " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestFieldsThatCannotShareAColumnKeepTheirNames(t *testing.T) {
	declared, err := schema.ParseDDL("a INT")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		aliases schema.Aliases
		fields  string
	}{
		"swapped":              {schema.Aliases{{Name: "a", Former: "b"}, {Name: "b", Former: "a"}}, "a b"},
		"split":                {schema.Aliases{{Name: "x", Former: "a"}, {Name: "y", Former: "a"}}, "x y"},
		"reused, and declared": {schema.Aliases{{Name: "b", Former: "a"}}, "a b"},
	} {
		if got := strings.Join(c.aliases.Keys("", strings.Fields(c.fields), declared), " "); got != c.fields {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
