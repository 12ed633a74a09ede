package task

import (
	"context"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/cores"
)

const (
	// behindBatches is how many batches may wait to be written. The sink takes far longer for those that end its pages.
	behindBatches = 4
	// behindBytes is the largest batch that is copied. Only very long records make a larger one.
	behindBytes = 8 << 20
)

// writeBehind writes batches on a spare core while the next are built, and otherwise at once.
// They are written in order, and none after a failure. Nothing else may use the sink before wait has returned.
type writeBehind struct {
	write func(context.Context, *column.Batch) error
	// count is that of the batches so far.
	count int
	slots [behindBatches]pendingBatch
	// last is the latest batch that went to another goroutine, or nil.
	last *pendingWrite
}

type pendingBatch struct {
	rows  column.Batch
	write *pendingWrite
}

type pendingWrite struct {
	done chan struct{}
	// err is this write's, or an earlier one's.
	err error
}

// wait may be called on nil.
func (p *pendingWrite) wait() error {
	if p == nil {
		return nil
	}
	<-p.done
	return p.err
}

// add takes a batch. Its error may be that of an earlier one.
func (w *writeBehind) add(ctx context.Context, b *column.Batch) error {
	w.count++
	isShortTask := w.count <= behindBatches
	if isShortTask || !cores.Spare() || b.Bytes() > behindBytes {
		if err := w.wait(); err != nil {
			return err
		}
		return w.write(ctx, b)
	}
	slot := &w.slots[w.count%behindBatches]
	if err := slot.write.wait(); err != nil {
		return err
	}
	b.CopyTo(&slot.rows)
	previous := w.last
	write := &pendingWrite{done: make(chan struct{})}
	slot.write = write
	w.last = write
	go func() {
		defer close(write.done)
		write.err = previous.wait()
		if write.err == nil {
			write.err = w.write(ctx, &slot.rows)
		}
	}()
	return nil
}

// wait returns once all batches are written, or one has failed.
func (w *writeBehind) wait() error { return w.last.wait() }
