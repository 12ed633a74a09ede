package unpack

import (
	"io"

	"github.com/alluvia-dev/alluvia/internal/cores"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
)

const (
	// aheadAfter is how much of a stream is unpacked on demand, so that a small one starts no goroutine.
	aheadAfter = 1 << 20
	// So many chunks may be unpacked and not yet read.
	aheadChunks = 16
	chunkSize   = 256 << 10
)

// Ahead makes a reader of text have a large input unpacked on a spare core while it parses. That is
// for an input from Watch. Meanwhile the reader must leave the State's Meter alone, but for its Ratio.
func Ahead(text reader.Reader) reader.Reader { return &aheadReader{text: text} }

type aheadReader struct {
	text     reader.Reader
	unpacker Unpacker
	body     ahead
}

func (r *aheadReader) Read(in reader.Input, b reader.Builder, s *reader.State) (reader.Extent, error) {
	if !isUnpacked(in.Body) {
		return r.text.Read(in, b, s)
	}
	// An archive's member may be compressed itself. All layers have to be on one goroutine, since they share the Meter.
	body, _, err := r.unpacker.Open(in.Body, s)
	if err != nil {
		return reader.Extent{}, err
	}
	packing := s.Packing
	s.Packing = ""
	r.body = ahead{from: body, buffers: r.body.buffers}
	defer r.body.stop()
	in.Body = &r.body
	extent, err := r.text.Read(in, b, s)
	s.Packing = packing + s.Packing
	return extent, err
}

// ahead gives the bytes of a stream, and then its error or its panic, as the stream itself would.
type ahead struct {
	from io.Reader
	// direct counts the bytes that were read before the goroutine started.
	direct  int64
	buffers *[aheadChunks][chunkSize]byte

	// These are nil until it starts. Each buffer is in one channel, or with one of the two goroutines.
	empty   chan []byte
	full    chan chunk
	stopped chan struct{}
	current chunk
}

type chunk struct {
	buffer []byte
	// data is the part of buffer that has not been read, and err or panicked is what follows it.
	data     []byte
	err      error
	panicked any
}

func (a *ahead) Read(p []byte) (int, error) {
	if a.full == nil {
		if a.direct < aheadAfter || !cores.Spare() {
			n, err := a.from.Read(p)
			a.direct += int64(n)
			return n, err
		}
		a.start()
	}
	for len(a.current.data) == 0 {
		switch {
		case a.current.panicked != nil:
			panic(a.current.panicked)
		case a.current.err != nil:
			return 0, a.current.err
		case a.current.buffer != nil:
			a.empty <- a.current.buffer
		}
		a.current = <-a.full
	}
	n := copy(p, a.current.data)
	a.current.data = a.current.data[n:]
	return n, nil
}

func (a *ahead) start() {
	if a.buffers == nil {
		a.buffers = new([aheadChunks][chunkSize]byte)
	}
	a.empty = make(chan []byte, aheadChunks)
	a.full = make(chan chunk, aheadChunks)
	a.stopped = make(chan struct{})
	for i := range a.buffers {
		a.empty <- a.buffers[i][:]
	}
	go a.run()
}

func (a *ahead) run() {
	defer close(a.full)
	for {
		select {
		case <-a.stopped:
			return
		case buffer := <-a.empty:
			c := a.fill(buffer)
			a.full <- c
			if c.err != nil || c.panicked != nil {
				return
			}
		}
	}
}

func (a *ahead) fill(buffer []byte) (c chunk) {
	defer func() { c.panicked = recover() }()
	c.buffer = buffer
	for len(c.data) < len(buffer) && c.err == nil {
		var n int
		n, c.err = a.from.Read(buffer[len(c.data):])
		c.data = buffer[:len(c.data)+n]
	}
	return c
}

// stop returns once the goroutine, if there is one, has left the stream.
func (a *ahead) stop() {
	if a.full == nil {
		return
	}
	close(a.stopped)
	for range a.full { //nolint:revive // The chunks that were not read are dropped.
	}
}
