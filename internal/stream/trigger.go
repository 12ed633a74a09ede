package stream

import (
	"context"
	"errors"
	"time"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
)

const (
	// idlePause keeps back-to-back passes from spinning on a source with nothing new.
	idlePause  = 200 * time.Millisecond
	maxBackoff = time.Minute
)

// Run drains the source at each multiple of interval until ctx ends: Spark's
// ProcessingTime. It calls report after each pass. It outlives the errors that
// may pass, and returns one that needs a person.
func (s *Stream) Run(ctx context.Context, interval time.Duration, report func(Summary)) error {
	for backoff := time.Duration(0); ; {
		due := s.now().Truncate(interval).Add(interval)
		summary, err := s.drain(ctx, false)
		report(summary)
		pause := due.Sub(s.now())
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			if backoff = 0; summary.Batches == 0 && interval == 0 {
				pause = idlePause
			}
		case isPermanent(err):
			return err
		default:
			backoff = min(max(2*backoff, time.Second), maxBackoff)
			pause = max(pause, backoff)
			s.notef("%v; trying again in %s", err, pause.Round(time.Second))
		}
		if sleep(ctx, pause) != nil {
			return nil
		}
	}
}

func isPermanent(err error) bool {
	return errors.As(err, new(ledger.AmbiguousError)) || errors.As(err, new(options.UsageError)) ||
		errors.Is(err, delta.ErrUnsupported) || errors.Is(err, storage.ErrUnsafe) || errors.Is(err, errStrict)
}
