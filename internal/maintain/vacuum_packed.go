package maintain

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
)

// This file is the vacuum that streams do by themselves. It follows the rule of Vacuum, but
// asks it only about the files that streams have packed, and so reads each old commit only once.

// bookmarkPath is where streams note how far they have got. No stream can have this name.
const bookmarkPath = ledger.InTable + "/_vacuumed.json"

// bookmark only says where to look. If it is lost, old commits are read again.
type bookmark struct {
	TableID string `json:"tableId"`
	// Next is the first version whose packed files may still be there.
	Next int64 `json:"next"`
}

func (t *Table) readBookmark(ctx context.Context) (next int64, _ error) {
	data, err := storage.Read(ctx, t.log.Store, bookmarkPath)
	if errors.Is(err, storage.ErrNotExist) {
		return 0, nil
	}
	var b bookmark
	fits := json.Unmarshal(data, &b) == nil && b.TableID == t.snapshot.Metadata.ID && 0 <= b.Next && b.Next <= t.snapshot.Version+1
	if !fits {
		return 0, err
	}
	return b.Next, err
}

// vacuumPacked deletes the files that streams have packed before the table's retention. It calls visit for each.
func (t *Table) vacuumPacked(ctx context.Context, open func(string) (storage.Store, error), visit func(Garbage)) error {
	from, err := t.readBookmark(ctx)
	if err != nil {
		return err
	}
	fates := t.newFates(time.Now())
	removes, next, err := t.snapshot.PackedBefore(ctx, from, fates.cutoff)
	if err != nil || next == from {
		return err
	}
	if len(removes) > 0 {
		if agreed, err := t.streamsAgree(ctx, open); !agreed {
			return err
		}
		garbage, err := t.garbageAmong(ctx, fates, removes)
		if err != nil {
			return err
		}
		if err := t.dispose(ctx, open, garbage, false, visit); err != nil {
			return err
		}
	}
	// It is written last, so that whatever a crash has left is found again.
	data, _ := json.Marshal(bookmark{TableID: t.snapshot.Metadata.ID, Next: next}) // A string and a number always marshal.
	return t.log.Store.Replace(ctx, bookmarkPath, data)
}

// streamsAgree reports whether none of the table's streams has turned this off. The files are all of theirs.
func (t *Table) streamsAgree(ctx context.Context, open func(string) (storage.Store, error)) (bool, error) {
	for _, name := range ledger.Streams(t.snapshot) {
		l := ledger.Of(t.snapshot, name, open)
		if err := l.At(ctx, t.snapshot); err != nil {
			return false, err
		}
		if l.Head != nil && !options.AutoVacuum.Get(l.Head.Options) {
			return false, nil
		}
	}
	return true, nil
}

// garbageAmong returns those of some removed files that Vacuum would delete.
func (t *Table) garbageAmong(ctx context.Context, fates *fates, removes []*delta.Remove) ([]Garbage, error) {
	// wanted has their paths, and the folders above them.
	wanted := map[string]bool{}
	for _, r := range removes {
		fates.note(delta.Action{Remove: r})
		for p := t.relative(delta.StorePath(r.Path)); !wanted[p]; p = path.Dir(p) {
			wanted[p] = true
		}
	}
	if err := fates.noteFiles(ctx); err != nil {
		return nil, err
	}
	garbage, err := t.listGarbage(ctx, fates, func(folder string) bool { return wanted[folder] })
	return slices.DeleteFunc(garbage, func(g Garbage) bool { return g.Kind != Removed || !wanted[g.Path] }), err
}
