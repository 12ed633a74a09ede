package sorted

import "slices"

// source gives records in order, and then nil. Each is valid until the next call.
type source func() (record, error)

// head is a source with its next record.
type head struct {
	record record
	next   source
}

// merge calls visit with what some sources add up to, until that returns false. The oldest source comes first.
func merge(sources []source, visit func(record) bool) error {
	var heads []head
	for _, next := range sources {
		first, err := next()
		if err != nil {
			return err
		}
		if first != nil {
			heads = append(heads, head{first, next})
		}
	}
	// held is the last record so far. It counts unless it has cancelled a toggle.
	var held record
	counts := false
	for len(heads) > 0 {
		i := least(heads)
		repeats := counts && compareRecords(heads[i].record, held) == 0
		if counts && !repeats && !visit(held) {
			return nil
		}
		held = append(held[:0], heads[i].record...)
		counts = !repeats || !held.isToggle()

		var err error
		if heads[i].record, err = heads[i].next(); err != nil {
			return err
		}
		if heads[i].record == nil {
			heads = slices.Delete(heads, i, i+1)
		}
	}
	if counts {
		visit(held)
	}
	return nil
}

// least returns the first of the heads with the least record. They are too few for a heap.
func least(heads []head) (at int) {
	for i := 1; i < len(heads); i++ {
		if compareRecords(heads[i].record, heads[at].record) < 0 {
			at = i
		}
	}
	return at
}
