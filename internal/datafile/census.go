package datafile

import (
	"context"
	"errors"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/errgroup"

	"github.com/alluvia-dev/alluvia/internal/cores"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
	"github.com/alluvia-dev/alluvia/schema"
)

// Census counts rows by their origin: a _source_file, a Kafka partition's name, or "" for a row that does not say.
type Census struct {
	Rows map[string]int64
	// Offsets has the offsets found in each partition.
	Offsets map[string]*roaring64.Bitmap
	// Loads, if the caller makes it, gets each file with each _ingested_at that its rows have.
	Loads map[Row]bool
	// Thorough has every column read, which finds damage, and values that are not of the table's types.
	Thorough bool

	snapshot *delta.Snapshot
	scanner  *scanner
	// readers has a scanner for each core that has been used. mu guards the counts while they run.
	readers []*scanner
	mu      sync.Mutex
}

const (
	// A large file is read on several cores, each of which takes at least minShare bytes of it.
	minShare = 8 << 20
	// Each core holds a row group and a page of every column, so only a few read, and only one in a wide table.
	maxReaders       = 4
	maxSharedColumns = 256
)

// NewCensus returns a Census that has counted nothing yet.
func (t *Table) NewCensus() *Census {
	return &Census{Rows: map[string]int64{}, Offsets: map[string]*roaring64.Bitmap{}, snapshot: t.snapshot, scanner: t.scanner()}
}

// Since counts the distinct offsets of a partition, from one on.
func (c *Census) Since(p ledger.Position, from int64) int64 {
	offsets := c.Offsets[p.Name()]
	switch {
	case offsets == nil:
		return 0
	case from <= 0:
		return int64(offsets.GetCardinality())
	}
	return int64(offsets.GetCardinality() - offsets.Rank(uint64(from-1)))
}

// AddFile counts a data file's live rows, and returns how many rows it has with the deleted ones.
func (c *Census) AddFile(ctx context.Context, add *delta.Add) (total int64, err error) {
	in, err := c.scanner.input(ctx, add)
	if err != nil {
		return 0, err
	}
	shares := int(min(add.Size/minShare, maxReaders, int64(cores.Count())))
	if shares == 0 || countLeaves(c.scanner.schema) > maxSharedColumns {
		shares = 1
	}
	for len(c.readers) < shares {
		c.readers = append(c.readers, c.scanner.another(false))
	}
	rows := make([]int64, shares)
	var group errgroup.Group
	for i := range shares {
		size := add.Size/int64(shares) + 1
		group.Go(func() (err error) {
			rows[i], err = c.addPart(ctx, c.readers[i], in, storage.Range{Offset: int64(i) * size, Length: size})
			return err
		})
	}
	err = group.Wait()
	for _, n := range rows {
		total += n
	}
	return total, err
}

func (c *Census) addPart(ctx context.Context, s *scanner, in *input, part storage.Range) (total int64, err error) {
	s.checksTypes = c.Thorough
	var ingestedAt []int
	if c.Loads != nil {
		ingestedAt, _ = s.schema.Find([]string{schema.IngestedAt})
	}
	from := s.origins(in.add)
	when := s.cursor(in.add, ingestedAt)
	file, err := s.open(ctx, in, func(f schema.Field) bool {
		return c.Thorough || from.needs(f) || c.Loads != nil && f.Is(schema.IngestedAt)
	})
	if err != nil {
		return 0, err
	}
	err = s.read(in, file, part, func(at chunk) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		from.runs(at, when, func(row Row, from, to int) { c.addRows(row, at.liveRows(from, to)) })
		total += int64(at.rows)
		return nil
	})
	return total, err
}

func (c *Census) addRows(row Row, count int64) {
	if count == 0 {
		return
	}
	c.Rows[row.Origin] += count
	if row.Offset >= 0 {
		c.addOffset(row.Origin, row.Offset)
	} else if c.Loads != nil {
		c.Loads[Row{Origin: row.Origin, IngestedAt: row.IngestedAt}] = true
	}
}

func (c *Census) addOffset(partition string, offset int64) {
	if c.Offsets[partition] == nil {
		c.Offsets[partition] = roaring64.New()
	}
	c.Offsets[partition].Add(uint64(offset))
}

// AddTable counts all rows that are in the table.
func (c *Census) AddTable(ctx context.Context) error {
	return c.snapshot.Adds(ctx, delta.NoStats, func(add *delta.Add) error {
		_, err := c.AddFile(ctx, add)
		return err
	})
}

// AddRemoved counts the rows of files that are no longer in the table. If some are gone
// from the store, it counts the others and returns storage.ErrNotExist.
func (c *Census) AddRemoved(ctx context.Context, files []delta.File) (gone error) {
	for _, f := range files {
		o, err := c.scanner.table.Store.Stat(ctx, delta.StorePath(f.Path))
		if err == nil {
			_, err = c.AddFile(ctx, &delta.Add{File: f, Size: o.Size})
		}
		if errors.Is(err, storage.ErrNotExist) {
			gone = err
		} else if err != nil {
			return err
		}
	}
	return gone
}

// HasOrigins reports whether the table has any column that says where a row came from.
func (t *Table) HasOrigins() bool { return len(t.scanner().origins(&delta.Add{}).columns) > 0 }
