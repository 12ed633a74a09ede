// Package stream is the loop that loads a source into a table, and its triggers:
//
//	source.Pass.Next → stage → commit → source.Batch.Ack
//
// It knows no kind of source, and no format.
package stream

import (
	"context"
	"math"
	"time"

	"github.com/alluvia-dev/alluvia/internal/commit"
	"github.com/alluvia-dev/alluvia/internal/report"
	"github.com/alluvia-dev/alluvia/internal/source"
	"github.com/alluvia-dev/alluvia/internal/stage"
	"github.com/alluvia-dev/alluvia/internal/status"
)

// Config describes a Stream.
type Config struct {
	Source  source.Source
	Loader  *Loader
	Session *commit.Session
	Status  *status.Tracker
	// Slots returns how many tasks run at once. With Sizes, that says how large a batch is.
	Slots func() int
	Sizes stage.Sizes
	// Memory is how many bytes the process's heap may take.
	Memory int64
	// Budget, if set, is shared with the other streams of the process.
	Budget *Budget
	// Deduplicates gives each summary its part for that.
	Deduplicates bool
	Notes        *report.Notes
	Now          func() time.Time
}

// Stream loads one source into one table. It is not safe for concurrent use.
type Stream struct{ config Config }

// New returns a Stream that has read nothing yet.
func New(c Config) *Stream { return &Stream{config: c} }

// Drain loads what the source holds now, in batches, and returns. That is Spark's
// trigger AvailableNow. After an error the summary counts the batches that were committed.
func (s *Stream) Drain(ctx context.Context) (report.Summary, error) {
	summary := s.newSummary()
	_, err := s.runPass(ctx, source.Poller(s.config.Source.Open), summary)
	s.endPass(ctx, summary, err)
	return *summary, err
}

// runPass opens a pass and loads all of its batches.
func (s *Stream) runPass(ctx context.Context, follower source.Follower, summary *report.Summary) (source.Then, error) {
	pass, err := follower.Open(ctx, summary)
	if err != nil {
		return follower.AfterFailedOpen(), err
	}
	err = s.loadAll(ctx, pass, summary)
	return pass.Close(ctx, err)
}

func (s *Stream) loadAll(ctx context.Context, pass source.Pass, summary *report.Summary) error {
	for {
		batch, err := pass.Next(ctx, s.limit())
		if batch == nil || err != nil {
			return err
		}
		if err := s.load(ctx, batch, summary); err != nil {
			return err
		}
	}
}

// load loads a batch, when the budget has room for it.
func (s *Stream) load(ctx context.Context, batch source.Batch, summary *report.Summary) error {
	if budget := s.config.Budget; budget != nil {
		release, err := budget.acquire(ctx, batch.Size()/s.config.Sizes.MinTask, s.config.Status.Failing())
		if err != nil {
			return batch.Nack(err)
		}
		defer release()
	}
	return s.config.Loader.Load(ctx, batch, summary)
}

// fileMemory is about how many bytes each file of a batch takes until the commit, with room for the collector.
const fileMemory = 4 << 10

// limit gives a batch one task for each slot, and as many files as fit in memory.
func (s *Stream) limit() source.Limit {
	slots := int64(s.config.Slots())
	files := int(min(max(s.config.Memory/fileMemory, 1), math.MaxInt32))
	if s.config.Budget != nil {
		return source.Limit{Bytes: slots * sharedTaskSize, Files: min(files, sharedBatchFiles)}
	}
	return source.Limit{Bytes: slots * s.config.Sizes.MaxTask, Files: files}
}

func (s *Stream) newSummary() *report.Summary {
	summary := report.NewSummary(s.config.Now())
	if s.config.Deduplicates {
		summary.Deduplication = &report.Deduplication{}
	}
	return summary
}

// endPass completes a pass's summary, records its error, and tells the monitor.
func (s *Stream) endPass(ctx context.Context, summary *report.Summary, err error) {
	s.config.Status.Fail(ctx, err)
	base := s.config.Session.Base()
	summary.Finish(s.config.Now(), base.Table, base.Memory.Dedupe)
	if ctx.Err() == nil {
		s.config.Status.PublishPass(*summary, err)
	}
}
