package discovery

import (
	"time"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

// inPlace is a store whose files can be seen while they are being written.
type inPlace interface {
	LastChange(storage.Version) (time.Time, bool)
}

// Settler tells when a local file has been left alone for long enough.
type Settler struct {
	store inPlace // nil if files only ever appear whole
	quiet time.Duration
	// When each future-dated file was first seen, in this listing and the last.
	watched, earlier map[File]time.Time
}

// NewSettler returns a Settler that wants files unchanged for the given time.
func NewSettler(store storage.Store, quiet time.Duration) *Settler {
	s := &Settler{quiet: quiet, watched: map[File]time.Time{}}
	s.store, _ = store.(inPlace)
	return s
}

// NextListing forgets the files that were not asked about since the last call.
func (s *Settler) NextListing() { s.earlier, s.watched = s.watched, map[File]time.Time{} }

// Left returns how much longer the file must stay at this version.
func (s *Settler) Left(f File, now time.Time) time.Duration {
	if s.store == nil || s.quiet == 0 {
		return 0
	}
	since := f.Modified.Time()
	if since.After(now) { // that time says nothing, so go by what can be seen
		since = now
		changed, known := s.store.LastChange(f.Version)
		for _, t := range []time.Time{s.watched[f], s.earlier[f]} {
			if !t.IsZero() {
				since = t
			}
		}
		if known && changed.Before(since) {
			since = changed
		}
		s.watched[f] = since
	}
	return max(s.quiet-min(now.Sub(since), s.quiet), 0)
}
