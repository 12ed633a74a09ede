package stream

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alluvia-dev/alluvia/discovery"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/task"
	"github.com/alluvia-dev/alluvia/ledger"
)

var (
	moving   = []string{"cleanSource=MOVE", "cleanSource.moveDestination=in/done", "cleanSource.retentionDuration=0s"}
	deleting = []string{"cleanSource=DELETE", "cleanSource.retentionDuration=0s"}
)

func TestMoveKeepsPathsAndNeverOverwrites(t *testing.T) {
	w := newWorld(t)
	w.put("a/p.json", ids(1, 1), "b/p.json", ids(2, 2), "bad.json", "{", "none.json", "[]", "_hidden", "x")
	w.equal("archived", w.run(moving...).FilesArchived, 2)
	w.equal("source", w.list("in"), "[in/_hidden in/bad.json in/done/a/p.json in/done/b/p.json in/none.json]")
	f := w.files()["a/p.json"]
	w.equal("columns", []any{*f.ArchiveMode, *f.MoveLocation, f.ArchiveTime != nil, *f.TableVersion}, "[MOVE memory:///in/done/a/p.json true 0]")

	// The path comes back: cut short at first, and then with the same bytes as before.
	w.put("a/p.json", `{"id":`)
	w.equal("quarantined", w.run(moving...).FilesQuarantined, 1)
	w.equal("tried once", w.run(moving...).Committed(), false)
	w.put("a/p.json", ids(1, 1))
	w.equal("look", w.run(moving...).NeedsLook(), false)
	if moved := w.list("in/done/a"); len(moved) != 2 || !strings.HasPrefix(moved[0], "in/done/a/p-20") || !strings.HasSuffix(moved[0], "Z.json") {
		t.Fatal(moved)
	}

	// A past destination stays out of the listing.
	w.cache = t.TempDir()
	w.equal("committed", w.run().Committed(), false)
	w.holds("[1]", "[1]", "[2]")
}

func TestCleaningWaitsForRetentionAndSparesChangedFiles(t *testing.T) {
	w := newWorld(t)
	w.load(1, 3, "cleanSource=DELETE")
	w.put("002.json", ids(7, 7), "003.json", ids(3, 3))
	w.equal("before 30 days", w.run("cleanSource=DELETE").FilesArchived, 0)
	w.tune = func(s *Stream) { s.now = func() time.Time { return time.Now().Add(31 * 24 * time.Hour) } }
	s := w.run("cleanSource=DELETE")
	w.equal("with nothing new: batches, archived", []int64{s.Batches, s.FilesArchived}, []int{0, 2})
	w.equal("source", w.list("in"), "[in/002.json]")
}

func TestFileThatGrowsAsItIsCleanedStays(t *testing.T) {
	for _, mode := range [][]string{moving, deleting} {
		w := newWorld(t)
		w.load(1, 1)
		_, err := w.tryWith(w.before("delete", "001.json", func() { w.put("001.json", ids(1, 2)) }), mode...)
		w.check(err)
		w.equal("content", w.read("in/001.json"), ids(1, 2))
		w.equal("changed", w.run(mode...).FilesChanged, 1)
		w.holds("[1]")
	}
}

// undeletable refuses as a store does that grants only reading.
type undeletable struct{ storage.Store }

func (undeletable) DeleteVersion(context.Context, string, storage.Version) error {
	return fs.ErrPermission
}

func TestDeniedCleaningFailsTheRunAndBlocksNoFile(t *testing.T) {
	w := newWorld(t)
	w.tune = func(s *Stream) { s.Source = &discovery.Source{Store: undeletable{s.Source.Store}} }
	for id := 1; id <= 2; id++ {
		w.put(fmt.Sprint(id, ".json"), ids(id, id))
		if s, err := w.try(deleting...); !errors.Is(err, fs.ErrPermission) || s.FilesLoaded != 1 || s.FilesArchived != 0 {
			t.Fatal(s, err)
		}
	}
	w.put("1.json", ids(5, 5))
	w.equal("an overwrite is still a change", w.run().FilesChanged, 1)
}

func TestCleaningIsRefusedWhereAnotherStreamReads(t *testing.T) {
	w := newWorld(t)
	w.put("a.json", ids(1, 1), "b.json", ids(2, 2))
	w.run("pathGlobFilter=a*")
	w.name = "second"
	w.refuses(`stream "default" of memory:///table reads memory:///in/a.json too`, deleting...)
	w.equal("other files", w.run(append(deleting, "exclude=a*")...).FilesArchived, 1)

	// Another table's stream is known through the cache folder, while that table lasts.
	w.name, w.tune = "third", func(s *Stream) { s.Table, s.ledger.Table.Store = w.mem.Sub("other"), w.mem.Sub("other") }
	w.refuses(`stream "default" of memory:///table`, deleting...)
	w.remove("table")
	w.equal("archived", w.run(deleting...).FilesArchived, 1)

	w.refuses("needs cloudFiles.cleanSource.moveDestination", "cleanSource=MOVE")
	w.refuses("holds the source", "cleanSource=MOVE", "cleanSource.moveDestination=in")
	w.refuses("VACUUM", "cleanSource=MOVE", "cleanSource.moveDestination=table/done")
}

