// Package serve runs many streams in one process, and tells how they are doing: in metrics, in
// progress records, and over HTTP.
package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/cores"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/repair"
	"github.com/alluvia-dev/alluvia/internal/report"
	"github.com/alluvia-dev/alluvia/internal/stream"
	"github.com/alluvia-dev/alluvia/ledger"
)

// Service runs the streams of a File.
type Service struct {
	// Host gets its Budget from the service.
	Host  app.Host
	Watch *Watch
	Log   *slog.Logger
	// Report is called with each pass's summary, one call at a time.
	Report func(app.Spec, report.Summary)

	reporting sync.Mutex
}

// Result is how a stream's one pass ended.
type Result struct {
	app.Spec
	Summary report.Summary
	Err     error
}

// unit is the streams that start and stop together: one, or those that share a queue.
type unit struct {
	Specs []app.Spec
	// Location, Name and State are set for a shared queue.
	Location, Name, State string
}

// units divides a file's streams. A unit has the same key for as long as the file says the same of it.
func units(f File) map[string]unit {
	var all []unit
	for _, s := range f.Streams {
		u := unit{Specs: []app.Spec{s}}
		if options.ManagedEvents.Get(s.Options) {
			u.Location, _, _ = s.EventFolders() // It has been checked.
			u.Name = f.Name
			u.State = f.State
		}
		if i := slices.IndexFunc(all, func(other unit) bool { return u.Location != "" && other.Location == u.Location }); i >= 0 {
			all[i].Specs = append(all[i].Specs, s)
		} else {
			all = append(all, u)
		}
	}
	keyed := map[string]unit{}
	for _, u := range all {
		key, _ := json.Marshal(u) // Plain values always marshal.
		keyed[string(key)] = u
	}
	return keyed
}

// Once drains every stream, all at once, and returns their results in the file's order.
func (s *Service) Once(ctx context.Context, f File) []Result {
	s.Host.Budget = stream.NewBudget(cores.Count())
	results := make([]Result, len(f.Streams))
	var running sync.WaitGroup
	for _, u := range units(f) {
		running.Go(func() {
			s.runUnit(ctx, u, true, func(spec app.Spec, shared *sharedEvents) {
				r := &results[slices.IndexFunc(f.Streams, func(other app.Spec) bool { return other.ID() == spec.ID() })]
				r.Spec = spec
				r.Err = s.withStream(ctx, spec, shared, func(open *app.Stream) (err error) {
					r.Summary, err = open.Drain(ctx)
					if err == nil || r.Summary.Committed() {
						s.reportPass(spec, r.Summary)
					}
					return err
				})
				if r.Err != nil && ctx.Err() == nil {
					s.logger(spec).Error("the stream failed", "error", r.Err)
				}
			})
		})
	}
	running.Wait()
	return results
}

// Run keeps the streams running until ctx ends. With each file that comes, it restarts those that differ.
func (s *Service) Run(ctx context.Context, f File, changes <-chan File) {
	s.Host.Budget = stream.NewBudget(cores.Count())
	type started struct {
		unit
		stop context.CancelFunc
		done chan struct{}
	}
	running := map[string]started{}
	apply := func(wanted map[string]unit) {
		var stopping []started
		for key, r := range running {
			if _, stays := wanted[key]; !stays {
				r.stop()
				stopping = append(stopping, r)
				delete(running, key)
			}
		}
		for _, r := range stopping {
			<-r.done
			for _, spec := range r.Specs {
				s.Watch.Forget(spec.ID())
			}
		}
		for key, u := range wanted {
			if _, runs := running[key]; !runs {
				ctx, stop := context.WithCancel(ctx)
				r := started{u, stop, make(chan struct{})}
				running[key] = r
				go func() {
					defer close(r.done)
					s.runUnit(ctx, u, false, func(spec app.Spec, shared *sharedEvents) { s.keepRunning(ctx, spec, shared) })
				}()
			}
		}
	}
	for {
		apply(units(f))
		s.Log.Info("running", "streams", len(f.Streams))
		select {
		case f = <-changes:
		case <-ctx.Done():
			apply(nil)
			return
		}
	}
}

// runUnit calls run for each stream, all at once.
func (s *Service) runUnit(ctx context.Context, u unit, once bool, run func(app.Spec, *sharedEvents)) {
	var shared *sharedEvents
	if u.Location != "" {
		shared = s.share(ctx, u, once)
		defer shared.close()
	}
	var running sync.WaitGroup
	for _, spec := range u.Specs {
		running.Go(func() { run(spec, shared) })
	}
	running.Wait()
}

// A stream that needs a person is tried again too, since that person may have been there.
const minBackoff, maxBackoff = time.Second, 5 * time.Minute

func (s *Service) keepRunning(ctx context.Context, spec app.Spec, shared *sharedEvents) {
	fresh := gax.Backoff{Initial: minBackoff, Max: maxBackoff}
	backoff := fresh
	for {
		started := time.Now()
		err := s.withStream(ctx, spec, shared, func(open *app.Stream) error {
			return open.Run(ctx, *spec.Trigger, func(summary report.Summary) {
				if summary.IsNews() {
					s.reportPass(spec, summary)
				}
			})
		})
		if ctx.Err() != nil {
			return
		}
		if time.Since(started) > maxBackoff {
			backoff = fresh
		}
		wait := max(backoff.Pause(), minBackoff).Round(time.Second)
		s.logger(spec).Error("the stream has stopped, and will be started again", "error", err, "in", wait.String())
		if gax.Sleep(ctx, wait) != nil {
			return
		}
	}
}

func (s *Service) logger(spec app.Spec) *slog.Logger {
	id := spec.ID()
	return s.Log.With("table", id.Table, "stream", id.Stream)
}

func (s *Service) reportPass(spec app.Spec, summary report.Summary) {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	s.Report(spec, summary)
}

// withStream opens a stream for some work, and closes it.
func (s *Service) withStream(ctx context.Context, spec app.Spec, shared *sharedEvents, work func(*app.Stream) error) (err error) {
	monitor := s.Watch.Stream(spec)
	log := s.logger(spec)
	defer func() {
		if errors.As(err, new(ledger.UndoneError)) {
			err = fmt.Errorf("%w: run the stream once by itself, with --after-restore %s or %s", err, repair.Reload, repair.Skip)
		}
		monitor.Stopped(err)
	}()
	launch := app.Launch{Monitor: monitor, Note: func(line string) { log.Warn(line) }}
	if shared != nil {
		member := shared.members[spec.ID()]
		defer member.Close()
		launch.Feed = member
		launch.Listings = shared.listings
	}
	open, err := s.Host.Start(ctx, spec, launch)
	if err != nil {
		return err
	}
	defer open.Close()
	return work(open)
}
