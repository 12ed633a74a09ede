package stage

import (
	"reflect"
	"time"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/transform"
	"github.com/alluvia-dev/alluvia/ledger"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file has what a target does where there are expressions between the records and the table.

// expressions is their state, under a target's schema so far.
type expressions struct {
	// plan is nil if there are none, or if unbound says why they cannot be typed.
	plan    *transform.Plan
	unbound error
	// valueless are as in ledger.SourceColumns.
	valueless [][]string
}

func (t *target) selects() bool { return t.settings.Transform.Selects() }

// transforms reports whether the rows go through a step.
func (t *target) transforms() bool {
	return !t.settings.Transform.IsEmpty() || transform.HasContract(t.snapshot.Schema, t.files)
}

// layout returns nil if they do not.
func (t *target) layout(table schema.Type) *transform.Layout {
	if !t.transforms() {
		return nil
	}
	return &transform.Layout{Table: table, Hidden: t.columns.Hidden}
}

// recallSource starts from what the stream knows of its source's columns.
func (t *target) recallSource(memory *ledger.Memory) {
	t.valueless = memory.SourceColumns.Valueless
	if t.selects() {
		remembered := transform.Remember(memory.ColumnsRead(t.snapshot.Schema, t.settings.Options))
		t.settled = t.settings.Transform.SourceSchema(remembered, t.snapshot.Schema, t.columns.Hidden, t.files.Pins())
	}
}

// bind types the expressions under the source's columns, and finds the table's.
func (t *target) bind() {
	spec := t.settings.Transform
	t.plan = nil
	if t.selects() {
		t.schema, t.unbound = spec.TableSchema(t.source, *t.layout(t.snapshot.Schema), t.rules)
		if t.unbound != nil {
			return
		}
		t.schema = t.files.MapColumns(t.schema, t.salt)
	}
	if t.transforms() {
		t.plan, t.unbound = spec.Bind(t.source, *t.layout(t.schema), t.files, time.Now())
	}
}

// widenSource gives wider types to the columns that only expressions read, and reports whether any needed one.
func (t *target) widenSource() bool {
	if !t.selects() || !t.settings.Options.Widens() {
		return false
	}
	before := t.settled
	t.settled = t.settings.Transform.WidenSource(before, t.schema, t.rules.Declared, t.shape)
	return !reflect.DeepEqual(before, t.settled)
}

// checkNames refuses a name that no record has had. isFirst says that the stream has had none before this batch.
func (t *target) checkNames(isFirst bool) (err error) {
	if t.plan == nil {
		return nil
	}
	if t.valueless, err = t.plan.CheckNames(t.shape, t.valueless); err != nil || !isFirst {
		return err
	}
	return t.plan.CheckFirstNames(t.shape, t.rules.Declared)
}

// selectNothing takes the list's new columns out of the schema, for a batch with no rows to settle their types.
func (t *target) selectNothing() (err error) {
	t.schema, err = transform.WithMetadata(t.snapshot.Schema, t.rules)
	t.schema = t.files.MapColumns(t.schema, t.salt)
	t.plan = nil
	return err
}

// tableShape returns the evidence in the table's names.
func (t *target) tableShape() *schema.Shape {
	if t.plan == nil {
		return t.shape
	}
	return t.plan.TableShape(t.shape)
}

// tablePath takes the path of a source's field that is selected as it is.
func (t *target) tablePath(path string) string {
	if t.plan == nil {
		return path
	}
	return t.plan.TablePath(path)
}

// exposure takes a path of the source's.
func (t *target) exposure(path string) column.Exposure {
	return t.settings.Transform.ExposureAt(t.source, path)
}

// remember notes the source's columns in a batch's manifest.
func (t *target) remember(m *ledger.Manifest) {
	m.SourceColumns.Valueless = t.valueless
	if t.selects() {
		m.SourceColumns.Schema = transform.Remember(t.source)
	}
}
