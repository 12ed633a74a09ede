package merge

import (
	"context"
	"path"

	"golang.org/x/sync/errgroup"

	"github.com/alluvia-dev/alluvia/internal/datafile"
	"github.com/alluvia-dev/alluvia/internal/dms"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
)

// This file turns the rows of data files into entries, on several cores.

const (
	// Each reader holds a spool, and a page of each column that it reads.
	maxReaders = 4
	// minShare is the fewest bytes of a file that are worth a reader.
	minShare = 4 << 20
)

// reader is what one goroutine needs.
type reader struct {
	rows    *datafile.KeyedReader
	hasher  hasher
	origins *origins
	spool   *spool
	isDMS   bool

	entry entry
	// origin is the name of the last entry's, since the rows of one lie together.
	origin    string
	hasOrigin bool
}

type readers []*reader

func newReaders(c Config, state *ledger.Merge, names *origins) (all readers) {
	for range min(max(c.Workers, 1), maxReaders) {
		all = append(all, &reader{
			rows:    datafile.NewKeyedReader(state.Key, state.Sequence),
			hasher:  hasher(state.Seed),
			origins: names,
			isDMS:   state.Sender == options.DMS,
			spool:   &spool{scratch: c.CacheDir},
		})
	}
	return all
}

func (all readers) close() {
	for _, r := range all {
		r.spool.close()
	}
}

func (all readers) spools() (spools []*spool) {
	for _, r := range all {
		spools = append(spools, r.spool)
	}
	return spools
}

// chore is some work for any reader.
type chore func(context.Context, *reader) error

// run gives each chore to the next reader that is free.
func (all readers) run(ctx context.Context, chores []chore) error {
	free := make(chan *reader, len(all))
	for _, r := range all {
		free <- r
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(len(all))
	for _, do := range chores {
		group.Go(func() error {
			r := <-free
			defer func() { free <- r }()
			if err := running.Err(); err != nil {
				return err
			}
			return do(running, r)
		})
	}
	return group.Wait()
}

// shares cuts a file into ranges, so that a large one keeps all readers busy.
func (all readers) shares(f datafile.File) (ranges []storage.Range) {
	count := min(max(f.Size()/minShare, 1), int64(len(all)))
	size := f.Size()/count + 1
	for i := range count {
		ranges = append(ranges, storage.Range{Offset: i * size, Length: size})
	}
	return ranges
}

// add spools a row's entry, and returns it. It is valid until the next call.
func (r *reader) add(k key, in *input, row *datafile.KeyedRow) (*entry, error) {
	e := &r.entry
	position := row.Position()
	if !r.hasOrigin || position.Origin != r.origin {
		r.origin = position.Origin
		r.hasOrigin = true
		e.origin = r.origins.number(position.Origin)
	}
	e.key, e.role = k, in.role
	e.file, e.row = in.number, row.Number
	e.sequence = r.appendSequence(e.sequence[:0], row, position.Origin)
	e.number, e.time, e.loaded = position.Number, position.Time, position.Loaded
	return e, r.spool.add(e)
}

// appendSequence appends what orders a row before its position does. For DMS that has the file's name, and the full load comes first.
func (r *reader) appendSequence(dst []byte, row *datafile.KeyedRow, origin string) []byte {
	if !r.isDMS {
		return row.AppendSequence(dst)
	}
	var isChange byte
	if origin != "" && !dms.IsFullLoad(origin) {
		isChange = 1
	}
	return append(row.AppendSequence(append(dst, isChange)), path.Base(origin)...)
}
