package task

import (
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/parquetfile/parquetwrite"
)

// maxHeld bounds the encoded columns of a row group whose other columns are copied. Such a group cannot
// end early. A reader keeps well below this by its file's footer, but a footer does not tell all.
const maxHeld = 96 << 20

// groupWriter implements reader.GroupWriter.
type groupWriter struct{ *output }

// groups returns nil unless a reader may copy chunks.
func (o *output) groups() reader.GroupWriter {
	if o.reframer == nil || o.spoiled {
		return nil
	}
	return groupWriter{o}
}

func (w groupWriter) Leaves() []parquetwrite.Leaf { return w.sink.Leaves() }

func (w groupWriter) Reframer() *parquetwrite.Reframer { return w.reframer }

func (w groupWriter) BeginGroup(copied []bool) error {
	w.inGroup = true
	return w.inSink(func() error { return w.sink.BeginGroup(w.ctx, copied) })
}

func (w groupWriter) EndGroup(rows int64, ready []parquetwrite.Chunk) error {
	w.inGroup = false
	return w.inSink(func() error { return w.sink.EndGroup(rows, ready) })
}
