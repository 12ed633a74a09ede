package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/alluvia-dev/alluvia/internal/delta"
)

// Refresh reads the table's log and the head that it names, and then calls use.
//
// What looks like a gap may be another process's clean-up, which a late snapshot allows even at the same head.
// So an AmbiguousError stands only if it comes twice and the head has not moved meanwhile. Otherwise use is called again.
func (l *Ledger) Refresh(ctx context.Context, use func() error) error {
	var alarm error
	hasRecurred := false
	for {
		s, err := l.Table.Load(ctx, l.Snapshot)
		if err != nil {
			return err
		}
		if hasRecurred && s.Txns[l.AppID()].Version == l.Snapshot.Txns[l.AppID()].Version {
			return alarm
		}
		if err = l.At(ctx, s); err == nil {
			err = use()
		}
		if !errors.As(err, new(AmbiguousError)) {
			return err
		}
		hasRecurred = alarm != nil
		alarm = err
	}
}

// Advance moves the head to a manifest that the caller has just committed.
func (l *Ledger) Advance(m *Manifest, version int64, after *delta.Snapshot) {
	l.Snapshot = after
	l.setHead(m, Commit{version, time.Now()})
	l.seen = Seen{m.Ref, version}
	if txn := after.Txns[l.AppID()]; txn.Version == m.Number {
		l.commit.Time = timeOf(txn)
	}
}

func (l *Ledger) setHead(m *Manifest, commit Commit) {
	l.Head, l.commit = m, commit
	l.settled = newHistory(m)
	l.history = l.settled
}

func timeOf(txn delta.Txn) time.Time {
	if txn.LastUpdated == nil {
		return time.Time{}
	}
	return time.UnixMilli(*txn.LastUpdated).UTC()
}

// At finds the head that a snapshot of the table names.
func (l *Ledger) At(ctx context.Context, s *delta.Snapshot) error {
	l.Snapshot = s
	if err := l.locate(); err != nil {
		return err
	}
	txn, started := s.Txns[l.AppID()]
	if !started {
		l.setHead(nil, Commit{})
		return l.checkNew(ctx)
	}
	// A manifest never changes, but a table that was put back reuses numbers.
	if l.Head == nil || l.Head.Number != txn.Version || l.Head.TableID != s.Metadata.ID || !l.commit.Time.Equal(timeOf(txn)) {
		head, err := l.read(ctx, txn.Version, false)
		if err != nil {
			return err
		}
		l.setHead(head, Commit{head.ReadVersion + 1, timeOf(txn)}) // The log has the true version, if it is whole.
	}
	history, err := l.readHistory(ctx, s)
	if err != nil {
		return err
	}
	l.history = history
	if l.Head.Number > l.seen.Number {
		l.seen = Seen{l.Head.Ref, l.commit.TableVersion}
	}
	if l.Head.TableID == s.Metadata.ID || history.undone != 0 {
		return nil
	}
	return l.ambiguous("the table was replaced, or the ledger at %s belongs to another (id %s, at %s): put back what belongs together, %s",
		l.Location(), l.Head.TableID, l.Head.Table, startOver)
}

// checkNew refuses a stream that has no txn and yet has a past.
func (l *Ledger) checkNew(ctx context.Context) error {
	if _, known := l.Snapshot.Metadata.Configuration[propertyPrefix+l.Stream]; known {
		return l.ambiguous("the table has lost the stream's txn, perhaps to delta.setTransactionRetentionDuration, "+
			"so what has been loaded is not known: put back the table's log, %s", startOver)
	}
	objects, err := l.objects(ctx)
	if err != nil {
		return err
	}
	// A first batch that was never committed leaves manifests too: those have no parent.
	for _, o := range objects {
		if o.ID != "" {
			continue
		}
		m, err := l.read(ctx, o.Number, false)
		if err != nil {
			return err
		}
		if l.home != InTable && string(m.Table) != l.Table.Store.Location("") {
			return l.ambiguous("the checkpoint location %s belongs to the table at %s: give each table its own", l.home, m.Table)
		}
		if m.Parent.Number > 0 {
			return l.orphaned()
		}
	}
	status, err := l.Status(ctx)
	if err == nil && status.Head.Number > 0 {
		return l.orphaned()
	}
	return err
}

func (l *Ledger) orphaned() error {
	return l.ambiguous("the ledger at %s records loads that the table does not have, so the table was deleted or replaced, or the stream's commits overwritten: "+
		"put it back, or delete that folder to load every file again", l.Location())
}
