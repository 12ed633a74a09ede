package expr

import (
	"math"
	"strings"

	"github.com/alluvia-dev/alluvia/schema"
)

func conditionFunctions() []function {
	return []function{
		{"coalesce", "value, ...", "The first value that is not NULL.", "coalesce(NULL, 2, 3)", "2", bindCoalesce},
		{"nvl ifnull", "value, fallback", "The value, or the fallback if it is NULL.", "nvl(NULL, 'none')", "none", bindCoalesce},
		{"nvl2", "test, then, otherwise", "Picks by whether the test has a value.", "nvl2(NULL, 'set', 'unset')", "unset", bindNvl2},
		{"nullif", "value, other", "NULL if the two are equal, and otherwise the value.", "nullif('N/A', 'N/A')", "NULL", bindNullIf},
		{"if", "condition, then, otherwise", "Picks by a condition. NULL counts as false.", "if(1 < 2, 'a', 'b')", "a", bindIf},
		{"isnull", "value", "Whether the value is NULL.", "isnull(1)", "false", bindIsNull},
		{"isnotnull", "value", "Whether the value is not NULL.", "isnotnull(1)", "true", bindIsNotNull},
		{"equal_null", "a, b", "The same as `a <=> b`.", "equal_null(NULL, NULL)", "true", bindEqualNull},
		{"isnan", "number DOUBLE", "Whether the number is NaN. It is false for NULL.", "isnan(double('NaN'))", "true", bindIsNaN},
		{"greatest", "a, b, ...", "The greatest value that is not NULL.", "greatest(1, NULL, 3)", "3", bindExtreme},
		{"least", "a, b, ...", "The least value that is not NULL.", "least(1, NULL, 3)", "1", bindExtreme},
		{
			"string boolean tinyint smallint int bigint float double decimal date timestamp binary", "value",
			"A CAST to the type of that name.", "string(1.50)", "1.50", bindNamedCast,
		},
	}
}

func bindCoalesce(c *call) *node  { return c.coalesce(c.args) }
func bindIf(c *call) *node        { return c.caseWhen(c.args) }
func bindIsNull(c *call) *node    { return c.isNull(c.args[0]) }
func bindIsNotNull(c *call) *node { return c.not(c.isNull(c.args[0])) }
func bindEqualNull(c *call) *node { return c.compare("<=>", c.args[0], c.args[1]) }

func bindNamedCast(c *call) *node { return c.cast(c.args[0], parseType(c.at, strings.ToUpper(c.name))) }

func bindNvl2(c *call) *node { return c.caseWhen([]*node{c.isNull(c.args[0]), c.args[2], c.args[1]}) }

func bindNullIf(c *call) *node { return c.nullIf(c.args[0], c.args[1]) }

func (b *binder) nullIf(value, other *node) *node {
	return b.ifElse(b.compare("=", value, other), b.null(value.typ), value)
}

func bindIsNaN(c *call) *node {
	x := c.args[0]
	return c.eachWithNulls(booleanType, c.args, func(out *vec, i int) state {
		out.ints[i] = bit(x.states[i] == present && math.IsNaN(x.floats[i]))
		return present
	})
}

func bindExtreme(c *call) *node {
	args := c.comparable(c.args...)
	c.checkNoPromotion(c.args...)
	wanted := int(2*bit(c.name == "greatest") - 1)
	return c.eachWithNulls(args[0].typ, args, func(out *vec, i int) state {
		best := args[0]
		for _, arg := range args[1:] {
			isBetter := best.states[i] == null || order(&arg.vec, i, &best.vec, i) == wanted
			if arg.states[i] == present && isBetter {
				best = arg
			}
		}
		return out.set(i, &best.vec, i)
	})
}

// checkNoPromotion is for the functions in which Spark does not read text as another type.
func (c *call) checkNoPromotion(args ...*node) {
	var hasText, hasOthers bool
	for _, arg := range args {
		hasText = hasText || arg.kind() == schema.String
		hasOthers = hasOthers || arg.kind() != schema.String && arg.kind() != schema.None
	}
	if hasText && hasOthers {
		fail(c.at, "%s does not take text beside other types; CAST it", c.name)
	}
}
