package storage

import "context"

const (
	// shortListing is how many objects a listing visits before it starts any goroutine.
	shortListing = 500
	// groupsAhead is how many groups of objects may then be looked at at once.
	groupsAhead = 16
)

// visitQueue visits groups of objects in the order in which they are added, on the goroutine that adds them.
type visitQueue struct {
	ctx     context.Context
	visit   func(Object) error
	visited int
	pending []chan described
}

type described struct {
	objects []Object
	err     error
}

// add queues the group that describe gives. It may return the error of an earlier one.
func (q *visitQueue) add(describe func() ([]Object, error)) error {
	done := make(chan described, 1)
	q.pending = append(q.pending, done)
	look := func() {
		objects, err := describe()
		done <- described{objects, err}
	}
	if q.visited < shortListing {
		look()
		return q.drain(0)
	}
	go look()
	return q.drain(groupsAhead)
}

// drain visits the oldest groups, until so many are left.
func (q *visitQueue) drain(left int) error {
	for len(q.pending) > left {
		group := <-q.pending[0]
		q.pending = q.pending[1:]
		if group.err != nil {
			return group.err
		}
		for _, o := range group.objects {
			if err := q.ctx.Err(); err != nil {
				return err
			}
			if err := q.visit(o); err != nil {
				return err
			}
		}
		q.visited += len(group.objects)
	}
	return nil
}
