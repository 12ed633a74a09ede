package maintain

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/alluvia-dev/alluvia/internal/cores"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/task"
)

// Packing says which data files to put together.
type Packing struct {
	// Target is the size to reach. Zero is the table's delta.targetFileSize, or else 128 MiB.
	Target int64
	Codec  string // empty for the table's
	// Pool runs the copying. Nil is this process's cores.
	Pool task.Pool
	// MinFiles is set for a stream's own packing: it takes a partition that has
	// so many small files, or that has been left alone for a day.
	MinFiles int
}

const (
	defaultTarget = 128 << 20
	// maxPlanned bounds the memory of a plan, and maxPacked the files of one commit.
	maxPlanned = 100_000
	maxPacked  = 10_000
	// quiet is how long a partition must have had no new file to be taken as finished.
	quiet = 24 * time.Hour
	// tiny is the size up to which a file is as cheap to copy as any.
	tiny = 256 << 10
)

func (p Packing) withDefaults(table *delta.Snapshot) Packing {
	if size, err := options.ParseSize(table.Settings(nil).Properties[delta.TargetFileSize]); err == nil {
		p.Target = cmp.Or(p.Target, size)
	}
	p.Target = cmp.Or(p.Target, defaultTarget)
	if p.Pool == nil {
		p.Pool = task.Local{Slots: cores.Count(), Do: task.Runner{Table: table.Table().Store}.Run}
	}
	return p
}

// plan returns the groups of files that are each to become one.
func (t *Table) plan(ctx context.Context, p Packing, unfit map[string]bool) (bins [][]*delta.Add, err error) {
	// Only a user's optimize copies a file for its deletion vector alone.
	folds := func(add *delta.Add) bool { return p.MinFiles == 0 && add.DeletionVector != nil }
	isSmall := func(add *delta.Add) bool {
		return (add.Size < p.Target-p.Target/4 || folds(add)) && !unfit[add.Path]
	}
	type tally struct {
		count  int
		newest int64
	}
	tallies := map[string]tally{}
	small := map[string][]*delta.Add{}
	held := 0
	least := func(key string) int {
		if p.MinFiles == 0 || time.Since(time.UnixMilli(tallies[key].newest)) > quiet && key != "" {
			return 2
		}
		return p.MinFiles
	}
	hold := func(add *delta.Add, key string) {
		held++
		if held <= maxPlanned {
			add.Stats, add.Tags = nil, nil
			small[key] = append(small[key], add)
		}
	}
	err = t.snapshot.Adds(ctx, delta.NoStats, func(add *delta.Add) error {
		if key := add.PartitionValues.Key(); isSmall(add) {
			tallies[key] = tally{tallies[key].count + 1, max(tallies[key].newest, add.ModificationTime)}
			hold(add, key)
		}
		return nil
	})
	if err == nil && held > maxPlanned { // Take only the files of partitions that have enough.
		small = map[string][]*delta.Add{}
		held = 0
		err = t.snapshot.Adds(ctx, delta.NoStats, func(add *delta.Add) error {
			if key := add.PartitionValues.Key(); isSmall(add) && (tallies[key].count >= least(key) || folds(add)) {
				hold(add, key)
			}
			return nil
		})
	}
	for _, key := range slices.Sorted(maps.Keys(small)) {
		files := small[key]
		if p.MinFiles > 0 {
			files = worthCopying(files)
		}
		if len(files) >= least(key) || slices.ContainsFunc(files, folds) {
			bins = append(bins, fillBins(files, p.Target)...)
		}
	}
	return slices.DeleteFunc(bins, func(bin []*delta.Add) bool { return len(bin) == 1 && !folds(bin[0]) }), err
}

// worthCopying leaves out the files that are larger than all smaller ones together.
// A row is thus copied only when its file at least doubles, and not at every packing.
func worthCopying(files []*delta.Add) []*delta.Add {
	var total, largest int64
	for _, f := range slices.SortedFunc(slices.Values(files), func(a, b *delta.Add) int { return cmp.Compare(a.Size, b.Size) }) {
		if total == 0 || f.Size <= max(total, tiny) || f.Size <= 2*largest {
			largest = f.Size
		}
		total += f.Size
	}
	return slices.DeleteFunc(files, func(f *delta.Add) bool { return f.Size > largest })
}

// fillBins keeps the files in their order, so that rows that came together stay together.
func fillBins(files []*delta.Add, target int64) (bins [][]*delta.Add) {
	var size int64
	for _, f := range files {
		if len(bins) == 0 || size+f.Size > target+target/4 || size >= target || len(bins[len(bins)-1]) == maxPacked {
			bins = append(bins, nil)
			size = 0
		}
		bins[len(bins)-1] = append(bins[len(bins)-1], f)
		size += f.Size
	}
	return bins
}
