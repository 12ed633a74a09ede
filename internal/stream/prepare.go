package stream

import (
	"context"
	"time"

	"github.com/alluvia-dev/alluvia/internal/commit"
	"github.com/alluvia-dev/alluvia/internal/report"
	"github.com/alluvia-dev/alluvia/internal/source"
	"github.com/alluvia-dev/alluvia/internal/stage"
	"github.com/alluvia-dev/alluvia/ledger"
)

// preparer makes the proposal for one batch. It implements commit.Preparer.
type preparer struct {
	loader *Loader
	batch  source.Batch

	// The rest is the last Prepare's.
	request  *stage.Request
	out      *stage.Output
	widening stage.Widening
	tally    source.Tally
	writing  time.Duration
	// ownsFiles says that out's files are still its to delete.
	ownsFiles bool
}

// Prepare proposes nothing if the batch needs wider columns first, or if the ledger has all of it already.
// After a conflict it starts afresh, since another process may have loaded some of the batch.
func (p *preparer) Prepare(ctx context.Context, base commit.Base) (*commit.Proposal, error) {
	p.Discard(ctx)
	if err := p.stage(ctx, base); err != nil || p.needsWidening() {
		return nil, err
	}
	var err error
	p.tally, err = p.batch.Record(ctx, p.out)
	if err != nil || !p.tally.NeedsCommit {
		return nil, err
	}
	p.writing = p.loader.Now().Sub(p.out.Started)
	p.recordTotals()
	return p.out.Propose(), nil
}

// needsWidening reports whether the last Prepare found that wider columns have to be committed first.
func (p *preparer) needsWidening() bool { return len(p.widening.Columns) > 0 }

// stage writes the batch's rows, and again for as long as its source takes inputs back.
func (p *preparer) stage(ctx context.Context, base commit.Base) error {
	request, err := p.batch.Plan(ctx, base)
	for request != nil && err == nil {
		p.Discard(ctx)
		p.request = request
		if p.out, err = p.loader.Stager.Stage(ctx, base, request); err != nil {
			return err
		}
		p.ownsFiles = true
		if p.widening, err = p.loader.Widener.Plan(ctx, base, p.out); err != nil {
			return err
		}
		request, err = p.batch.Review(p.out, p.widening)
	}
	return err
}

// Discard implements commit.Preparer.
func (p *preparer) Discard(ctx context.Context) {
	if p.ownsFiles {
		p.out.Discard(ctx)
	}
	p.ownsFiles = false
}

// Release implements commit.Preparer.
func (p *preparer) Release() { p.ownsFiles = false }

// recordTotals notes in the manifest what the batch brings, and what of that calls for a look.
func (p *preparer) recordTotals() {
	m := p.request.Manifest
	rows := p.tally.Rows
	m.Totals = ledger.Totals{Files: p.tally.Files, Bytes: p.tally.Bytes, Rows: rows.Rows, Rescued: rows.Rescued, Seconds: report.Seconds(p.writing)}
	m.Totals.Screened = ledger.Screened{Filtered: rows.Filtered, Rejected: rows.Rejected, Breaches: p.tally.Breaches}
	m.Screened = m.Screened.With(m.Totals.Screened)
	if p.out.Repeats != nil {
		m.Totals.Rows -= p.out.Repeats.Counts.RowsDropped
	}
	if rows.Rows+rows.Excluded() > 0 {
		m.LastRows = m.IngestedAt
	}
	if !p.out.CallsForLook(rows) {
		return
	}
	for _, misfit := range p.out.Misfits {
		m.AddMisfit(ledger.Misfit{
			Column: misfit.Column, Type: misfit.Type, Wider: misfit.Wider, Withheld: misfit.Withheld, Cause: misfit.Cause,
			Count: misfit.Count, Time: m.IngestedAt,
		})
	}
	m.AddMisfit(ledger.Misfit{Count: rows.Malformed + rows.Dropped, Time: m.IngestedAt})
}

// describe returns the committed batch as a monitor sees it. lastCommit is the time of the one before it.
func (p *preparer) describe(result commit.Result, lastCommit time.Time) report.Batch {
	m := p.request.Manifest
	rows := p.tally.Rows
	b := report.Batch{
		Manifest:    m,
		Quarantined: p.tally.Quarantined,
		Records:     rows.Records(),
		Malformed:   rows.Malformed + rows.Dropped,
		Gaps:        p.tally.Gaps,
		DataFiles:   p.out.Files,
		Finding:     min(p.out.Started.Sub(m.DiscoveredAt), p.out.Started.Sub(lastCommit)),
		Writing:     p.writing,
		Committing:  result.Took,
	}
	if result.Parent != nil {
		b.Before = result.Parent.Kafka
	}
	if p.out.Repeats != nil {
		b.Repeats = &p.out.Repeats.Counts
	}
	return b
}
