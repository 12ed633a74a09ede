package sink

// This file lets row groups end where source files do. Taking a file's rows out
// then leaves the other groups whole, and they are copied without being decoded.

// HasLargeGroup reports whether all rows go into one row group, which would make a good one as it is.
func (w *Writer) HasLargeGroup() bool { return w.splits == nil && w.direct.encoder.HasLargeGroup() }

// Flush ends that row group.
func (w *Writer) Flush() error {
	s := w.direct
	if s.open == nil {
		return nil
	}
	if err := s.encoder.Flush(); err != nil {
		return s.failed(s.open, err)
	}
	return s.closeIfFull()
}
