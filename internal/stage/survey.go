package stage

import (
	"context"

	"github.com/alluvia-dev/alluvia/internal/commit"
	"github.com/alluvia-dev/alluvia/internal/task"
	"github.com/alluvia-dev/alluvia/schema"
)

// SampleRows is about how many rows a guess at a stream's first schema reads.
const SampleRows = 8192

// Survey reads records to learn their shape, and writes nothing.
type Survey struct {
	Sizing Sizing
	// Evolves is false where the schema is given, so that the records' own fields do not matter.
	Evolves bool

	runner   *runner
	target   *target
	template task.Task
}

// Run returns the shape of the jobs' records: of all, or if rows is not zero, of each file's first rows.
// A likely shape makes no difference to the result. Values are only quicker to read under their types.
func (s Survey) Run(ctx context.Context, jobs []*Job, rows int64, likely *schema.Shape) (*schema.Shape, error) {
	t := s.template
	t.Survey = true
	t.MaxRows = rows
	var err error
	if t.Columns.Schema, _, err = s.target.schemaFor(likely); err != nil {
		return nil, err
	}
	if err := s.runner.run(ctx, t, jobs, nil); err != nil {
		return nil, err
	}
	return mergeShapes(nil, jobs), nil
}

// Rehearse reads all of the jobs that plan gives, as a load would under the table's present schema, and writes nothing.
func (s *Stager) Rehearse(ctx context.Context, base commit.Base, columns Columns, plan func(Sizing) ([]*Job, error)) ([]*Job, error) {
	target, err := newTarget(ctx, &s.config.Settings, base, columns)
	if err != nil {
		return nil, err
	}
	if err := target.evolve(nil); err != nil {
		return nil, err
	}
	t := target.template(RememberedLayout(base.Memory), s.config.Now())
	t.Survey = true
	t.Whole = true
	t.Columns.Schema = target.source
	t.Columns.Frozen = true
	runner := newRunner(&s.config, nil)
	jobs, err := plan(runner.sizing(false))
	if err != nil {
		return nil, err
	}
	return jobs, runner.run(ctx, t, jobs, nil)
}
