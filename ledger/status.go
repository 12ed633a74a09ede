package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// Status is what the last run saw. It is overwritten, and may be lost or stale:
// nothing that decides which files load depends on it.
type Status struct {
	Head        Ref         `json:"head"`
	LastRun     time.Time   `json:"lastRun"`
	LastListing time.Time   `json:"lastListing"`
	Options     options.Set `json:"options"`
	// Waiting and PassedOver hold up to MaxSightings files each.
	Waiting    []Sighting `json:"waiting,omitempty"`
	PassedOver []Sighting `json:"passedOver,omitempty"`
}

// MaxSightings bounds each list of a Status.
const MaxSightings = 1000

// Sighting is a file or folder that a run saw and did not load.
type Sighting struct {
	Path    storage.Path    `json:"path"`
	Version storage.Version `json:"version"`
	Reason  string          `json:"reason"`
}

func (l *Ledger) statusPath() string { return l.folder + "/status.json" }

// Status returns the last run's status, or the zero one if it is missing or broken.
func (l *Ledger) Status(ctx context.Context) (Status, error) {
	data, err := storage.Read(ctx, l.store, l.statusPath())
	var s Status
	if errors.Is(err, storage.ErrNotExist) || err == nil && json.Unmarshal(data, &s) != nil {
		return Status{}, nil
	}
	return s, err
}

// SetStatus overwrites the status.
func (l *Ledger) SetStatus(ctx context.Context, s Status) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return l.store.Replace(ctx, l.statusPath(), data)
}
