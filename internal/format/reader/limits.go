package reader

import (
	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/options"
)

const (
	// bytesPerValue sets a record's most values from its most bytes. It bounds the
	// memory of the Record that lists them.
	bytesPerValue = 16
	// RecordsPerBlock sets the largest page, block or footer from the largest record.
	RecordsPerBlock = 4
)

// Limits bound the memory that one record can take, whatever a file claims.
type Limits struct {
	RecordBytes, Values, Depth, Columns int
	// BlockBytes bounds a part of a file that holds many records and is unpacked whole.
	BlockBytes int
}

// ParseLimits returns those that the options set.
func ParseLimits(set options.Set) Limits {
	recordBytes := int(options.MaxRecordBytes.Get(set))
	return Limits{
		RecordBytes: recordBytes,
		Values:      max(recordBytes/bytesPerValue, 1024),
		Depth:       options.MaxNestingDepth.Get(set),
		Columns:     options.MaxColumns.Get(set),
		BlockBytes:  min(max(RecordsPerBlock*recordBytes, 16<<20), 1<<30),
	}
}

// Check refuses a record in the making that has passed a limit.
func (l *Limits) Check(size, values, depth int) error {
	switch {
	case size > l.RecordBytes || values > l.Values:
		cause := column.Refusef("the record has more than %d bytes or %d values", l.RecordBytes, l.Values)
		return options.MaxRecordBytes.Exceeded(cause)
	case depth > l.Depth:
		return TooDeep(l.Depth)
	}
	return nil
}

// CheckComposed is Check for the record that a Composer is making. Its bytes are
// counted at three quarters, since it writes binary values in base64.
func (l *Limits) CheckComposed(c *column.Composer) error {
	return l.Check(len(c.Data)*3/4, len(c.Values), c.Depth())
}

// TooDeep returns the error for a record that nests past a limit.
func TooDeep(limit int) error {
	return options.MaxNestingDepth.Exceeded(column.Refusef("the record nests more than %d deep", limit))
}
