package stream

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/discovery"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
	"github.com/alluvia-dev/alluvia/schema"
)

// pass is one listing and the batches that drain it.
type pass struct {
	*Stream
	started  time.Time
	summary  Summary
	backlog  discovery.Backlog
	readWith string // see ledger.Entry
	seen     ledger.Status
	cleaner  cleaner

	// For the stream's first rows.
	census      census
	sampleShape *schema.Shape
}

// Drain loads what the source holds now, in batches, and returns: Spark's
// AvailableNow. After an error the summary counts the batches that were committed.
func (s *Stream) Drain(ctx context.Context) (Summary, error) { return s.drain(ctx, true) }

func (s *Stream) drain(ctx context.Context, patient bool) (Summary, error) {
	p := &pass{
		Stream: s, started: s.now(), summary: newSummary(s.Options), backlog: discovery.Backlog{Folder: s.CacheDir},
		readWith: readWith(s.Options), census: newCensus(s.Options),
	}
	p.cleaner = cleaner{pass: p, due: discovery.Backlog{Folder: s.CacheDir}, linked: map[storage.Path]bool{}}
	defer s.Progress.start()()
	err := errors.Join(p.run(ctx, patient), p.backlog.Close(), p.cleaner.due.Close())
	if snapshot := s.ledger.Snapshot; snapshot != nil && snapshot.Exists() {
		p.summary.TableVersion = &snapshot.Version
	}
	p.summary.Seconds = seconds(s.now().Sub(p.started))
	return p.summary, err
}

func (p *pass) run(ctx context.Context, patient bool) error {
	if err := p.sync(ctx); err != nil {
		return err
	}
	if err := p.greet(ctx); err != nil {
		return err
	}
	if err := p.cleaner.start(ctx); err != nil {
		return err
	}
	if err := p.list(ctx, patient); err != nil {
		return err
	}
	for p.backlog.Len() > 0 || p.memory().Starting {
		files, err := p.take()
		if err != nil {
			return err
		}
		if err := p.persist(ctx, func() error { return p.load(ctx, files) }); err != nil {
			return err
		}
		for _, f := range files {
			if err := p.cleaner.consider(f); err != nil {
				return err
			}
		}
		p.Progress.finish(files)
		if p.backlog.Len() > 0 {
			if err := p.sync(ctx); err != nil {
				return err
			}
		}
	}
	err := p.cleaner.finish(ctx)
	p.saveStatus(ctx)
	p.register()
	return err
}

// take returns the next batch's files.
func (p *pass) take() ([]discovery.File, error) {
	most, budget, weigh := options.MaxFilesPerTrigger.Get(p.Options), int64(p.Workers)*maxTaskSize, weight
	if options.MaxBytesPerTrigger.In(p.Options) {
		budget, weigh = options.MaxBytesPerTrigger.Get(p.Options), func(f discovery.File) int64 { return f.Size }
	}
	if p.memory().Starting { // nothing is read, so only memory limits the batch
		most, budget, weigh = options.MaxFilesPerTrigger.Get(nil), 1, func(discovery.File) int64 { return 0 }
	}
	files := make([]discovery.File, 0, min(most, p.backlog.Len()))
	for p.backlog.Len() > 0 && len(files) < most && budget > 0 {
		f, err := p.backlog.Take()
		if err != nil {
			return nil, err
		}
		files, budget = append(files, f), budget-weigh(f)
	}
	return files, nil
}

// greet says, on the first pass, how the options stand to the last run's.
func (p *pass) greet(ctx context.Context) error {
	if p.status != nil {
		return nil
	}
	status, err := p.ledger.Status(ctx)
	if err != nil {
		return err
	}
	p.status = &status
	last := status.Options
	if head := p.ledger.Head; head != nil {
		if status.Head != head.Ref {
			last = head.Options
		}
		if changes := p.Options.Changes(last); len(changes) > 0 {
			p.notef("options differ from the last run's: %s", strings.Join(changes, "; "))
		}
	}
	if o := options.SchemaLocation; o.In(p.Options) && !o.In(last) {
		p.notef("%s is not needed: the schema lives in the table", o.Name)
	}
	if o := options.MaxFileAge; o.In(p.Options) && !o.In(last) {
		p.notef("%s is not needed: no file is forgotten", o.Name)
	}
	return nil
}

// statusInterval is how stale an idle stream lets the times in its status get.
const statusInterval = time.Minute

// saveStatus records what this pass saw. Failing to costs no data, so it is only noted.
func (p *pass) saveStatus(ctx context.Context) {
	status, old := p.seen, *p.status
	status.Head, status.Options = p.ledger.HeadRef(), p.Options.Public()
	status.LastRun, status.LastListing = old.LastRun, old.LastListing
	if p.ledger.Head == nil || p.savedStatus && reflect.DeepEqual(status, old) && p.now().Sub(old.LastRun) < statusInterval {
		return
	}
	status.LastRun, status.LastListing = p.now().UTC(), p.started.UTC()
	if err := p.ledger.SetStatus(ctx, status); err != nil {
		p.noteOnce("the run's status was not saved: %v", err)
	}
	p.status, p.savedStatus = &status, true
}
