// Package source says what a stream needs of the place that its records come from. Its packages
// files and topics implement that.
//
// A Source opens a Pass, which is one look at it. The pass offers a Batch at a time:
//
//	Pass.Next → Batch.Plan → stage → Batch.Review → Batch.Record → commit → Batch.Ack
//
// All calls come from the stream's one goroutine.
package source

import (
	"context"
	"time"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/commit"
	"github.com/alluvia-dev/alluvia/internal/report"
	"github.com/alluvia-dev/alluvia/internal/stage"
	"github.com/alluvia-dev/alluvia/internal/status"
	"github.com/alluvia-dev/alluvia/ledger"
)

// Source is where a stream's records come from.
type Source interface {
	// Open starts the pass of a scheduled run, which takes all that the source holds now. It counts in summary.
	Open(ctx context.Context, summary *report.Summary) (Pass, error)
	// Follow starts a stream that keeps running, with a trigger at each multiple of interval. An error is not retried.
	Follow(ctx context.Context, interval time.Duration) (Follower, error)
	// Sample returns a few of the new records, for a preview. It changes nothing.
	Sample(ctx context.Context, summary *report.Summary) (Sample, error)
}

// Follower opens the passes of a running stream.
type Follower interface {
	// Open starts the next pass. A source that is told of new records waits here until there are some.
	Open(ctx context.Context, summary *report.Summary) (Pass, error)
	// AfterFailedOpen says when Open is tried again. The stream backs off in any case.
	AfterFailedOpen() Then
	Close()
}

// Poller is the Follower of a source that only has to be looked at again at each trigger.
type Poller func(context.Context, *report.Summary) (Pass, error)

// Open implements Follower.
func (p Poller) Open(ctx context.Context, summary *report.Summary) (Pass, error) {
	return p(ctx, summary)
}

// AfterFailedOpen implements Follower.
func (Poller) AfterFailedOpen() Then { return AtTrigger }

// Close implements Follower.
func (Poller) Close() {}

// Pass is one look at the source, and the batches that load what it has found.
type Pass interface {
	// Next returns the next batch, or nil if there is none. The batch before it has had its Ack or Nack.
	// The session's base is fresh when it returns one.
	Next(context.Context, Limit) (Batch, error)
	// Close ends the pass. It is given the error that has stopped it, if any, and returns the one to report.
	Close(ctx context.Context, err error) (Then, error)
}

// Limit is about how large a batch may be, unless the user has set a limit.
type Limit struct {
	// Bytes counts uncompressed text.
	Bytes int64
	Files int
}

// Then says what follows a pass in a running stream.
type Then uint8

const (
	// AtTrigger waits for the next trigger.
	AtTrigger Then = iota
	// AtOnce opens the next pass with no pause. More is waiting, or the Follower does the waiting itself.
	AtOnce
	// Resume is AtOnce for a pass that has only given up its turn. Its summary is not reported yet.
	Resume
)

// Batch is some files or offsets that go into the table in one commit.
type Batch interface {
	// Size estimates its bytes of text.
	Size() int64
	// Plan holds the batch against the ledger, and says what is to be read. After a conflict it is
	// called again with a newer base, and forgets all that it had found.
	Plan(context.Context, commit.Base) (*stage.Request, error)
	// Review sees what was staged, and what is to be done about the columns that are too narrow
	// for it. It returns nil to accept the output, or what is to be staged in its place.
	Review(*stage.Output, stage.Widening) (*stage.Request, error)
	// Record notes in the request's manifest what became of each input.
	Record(context.Context, *stage.Output) (Tally, error)
	// Ack says that what Record noted is committed, or needed no commit. It counts the batch in its pass's summary.
	Ack(ctx context.Context, committed bool) error
	// Nack says that the batch has failed. It returns the error that ends the pass, or nil to go on.
	Nack(error) error
}

// Tally is what a batch's manifest records.
type Tally struct {
	// NeedsCommit is false if the ledger has all of it already.
	NeedsCommit bool
	// Inputs counts its files, ranges of offsets and gaps.
	Inputs int
	// Files were loaded. Rows counts their records, or those of the offsets.
	Files, Bytes int64
	Rows         column.Counts
	Breaches     ledger.Breaches
	// Quarantined counts files, and Gaps ranges of offsets that are lost.
	Quarantined, Gaps int64
}

// Sample is a batch that is staged and never committed.
type Sample interface {
	Batch
	// Describe takes the place of Ack. It counts the batch in the summary, and tells of its inputs.
	Describe(*report.Preview)
}

// Env is what a stream lends its source.
type Env struct {
	Session *commit.Session
	Status  *status.Tracker
	// Sync starts each pass. It refreshes the session, and first commits what has to come before any batch.
	Sync     func(context.Context) error
	Progress *report.Progress
	Notes    *report.Notes
	Now      func() time.Time
}
