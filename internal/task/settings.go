package task

import (
	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/transform"
)

// settings are a task's options, parsed once.
type settings struct {
	// columns lacks the functions that take the builder's rows.
	columns column.Config
	// plan is nil if the builder's rows are the table's, and in a survey.
	plan *transform.Plan
	// format is empty for Kafka's raw rows, and keyFormat where keys are not decoded.
	format, keyFormat string
	// failFast and dropMalformed say what becomes of a malformed record. With neither it becomes a row.
	failFast, dropMalformed bool
}

func parseSettings(t Task) (s settings, err error) {
	mode := options.Mode.Get(t.Options)
	s = settings{
		format:        options.Format.Get(t.Options),
		keyFormat:     options.KeyFormat.Get(t.Options),
		failFast:      mode == options.FailFast,
		dropMalformed: mode == options.DropMalformed,
	}
	if s.columns, err = column.NewConfig(t.Columns, t.Options); err != nil {
		return s, err
	}
	s.columns.IngestedAt = t.IngestedAt
	s.columns.MaxSlots = int(options.MaxRecordBytes.Get(t.Options))
	if t.Transform == nil {
		return s, nil
	}
	err = s.addTransform(t)
	return s, err
}

// addTransform leaves it to the step to hold the rows to the table.
func (s *settings) addTransform(t Task) error {
	spec, err := transform.Parse(t.Options)
	if err != nil {
		return err
	}
	s.columns.Schema = t.Transform.Built(t.Columns.Schema)
	s.columns.Partitions = nil
	s.columns.Mask = spec.Mask()
	if t.Survey {
		return nil
	}
	s.columns.ListsGaps = true
	s.plan, err = spec.Bind(t.Columns.Schema, *t.Transform, t.Table, t.IngestedAt)
	return err
}
