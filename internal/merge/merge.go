// Package merge finds out what a batch's events do to a table that has one row for each key.
//
// The events, the table's rows and the remembered deletes all become entries, which are joined by key. Of
// each key's entries the latest wins, so the result depends neither on the order of arrival nor on the batches.
package merge

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/alluvia-dev/alluvia/internal/datafile"
	"github.com/alluvia-dev/alluvia/ledger"
)

// Config is what all of a stream's merges share.
type Config struct {
	// Retention is how long a delete is remembered. Zero is for ever.
	Retention time.Duration
	Workers   int
	// CacheDir holds indexes and temporary files. It may be empty.
	CacheDir string
}

// Batch is some events, and the table that they go into.
type Batch struct {
	Upserts, Deletes []Events
	// Table has the table's data files, and HasVectors says that those may stay when they lose rows.
	Table      []datafile.File
	HasVectors bool
	// HasFeed says that the table has the change data feed.
	HasFeed bool

	Source Source
	// Folder is where files come from.
	Folder string
	// State is the stream's. IsFirst says that it has not merged before, so nothing is known of the table's rows.
	State   ledger.Merge
	IsFirst bool
	Store   Store
	Now     time.Time
}

// Events is a staged data file with so many rows.
type Events struct {
	File datafile.File
	Rows int64
}

// Verdict is what a batch does.
type Verdict struct {
	// Superseded has, for each file of upserts, the rows that do not go into the table.
	Superseded []*roaring64.Bitmap
	// Removals are the table's rows that go.
	Removals []datafile.Removal
	Counts   ledger.Merged
	State    ledger.Merge

	changes []change
}

// RepeatedKeyError says that two of the table's rows have one key.
type RepeatedKeyError struct{ First, Second string }

func (e RepeatedKeyError) Error() string {
	return fmt.Sprintf("%s and %s have the same key", e.First, e.Second)
}

// input is a data file of the batch or of the table.
type input struct {
	datafile.File
	number int64
	role   role
	// rows counts those that have been read, deleted ones too, and live the others.
	rows, live atomic.Int64
	// isRead says that an index has given its entries.
	isRead, hasIndex bool
	// losers are the rows that a later event outranks. updated has both sides of each update, if the table has a feed.
	losers, updated *roaring64.Bitmap
}

// merger is the state of one batch.
type merger struct {
	*Batch
	origins   *origins
	readers   readers
	graveyard *graveyard
	// inputs has the upserts, the deletes and the table's files, in that order.
	inputs []*input
	filter keyFilter
	lookup *lookup // or nil
	counts ledger.Merged
}

// Judge reads a batch and the keys that it meets. All that it stores is a segment of tombstones, which counts only once a manifest names it.
func Judge(ctx context.Context, c Config, b *Batch) (*Verdict, error) {
	m := newMerger(c, b)
	defer m.readers.close()
	defer m.graveyard.close()
	for _, step := range []func(context.Context) error{m.readEvents, m.readTable, m.resolveAll, m.updateIndexes} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return m.verdict(ctx)
}

func newMerger(c Config, b *Batch) *merger {
	m := &merger{Batch: b, origins: newOrigins(b.Source, b.Folder)}
	m.readers = newReaders(c, &b.State, m.origins)
	var upserts, deletes int64
	for _, e := range b.Upserts {
		m.addInput(e.File, upsert)
		upserts += e.Rows
	}
	for _, e := range b.Deletes {
		m.addInput(e.File, deletion)
		deletes += e.Rows
	}
	for _, f := range b.Table {
		m.addInput(f, stored)
	}
	m.graveyard = &graveyard{store: b.Store, scratch: c.CacheDir, origins: m.origins, now: b.Now}
	m.graveyard.sort(b.State.Tombstones, deletes, c.Retention)
	if !b.IsFirst { // The first merge joins all of the table's rows, to find any key that repeats.
		m.filter = newKeyFilter(upserts + deletes)
		m.lookup = newLookup(c.CacheDir, &b.State, upserts+deletes)
	}
	return m
}

func (m *merger) addInput(f datafile.File, as role) {
	m.inputs = append(m.inputs, &input{File: f, number: int64(len(m.inputs)), role: as, losers: roaring64.New(), updated: roaring64.New()})
}

func (m *merger) eventFiles() []*input { return m.inputs[:len(m.Upserts)+len(m.Deletes)] }

func (m *merger) tableFiles() []*input { return m.inputs[len(m.Upserts)+len(m.Deletes):] }

func (m *merger) readEvents(ctx context.Context) error {
	return m.readers.run(ctx, m.scans(m.eventFiles(), func(r *reader, in *input, row *datafile.KeyedRow) error {
		if row.Key == nil {
			return fmt.Errorf("an event in %s has no key: please report this", in.Location())
		}
		e, err := r.add(r.hasher.hash(row.Key), in, row)
		if m.filter != nil {
			m.filter.add(e.key)
		}
		m.lookup.add(e)
		return err
	}))
}

