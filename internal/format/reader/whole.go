package reader

import "io"

// Whole holds one small file at a time, for a reader that needs all of it at once.
type Whole struct{ data []byte }

// Load reads a file of a known size. The bytes are valid until the next call.
func (w *Whole) Load(body io.Reader, size int64) ([]byte, error) {
	if size > int64(cap(w.data)) {
		// Unlike append, make need not clear memory that is new to the process. The next file may be a little larger.
		w.data = make([]byte, size, size+size/4)
	}
	w.data = w.data[:size]
	_, err := io.ReadFull(body, w.data)
	return w.data, err
}
