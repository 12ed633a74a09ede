package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// File is one version of a file in the source.
type File struct {
	// Path is the file's identity: its path with no symbolic link in it. So a
	// link that is added, removed or pointed elsewhere never makes a file new.
	Path storage.Path
	// Via is the path under which it was found, if that is another.
	Via string
	// InPlace is as in storage.Object. Closed says that an event has shown this version of such a file to be finished.
	InPlace, Closed bool
	// Inode is as in storage.Object.
	Inode storage.Inode
	storage.Version
}

func fileOf(o storage.Object) File {
	return File{Path: storage.Path(keyOf(o)), InPlace: o.InPlace, Inode: o.Inode, Version: o.Version}
}

// Name returns the path under which the file was found.
func (f File) Name() string { return cmp.Or(f.Via, string(f.Path)) }

func keyOf(o storage.Object) string { return cmp.Or(o.Target, o.Path) }

// List calls found once for each file under a folder of the source that passes the filter, and passed for
// each file or whole folder that does not. It keeps nothing in memory but the
// files that only links lead to, and returns how many requests it made.
//
// A folder shows that it is a table's only when the listing comes to its log. It is then passed as an
// OtherTable, and the caller has to take back any files under it that were found before.
func (s *Source) List(ctx context.Context, f Filter, folder string, found func(File) error, passed func(storage.Object, Reason)) (calls int64, err error) {
	tables := s.Tables()
	if folder != "" {
		if table, err := tables.Around(ctx, storage.Path(folder)); err != nil || table != "" {
			return 0, err
		}
	}
	if _, entered, err := s.enters(ctx, f, folder); !entered {
		if errors.Is(err, storage.ErrNotExist) {
			err = nil
		}
		return 0, err
	}
	linked := map[string]bool{}
	var foundErr error
	met := Folders{} // those of tables
	judge := func(o storage.Object) Reason {
		reason := s.judge(f, o)
		if reason != notExcluded || o.Target == "" || foundErr != nil {
			return reason
		}
		var table string // A link may lead into one.
		if table, foundErr = tables.Around(ctx, storage.Path(o.Target)); table != "" {
			return OtherTable
		}
		return reason
	}
	visit := func(o storage.Object) error {
		if met.Hold(o.Path) {
			return foundErr
		}
		reason := judge(o)
		if foundErr != nil {
			return foundErr
		}
		if reason == notExcluded && o.Target != "" && (linked[o.Target] || s.lists(f, o.Target)) {
			reason = SecondPath
		}
		if reason != notExcluded {
			passed(o, reason)
			return nil
		}
		file := fileOf(o)
		if o.Target != "" {
			linked[o.Target], file.Via = true, o.Path
		}
		foundErr = found(file)
		return foundErr
	}
	enter := func(o storage.Object) bool {
		if met.Hold(o.Path) || foundErr != nil {
			return false
		}
		table, name := path.Split(o.Path)
		if name == delta.LogFolder && table == "" {
			foundErr = inTable(s.Location())
			return false
		} else if name == delta.LogFolder {
			table = strings.TrimSuffix(table, "/")
			met[table] = true
			passed(storage.Object{Path: table, Kind: storage.Folder}, OtherTable)
			return false
		}
		reason := judge(o)
		if reason != notExcluded {
			passed(o, reason)
		}
		return reason == notExcluded
	}
	if s.File == "" {
		q := storage.Query{Folder: folder, Enter: enter, Called: func() { calls++ }}
		if folder == "" {
			q.Start = s.start()
		}
		err = s.Store.List(ctx, q, visit)
	} else if o, statErr := s.Store.Stat(ctx, s.File); statErr == nil {
		calls, err = 1, visit(o)
	} else {
		err = statErr
	}
	switch {
	case err == nil, foundErr != nil:
		return calls, cmp.Or(err, foundErr)
	case errors.Is(err, storage.ErrNotExist) && folder != "":
		return calls, nil
	case errors.Is(err, storage.ErrNotExist):
		return calls, missing(s.Store.Location(s.File))
	}
	return calls, fmt.Errorf("list the source: %w", err)
}
