// Package discovery finds the files of a source: it lists, applies globs and
// filters, and waits for local files to settle.
package discovery

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// Source is a folder, one file in it, or a glob under it. The folder is the
// source's identity: files are remembered by their paths under it.
type Source struct {
	Store storage.Store
	File  string
	Glob  string
}

// Open reads a source's location. A name that exists is never taken for a glob.
func Open(ctx context.Context, location string) (*Source, error) {
	name, err := storage.LocalPath(location)
	if err != nil {
		return nil, options.Usagef("source: %w", err)
	}
	// Move the location's last parts into a pattern until the rest exists.
	for folder, pattern := name, ""; ; {
		store, err := storage.NewLocal(folder)
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", location, err)
		}
		o, err := store.Stat(ctx, "")
		switch {
		case err == nil && o.Kind == storage.Folder && !doublestar.ValidatePattern(pattern):
			return nil, options.Usagef("source %s is neither there nor a valid glob: check its brackets and braces", location)
		case err == nil && o.Kind == storage.Folder:
			return &Source{Store: store, Glob: pattern}, nil
		case err == nil && pattern == "":
			parent, file := path.Split(name)
			store, err = storage.NewLocal(parent)
			return &Source{Store: store, File: file}, err
		case err != nil && !errors.Is(err, storage.ErrNotExist):
			return nil, fmt.Errorf("source %s: %w", location, err)
		}
		last := strings.LastIndexAny(folder, "*?[{")
		if last < 0 {
			return nil, missing(store.Location(""))
		}
		folder = folder[:strings.LastIndexByte(folder[:last], '/')+1]
		pattern = name[len(folder):]
	}
}

func missing(location string) error {
	return fmt.Errorf("the source %s does not exist: check the path, and that its disk is mounted", location)
}

// Location is the source's folder.
func (s *Source) Location() string { return s.Store.Location("") }

// holds reports whether the glob matches a file or a folder above it.
func (s *Source) holds(file string) bool {
	glob, foldersOnly := strings.CutSuffix(s.Glob, "/")
	if foldersOnly {
		file = path.Dir(file)
	}
	return s.Glob == "" || matchesPathOrFolder(glob, file)
}

func matchesPathOrFolder(glob, p string) bool {
	for ; p != "." && p != "/"; p = path.Dir(p) {
		if doublestar.MatchUnvalidated(glob, p) {
			return true
		}
	}
	return false
}

// mayHold reports whether the glob could match anything under a folder.
func (s *Source) mayHold(folder string) bool {
	parts := strings.Split(strings.TrimSuffix(s.Glob, "/"), "/")
	for i, name := range strings.Split(folder, "/") {
		// Past ** or braces that span a slash, the parts no longer line up.
		if s.Glob == "" || i >= len(parts) || strings.Contains(parts[i], "**") || !doublestar.ValidatePattern(parts[i]) {
			return true
		}
		if !doublestar.MatchUnvalidated(parts[i], name) {
			return false
		}
	}
	return true
}
