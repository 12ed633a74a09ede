package datafile

import (
	"errors"
	"fmt"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/parquetfile"
)

// unfitError says that a data file cannot be copied as it is.
type unfitError struct {
	add *delta.Add
	error
}

// IsUnfit reports whether an error says so.
func IsUnfit(err error) bool { return errors.As(err, new(unfitError)) }

// unfit marks the errors that lie in a file's content.
func (s *scanner) unfit(add *delta.Add, err error) error {
	switch {
	case errors.As(err, new(column.RecordError)):
		return unfitError{add, fmt.Errorf("%s has a value that a copy could change, such as a date before 1582 or after 9999", s.location(add))}
	case errors.Is(err, errNoPlace):
		return unfitError{add, fmt.Errorf("%s: %w", s.location(add), err)}
	case errors.Is(err, parquetfile.ErrDamaged), errors.Is(err, delta.ErrUnsupported), errors.As(err, new(TypeError)):
		return unfitError{add, err}
	}
	return err
}
