package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// List implements Store. It follows symbolic links, holds one folder's names at each depth, and visits
// them in order. In a long listing other goroutines look at the files, and the walk runs a little ahead of the visits.
func (l *Local) List(ctx context.Context, q Query, visit func(Object) error) error {
	folder, err := filepath.EvalSymlinks(l.Location(q.Folder))
	if err != nil {
		return advise(err)
	}
	w := walk{store: l, query: q, visits: visitQueue{ctx: ctx, visit: visit}}
	if err := w.folder(q.Folder, folder); err != nil {
		return err
	}
	return w.visits.drain(0)
}

type walk struct {
	store  *Local
	query  Query
	trail  []string // the link-free names of the folders being listed
	visits visitQueue
}

// folderEntry is a name in a folder.
type folderEntry struct {
	name   string
	isFile bool // a regular one, and no link
}

// readFolder returns the entries whose names pass a test, in order.
func readFolder(folder string, passes func(name string) bool) ([]folderEntry, error) {
	f, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var entries []folderEntry
	for {
		some, err := f.ReadDir(1024)
		for _, e := range some {
			if passes(e.Name()) {
				entries = append(entries, folderEntry{e.Name(), e.Type().IsRegular()})
			}
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b folderEntry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

// mayFollow reports whether a path, or one under it, may sort after the query's After.
// It is asked of every name in a long log, so it does not build the path.
func (w *walk) mayFollow(prefix, name string) bool {
	rest, isInside := strings.CutPrefix(w.query.After, prefix)
	if !isInside {
		return prefix > w.query.After
	}
	return name+"/" > rest || strings.HasPrefix(rest, name+"/")
}

func (w *walk) folder(dir, resolved string) error {
	if w.query.Called != nil {
		w.query.Called()
	}
	prefix := strings.TrimPrefix(path.Clean(dir)+"/", "./")
	entries, err := readFolder(resolved, func(name string) bool { return w.mayFollow(prefix, name) })
	if errors.Is(err, fs.ErrNotExist) && len(w.trail) > 0 {
		return nil // It was removed since its parent was read.
	}
	if err != nil {
		return advise(err)
	}
	w.trail = append(w.trail, resolved)
	defer func() { w.trail = w.trail[:len(w.trail)-1] }()
	for len(entries) > 0 && err == nil {
		count := countFiles(entries)
		if count == 0 {
			err = w.entry(prefix+entries[0].name, filepath.Join(resolved, entries[0].name))
		} else {
			files := fileGroup{store: w.store, folder: resolved, prefix: prefix, after: w.query.After, entries: entries[:count]}
			err = w.visits.add(files.describe)
		}
		entries = entries[max(count, 1):]
	}
	if err != nil {
		return err
	}
	return w.visits.ctx.Err()
}

// groupFiles is how many files one goroutine looks at.
const groupFiles = 256

// countFiles returns how many of the first entries make a fileGroup.
func countFiles(entries []folderEntry) (count int) {
	for count < min(len(entries), groupFiles) && entries[count].isFile {
		count++
	}
	return count
}

// entry deals with anything but a regular file.
func (w *walk) entry(p, name string) error {
	info, err := os.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		info, err = os.Stat(name)
		if err == nil {
			name, err = filepath.EvalSymlinks(name)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			return w.visit(Object{Path: p, Kind: BrokenLink})
		case errors.Is(err, syscall.ELOOP), err == nil && w.leadsBack(name):
			return w.visit(Object{Path: p, Kind: CircleLink})
		}
	}
	if err != nil {
		return advise(err)
	}
	switch o := w.store.object(p, name, info); {
	case o.Kind != Folder && p > w.query.After:
		return w.visit(o)
	case o.Kind == Folder && (w.query.Enter == nil || w.query.Enter(o)):
		return w.folder(p, name)
	}
	return nil
}

func (w *walk) visit(o Object) error {
	return w.visits.add(func() ([]Object, error) { return []Object{o}, nil })
}

func (w *walk) leadsBack(target string) bool {
	return slices.ContainsFunc(w.trail, func(folder string) bool { return Within(filepath.ToSlash(folder), filepath.ToSlash(target)) })
}

// fileGroup is some regular files of one folder, whose name has no link in it. Their paths start with prefix.
type fileGroup struct {
	store                 *Local
	folder, prefix, after string
	entries               []folderEntry
}

// describe returns the files that are still there, and whose paths sort after g.after.
func (g fileGroup) describe() ([]Object, error) {
	folder, err := os.Open(g.folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, advise(err)
	}
	defer folder.Close()
	isDirect := filepath.ToSlash(g.folder) == g.store.Location(strings.TrimSuffix(g.prefix, "/"))
	objects := make([]Object, 0, len(g.entries))
	for _, e := range g.entries {
		p := g.prefix + e.name
		if p <= g.after {
			continue
		}
		if o, ok := regularFile(folder, e.name); ok && isDirect {
			o.Path = p
			objects = append(objects, o)
			continue
		}
		name := filepath.Join(g.folder, e.name)
		info, err := os.Lstat(name)
		switch {
		case err == nil && !info.IsDir():
			objects = append(objects, g.store.object(p, name, info))
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, advise(err)
		}
	}
	return objects, nil
}
