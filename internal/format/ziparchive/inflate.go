package ziparchive

import (
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

// inflaters has those that have reached a member's end. To make one takes longer than to read a small member.
var inflaters sync.Pool

// inflater reads a member that is packed with deflate.
type inflater struct {
	// from is nil after the member's end.
	from io.Reader
}

func newInflater(packed io.Reader) io.ReadCloser {
	used, ok := inflaters.Get().(io.Reader)
	if !ok || used.(flate.Resetter).Reset(packed, nil) != nil {
		used = flate.NewReader(packed)
	}
	return io.NopCloser(&inflater{from: used})
}

func (i *inflater) Read(p []byte) (int, error) {
	if i.from == nil {
		return 0, io.EOF
	}
	n, err := i.from.Read(p)
	if err == io.EOF {
		inflaters.Put(i.from)
		i.from = nil
	}
	return n, err
}
