package ledger

import (
	"context"
	"errors"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

// Chain is the manifests from the head back to a snapshot, a known manifest or the start.
type Chain struct {
	ledger *Ledger
	links  []Batch // newest first
	base   Ref
	// snapshot folds everything up to base. It is nil if the chain goes back to
	// the start or to the manifest that the caller knew.
	snapshot *storage.Object
}

// Chain follows the manifests by number, and checks them by id.
func (l *Ledger) Chain(ctx context.Context) (*Chain, error) { return l.chain(ctx, Ref{}) }

func (l *Ledger) chain(ctx context.Context, known Ref) (*Chain, error) {
	c := &Chain{ledger: l, base: l.HeadRef()}
	if c.base == known {
		return c, nil
	}
	var objects []object
	if l.Head != nil && l.Head.Parent != known {
		var err error
		if objects, err = l.objects(ctx); err != nil {
			return nil, err
		}
	}
	held := 0
	for m, commit := l.Head, l.commit; c.base != known && c.base != (Ref{}); {
		if i := slices.IndexFunc(objects, func(o object) bool { return o.Ref == c.base }); i >= 0 {
			c.snapshot = &objects[i].Object
			break
		}
		if m.Ref != c.base || m.abridged {
			var err error
			if m, err = l.readAncestor(ctx, c.base); err != nil {
				return nil, err
			}
			// Audit needs the entries of version 1, whose chains were folded before they grew long.
			if held+len(m.Files) > heldEntries && len(m.Files) > 0 && m.FormatVersion > 1 {
				m.Files = nil
				m.abridged = true
			}
		}
		held += len(m.Files)
		c.links = append(c.links, Batch{m, commit})
		c.base, commit = m.Parent, m.ParentCommit
	}
	return c, nil
}

// readAncestor returns a manifest of the chain, whole.
func (l *Ledger) readAncestor(ctx context.Context, r Ref) (*Manifest, error) {
	m, err := l.read(ctx, r.Number, true)
	if err == nil && m.ID != r.ID {
		return nil, l.ambiguous("the manifest %s is from another history: put back the one with id %s, %s",
			l.store.Location(l.manifestPath(m.Number)), r.ID, startOver)
	}
	return m, err
}

// Batch is a manifest that was committed.
type Batch struct {
	*Manifest
	Commit Commit
}

// Recent returns up to so many of the last batches, newest first. Clean-up may have left fewer.
func (l *Ledger) Recent(ctx context.Context, count int) (batches []Batch, err error) {
	for b := (Batch{l.Head, l.commit}); b.Manifest != nil && err == nil; {
		if batches = append(batches, b); len(batches) == count || b.Parent.Number == 0 {
			break
		}
		b.Commit = b.ParentCommit
		b.Manifest, err = l.read(ctx, b.Parent.Number, false)
	}
	if errors.As(err, new(AmbiguousError)) {
		err = nil
	}
	return batches, err
}

// Batches returns the manifests since the snapshot, oldest first. Some may lack their entries.
func (c *Chain) Batches() []Batch {
	batches := slices.Clone(c.links)
	slices.Reverse(batches)
	return batches
}

// Len counts the manifests that the chain holds.
func (c *Chain) Len() int { return len(c.links) }

// Committed reports whether a manifest is the head or one of its ancestors. It
// also says no once clean-up has taken the manifests that would show it.
func (l *Ledger) Committed(ctx context.Context, r Ref) (bool, error) {
	at := l.HeadRef()
	for at.Number > r.Number {
		m, err := l.read(ctx, at.Number, false)
		if errors.As(err, new(AmbiguousError)) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		at = m.Parent
	}
	return at == r, nil
}

// Parent returns the manifest before one, or nil for the first. A long one may lack its entries.
func (l *Ledger) Parent(ctx context.Context, m *Manifest) (*Manifest, error) {
	if m.Parent.Number == 0 {
		return nil, nil
	}
	return l.read(ctx, m.Parent.Number, false)
}
