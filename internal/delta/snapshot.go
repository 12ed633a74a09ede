package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/schema"
)

// Table is a Delta table at the root of a store. It need not exist yet.
type Table struct {
	Store storage.Store
}

// Snapshot is a table at one version. It does not change, and holds no list of
// data files: Files reads those from the log.
type Snapshot struct {
	// Version is -1 if there is no table.
	Version  int64
	Protocol Protocol
	Metadata Metadata
	Schema   schema.Type
	Txns     map[string]Txn

	table             *Table
	checkpoint        []storage.Object
	checkpointVersion int64
	last              storage.Object // the commit of Version
}

// Exists reports whether the table has a commit.
func (s *Snapshot) Exists() bool { return s.Version >= 0 }

// Load reads the table's newest version. An earlier snapshot, if there is one,
// saves reading again what the log still holds unchanged.
func (t *Table) Load(ctx context.Context, earlier *Snapshot) (*Snapshot, error) {
	s, err := t.load(ctx, earlier)
	// A listing is not atomic: it can miss a commit and show the next, and
	// clean-up can take a file that it showed.
	for range 2 {
		if errors.Is(err, storage.ErrNotExist) {
			s, err = t.load(ctx, nil)
		}
	}
	return s, err
}

func (t *Table) load(ctx context.Context, earlier *Snapshot) (*Snapshot, error) {
	if earlier != nil && earlier.Exists() {
		l, err := t.list(ctx, max(earlier.checkpointVersion, 0))
		if err != nil {
			return nil, err
		}
		// A newer checkpoint is the truth even where the commits look whole: after
		// clean-up, a writer that had paused may have filled a freed version.
		if l.commits[earlier.Version] == earlier.last && earlier.last.Path != "" && l.checkpointVersion <= earlier.Version {
			s := *earlier
			s.Txns = maps.Clone(s.Txns)
			return &s, s.replay(ctx, l)
		}
	}
	from, err := t.hint(ctx)
	if err != nil {
		return nil, err
	}
	l, err := t.list(ctx, from)
	if err == nil && from > 0 && l.checkpointVersion < 0 {
		l, err = t.list(ctx, 0)
	}
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Version: l.checkpointVersion, Txns: map[string]Txn{}, table: t}
	err = readCheckpoint(ctx, t.Store, l.checkpoint, func(a stateAction) error {
		s.apply(Action{Txn: a.Txn, Metadata: a.Metadata, Protocol: a.Protocol})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, s.replay(ctx, l)
}

// replay applies the listed commits after s.Version.
func (s *Snapshot) replay(ctx context.Context, l listing) error {
	store := s.table.Store
	for s.Version < l.latest {
		if _, ok := l.commits[s.Version+1]; !ok && l.hasV2 {
			return s.unsupported("v2Checkpoint")
		}
		actions, err := s.table.Commit(ctx, s.Version+1)
		if errors.Is(err, storage.ErrNotExist) {
			return fmt.Errorf("the table's log has a gap: put back %s (%w)", store.Location(commitPath(s.Version+1)), storage.ErrNotExist)
		}
		if err != nil {
			return err
		}
		for _, a := range actions {
			s.apply(a)
		}
		s.Version++
	}
	s.checkpoint, s.checkpointVersion, s.last = l.checkpoint, l.checkpointVersion, l.commits[s.Version]
	if !s.Exists() {
		return nil
	}
	if err := s.checkReadable(); err != nil {
		return err
	}
	if s.Schema.Kind == schema.None {
		if err := json.Unmarshal([]byte(s.Metadata.SchemaString), &s.Schema); err != nil {
			return fmt.Errorf("read the schema of %s: %w", store.Location(""), err)
		}
	}
	return nil
}

func (s *Snapshot) apply(a Action) {
	switch {
	case a.Txn != nil:
		s.Txns[a.Txn.AppID] = *a.Txn
	case a.Protocol != nil:
		s.Protocol = *a.Protocol
	case a.Metadata != nil:
		s.Metadata, s.Schema = *a.Metadata, schema.Type{}
	}
}

// Files calls visit with the newest add or remove of each data file. Only the
// commits since the last checkpoint are held in memory.
func (s *Snapshot) Files(ctx context.Context, visit func(Action) error) error {
	pathOf := func(a Action) string {
		switch {
		case a.Add != nil:
			return StorePath(a.Add.Path)
		case a.Remove != nil:
			return StorePath(a.Remove.Path)
		}
		return ""
	}
	var recent []Action
	seen := map[string]bool{"": true}
	for version := s.Version; version > s.checkpointVersion; version-- {
		actions, err := s.table.Commit(ctx, version)
		if err != nil {
			return err
		}
		for _, a := range slices.Backward(actions) {
			if path := pathOf(a); !seen[path] {
				seen[path], recent = true, append(recent, a)
			}
		}
	}
	err := readCheckpoint(ctx, s.table.Store, s.checkpoint, func(a Action) error {
		if seen[pathOf(a)] {
			return nil
		}
		return visit(a)
	})
	for _, a := range slices.Backward(recent) {
		if err == nil {
			err = visit(a)
		}
	}
	return err
}
