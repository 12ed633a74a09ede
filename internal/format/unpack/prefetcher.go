package unpack

import "io"

// Prefetcher reads one stream at a time on a spare core, and keeps its buffers. The zero value is ready for use.
type Prefetcher struct{ body ahead }

// With gives read a reader of a stream. Nothing else may touch what the stream uses until With returns.
func (p *Prefetcher) With(stream io.Reader, read func(io.Reader) error) error {
	p.body = ahead{from: stream, buffers: p.body.buffers}
	defer p.body.stop()
	return read(&p.body)
}