// readTable spools the table's rows and the tombstones that may have the events' keys.
func (m *merger) readTable(ctx context.Context) error {
	if m.lookup != nil {
		m.lookup.seal()
		var searches []chore
		for _, in := range m.tableFiles() {
			searches = append(searches, func(ctx context.Context, r *reader) error { return m.lookup.search(ctx, in, r) })
		}
		if err := m.readers.run(ctx, searches); err != nil {
			return err
		}
	}
	unread := slices.DeleteFunc(slices.Clone(m.tableFiles()), func(in *input) bool { return in.isRead })
	scans := m.scans(unread, func(r *reader, in *input, row *datafile.KeyedRow) (err error) {
		if row.Key == nil { // Another writer's row, which no event can name.
			return nil
		}
		if k := r.hasher.hash(row.Key); m.filter.mayHave(k) {
			_, err = r.add(k, in, row)
		}
		return err
	})
	return m.readers.run(ctx, append(scans, m.graveyard.chores(m.filter)...))
}

// scans returns the chores that call visit for the live rows of some files.
func (m *merger) scans(files []*input, visit func(*reader, *input, *datafile.KeyedRow) error) (chores []chore) {
	for _, in := range files {
		for _, share := range m.readers.shares(in.File) {
			chores = append(chores, func(ctx context.Context, r *reader) error {
				var rows, live int64
				err := r.rows.Read(ctx, in.File, share, func(row *datafile.KeyedRow) error {
					rows++
					if !row.IsLive {
						return nil
					}
					live++
					return visit(r, in, row)
				})
				in.rows.Add(rows)
				in.live.Add(live)
				return err
			})
		}
	}
	return chores
}

func (m *merger) resolveAll(ctx context.Context) error {
	return join(ctx, m.readers.spools(), m.resolve)
}

// resolve settles one key.
func (m *merger) resolve(entries []*entry) error {
	var row *entry
	latest := entries[0]
	for _, e := range entries {
		if e.role == stored && row != nil {
			return RepeatedKeyError{m.describe(row), m.describe(e)}
		}
		if e.role == stored {
			row = e
		}
		if e != latest && m.origins.compare(e, latest) > 0 {
			latest = e
		}
	}
	for _, e := range entries {
		if e != latest && e.role.isEvent() {
			m.counts.Superseded++
			m.lose(e)
		}
	}
	m.count(latest, row != nil)
	if row != nil && latest.role.isEvent() {
		m.lose(row)
	}
	if row != nil && latest.role == upsert && m.HasFeed {
		m.inputs[row.file].updated.Add(uint64(row.row))
		m.inputs[latest.file].updated.Add(uint64(latest.row))
	}
	if latest.role == deletion || latest.role == carriedTombstone {
		return m.graveyard.add(latest)
	}
	return nil
}

func (m *merger) lose(e *entry) { m.inputs[e.file].losers.Add(uint64(e.row)) }

func (m *merger) count(latest *entry, hasRow bool) {
	switch {
	case latest.role == upsert && hasRow:
		m.counts.Updated++
	case latest.role == upsert:
		m.counts.Inserted++
	case latest.role == deletion && hasRow:
		m.counts.Deleted++
	case latest.role == deletion:
		m.counts.Superseded++
	}
}

func (m *merger) describe(e *entry) string {
	return fmt.Sprintf("row %d of %s", e.row+1, m.inputs[e.file].Location())
}

// updateIndexes gives one to each large file that was scanned, and that the next batch will meet again.
func (m *merger) updateIndexes(ctx context.Context) error {
	if m.lookup == nil {
		return nil
	}
	m.lookup.forgetOthers(m.tableFiles())
	var builds []chore
	for _, in := range m.tableFiles() {
		if stays := m.HasVectors || in.losers.IsEmpty(); stays && m.lookup.isWorthIndex(in) {
			builds = append(builds, func(ctx context.Context, r *reader) error { return m.lookup.build(ctx, in, r) })
		}
	}
	return m.readers[:1].run(ctx, builds) // Each is sorted in memory.
}

func (m *merger) verdict(ctx context.Context) (_ *Verdict, err error) {
	v := &Verdict{Counts: m.counts, State: m.State}
	for _, in := range m.inputs[:len(m.Upserts)] {
		v.Superseded = append(v.Superseded, in.losers)
	}
	for _, in := range m.tableFiles() {
		if !in.losers.IsEmpty() {
			v.Removals = append(v.Removals, datafile.Removal{File: in.File, Rows: in.losers, Of: in.rows.Load()})
		}
		if m.IsFirst {
			v.State.Rows += in.live.Load()
		}
	}
	if m.HasFeed {
		v.changes = m.changes()
	}
	v.State.Rows += m.counts.Inserted - m.counts.Deleted
	v.State.Tombstones, err = m.graveyard.finish(ctx)
	return v, err
}

// CheckKeys returns a RepeatedKeyError if two rows of a table have one key.
func CheckKeys(ctx context.Context, c Config, table []datafile.File, keyColumns []string) error {
	_, err := Judge(ctx, c, &Batch{Table: table, State: ledger.Merge{Key: keyColumns}, IsFirst: true})
	return err
}
