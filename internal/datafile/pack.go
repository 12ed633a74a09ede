package datafile

import (
	"context"
	"errors"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/cores"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/schema"
)

// packCores is how many one Pack uses. A pool runs several at once, so more would mostly take memory.
const packCores = 2

// Pack copies the rows of one partition's files into a new one. It leaves out the files that cannot be
// copied, and returns the reasons by their paths. It writes nothing unless the rest GainByPacking.
func Pack(
	ctx context.Context, table storage.Store, t schema.Type, settings delta.Settings, adds []*delta.Add,
) (files []delta.DataFile, unfit map[string]string, err error) {
	s := newScanner(table, t, settings)
	c := newCopier(s, min(packCores, cores.Count()))
	c.merges = true
	unfit = map[string]string{}
	adds = slices.Clone(adds)
	for GainByPacking(adds) {
		copied, err := c.rewrite(ctx, s, adds)
		fault, isUnfit := errors.AsType[unfitError](err)
		if !isUnfit {
			return copied.Add, unfit, err
		}
		unfit[fault.add.Path] = fault.Error()
		adds = slices.DeleteFunc(adds, func(add *delta.Add) bool { return add == fault.add })
	}
	return nil, unfit, nil
}

// GainByPacking is false for a file that is alone and has no deletion vector.
func GainByPacking(adds []*delta.Add) bool {
	return len(adds) > 1 || len(adds) == 1 && adds[0].DeletionVector != nil
}
