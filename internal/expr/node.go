package expr

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// The limits on text that an expression makes, in bytes.
const (
	maxText = 16 << 20 // one value
	// maxGrowth is what repeating, padding or replacing may add to a value beyond four times its length.
	maxGrowth = 64 << 10
	maxArena  = 256 << 20 // the values of one node in one evaluation
)

// node is a typed step of a program, with its latest results.
type node struct {
	vec
	typ  schema.Type
	at   int
	args []*node
	// run fills the first count slots of out, after the args have run.
	run func(out *vec, count int)

	isConstant bool
	// isNull says that no row has a value.
	isNull bool
	// isLiteral marks a number as it was written. Beside a decimal it counts only the digits that it has.
	isLiteral bool
	// place is set if the node is a column or a field of the scope, as it is.
	place *place
	// origin is the path of the column or field that the node is or lies in, if any. Elements add no step to it.
	origin []string
}

func (n *node) kind() schema.Kind { return n.typ.Kind }

// node makes a node. If all of its arguments are constant, it is evaluated now and is a constant itself.
func (b *binder) node(t schema.Type, args []*node, run func(out *vec, count int)) *node {
	n := &node{vec: *newVec(t), typ: t, at: b.at, args: args, run: run}
	for _, arg := range args {
		if !arg.isConstant {
			return n
		}
	}
	run(&n.vec, 1)
	n.isConstant = true
	n.isNull = n.states[0] == null
	n.args = nil
	n.run = (*vec).spread
	return n
}

// strict makes a node that has no value where an argument has none. The rows' states are set before run is called.
// Spark stops at the first argument that is NULL or fails, so that one decides.
func (b *binder) strict(t schema.Type, args []*node, run func(out *vec, count int)) *node {
	n := b.node(t, args, func(out *vec, count int) {
		out.reset(count)
		mergeStates(out.states, args)
		run(out, count)
	})
	n.isNull = n.isNull || slices.ContainsFunc(args, func(arg *node) bool { return arg.isNull })
	return n
}

func mergeStates(states []state, args []*node) {
	clear(states)
	for k := len(args) - 1; k >= 0; k-- {
		from := args[k].states[:len(states)]
		if allPresent(from) {
			continue
		}
		for i, s := range from {
			if s != present {
				states[i] = s
			}
		}
	}
}

// rowFunc sets one slot of out, and returns its state.
type rowFunc func(out *vec, i int) state

func (row rowFunc) runPresent(out *vec, _ int) {
	for i, s := range out.states {
		if s == present {
			out.states[i] = row(out, i)
		}
	}
}

// each makes a strict node that is computed a row at a time.
func (b *binder) each(t schema.Type, args []*node, row rowFunc) *node {
	return b.strict(t, args, row.runPresent)
}

// eachWithNulls is each for a function that takes NULLs. A row fails if any of its arguments does.
func (b *binder) eachWithNulls(t schema.Type, args []*node, row rowFunc) *node {
	return b.node(t, args, func(out *vec, count int) {
		out.reset(count)
		mergeFailures(out.states, args)
		row.runPresent(out, count)
	})
}

func mergeFailures(states []state, args []*node) {
	clear(states)
	for k := len(args) - 1; k >= 0; k-- {
		for i, s := range args[k].states[:len(states)] {
			if s.failed() {
				states[i] = s
			}
		}
	}
}

// eachValue is each for a result that lies in one of the vec's slices.
func eachValue[T any](b *binder, t schema.Type, args []*node, slice func(*vec) []T, row func(i int) (T, state)) *node {
	return b.strict(t, args, func(out *vec, count int) {
		values, states := slice(out)[:count], out.states[:count]
		for i, s := range states {
			if s == present {
				values[i], states[i] = row(i)
			}
		}
	})
}

func intsOf(v *vec) []int64      { return v.ints }
func floatsOf(v *vec) []float64  { return v.floats }
func decimalsOf(v *vec) []int128 { return v.decimals }
func textsOf(v *vec) []string    { return v.texts }

func (b *binder) eachInt(t schema.Type, args []*node, row func(i int) (int64, state)) *node {
	return eachValue(b, t, args, intsOf, row)
}

func (b *binder) eachFloat(t schema.Type, args []*node, row func(i int) (float64, state)) *node {
	return eachValue(b, t, args, floatsOf, row)
}

func (b *binder) eachDecimal(t schema.Type, args []*node, row func(i int) (int128, state)) *node {
	return eachValue(b, t, args, decimalsOf, row)
}

// eachPart is each for text that is a part of an argument, and so needs no copy.
func (b *binder) eachPart(t schema.Type, args []*node, row func(i int) (string, state)) *node {
	return eachValue(b, t, args, textsOf, row)
}

func (b *binder) eachBool(args []*node, row func(i int) bool) *node {
	return b.eachInt(booleanType, args, func(i int) (int64, state) { return bit(row(i)), present })
}

// textFunc appends one row's text.
type textFunc func(dst []byte, i int) ([]byte, state)

// eachText is each for new text.
func (b *binder) eachText(t schema.Type, args []*node, row textFunc) *node {
	return b.each(t, args, row.set)
}

func (row textFunc) set(out *vec, i int) state {
	from := len(out.arena)
	if from > maxArena {
		return tooLong
	}
	grown, s := row(out.arena, i)
	if s != present {
		return s
	}
	if len(grown)-from > maxText {
		return tooLong
	}
	out.arena = grown
	out.texts[i] = borrow(grown[from:])
	return present
}

// mayGrow reports whether a function that repeats, pads or replaces may turn some text into so many bytes.
func mayGrow(text string, length int) bool { return length <= 4*len(text)+maxGrowth }

// relabel gives the same values another type that is held in the same way.
func (b *binder) relabel(x *node, t schema.Type) *node {
	return b.node(t, []*node{x}, func(out *vec, _ int) { *out = x.vec })
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