// TestCleaningSurvivesAKillAtEveryStep kills a run at each operation in turn. If
// the file is gone by then, its path is at once taken by a new one.
func TestCleaningSurvivesAKillAtEveryStep(t *testing.T) {
	for _, mode := range [][]string{moving, deleting} {
		for _, fault := range []storage.Fault{storage.Before, storage.After, storage.Late} {
			for step, killed := 0, true; killed; step++ {
				w := newWorld(t)
				w.put("a.json", ids(1, 1), "b.json", ids(2, 2))
				count, last := 0, 2
				_, _ = w.tryWith(w.mem.WithFaults(func(string, string) storage.Fault {
					if count++; count-1 == step {
						return fault
					} else if count-1 > step {
						return storage.Before
					}
					return storage.None
				}), mode...)
				killed = count > step
				w.mem.Land()
				if _, err := w.mem.Stat(ctx, "in/a.json"); err != nil {
					last++
					w.put("a.json", ids(3, 3))
				}
				w.cache = t.TempDir()
				s := w.run(mode...)
				w.holds(idRows(1, last)...)
				var left []string
				for _, path := range w.list("in") {
					left = append(left, strings.TrimPrefix(path, "in/done/")[:1]+w.read(path))
				}
				want := []string{"a" + ids(3, 3), "a" + ids(1, 1), "b" + ids(2, 2)}[3-last:]
				if mode[0] == deleting[0] {
					want = nil
				}
				w.equal(fmt.Sprint(mode[0], ", fault ", fault, " at step ", step), []any{left, s.NeedsLook()}, []any{want, false})
			}
		}
	}
}

func TestDeniedMoveLeavesOneCopy(t *testing.T) {
	w := newWorld(t)
	w.put("a.json", ids(1, 1))
	w.tune = func(s *Stream) { s.Source = &discovery.Source{Store: undeletable{s.Source.Store}} }
	for range 3 {
		if _, err := w.try(moving...); !errors.Is(err, fs.ErrPermission) {
			t.Fatal(err)
		}
	}
	w.tune = nil
	w.run(moving...)
	w.equal("source", w.list("in"), "[in/done/a.json]")
}

// A destination that does not work must cost no file, and a corrected one must work.
func TestBrokenDestination(t *testing.T) {
	w := newWorld(t)
	w.put("a.json", ids(1, 1), "b.json", ids(2, 2))
	root := t.TempDir()
	w.check(os.Symlink(root+"/unmounted/disk", root+"/broken"))
	w.tune = func(s *Stream) { s.destination, _ = storage.NewLocal(root + "/broken") }
	if s, err := w.try(moving...); err == nil || s.FilesArchived > 0 || len(w.list("in")) != 2 {
		t.Fatal(s, err)
	}
	w.tune = nil
	w.equal("archived", w.run(moving...).FilesArchived, 2)
}

func TestKeyCannotLeaveALocalDestination(t *testing.T) {
	c := cleaner{pass: &pass{Stream: &Stream{destination: storage.NewMemory()}}}
	for _, key := range []storage.Path{"/etc/a.json", "../../etc/a.json"} {
		if name, err := c.freeName(ctx, key, time.Now()); name != "etc/a.json" || err != nil {
			t.Error(name, err)
		}
	}
}

// A rival links the file into the archive between two of our steps.
func TestRivalsLinkIsNoNewFile(t *testing.T) {
	source, _ := storage.NewLocal(t.TempDir())
	to, _ := storage.NewLocal(t.TempDir())
	w := newWorld(t)
	w.check(source.Replace(ctx, "a", []byte("rows")))
	o, err := source.Stat(ctx, "a")
	sum, sumErr := task.Checksum(ctx, source, "a", o.Version, o.Size)
	w.check(errors.Join(err, sumErr))
	m := move{source: source, entry: ledger.Entry{Path: "a", Version: o.Version, Load: ledger.Load{Size: o.Size, Checksum: sum}, Archive: ledger.Archive{Path: "a"}}}
	m.destination = sync.OnceValues(func() (storage.Store, error) {
		time.Sleep(20 * time.Millisecond) // so that the change time moves
		return to, os.Link(source.Location("a"), to.Location("a"))
	})
	fate, err := m.carryOut(ctx, true)
	_, left := source.Stat(ctx, "a")
	w.equal("fate, error, gone", []any{fate, err, gone(left)}, []any{cleaned, nil, true})
}
