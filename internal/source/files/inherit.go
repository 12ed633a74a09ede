package files

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/terminal"
	"github.com/alluvia-dev/alluvia/ledger"
)

// This file settles which of a file's kept options its next version is read with.

// contentOptions describe the bytes that they were given for, and would misread others in silence.
// Without them, a reader finds the layout itself or quarantines the file.
var contentOptions = []*options.Spec{
	options.Encoding.Spec, options.Sep.Spec, options.Quote.Spec, options.Escape.Spec,
	options.SkipRows.Spec, options.SkipAfterHeader.Spec,
}

// inheritable returns the kept options that also hold for other content.
func inheritable(kept options.Set) options.Set {
	rest := maps.Clone(kept)
	for _, o := range contentOptions {
		delete(rest, o.Name)
	}
	// A reader looks for a header by itself, but never assumes that there is none.
	if options.Header.Get(rest) {
		delete(rest, options.Header.Name)
	}
	return rest
}

// dropOutdatedOptions has an item with other content go on without its contentOptions, unless this run gives them.
func (x *examiner) dropOutdatedOptions(ctx context.Context, it *item) error {
	mayDiffer := it.entry.Changed || !it.Same(it.entry.Version)
	if len(it.own.kept) == 0 || !it.isDue() || !mayDiffer {
		return nil
	}
	own := x.judge.settings.scopes.own(it.File, ledger.KeepOptions(inheritable(it.own.kept)))
	if len(own.kept) == len(it.own.kept) {
		return nil
	}
	continues, err := x.startsAsLoaded(ctx, it)
	if err != nil || continues {
		return err
	}
	it.outdated = maps.Clone(it.own.kept)
	maps.DeleteFunc(it.outdated, func(name, _ string) bool {
		_, stays := own.kept[name]
		return stays
	})
	it.own = own
	return nil
}

// startsAsLoaded reports whether an item has all the bytes of its last load, and perhaps more after them.
func (x *examiner) startsAsLoaded(ctx context.Context, it *item) (bool, error) {
	loaded := it.entry.Load
	if it.former != nil {
		loaded = it.former.Load
	}
	if it.Size < loaded.Size || loaded.Size == 0 {
		return false, nil
	}
	sum, read, err := x.checksum(ctx, it, loaded.Size)
	return read && sum == loaded.Checksum, err
}

// noteInherited tells which options of an earlier version an item is read without, and which with, since those may not suit it.
func (s *Source) noteInherited(it *item, old ledger.Entry) {
	name := storage.Text(it.Name())
	if len(it.outdated) > 0 {
		s.env.Notes.Once("%s has other content now, and is read without %s: an option that each version needs must be given to each run",
			name, strings.Join(it.outdated.Pairs(), ", "))
	}
	if old.Options == "" || it.Same(old.Version) {
		return
	}
	var unset []string
	for _, option := range slices.Sorted(maps.Keys(it.own.kept)) {
		if _, given := s.settings.scopes.named[string(it.Path)][option]; !given {
			unset = append(unset, "--unset "+terminal.Quote(options.FileKey(option, string(it.Path))))
		}
	}
	if len(unset) > 0 {
		s.env.Notes.Once("%s has changed, and is read with the options that it had (%s): if it no longer needs them, reload it with %s",
			name, strings.Join(it.own.kept.Pairs(), ", "), strings.Join(unset, " "))
	}
}
