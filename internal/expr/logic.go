package expr

import "slices"

// junction is AND or OR, in three-valued logic. What follows a deciding operand cannot fail the row.
func (b *binder) junction(keyword string, operands ...*node) *node {
	deciding := bit(keyword == "OR")
	result := b.coerce(operands[0], booleanType)
	for _, operand := range operands[1:] {
		x, y := result, b.coerce(operand, booleanType)
		result = b.node(booleanType, []*node{x, y}, func(out *vec, count int) {
			out.reset(count)
			join(out, &x.vec, &y.vec, deciding)
		})
	}
	return result
}

func join(out, x, y *vec, deciding int64) {
	count := len(out.states)
	if allPresent(x.states[:count]) && allPresent(y.states[:count]) {
		clear(out.states)
		for i, value := range x.ints[:count] {
			out.ints[i] = (value + y.ints[i] + deciding) >> 1
		}
		return
	}
	for i := range count {
		leftDecides := x.states[i].failed() || x.states[i] == present && x.ints[i] == deciding
		rightIsNeutral := y.states[i] == present && y.ints[i] != deciding
		leftIsMoot := x.states[i] == lacking && y.states[i] == present && !rightIsNeutral
		from := y
		if leftDecides && !leftIsMoot || rightIsNeutral {
			from = x
		}
		out.states[i] = from.states[i]
		out.ints[i] = from.ints[i]
	}
}

func (b *binder) not(x *node) *node {
	x = b.coerce(x, booleanType)
	return b.strict(booleanType, []*node{x}, func(out *vec, count int) {
		for i, value := range x.ints[:count] {
			out.ints[i] = value ^ 1
		}
	})
}

func (b *binder) isNull(x *node) *node {
	return b.node(booleanType, []*node{x}, func(out *vec, count int) {
		out.reset(count)
		for i, s := range x.states[:count] {
			out.ints[i] = bit(s == null)
			out.states[i] = s * state(bit(s != null))
		}
	})
}

// ifElse picks between two values of one type. Only the value that is picked can fail the row.
func (b *binder) ifElse(condition, then, otherwise *node) *node {
	var picks []uint8
	sources := [2]*vec{&otherwise.vec, &then.vec}
	return b.node(then.typ, []*node{condition, then, otherwise}, func(out *vec, count int) {
		out.reset(count)
		picks = sized(picks, count)
		states := [2][]state{otherwise.states, then.states}
		for i, s := range condition.states[:count] {
			picks[i] = uint8(bit(s == present) & condition.ints[i])
			out.states[i] = states[picks[i]&1][i]
			if s.failed() {
				out.states[i] = s
			}
		}
		pickValues(out, sources, picks)
	})
}

func pickValues(out *vec, sources [2]*vec, picks []uint8) {
	switch out.layout {
	case intLayout:
		pick(out, sources, picks, intsOf)
	case floatLayout:
		pick(out, sources, picks, floatsOf)
	case decimalLayout:
		pick(out, sources, picks, decimalsOf)
	case textLayout:
		pick(out, sources, picks, textsOf)
	default:
		for i, source := range picks {
			if out.states[i] == present {
				out.set(i, sources[source], i)
			}
		}
	}
}

func pick[T any](out *vec, sources [2]*vec, picks []uint8, slice func(*vec) []T) {
	values := slice(out)
	from := [2][]T{slice(sources[0]), slice(sources[1])}
	for i, source := range picks {
		values[i] = from[source&1][i]
	}
}

// caseWhen takes conditions and results in turn, and then the result for all other rows.
func (b *binder) caseWhen(args []*node) *node {
	var conditions, results []*node
	for i := 0; i < len(args)-1; i += 2 {
		conditions = append(conditions, b.condition(args[i]))
		results = append(results, args[i+1])
	}
	results = b.unify(append(results, args[len(args)-1])...)
	result := results[len(conditions)]
	for i, condition := range slices.Backward(conditions) {
		result = b.ifElse(condition, results[i], result)
	}
	return result
}

func (b *binder) coalesce(args []*node) *node {
	args = b.unify(args...)
	result := args[len(args)-1]
	for _, value := range slices.Backward(args[:len(args)-1]) {
		result = b.ifElse(b.isNull(value), result, value)
	}
	return result
}

// try makes NULL of the rows in which x fails. A failure that comes from one of some operands stays.
func (b *binder) try(x *node, operands ...*node) *node {
	var states []state
	return b.node(x.typ, append([]*node{x}, operands...), func(out *vec, count int) {
		states = sized(states, count)
		mergeFailures(states, operands)
		for i, s := range x.states[:count] {
			if s.isSparks() && !states[i].failed() {
				s = null
			}
			states[i] = s
		}
		*out = x.vec
		out.states = states
	})
}
