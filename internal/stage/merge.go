package stage

import (
	"context"
	"errors"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/datafile"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/merge"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/report"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/task"
	"github.com/alluvia-dev/alluvia/internal/transform"
	"github.com/alluvia-dev/alluvia/ledger"
)

// This file merges a batch's events into the table. The tasks have written them as they would any rows.

// merged is what a batch's merge has done.
type merged struct {
	counts ledger.Merged
	state  ledger.Merge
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
		return options.Usagef("the table cannot be merged into by %s, since %w: a GROUP BY finds them all; remove them, or load a new table",
			report.List(batch.State.Key), err)
	}
	if err != nil {
		return table.UnlessVacuumed(ctx, err)
	}
	if out.feed, err = verdict.WriteFeed(ctx, out.config.Workers); err != nil {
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
		HasFeed:    base.Table.HasFeed(),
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
