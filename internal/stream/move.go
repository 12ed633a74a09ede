package stream

import (
	"context"
	"errors"

	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/task"
	"github.com/alluvia-dev/alluvia/ledger"
)

// move takes one loaded file out of the source. Every step can be repeated, and
// another process may be at the same file.
type move struct {
	source storage.Store
	to     storage.Store // nil for DELETE
	entry  ledger.Entry
	// ours says that this process made the intention, so no earlier run has acted on it.
	ours bool
}

// carryOut reports whether the loaded version has left the source as intended.
// Unless allowed, it only finds that out, and does not start on the file.
func (m move) carryOut(ctx context.Context, allowed bool) (done bool, err error) {
	path := string(m.entry.Path)
	version, err := m.find(ctx)
	switch {
	case err == nil && !allowed:
		return false, nil
	case err == nil && m.to != nil:
		if version, err = storage.Copy(ctx, m.source, path, version, m.to, string(m.entry.Archive.Path)); errors.Is(err, storage.ErrExist) {
			if same, err := m.arrived(ctx, true); !same {
				return false, err
			}
			version, err = m.find(ctx)
		}
	}
	if err == nil {
		err = m.source.DeleteVersion(ctx, path, version)
	} else if gone(err) { // a crash may have left it under a hidden name
		if left := m.source.DeleteVersion(ctx, path, m.entry.Version); !gone(left) {
			err = left
		}
	}
	switch {
	case err == nil:
		return true, nil
	case errors.Is(err, storage.ErrBusy), errors.Is(err, storage.ErrCold):
		return false, nil
	case !gone(err):
		return false, err
	}
	// Another run has taken it, or its sender has replaced it, which comes to the same.
	if still, err := m.lingers(ctx); still || err != nil {
		return false, err
	}
	if m.to != nil {
		return m.arrived(ctx, false)
	}
	return true, nil
}

// lingers reports whether what is at the path is the loaded file, grown or
// touched. Taking that for a new file would double its rows. The very same bytes
// are a new file only if an earlier run may have taken the old one.
func (m move) lingers(ctx context.Context) (bool, error) {
	o, err := m.source.Stat(ctx, string(m.entry.Path))
	load := m.entry.Load
	if err == nil && (o.Size > load.Size || o.Size == load.Size && m.ours) {
		var sum uint64
		if sum, err = task.Checksum(ctx, m.source, m.entry.Path, o.Version, load.Size); err == nil {
			return sum == load.Checksum, nil
		}
	}
	if errors.Is(err, storage.ErrNotExist) {
		return false, nil
	}
	if errors.Is(err, storage.ErrBusy) || errors.Is(err, storage.ErrChanged) { // it is being written, and cannot be told yet
		return true, nil
	}
	return false, err
}

func gone(err error) bool {
	return errors.Is(err, storage.ErrNotExist) || errors.Is(err, storage.ErrChanged)
}

// find returns the version at which the loaded file is in the source, or an error for which gone holds.
func (m move) find(ctx context.Context) (storage.Version, error) {
	o, err := m.source.Stat(ctx, string(m.entry.Path))
	was := m.entry.Version
	if err != nil || o.Version == was {
		return o.Version, err
	}
	// Linking a local file into the archive changes its tag, and only that.
	if o.Size == was.Size && o.Modified == was.Modified {
		if sum, err := task.Checksum(ctx, m.source, m.entry.Path, o.Version, o.Size); err != nil || sum == m.entry.Load.Checksum {
			return o.Version, err
		}
	}
	return o.Version, storage.ErrChanged
}

// arrived reports whether the destination has the file. If the original is to be
// deleted on the strength of that, the bytes must be compared.
func (m move) arrived(ctx context.Context, compare bool) (bool, error) {
	o, err := m.to.Stat(ctx, string(m.entry.Archive.Path))
	if errors.Is(err, storage.ErrNotExist) {
		return false, nil
	}
	if err != nil || !compare || o.Size != m.entry.Load.Size {
		return err == nil && o.Size == m.entry.Load.Size, err
	}
	sum, err := task.Checksum(ctx, m.to, m.entry.Archive.Path, o.Version, o.Size)
	return err == nil && sum == m.entry.Load.Checksum, err
}
