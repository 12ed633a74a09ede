package task

import (
	"errors"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

var errEnough = errors.New("enough rows")

// limited is a format.Builder that ends a file with errEnough once it has so many rows.
type limited struct {
	builder *column.Builder
	rows    int64
}

func (l limited) Declare(t schema.Type) error { return l.builder.Declare(t) }

func (l limited) Header(keys []schema.Key) (foreign bool, err error) { return l.builder.Header(keys) }

func (l limited) LeaveOut() { l.builder.LeaveOut() }

func (l limited) CountKnown(names []string) (found, known int) { return l.builder.CountKnown(names) }

func (l limited) EnterSheet(name string) { l.builder.EnterSheet(name) }

func (l limited) SeekRow(index int64) { l.builder.SeekRow(index) }

func (l limited) Object(r *column.Record) error { return l.check(l.builder.Object(r)) }

func (l limited) Row(r *column.Record) error { return l.check(l.builder.Row(r)) }

func (l limited) Columns(v *column.Vector, rows int) error {
	return l.check(l.builder.Columns(v, rows))
}

func (l limited) Offer(v *column.Vector, rows int) (taken bool, err error) {
	// Records end at the very row, so that what follows it is no evidence.
	counts := l.builder.Counts()
	if counts.Rows+counts.Dropped+int64(rows) >= l.rows {
		return false, nil
	}
	return l.builder.Offer(v, rows)
}

func (l limited) Malformed(text []byte) error { return l.check(l.builder.Malformed(text)) }

// check takes the result of adding rows.
func (l limited) check(err error) error {
	if counts := l.builder.Counts(); err == nil && counts.Rows+counts.Dropped >= l.rows {
		return errEnough
	}
	return err
}
