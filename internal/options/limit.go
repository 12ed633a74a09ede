package options

import "fmt"

// LimitError says that some content is past a limit which an option raises.
type LimitError struct {
	Option *Spec
	Cause  error
	// Instead, if set, is a remedy to try first.
	Instead string
}

// Exceeded returns the error for content that is past the limit which the option sets.
func (o *Spec) Exceeded(cause error) LimitError { return LimitError{Option: o, Cause: cause} }

// Or returns e with a remedy to try first.
func (e LimitError) Or(instead string) LimitError {
	e.Instead = instead
	return e
}

func (e LimitError) Error() string {
	if e.Instead != "" {
		return fmt.Sprintf("%v: %s; or raise %s", e.Cause, e.Instead, e.Option.Name)
	}
	return fmt.Sprintf("%v: if it is meant to, raise %s", e.Cause, e.Option.Name)
}

func (e LimitError) Unwrap() error { return e.Cause }
