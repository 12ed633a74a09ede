package task

import (
	"context"
	"errors"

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
	for i, t := range tasks {
		group.Go(func() error {
			result, err := l.Do(ctx, t)
			if err == nil {
				results[i] = &result
			}
			return err
		})
	}
	return results, group.Wait()
}
