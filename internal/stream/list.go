package stream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/alluvia-dev/alluvia/discovery"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
)

// list fills the backlog with the files that need work. That fixes the pass's end.
func (p *pass) list(ctx context.Context, patient bool) error {
	filter, memory, started := p.filter, p.memory(), p.now()
	filter.Own = p.ownFolders()
	p.settler.NextListing()
	var unsettled []discovery.File
	calls, err := p.Source.List(ctx, filter, func(f discovery.File) error {
		p.summary.FilesListed++
		e, err := p.index.Get(f.Path)
		err = cmp.Or(err, p.cleaner.checkShared(f))
		switch v := p.judge(f, e); {
		case err != nil:
			return err
		case v == empty:
			p.passOver(storage.Object{Path: f.Name(), Version: f.Version}, discovery.Empty)
		case v == leave:
			p.summary.leave(e)
			return p.cleaner.consider(f)
		case !memory.Starting && p.settler.Left(f, p.now()) > 0:
			unsettled = append(unsettled, f)
		default:
			return p.queue(f)
		}
		return nil
	}, p.passOver)
	p.summary.ListingCalls, p.summary.ListingSeconds = calls, seconds(p.now().Sub(started))
	if err != nil {
		return err
	}
	return p.settle(ctx, unsettled, patient)
}

func (p *pass) queue(f discovery.File) error {
	if !p.memory().HasRows {
		p.census.add(f)
	}
	p.Progress.expect(f)
	return p.backlog.Add(f)
}

// settle queues the files that stay unchanged for long enough. A patient pass
// waits for that once, and for no longer than the default settle time.
func (p *pass) settle(ctx context.Context, files []discovery.File, patient bool) error {
	var wait time.Duration
	for _, f := range files {
		if left := p.settler.Left(f, p.now()); patient && left <= options.SettleTime.Get(nil) {
			wait = max(wait, left)
		}
	}
	if err := sleep(ctx, wait); err != nil {
		return err
	}
	for _, f := range files {
		if p.settler.Left(f, p.now()) > 0 {
			p.wait(f, notSettled)
			continue
		}
		// One that is gone is queued too, to be recorded as missing.
		o, err := p.Source.Store.Stat(ctx, string(f.Path))
		switch {
		case err == nil && o.Version != f.Version:
			p.wait(f, notSettled)
			continue
		case err == nil, errors.Is(err, storage.ErrNotExist):
			err = p.queue(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const notSettled = "changed within the settle time"

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}

func (p *pass) wait(f discovery.File, reason string) {
	p.problem(&p.summary.FilesWaiting, "waiting", f, reason)
	sight(&p.seen.Waiting, f.Path, f.Version, reason)
}

func (p *pass) passOver(o storage.Object, reason discovery.Reason) {
	if p.summary.PassedOver[reason]++; reason == discovery.SecondPath && p.cleaner.on() {
		p.cleaner.linked[storage.Path(o.Target)] = true
	}
	if o.Kind == storage.Folder {
		o.Path, o.Version = o.Path+"/", storage.Version{}
	}
	sight(&p.seen.PassedOver, storage.Path(o.Path), o.Version, reason.Explain())
}

func sight(list *[]ledger.Sighting, path storage.Path, version storage.Version, reason string) {
	if len(*list) < ledger.MaxSightings {
		*list = append(*list, ledger.Sighting{Path: path, Version: version, Reason: reason})
	}
}
