package stage

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/internal/commit"
	"github.com/alluvia-dev/alluvia/internal/datafile"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/merge"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/report"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/task"
	"github.com/alluvia-dev/alluvia/internal/transform"
	"github.com/alluvia-dev/alluvia/ledger"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file merges a batch's events into the table. The tasks have written them as they would any rows.

// merged is what a batch's merge has done.
type merged struct {
	counts ledger.Merged
	state  ledger.Merge
}

// CheckMerging refuses a run that would wrong a table which is kept by key.
func (s *Settings) CheckMerging(base commit.Base) error {
	table, state := base.Table, base.Memory.Merge
	switch owner := table.Metadata.Configuration[delta.MergedBy]; {
	case s.IsPreview:
	case owner != "" && owner != base.Ledger.Stream:
		return options.Usagef("the stream %q merges into the table, and another could repeat its keys: load another table", owner)
	case state != nil && (s.Merge == nil || len(s.Merge.Sequence) != len(state.Sequence) || s.Merge.Sender != state.Sender):
		return refuseOtherColumns(state)
	case s.Merge != nil && table.Exists():
		return table.CheckDeletable()
	}
	return nil
}

// mergeEvents leaves the jobs with the files of the events that win, and has the batch's commit take out the rows that lose.
func (w *writer) mergeEvents(ctx context.Context) error {
	out := w.out
	batch, err := w.mergeBatch()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(w.jobs, (*Job).hasViolation) { // The source will not let this batch be committed.
		return nil
	}
	settings := out.config.Settings.Merge
	table := datafile.Of(out.base.Table).Follow(out.base.Head)
	if batch.Table, err = table.Files(ctx); err != nil {
		return err
	}
	config := merge.Config{Retention: settings.Retention, Workers: out.config.Workers, CacheDir: out.config.Scratch}
	verdict, err := merge.Judge(ctx, config, batch)
	if errors.As(err, new(merge.RepeatedKeyError)) {
		return options.Usagef("the table cannot be merged into by %s, since %w: remove the repeats, or load a new table", report.List(batch.State.Key), err)
	}
	if err != nil {
		return table.UnlessVacuumed(ctx, err)
	}
	superseded := verdict.Superseded
	err = out.config.dropRows(ctx, out.target.files, w.jobs, func(delta.DataFile) dropping {
		rows := superseded[0]
		superseded = superseded[1:]
		return dropping{rows: rows}
	})
	if err != nil {
		return err
	}
	out.merged = &merged{counts: verdict.Counts, state: verdict.State}
	out.swap, err = table.Remove(ctx, verdict.Removals, out.config.Workers)
	return err
}

func (j *Job) hasViolation() bool {
	return slices.ContainsFunc(j.Result.Outcomes, func(o task.Outcome) bool { return o.Violation != nil }) ||
		slices.ContainsFunc(j.Result.Reads, func(r task.Read) bool { return r.Violation != nil })
}

// mergeBatch returns all but the table's files.
func (w *writer) mergeBatch() (*merge.Batch, error) {
	base, target, m := w.out.base, w.out.target, w.request.Manifest
	state, err := target.mergeState(base.Memory.Merge)
	if err != nil {
		return nil, err
	}
	b := &merge.Batch{
		HasVectors: base.Table.WritesVectors(),
		Folder:     storage.Text(string(m.Source)),
		State:      state,
		IsFirst:    base.Memory.Merge == nil,
		Store:      base.Ledger,
		Now:        m.IngestedAt,
	}
	if m.Kafka != nil {
		b.Source = merge.Kafka
	}
	store := w.out.config.Table
	for _, j := range w.jobs {
		for _, f := range j.Result.Files {
			b.Upserts = append(b.Upserts, merge.Events{File: datafile.OpenStaged(store, f, j.schema, target.files), Rows: f.Rows})
		}
		for _, f := range j.Result.Deletes {
			file := datafile.OpenStaged(store, f, transform.DeletesSchema(j.schema), delta.Settings{})
			b.Deletes = append(b.Deletes, merge.Events{File: file, Rows: f.Rows})
		}
	}
	return b, nil
}

