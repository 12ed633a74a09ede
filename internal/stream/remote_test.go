package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alluvia-dev/alluvia/discovery"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// remote makes a store in memory pass for one across a network.
type remote struct{ *storage.Memory }

func (r remote) Sub(folder string) storage.Remote { return remote{r.Memory.Sub(folder)} }

func TestRemoteSourceIsReadAhead(t *testing.T) {
	w := newWorld(t)
	for id := 1; id <= 100; id++ {
		w.put(fmt.Sprintf("%03d.json", id), ids(id, id))
	}
	// In several pieces, and in ranges; and one that is given up after its first piece.
	pad := strings.Repeat(" ", 100)
	w.put("large.json", strings.ReplaceAll(ids(101, 100_000), "}", "}"+pad), "bad.json", "\xff"+strings.Repeat(pad, 100_000))
	// No read gets an answer until many are waiting for one.
	var waiting atomic.Int64
	many := make(chan struct{})
	view := w.mem.WithFaults(func(op, path string) storage.Fault {
		if op == "open" && strings.HasPrefix(path, "in/0") {
			if waiting.Add(1) == 20 {
				close(many)
			}
			select {
			case <-many:
			case <-time.After(time.Minute):
				return storage.Before
			}
		}
		return storage.None
	})
	w.tune = func(s *Stream) {
		s.Source, s.Workers, s.taskSize = &discovery.Source{Store: remote{view.Sub("in")}}, 4, 1
	}
	w.equal("quarantined", w.run().FilesQuarantined, 1)
	w.holds(idRows(1, 100_000)...)
	w.put("large.json", w.read("in/large.json"))
	w.equal("changed", w.run().FilesChanged, 0)
}

func TestRemoteSourceForms(t *testing.T) {
	w := newWorld(t)
	w.put("a.json", "{}", "r[1].json", "{}", "d[1]/a.json", "{}", "dir.json/a", "{}")
	for key, want := range map[string]string{
		"in": "in||", "in/": "in||", "in/nothing": "in/nothing||", "in/dir.json": "in/dir.json||", "in/d[1]": "in/d[1]||",
		"in/a.json": "in|a.json|", "in/r[1].json": "in|r[1].json|", "in/gone.csv": "in|gone.csv|",
		"in/2026-*/x/*.json": "in||2026-*/x/*.json", "in/d[1]/*.json": "in/d[1]||*.json",
	} {
		s, err := discovery.OpenRemote(ctx, remote{w.mem}, key)
		w.check(err)
		w.equal(key, strings.Join([]string{strings.TrimPrefix(s.Location(), "memory:///"), s.File, s.Glob}, "|"), want)
	}
}

// TestColdStartMakesFewRequests takes the worst place between checkpoints and snapshots.
func TestColdStartMakesFewRequests(t *testing.T) {
	w := newWorld(t)
	w.load(1, 1000)
	for id := 1001; id <= 1020; id++ {
		requests := 0
		w.cache = t.TempDir()
		s, err := w.tryWith(w.mem.WithFaults(func(_, path string) storage.Fault {
			if path != "in" {
				requests++
			}
			return storage.None
		}))
		if err != nil || s.Committed() || requests > 50 {
			t.Fatalf("after %d batches: %d requests, %v", id-1, requests, err)
		}
		t.Logf("after %d batches: %d requests", id-1, requests)
		w.load(id, id)
	}
}

// stutter lists each object twice.
type stutter struct{ storage.Store }

func (s stutter) List(ctx context.Context, q storage.Query, visit func(storage.Object) error) error {
	return s.Store.List(ctx, q, func(o storage.Object) error { return errors.Join(visit(o), visit(o)) })
}

func TestPathListedTwiceLoadsOnce(t *testing.T) {
	w := newWorld(t)
	w.tune = func(s *Stream) { s.Source = &discovery.Source{Store: stutter{s.Source.Store}} }
	w.put("a.json", ids(1, 1), "b.json", ids(2, 2))
	w.equal("archived", w.run(append(moving, "maxFilesPerTrigger=3")...).FilesArchived, 2)
	w.holds(idRows(1, 2)...)
}
