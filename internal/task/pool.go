package task

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Pool runs tasks: on this process's cores, or on other machines.
type Pool interface {
	// Size returns how many tasks it runs at once, which is at least 1.
	Size() int
	// Run returns a result for each task. After an error, that of an unfinished
	// task is nil, and the others' files are the caller's to delete.
	Run(ctx context.Context, tasks []Task) ([]*Result, error)
}

// ErrTakenOver says that a pool now works for a newer run of the same stream.
var ErrTakenOver = errors.New("another run of this stream has taken over its workers, and goes on from the ledger")

// Local is the Pool of this process.
type Local struct {
	Slots int
	Do    func(context.Context, Task) (Result, error)
}

// Size implements Pool.
func (l Local) Size() int { return max(l.Slots, 1) }

// Run implements Pool.
func (l Local) Run(ctx context.Context, tasks []Task) ([]*Result, error) {
	results := make([]*Result, len(tasks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(l.Size())
	for _, i := range largestFirst(tasks) {
		group.Go(func() error {
			result, err := l.Do(ctx, tasks[i])
			if err == nil {
				results[i] = &result
			}
			return err
		})
	}
	return results, group.Wait()
}

// largestFirst returns the tasks' positions by the bytes of their files. Small ones then fill the gaps at the end.
func largestFirst(tasks []Task) []int {
	order := make([]int, len(tasks))
	sizes := make([]int64, len(tasks))
	for i, t := range tasks {
		order[i] = i
		for _, in := range t.Inputs {
			sizes[i] += cmp.Or(in.End, in.Version.Size) - in.Start
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	return order
}
