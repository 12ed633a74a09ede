package readahead

import (
	"cmp"
	"io"
	"slices"
)

// Hold turns to a file that is in memory. The Reader must not be Reset afterwards, since that would write into data.
func (r *Reader) Hold(data []byte) { *r = Reader{size: int64(len(data)), data: data} }

// LookAhead has requests take ahead bytes if they can, without looking past end.
func (r *Reader) LookAhead(ahead, end int64) {
	r.ahead = ahead
	r.end = end
}

// Reserve makes room for a Load of so many bytes, and for later ones that are a little larger. It may drop what is held.
func (r *Reader) Reserve(size int64) {
	size += 2 * Alignment
	if int64(cap(r.data)) < size {
		r.data = make([]byte, 0, size+size/8)
	}
}

// View returns the bytes between two offsets without copying them. They are valid until the Reader makes another request.
func (r *Reader) View(from, to int64) ([]byte, error) {
	if from < 0 || to > r.size {
		return nil, io.ErrUnexpectedEOF
	}
	if !r.Holds(from, to) {
		if err := r.slide(from, max(to, min(from+r.ahead, r.end))); err != nil {
			return nil, err
		}
	}
	return r.data[from-r.offset : to-r.offset], nil
}

// slide is Load, but does not ask again for the first bytes if they are held.
func (r *Reader) slide(from, to int64) error {
	if !r.Holds(from, from+1) {
		return r.Load(from, to)
	}
	from -= from % Alignment
	to = min((to+Alignment-1)/Alignment*Alignment, r.size)
	kept := copy(r.data, r.data[from-r.offset:])
	r.offset = from
	r.data = slices.Grow(r.data[:kept], int(to-from)-kept)[:to-from]
	if n, err := r.file.ReadAt(r.data[kept:], from+int64(kept)); kept+n < len(r.data) {
		r.data = r.data[:0]
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return nil
}
