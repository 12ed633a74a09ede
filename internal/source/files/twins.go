package files

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/alluvia-dev/alluvia/discovery"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/task"
	"github.com/alluvia-dev/alluvia/ledger"
)

// This file finds the twins: new paths whose bytes have been loaded under another, because a file was moved
// or copied. The rows stay that original's, and the twin is skipped only for as long as they are in the table.

// isLastLoad reports whether an original's last load is of some content.
func isLastLoad(original ledger.Entry, content ledger.Load) bool {
	return original.Load.Rows > 0 && original.Load.Size == content.Size && original.Load.Checksum == content.Checksum
}

// accountsFor reports whether an original still stands for a twin's content: it has those rows, or they were removed for good.
func accountsFor(original ledger.Entry, twin ledger.Load) bool {
	hasThemAsEarlierRows := twin.Original != "" && original.Load.EarlierRows > twin.After
	return isLastLoad(original, twin) || hasThemAsEarlierRows || original.State == ledger.Removed
}

// findTwins settles which of the items that would be loaded are moved files or copies.
func (x *examiner) findTwins(ctx context.Context, items []*item) error {
	items = dueItems(items)
	sizes := map[int64]int{}
	if x.judge.settings.SkipCopies {
		for _, it := range items {
			sizes[it.Size]++
		}
	}
	group, running := errgroup.WithContext(ctx)
	for worker := range x.fanOut {
		group.Go(func() (err error) {
			for i := worker; i < len(items) && err == nil; i += x.fanOut {
				err = x.findOriginal(running, items[i], sizes[items[i].Size] > 1)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	first := map[ledger.Mark]*item{}
	for _, it := range items {
		if it.checksum == nil || !x.mayBeCopy(it) {
			continue
		}
		mark := ledger.ContentMark(it.Size, *it.checksum)
		if first[mark] == nil {
			first[mark] = it
		} else {
			it.twin = first[mark]
			it.verdict = skip
		}
	}
	return nil
}

func (x *examiner) mayBeCopy(it *item) bool {
	return x.judge.settings.SkipCopies && !it.requested && it.verdict == load && it.former == nil && it.entry.Load.AllRows() == 0
}

// findOriginal looks in the ledger for what an item is a twin of. sizeIsShared says that another item has its size.
func (x *examiner) findOriginal(ctx context.Context, it *item, sizeIsShared bool) error {
	it.inode = it.Inode.String()
	if it.inode == "" {
		it.inode = x.judge.inode(it.Path)
	}
	if it.entry.Load.Inherited {
		return nil
	}
	if err := x.findMoved(ctx, it); err != nil {
		return err
	}
	if err := x.guardRotated(ctx, it); err != nil || !x.mayBeCopy(it) {
		return err
	}
	return x.findCopy(ctx, it, sizeIsShared)
}

// readChecksum computes the checksum of a whole item, once. It reports false if the file cannot be read now.
func (x *examiner) readChecksum(ctx context.Context, it *item) (bool, error) {
	if it.checksum != nil || it.outcome.Status != task.Loaded {
		return it.checksum != nil, nil
	}
	sum, read, err := x.checksum(ctx, it, it.Size)
	if read {
		it.checksum = &sum
	}
	return read, err
}

// findMoved holds an item against each entry that has its inode.
func (x *examiner) findMoved(ctx context.Context, it *item) error {
	if it.inode == "" {
		return nil
	}
	if it.requested && it.entry.Load.Inode != it.inode { // A user has said that this is the path's new version.
		it.entry.Rotated = false
	}
	known, err := x.judge.base.Index.Marked(ledger.InodeMark(it.inode))
	if err != nil {
		return err
	}
	for _, e := range known {
		original := e
		if e.Load.Original != "" {
			if original, err = x.judge.base.Index.Get(e.Load.Original); err != nil {
				return err
			}
		}
		isSecondLink := x.judge.inode(original.Path) == it.inode
		if original.Path == it.Path || e.State == ledger.Copy || isSecondLink {
			continue
		}
		if settled, err := x.followMove(ctx, it, e, original); settled || err != nil {
			return err
		}
	}
	return nil
}

// followMove deals with an item that was once the file of e, whose rows are original's. It reports whether that settles the item.
func (x *examiner) followMove(ctx context.Context, it *item, e, original ledger.Entry) (settled bool, err error) {
	originalName := storage.Text(string(original.Path))
	if e.State == ledger.Adopted && it.entry.Load.AllRows() == 0 && !x.judge.rewritten(it.File, e) {
		it.entry = e
		it.entry.Path = it.Path
		it.entry.Version = it.Version
		it.entry.Reason = "the old job loaded it as " + originalName
		it.sameBytes = true
		it.recordUnread()
		return true, nil
	}
	// A file that leaves its name empty may be the next version of a snapshot, and not a rotated log.
	mayBeNextVersion := it.replaces && !it.requested && !it.entry.Rotated && x.judge.inode(original.Path) == "" && !x.isRotated(it.Path)
	if mayBeNextVersion {
		it.holdChange("the file that was loaded as "+originalName+" has taken its place", x.judge.settings)
		return true, nil
	}
	// It is no new version of whatever had this name before.
	it.entry.Rotated = true
	hasOwnRows := it.entry.Load.Rows > 0 && it.entry.Load.Inode == it.inode
	if !it.requested && !hasOwnRows {
		it.replaces = false
	}
	if !accountsFor(original, e.Load) || hasOwnRows && !it.requested {
		return false, nil
	}
	if read, err := x.readChecksum(ctx, it); !read {
		return true, err
	}
	loaded := e.Load
	if loaded.Original == "" {
		loaded.Original = original.Path
		loaded.After = original.Load.EarlierRows
	}
	same := it.Size == loaded.Size && *it.checksum == loaded.Checksum
	if same && !it.requested {
		x.takeOptions(it, e)
		it.becomeTwin(ledger.Moved, loaded)
		return true, nil
	}
	grown, err := x.hasGrown(ctx, it, loaded)
	if err != nil || !it.isDue() {
		return true, err
	}
	if same || grown || e.Changed || e.Path == it.Path {
		x.takeOptions(it, e)
		return true, x.changeMoved(it, loaded, original, grown)
	}
	return false, nil
}

// takeOptions gives a moved file the options that it had at its former path.
func (x *examiner) takeOptions(it *item, former ledger.Entry) {
	it.entry.Options = former.Options
	it.own = x.judge.settings.scopes.own(it.File, former.Options)
}

// changeMoved deals with a moved file as with any loaded one that has changed, or that is to be reloaded.
// But onChange=replace takes rows out through its new name only if it has grown, and so still has them all.
func (x *examiner) changeMoved(it *item, loaded ledger.Load, original ledger.Entry, grown bool) error {
	settings := x.judge.settings
	mayReplace := it.requested || settings.ReplaceChanged && grown
	switch {
	case mayReplace && isLastLoad(original, loaded):
		it.former = &original
	case it.requested && original.State != ledger.Removed:
		return errMixedRows(it.Path, original.Path)
	case it.requested, settings.AppendChanged: // It is loaded as a new file.
	default:
		isNews := !it.entry.Changed || !it.entry.Version.Same(it.Version)
		it.becomeTwin(ledger.Moved, loaded)
		it.needsCommit = isNews
		it.sameBytes = false
		it.entry.Changed = true
		it.entry.Reason = fmt.Sprintf("it was loaded as %s, and has changed since; alluvia reload would replace those rows", storage.Text(string(original.Path)))
	}
	return nil
}

// findCopy looks for a loaded file with an item's bytes. It reads the item only if some file has its size.
func (x *examiner) findCopy(ctx context.Context, it *item, sizeIsShared bool) error {
	index := x.judge.base.Index
	if sizeIsKnown, err := index.Has(ledger.SizeMark(it.Size)); err != nil || !sizeIsKnown && !sizeIsShared {
		return err
	}
	if read, err := x.readChecksum(ctx, it); !read {
		return err
	}
	known, err := index.Marked(ledger.ContentMark(it.Size, *it.checksum))
	known = slices.DeleteFunc(known, func(e ledger.Entry) bool { return e.Loss != ledger.Loss{} })
	if len(known) > 0 {
		it.becomeTwin(ledger.Copy, ledger.Load{Size: it.Size, Checksum: *it.checksum, Original: known[0].Path, After: known[0].Load.EarlierRows})
	}
	return err
}

// becomeTwin gives an item the entry of one that stands by the load of an original. Any rows of its own path stay.
func (it *item) becomeTwin(state ledger.State, by ledger.Load) {
	old := it.entry
	load := old.Load.Successor()
	load.Size = by.Size
	load.Checksum = by.Checksum
	load.Inode = it.inode
	load.Original = by.Original
	load.After = by.After
	reason := "it has the bytes of " + storage.Text(string(by.Original))
	if state == ledger.Moved {
		reason = "it was loaded as " + storage.Text(string(by.Original)) + ", and has been moved"
	}
	it.entry = ledger.Entry{Path: it.Path, State: state, Version: it.Version, Reason: reason, Naming: old.Naming, Load: load}
	it.verdict = skip
	it.sameBytes = true
	it.needsCommit = old.State != state || old.Changed || old.Load != load
}

// followTwin settles a copy of another file of its batch, once that has been read.
func (it *item) followTwin() {
	twin := it.twin
	switch {
	case twin == nil:
	case twin.outcome.Status == task.Loaded && twin.outcome.Rows > 0:
		it.becomeTwin(ledger.Copy, ledger.Load{Size: it.Size, Checksum: *it.checksum, Original: twin.Path})
	case twin.outcome.Status == task.Missing:
		it.verdict = load
		it.wait("it has the bytes of " + storage.Text(twin.Name()) + ", which has gone")
	default:
		it.verdict = load
		it.outcome = twin.outcome
	}
}

// orphansOf returns the moved files that had stood by some loads. Their rows have made way
// for those of another file at their first path, as when a log is rotated, so they are to load again.
func (j *judge) orphansOf(replaced []ledger.Load) (orphans []discovery.File, err error) {
	for _, old := range replaced {
		twins, err := j.base.Index.Marked(ledger.InodeMark(old.Inode))
		if err != nil {
			return nil, err
		}
		for _, e := range twins {
			if e.State == ledger.Moved && j.inode(e.Path) == old.Inode {
				orphans = append(orphans, discovery.File{Path: e.Path, Version: e.Version})
			}
		}
	}
	return orphans, nil
}
