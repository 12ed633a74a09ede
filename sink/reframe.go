package sink

import "github.com/alluvia-dev/alluvia/internal/parquetfile/parquetwrite"

// NewReframer returns what makes chunks for EndGroup of another writer's pages. It is nil while rows are split among partitions.
func (w *Writer) NewReframer() *parquetwrite.Reframer {
	if w.splits != nil {
		return nil
	}
	return w.direct.encoder.NewReframer()
}

// Held returns the bytes that the row group which BeginGroup started has in memory.
func (w *Writer) Held() int64 { return w.direct.encoder.Held() }
