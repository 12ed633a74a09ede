package stream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
)

// newManifest starts a child of the head. Its _ingested_at is after its parent's
// even if the clock says otherwise.
func (p *pass) newManifest() *ledger.Manifest {
	m := &ledger.Manifest{
		Memory: p.memory(), Options: p.Options.Public(), DiscoveredAt: p.started.UTC(), IngestedAt: p.now().UTC().Truncate(time.Microsecond),
	}
	m.SourceFile, m.SourceGlob = storage.Path(p.Source.File), storage.Path(p.Source.Glob)
	if head := p.ledger.Head; head != nil && !m.IngestedAt.After(head.IngestedAt) {
		m.IngestedAt = head.IngestedAt.Add(time.Microsecond)
	}
	return m
}

// persist calls step until it meets no conflict. A conflict means that another
// writer has got on, so this loop is never idle.
func (p *pass) persist(ctx context.Context, step func() error) error {
	for {
		if err := step(); !errors.Is(err, delta.ErrConflict) {
			return err
		}
		if err := p.sync(ctx); err != nil {
			return err
		}
	}
}

// commit makes m the head and adds the batch's rows, or does neither. The data
// files are deleted only where it is certain that no commit names them.
func (p *pass) commit(ctx context.Context, m *ledger.Manifest, out *output) error {
	l := p.ledger
	m.TableID = cmp.Or(l.Snapshot.Metadata.ID, uuid.NewString())
	err := l.Write(ctx, m)
	if err == nil {
		var version int64
		var after *delta.Snapshot
		version, after, err = l.Table.Append(ctx, l.Snapshot, delta.Append{
			TableID: m.TableID, Schema: out.schema, Properties: l.Properties(), Files: out.files,
			AppID: l.AppID(), AppVersion: m.Number,
			Check: func(s *delta.Snapshot) error {
				return cmp.Or(p.checkHead(ctx, s), p.checkFiles(ctx, out))
			},
		})
		if err == nil {
			l.Advance(m, version, after)
			return nil
		}
	}
	if errors.Is(err, delta.ErrOvertaken) {
		return p.resolve(ctx, m)
	}
	if !errors.Is(err, delta.ErrUnknown) {
		p.abandon(ctx, out)
	}
	return err
}

// resolve asks the chain about a commit that the log no longer speaks for.
func (p *pass) resolve(ctx context.Context, m *ledger.Manifest) error {
	if err := p.sync(ctx); err != nil {
		return err
	}
	committed, err := p.ledger.Committed(ctx, m.Ref)
	if err == nil && !committed {
		return delta.ErrConflict
	}
	return err
}

// vacuumRisk is the age from which a VACUUM may have taken a batch's files.
const vacuumRisk = time.Hour

// checkFiles has an old batch made again if any of its data files is gone.
func (p *pass) checkFiles(ctx context.Context, out *output) error {
	// By the wall clock, since the monotonic one stops while a machine sleeps.
	if p.now().Round(0).Sub(out.started) < vacuumRisk {
		return nil
	}
	for _, f := range out.files {
		if _, err := p.Table.Stat(ctx, f.Path); errors.Is(err, storage.ErrNotExist) {
			return delta.ErrConflict
		} else if err != nil {
			return err
		}
	}
	return nil
}

// afterCommit brings the index to the new head, and tidies up.
func (p *pass) afterCommit(ctx context.Context) error {
	p.status.Head = p.ledger.HeadRef()
	err := p.index.Sync(context.WithoutCancel(ctx), p.ledger)
	if err == nil {
		p.tidy(ctx)
	}
	return err
}

// tidy keeps the log and the ledger quick to read. A failure here costs no data,
// and the next batch tries again.
func (p *pass) tidy(ctx context.Context) {
	var err error
	if s := p.ledger.Snapshot; s.CheckpointDue() {
		err = s.Checkpoint(ctx)
	}
	// An AmbiguousError here is another process's clean-up, or the next sync's to report.
	if foldErr := p.ledger.Fold(ctx, p.foldEvery); !errors.As(foldErr, new(ledger.AmbiguousError)) {
		err = errors.Join(err, foldErr)
	}
	if err != nil && ctx.Err() == nil {
		p.notef("the batch is committed, but its checkpoint or snapshot was not written: %v", err)
	}
}
