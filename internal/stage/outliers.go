package stage

import (
	"context"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// withoutOutliers returns the shape of a batch's records but for its outliers, or nil if it has none.
// It reads the batch twice more, so it does that only if the shape of all the records calls for it.
func (w *writer) withoutOutliers(ctx context.Context, all *schema.Shape) (*schema.Shape, error) {
	// Values that are read as text show nothing more, so a mix may show only in the sample.
	records := w.out.layout.Records
	isSuspect := column.MayHaveOutliers(all, records) || column.MayHaveOutliers(w.guess, records)
	if !isSuspect || !w.canRescueOutliers() {
		return nil, nil
	}
	norm, err := w.findNorm(ctx)
	if norm == nil || err != nil {
		return nil, err
	}
	survey := w.survey()
	survey.template.Columns.Norm = norm
	return survey.Run(ctx, w.freshJobs(), w.request.MaxRows, nil)
}

func (w *writer) canRescueOutliers() bool {
	target := w.out.target
	hasRescuedColumn := schema.HasName(target.source.Fields, target.settings.RescuedColumn)
	return w.template.Columns.Evolve && hasRescuedColumn && !target.failsOnNewColumns()
}

// findNorm takes a census of the batch. It returns nil if that shows no outliers.
func (w *writer) findNorm(ctx context.Context) (*column.Norm, error) {
	survey := w.survey()
	survey.template.Columns.TakesCensus = true
	jobs := w.freshJobs()
	if _, err := survey.Run(ctx, jobs, w.request.MaxRows, nil); err != nil {
		return nil, err
	}
	var census column.Census
	for _, j := range jobs {
		census.Merge(j.Result.Census)
	}
	fixed, _, err := w.out.target.schemaFor(nil)
	return census.Norm(fixed), err
}

// freshJobs returns copies of the batch's jobs that have no result.
func (w *writer) freshJobs() (jobs []*Job) {
	for _, j := range w.jobs {
		jobs = append(jobs, &Job{Task: j.Task})
	}
	return jobs
}
