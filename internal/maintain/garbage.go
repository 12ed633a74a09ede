package maintain

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// This file has the rule for which data files are garbage.

// fate is what the log says of the files with one name. A log may spell a path in
// many ways, so only its last part counts: to keep too much is safe.
type fate uint8

const (
	unnamed fate = iota
	expired
	needed
)

func nameHash(p string) xxh3.Uint128 { return xxh3.HashString128(path.Base(p)) }

// fates is what some of the log's actions say at one time.
type fates struct {
	table       *Table
	now, cutoff time.Time
	byName      map[xxh3.Uint128]fate
	// removed has the paths of the removes that have expired.
	removed map[xxh3.Uint128]bool
}

func (t *Table) newFates(now time.Time) *fates {
	return &fates{
		table:   t,
		now:     now,
		cutoff:  now.Add(-t.snapshot.FileRetention()),
		byName:  map[xxh3.Uint128]fate{},
		removed: map[xxh3.Uint128]bool{},
	}
}

func (f *fates) note(a delta.Action) {
	is := needed
	if a.Remove != nil && !a.Remove.Since(f.cutoff) {
		is = expired
	}
	for _, p := range pathsOf(a.File()) {
		f.byName[nameHash(p)] = max(f.byName[nameHash(p)], is)
		if is == expired {
			f.removed[xxh3.HashString128(f.table.relative(p))] = true
		}
	}
}

// noteFiles takes in the table's files, and the removes that it still holds.
func (f *fates) noteFiles(ctx context.Context) error {
	return f.table.snapshot.Files(ctx, delta.NoStats, func(a delta.Action) error {
		f.note(a)
		return nil
	})
}

// kind returns the kind of Garbage that a listed object is, or nothing.
func (f *fates) kind(o storage.Object) string {
	is := f.byName[nameHash(o.Path)]
	switch {
	case o.Kind != storage.File:
	case is == expired && f.removed[xxh3.HashString128(o.Path)]:
		return Removed
	case is != unnamed || !delta.IsOurs(o.Path) || f.now.Sub(o.Modified.Time()) <= f.table.snapshot.OrphanAge():
	case storage.Within(o.Path, delta.FeedFolder): // The feed reaches as far back as the data files do.
		return Removed
	case inPartition(o.Path):
		return Orphan
	}
	return ""
}

// findGarbage returns all that the table has.
func (t *Table) findGarbage(ctx context.Context, now time.Time) ([]Garbage, error) {
	fates := t.newFates(now)
	if err := fates.noteFiles(ctx); err != nil {
		return nil, err
	}
	// Checkpoints drop the removes that have expired.
	_, err := t.log.History(ctx, 0, t.snapshot.Version, delta.NoStats, func(_ int64, a delta.Action) {
		if a.Remove != nil {
			fates.note(a)
		}
	})
	if err != nil {
		return nil, err
	}
	return t.listGarbage(ctx, fates, func(string) bool { return true })
}

// listGarbage returns the garbage in the table's own folder, and in those under it that are wanted.
func (t *Table) listGarbage(ctx context.Context, fates *fates, wants func(folder string) bool) (garbage []Garbage, err error) {
	var otherTables []string
	enter := func(o storage.Object) bool {
		if path.Base(o.Path) == delta.LogFolder && o.Path != delta.LogFolder {
			otherTables = append(otherTables, path.Dir(o.Path))
		}
		return o.Target == "" && (!delta.IsHidden(o.Path) || o.Path == delta.FeedFolder) && wants(o.Path)
	}
	err = t.log.Store.List(ctx, storage.Query{Enter: enter}, func(o storage.Object) error {
		if kind := fates.kind(o); kind != "" {
			garbage = append(garbage, Garbage{o.Path, o.Size, kind})
		}
		return nil
	})
	return slices.DeleteFunc(garbage, func(g Garbage) bool {
		return slices.ContainsFunc(otherTables, func(folder string) bool { return storage.Within(g.Path, folder) })
	}), err
}

func pathsOf(f *delta.File) []string {
	if vector := f.DeletionVector.Path(); vector != "" {
		return []string{delta.StorePath(f.Path), vector}
	}
	return []string{delta.StorePath(f.Path)}
}

// inPartition reports whether a file is where Alluvia writes this table's.
func inPartition(p string) bool {
	folders := strings.Split(p, "/")
	return !slices.ContainsFunc(folders[:len(folders)-1], func(name string) bool { return !strings.Contains(name, "=") })
}

// relative returns a path of the log as a listing gives it, if it lies in the table's folder.
func (t *Table) relative(p string) string {
	return strings.TrimPrefix(p, t.log.Store.Location("")+"/")
}
