package datafile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/parquetfile/parquetwrite"
	"github.com/alluvia-dev/alluvia/schema"
	"github.com/alluvia-dev/alluvia/sink"
)

// copier is the one way to rewrite data files. It cuts the work into pieces, which are
// encoded on several cores and written in their order. Several goroutines may share one.
type copier struct {
	// recast, if set, gives the rows another schema, and has their text read with these corrections.
	recast      *Recast
	corrections map[string]schema.Notation
	// dryRun reads everything and writes nothing.
	dryRun bool
	// merges says that small row groups are to become larger ones.
	merges bool
	// changeType, if set, makes the copies files of the change data feed.
	changeType ChangeType

	scanner *scanner
	// These are made once, for all files. model is a Writer of the copies that writes nothing.
	model   func() *sink.Writer
	splicer func() *splicer
	// lanes has one for each core that is free. One that has not been needed yet is nil.
	lanes chan *lane
}

// newCopier returns one for the files that s reads.
func newCopier(s *scanner, cores int) *copier {
	c := &copier{scanner: s, lanes: make(chan *lane, max(cores, 1))}
	c.model = sync.OnceValue(func() *sink.Writer { return sink.NewWriter(s.table.Store, c.target(), s.settings) })
	c.splicer = sync.OnceValue(c.newSplicer)
	for range cap(c.lanes) {
		c.lanes <- nil
	}
	return c
}

// target returns the schema of the copies.
func (c *copier) target() schema.Type {
	if c.recast != nil {
		return c.recast.Schema
	}
	if c.changeType != "" {
		return withChangeType(c.scanner.schema)
	}
	return c.scanner.schema
}

// errMustDecode says that chunks which were being copied have to be decoded after all.
var errMustDecode = errors.New("the chunks cannot be copied")

// rewrite copies the rows that s finds live in one partition's files into a new one. The result has no Remove.
func (c *copier) rewrite(ctx context.Context, s *scanner, adds []*delta.Add) (Swap, error) {
	swap, err := c.attempt(ctx, s, adds, !c.dryRun)
	if errors.Is(err, errMustDecode) || errors.Is(err, parquetwrite.ErrBrokenSeal) {
		return c.attempt(ctx, s, adds, false)
	}
	return swap, err
}

// attempt decodes every value unless copiesChunks is set. After an error it leaves no file.
func (c *copier) attempt(ctx context.Context, s *scanner, adds []*delta.Add, copiesChunks bool) (all Swap, err error) {
	w := sink.NewWriter(s.table.Store, c.target(), s.settings)
	defer w.Abort(ctx)
	if c.changeType != "" {
		w.Folder = delta.FeedFolder + "/"
	}
	w.Confine(adds[0].PartitionValues)

	group, running := errgroup.WithContext(ctx)
	var pieces []*piece
	previous := make(chan struct{})
	close(previous)
	plan := c.newPlanner(s, adds, copiesChunks)
	plan.start = func(p *piece) error {
		l, err := c.takeLane(running)
		if err != nil {
			return err
		}
		before, written := previous, make(chan struct{})
		previous = written
		pieces = append(pieces, p)
		group.Go(func() error {
			awaitTurn := func() error { return await(running, before) }
			w.Admit(ctx, l.encoder, awaitTurn)
			err := l.write(running, p)
			c.giveBack(l, err)
			if err == nil {
				err = awaitTurn() // A piece with no rows has not waited yet.
			}
			if err == nil {
				close(written)
			}
			return err
		})
		return nil
	}
	planErr := plan.run(running)
	if err := cmp.Or(group.Wait(), planErr); err != nil {
		return Swap{}, err
	}

	var missing int64
	for _, p := range pieces {
		all.merge(&p.result)
		missing += p.rows
	}
	if all.Add, err = w.Close(ctx); err != nil || c.dryRun {
		return all, err
	}
	for _, f := range all.Add {
		missing -= f.Rows
	}
	if missing != 0 {
		sink.Discard(ctx, s.table.Store, all.Add)
		return Swap{}, fmt.Errorf("the copy of %s and its neighbours lacks %d rows: please report this", s.location(adds[0]), missing)
	}
	return all, nil
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// takeLane waits for a free core.
func (c *copier) takeLane(ctx context.Context) (*lane, error) {
	select {
	case l := <-c.lanes:
		if l == nil {
			l = c.newLane()
		}
		return l, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// giveBack frees a lane's core. A lane that has failed may hold rows, so it is not used again.
func (c *copier) giveBack(l *lane, failure error) {
	if failure != nil {
		l = nil
	}
	c.lanes <- l
}
