package ledger

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/internal/delta"
)

// Refresh reads the table's log and the head that it names, and then calls use.
//
// What looks like a gap may be another process's clean-up, so an AmbiguousError
// stands only if the head has not moved meanwhile. Otherwise use is called again.
func (l *Ledger) Refresh(ctx context.Context, use func() error) error {
	var alarm error
	for {
		s, err := l.Table.Load(ctx, l.Snapshot)
		if err != nil {
			return err
		}
		if alarm != nil && s.Txns[l.AppID()].Version == l.Snapshot.Txns[l.AppID()].Version {
			return alarm
		}
		if err = l.At(ctx, s); err == nil {
			err = use()
		}
		if !errors.As(err, new(AmbiguousError)) {
			return err
		}
		alarm = err
	}
}

// Advance moves the head to a manifest that the caller has just committed.
func (l *Ledger) Advance(m *Manifest, version int64, after *delta.Snapshot) {
	l.Snapshot, l.Head = after, m
	l.history = history{head: m.Ref, commit: Commit{version, time.Now()}, read: version}
	if txn := after.Txns[l.AppID()]; txn.Version == m.Number {
		l.history.commit.Time = timeOf(txn)
	}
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
		l.Head, l.history = nil, history{}
		return l.checkNew(ctx)
	}
	// A manifest never changes, but a table that was put back reuses numbers.
	if l.Head == nil || l.Head.Number != txn.Version || l.Head.TableID != s.Metadata.ID || !l.history.commit.Time.Equal(timeOf(txn)) {
		head, err := l.read(ctx, txn.Version)
		if err != nil {
			return err
		}
		if head.TableID != s.Metadata.ID {
			return l.ambiguous("the table was replaced, or the ledger at %s belongs to another (id %s, at %s): put back what belongs together, %s",
				l.Location(), head.TableID, head.Table, startOver)
		}
		l.Head = head
		l.history = history{head: head.Ref, commit: Commit{head.ReadVersion + 1, timeOf(txn)}, read: head.ReadVersion}
	}
	return l.history.follow(ctx, l, s)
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
		m, err := l.read(ctx, o.Number)
		if err != nil {
			return err
		}
		if l.home != inTable && string(m.Table) != l.Table.Store.Location("") {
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
	return l.ambiguous("the ledger at %s records loads that the table does not have, so the table was deleted or replaced: "+
		"put it back, or delete that folder to load every file again", l.Location())
}

// history is what the table's commits show from the head's on.
type history struct {
	head   Ref
	commit Commit
	read   int64 // the last version looked at
	// undone is the version whose RESTORE or REPLACE took the head's rows away, or 0.
	undone    int64
	operation string
	// without lists the spans of versions that lack those rows.
	without [][2]int64
}

func (h *history) follow(ctx context.Context, l *Ledger, s *delta.Snapshot) error {
	next := *h
	_, err := l.Table.History(ctx, h.read+1, s.Version, func(version int64, actions []delta.Action) {
		for _, a := range actions {
			switch {
			case a.Txn != nil && a.Txn.AppID == l.AppID() && a.Txn.Version == h.head.Number:
				next.commit.TableVersion, next.undone = version, 0
			case a.CommitInfo != nil:
				next.see(version, a.CommitInfo)
			}
		}
	})
	if err == nil {
		next.read = s.Version
		*h = next
	}
	return err
}

// see notes an operation that undoes the head's commit, or undoes that in turn.
func (h *history) see(version int64, info *delta.CommitInfo) {
	if info.Operation != "RESTORE" && !strings.Contains(info.Operation, "REPLACE TABLE") {
		return
	}
	to, err := strconv.ParseInt(strings.Trim(string(info.OperationParameters["version"]), `"`), 10, 64)
	keeps := err == nil && to >= h.commit.TableVersion && (h.undone == 0 || to < h.undone)
	for _, span := range h.without {
		keeps = keeps && (to < span[0] || to >= span[1])
	}
	switch {
	case keeps && h.undone != 0:
		h.without, h.undone = append(h.without, [2]int64{h.undone, version}), 0
	case !keeps && h.undone == 0:
		h.undone, h.operation = version, info.Operation
	}
}

// CheckHistory refuses a table that was restored or replaced since the head.
// Both keep the txn, so the ledger would vouch for rows that are gone.
func (l *Ledger) CheckHistory() error { return l.checkHistory(l.history) }

func (l *Ledger) checkHistory(h history) error {
	if h.undone == 0 {
		return nil
	}
	return l.ambiguous("%s at table version %d took away rows that it had loaded: RESTORE the table to version %d, %s",
		h.operation, h.undone, h.undone-1, startOver)
}

// CheckHead refuses a commit after s unless the head there is still l.Head. This
// check is what keeps two processes from loading a file twice.
func (l *Ledger) CheckHead(ctx context.Context, s *delta.Snapshot) error {
	if s.Txns[l.AppID()].Version != l.HeadRef().Number {
		return delta.ErrConflict
	}
	if l.Head == nil {
		return nil
	}
	h := l.history
	if err := h.follow(ctx, l, s); err != nil {
		return err
	}
	return l.checkHistory(h)
}
