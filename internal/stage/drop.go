package stage

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/errgroup"

	"github.com/alluvia-dev/alluvia/internal/datafile"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/sink"
)

// dropping is the rows that are to leave a staged file.
type dropping struct {
	rows *roaring64.Bitmap
	// count, if set, is told of each.
	count func(row uint64, origin string)
}

// dropRows puts copies in the place of the jobs' files that lose rows. choose is asked for
// each file, in their order. After an error too, the jobs name all files that are left.
func (c *Config) dropRows(ctx context.Context, settings delta.Settings, jobs []*Job, choose func(delta.DataFile) dropping) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(c.Workers)
	copies := make([][][]delta.DataFile, len(jobs))
	for i, j := range jobs {
		copies[i] = make([][]delta.DataFile, len(j.Result.Files))
		for k, f := range j.Result.Files {
			drop := choose(f)
			if drop.rows.IsEmpty() {
				copies[i][k] = []delta.DataFile{f}
				continue
			}
			group.Go(func() (err error) {
				copies[i][k], err = datafile.OpenStaged(c.Table, f, j.schema, settings).Without(running, drop.rows, drop.count)
				sink.Discard(ctx, c.Table, []delta.DataFile{f})
				return err
			})
		}
	}
	err := group.Wait()
	for i, j := range jobs {
		j.Result.Files = slices.Concat(copies[i]...)
	}
	return err
}
