package sink

import (
	"context"

	"github.com/alluvia-dev/alluvia/internal/parquetfile/parquetwrite"
)

// This file writes row groups in which some columns are copied, already encoded, from other files.

// Leaves returns the columns that the Writer's files have.
func (w *Writer) Leaves() []parquetwrite.Leaf { return w.layout.Leaves }

// Takes reports whether such a chunk can be copied in. None can while rows are split among partitions.
func (w *Writer) Takes(c parquetwrite.Chunk) bool {
	return w.splits == nil && w.direct.encoder.Takes(c)
}

// BeginGroup starts a row group in which the marked leaves are ready-made. Write then gives the others their rows.
func (w *Writer) BeginGroup(ctx context.Context, copied []bool) error {
	s := w.direct
	if err := s.ensureOpen(ctx); err != nil {
		return err
	}
	s.inGroup = true
	if err := s.encoder.BeginGroup(copied); err != nil {
		return s.failed(s.open, err)
	}
	return nil
}

// EndGroup writes that row group. ready has an entry for each leaf, and the marked ones need their Bounds.
func (w *Writer) EndGroup(rows int64, ready []parquetwrite.Chunk) error {
	s := w.direct
	s.inGroup = false
	if err := s.encoder.EndGroup(rows, ready); err != nil {
		return s.failed(s.open, err)
	}
	return s.closeIfFull()
}
