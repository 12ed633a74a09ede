package ledger

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/sorted"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// This file gives a chain's entries in the order of their paths, in bounded memory.

// heldEntries is how many entries are sorted in memory.
const heldEntries = 50_000

// Entries calls visit with the newest entry of each path, in the order of paths.
func (c *Chain) Entries(ctx context.Context, visit func(Entry) error) error {
	if c.snapshot == nil {
		return c.recentEntries(ctx, visit)
	}
	var recentErr error
	next, stop := iter.Pull(func(yield func(Entry) bool) {
		recentErr = c.recentEntries(ctx, func(e Entry) error {
			if !yield(e) {
				return errStopped
			}
			return nil
		})
	})
	defer stop()
	recent, more := next()
	visitRecent := func() error {
		err := visit(recent)
		recent, more = next()
		return err
	}
	err := c.readSnapshot(ctx, func(folded Entry) error {
		for more && recent.Path < folded.Path {
			if err := visitRecent(); err != nil {
				return err
			}
		}
		switch {
		case recentErr != nil:
			return recentErr
		case more && recent.Path == folded.Path:
			return visitRecent()
		}
		return visit(folded)
	})
	for more && err == nil {
		err = visitRecent()
	}
	if err != nil {
		return err
	}
	return recentErr
}

var errStopped = errors.New("no more entries are wanted")

// recentEntries is Entries for the manifests since the snapshot.
func (c *Chain) recentEntries(ctx context.Context, visit func(Entry) error) error {
	switch {
	case slices.ContainsFunc(c.links, func(b Batch) bool { return b.abridged }):
		return c.sortOnDisk(ctx, visit)
	case len(c.links) == 1 && ascending(c.links[0].Files): // That is so after each commit.
		return c.links[0].entries(visit)
	}
	return c.sortInMemory(visit)
}

func (b Batch) entries(visit func(Entry) error) error {
	for i := range b.Files {
		if err := visit(b.entry(i, b.Commit)); err != nil {
			return err
		}
	}
	return nil
}

func ascending(entries []Entry) bool {
	for i := 1; i < len(entries); i++ {
		if entries[i-1].Path >= entries[i].Path {
			return false
		}
	}
	return true
}

func (c *Chain) sortInMemory(visit func(Entry) error) error {
	type place struct{ link, file int }
	newest := map[storage.Path]place{}
	for i, link := range slices.Backward(c.links) {
		for k := range link.Files {
			newest[link.Files[k].Path] = place{i, k}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(newest)) {
		link := c.links[newest[path].link]
		if err := visit(link.entry(newest[path].file, link.Commit)); err != nil {
			return err
		}
	}
	return nil
}

// sortOnDisk reads the abridged manifests again, one at a time.
func (c *Chain) sortOnDisk(ctx context.Context, visit func(Entry) error) error {
	var store sorted.Store
	defer store.Close()
	var batch sorted.Batch
	var value []byte
	add := func(e Entry) error {
		value = e.appendBinary(value[:0])
		batch.Put(string(e.Path), value)
		if batch.Len() < heldEntries {
			return nil
		}
		return store.Write(&batch)
	}
	for _, link := range slices.Backward(c.links) {
		var err error
		if link.abridged {
			if link.Manifest, err = c.ledger.readAncestor(ctx, link.Ref); err != nil {
				return err
			}
		}
		if err := link.entries(add); err != nil {
			return err
		}
	}
	if err := store.Write(&batch); err != nil {
		return err
	}
	return store.Values(func(path, value []byte) error {
		e := Entry{Path: storage.Path(path)}
		e.readBinary(value)
		return visit(e)
	})
}
