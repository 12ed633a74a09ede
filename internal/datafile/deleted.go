package datafile

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
)

// Deletions is what the log shows of rows that were removed on purpose.
type Deletions struct {
	// Rows counts the deleted rows by their origin.
	Rows map[string]int64
	// Complete is false if log clean-up or VACUUM has taken part of the record.
	Complete bool
}

// Total returns how many rows of any origin were deleted.
func (d Deletions) Total() int64 { return sumOf(d.Rows) }

func sumOf(counts map[string]int64) (sum int64) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

// Deletions reads the log, and the files that other writers have swapped.
// withRestores says whether a RESTORE or a REPLACE counts as removing rows on purpose.
func (t *Table) Deletions(ctx context.Context, withRestores bool) (Deletions, error) {
	removed, added, complete, err := t.swappedFiles(ctx, withRestores)
	if err != nil {
		return Deletions{}, err
	}
	before := t.NewCensus()
	after := t.NewCensus()
	for census, files := range map[*Census][]delta.File{before: removed, after: added} {
		err := census.AddRemoved(ctx, files)
		if errors.Is(err, storage.ErrNotExist) {
			complete = false
		} else if err != nil {
			return Deletions{}, err
		}
	}
	for origin, rows := range after.Rows {
		before.Rows[origin] = max(before.Rows[origin]-rows, 0)
	}
	return Deletions{Rows: before.Rows, Complete: complete}, nil
}

// swappedFiles returns the files that deleting commits took out, and those that they put in their place.
func (t *Table) swappedFiles(ctx context.Context, withRestores bool) (removed, added []delta.File, complete bool, err error) {
	type swap struct {
		version        int64
		removed, added []delta.File
		ignored        bool
	}
	var commit swap
	endCommit := func() {
		if !commit.ignored && len(commit.removed) > 0 {
			removed = append(removed, commit.removed...)
			added = append(added, commit.added...)
		}
	}
	complete, err = t.snapshot.Table().History(ctx, 0, t.snapshot.Version, delta.NoStats, func(version int64, a delta.Action) {
		if version != commit.version {
			endCommit()
			commit = swap{version: version}
		}
		switch {
		case a.Txn != nil && strings.HasPrefix(a.Txn.AppID, delta.AppPrefix): // The ledger has what a repair took out.
			commit.ignored = true
		case a.CommitInfo.Undoes() && !withRestores:
			commit.ignored = true
		case a.Remove != nil && a.Remove.DataChange:
			commit.removed = append(commit.removed, a.Remove.File)
		case a.Add != nil && a.Add.DataChange:
			commit.added = append(commit.added, a.Add.File)
		}
	})
	endCommit()
	return removed, added, complete, err
}

// Unexplained returns a stream's entries that have fewer rows in the table than they should,
// by more than the log shows to have been deleted.
func Unexplained(ctx context.Context, l *ledger.Ledger) ([]ledger.Entry, error) {
	t := Of(l.Snapshot).Follow(l.Head)
	found := t.NewCensus()
	if err := found.AddTable(ctx); err != nil {
		return nil, t.UnlessVacuumed(ctx, err)
	}
	if merged := l.Head.Merge; merged != nil && sumOf(found.Rows) >= merged.Rows { // A file's rows give way to later ones.
		return nil, nil
	}
	chain, err := l.Chain(ctx)
	if err != nil {
		return nil, err
	}
	missing := func(e ledger.Entry) int64 { return e.Load.Kept() - e.Load.Lost - found.Rows[l.Head.Locate(e)] }
	var short []ledger.Entry
	var shortfall int64
	err = chain.Entries(ctx, func(e ledger.Entry) error {
		if rows := missing(e); rows > 0 {
			short = append(short, e)
			shortfall += rows
		}
		return nil
	})
	onlyUnnamed := shortfall == l.Head.UnnamedRows && found.Rows[""] >= shortfall
	if err != nil || len(short) == 0 || onlyUnnamed {
		return nil, err
	}
	deleted, err := t.Deletions(ctx, false)
	return slices.DeleteFunc(short, func(e ledger.Entry) bool { return deleted.Rows[l.Head.Locate(e)] >= missing(e) }), err
}
