package sink

import (
	"context"

	"github.com/alluvia-dev/alluvia/internal/parquetfile/parquetwrite"
)

// This file lets several cores encode the row groups of one partition's file.

// NewEncoder returns one that can serve any Writer with this schema and these settings.
func (w *Writer) NewEncoder() *parquetwrite.Encoder { return w.newSeries(nil).encoder }

// Admit sends an Encoder's row groups into the Writer's file, which does not end at FileSize then.
// awaitTurn is called before each is written, and returns once no other Encoder is writing.
func (w *Writer) Admit(ctx context.Context, e *parquetwrite.Encoder, awaitTurn func() error) {
	e.Serve(func() (*parquetwrite.Encoder, error) {
		if err := awaitTurn(); err != nil {
			return nil, err
		}
		return w.direct.encoder, w.direct.ensureOpen(ctx)
	})
}