// mergeState holds the options against the table's columns, and against what the stream has merged by. old may be nil.
func (t *target) mergeState(old *ledger.Merge) (state ledger.Merge, err error) {
	settings := t.settings.Merge
	state.Sender = settings.Sender
	state.Seed = rand.Uint64()
	if state.Key, err = t.orderedColumns(options.MergeKey.Spec, settings.Key); err != nil {
		return state, err
	}
	slices.Sort(state.Key)
	state.Key = slices.Compact(state.Key)
	if state.Sequence, err = t.orderedColumns(options.SequenceBy.Spec, settings.Sequence); err != nil || old == nil {
		return state, err
	}
	if !slices.Equal(old.Key, state.Key) || !slices.Equal(old.Sequence, state.Sequence) {
		return state, refuseOtherColumns(old)
	}
	return *old, nil
}

func refuseOtherColumns(state *ledger.Merge) error {
	flags := "--" + options.MergeKey.Flag + " " + strings.Join(state.Key, ",")
	if state.Sender != "" {
		flags = "--" + options.CDC.Flag + " " + state.Sender + " " + flags
	}
	if len(state.Sequence) > 0 {
		flags += " --" + options.SequenceBy.Flag + " " + strings.Join(state.Sequence, ",")
	}
	return options.Usagef("the stream has merged with %s, and its rows and deletes rest on that: give the same, or load a new table", flags)
}

// orderedColumns returns the paths of some of the table's columns, as it spells them.
func (t *target) orderedColumns(option *options.Spec, names []string) (paths []string, _ error) {
	for _, name := range names {
		steps := options.SplitPath(name)
		positions, f := t.schema.Find(steps)
		if positions == nil || !t.plan.Fills(positions[0]) {
			return nil, options.Usagef("--%s: the rows have no column %s: check the name, and that --select keeps it", option.Flag, name)
		}
		isPartition := t.files.IsPartition(t.schema.Fields[positions[0]])
		if err := datafile.CheckOrdered(f.Type, option == options.MergeKey.Spec, isPartition); err != nil {
			return nil, options.Usagef("--%s: %s will not do, since %w", option.Flag, name, err)
		}
		paths = append(paths, t.schema.TrailOf(steps).String())
	}
	return paths, nil
}

// AddPositions adds the columns that keep each row's place among the files, for a stream that merges.
func (c *Columns) AddPositions(set options.Set) error {
	if !options.MergeKey.In(set) {
		return nil
	}
	modified := ofFile(schema.Timestamp, func(o Origin) string { return timeText(o.Arrived) })
	modified.Field.Name = options.SourceModified
	row := ofRow(schema.Long)
	row.Field.Name = options.SourceRow
	for _, added := range []AddedColumn{modified, row} {
		added.Field.Added = true
		c.Own = append(c.Own, added.Field)
		c.Added = append(c.Added, added)
	}
	return c.checkNames()
}

// MergeSettings say how events are merged.
type MergeSettings struct {
	Key, Sequence []string
	// Sender is the option cdc, or empty.
	Sender string
	// Retention is how long a delete is remembered. Zero is for ever.
	Retention time.Duration
}

func parseMerge(set options.Set) (*MergeSettings, error) {
	s := &MergeSettings{
		Key:       options.MergeKey.Get(set),
		Sequence:  options.SequenceBy.Get(set),
		Sender:    options.CDC.Get(set),
		Retention: options.TombstoneRetention.Get(set),
	}
	switch {
	case len(s.Key) == 0 && (options.MergeKey.In(set) || options.SequenceBy.In(set) || options.DeleteWhen.In(set) || options.TombstoneRetention.In(set)):
		return nil, options.Usagef("a merge needs the columns that name a row: add --%s COLUMNS", options.MergeKey.Flag)
	case len(s.Key) == 0:
		return nil, nil
	case options.TombstoneRetention.In(set) && s.Retention <= 0:
		return nil, options.Usagef("%s must be above zero: leave it out to remember every delete", options.TombstoneRetention.Name)
	case options.Dedupe.In(set):
		return nil, options.Usagef("a merge keeps one row for each key anyway: leave out --%s", options.Dedupe.Flag)
	case options.MetadataColumns.In(set):
		return nil, options.Usagef("a merge needs the columns that say where a row came from: leave out %s", options.MetadataColumns.Name)
	case options.OnChange.Get(set) == "replace":
		return nil, options.Usagef("%s=replace does not go with a merge: -o %s=true merges a changed file again", options.OnChange.Name, options.AllowOverwrites.Name)
	}
	return s, nil
}
