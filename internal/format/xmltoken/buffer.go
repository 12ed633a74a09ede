package xmltoken

import (
	"bytes"
	"errors"
	"io"

	"github.com/alluvia-dev/alluvia/internal/format/content"
)

const (
	// firstRead is small, since often only the start of a text is wanted. Reads then grow to bufferSize.
	firstRead = 4 << 10
	// bufferSize stays within a core's cache. Only a longer token makes the buffer grow.
	bufferSize = 128 << 10
	// padding is how many zeros follow the text. XML allows none, so each scan stops there, and whole words can be read.
	padding = 16
)

// buffer is the stretch of a text that is in memory.
type buffer struct {
	// bytes has the text up to end, and then the padding.
	bytes []byte
	// start is where the last token began, and pos where the next does. allowed is how far pos may go.
	start, pos, end, allowed int

	source    io.Reader
	sourceErr error
	readSize  int
	// offset and lines count what has been dropped.
	offset, lines int64
}

func (b *buffer) restart(source io.Reader, offset int64) {
	kept := b.bytes
	if cap(kept) == 0 || cap(kept) > bufferSize+padding {
		kept = make([]byte, firstRead+padding)
	}
	*b = buffer{bytes: kept, source: source, readSize: firstRead, offset: offset}
	b.cut(0)
}

// cut ends the text in memory at a position.
func (b *buffer) cut(end int) {
	b.end = end
	b.bytes = b.bytes[:end+padding]
	clear(b.bytes[end:])
}

// rest returns the text from pos on.
func (b *buffer) rest() []byte { return b.bytes[b.pos:b.end] }

// fill drops the text before pos, and reads on. A failure to read is kept until the text before it has been scanned.
func (b *buffer) fill() {
	kept := b.rest()
	b.lines = b.line() - 1
	b.offset += int64(b.pos)
	b.allowed -= b.pos
	b.start = 0
	b.pos = 0

	// A long token is scanned again after each read, so those have to grow.
	size := len(kept) + max(min(3*len(kept), b.allowed-len(kept)), firstRead)
	size = max(size, b.readSize)
	b.readSize = min(4*b.readSize, bufferSize)
	if size+padding > cap(b.bytes) {
		b.bytes = make([]byte, size+padding)
	}
	room := b.bytes[:size]
	end := copy(room, kept)
	for end < size && b.sourceErr == nil {
		var n int
		n, b.sourceErr = b.source.Read(room[end:])
		end += n
	}
	b.cut(end)
}

// isAtEOF reports whether the buffer reaches the end of the text.
func (b *buffer) isAtEOF() bool { return errors.Is(b.sourceErr, io.EOF) }

// line returns the number of the line at pos.
func (b *buffer) line() int64 { return 1 + b.lines + int64(bytes.Count(b.bytes[:b.pos], []byte("\n"))) }

// unread gives up the text from pos on, and returns a reader of it.
func (b *buffer) unread() io.Reader {
	var after io.Reader = failedReader{b.sourceErr}
	if b.sourceErr == nil {
		after = b.source
	}
	rest := bytes.NewReader(bytes.Clone(b.rest()))
	b.sourceErr = nil
	b.cut(b.pos)
	return io.MultiReader(rest, after)
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// Head returns the text's first bytes, before any token has been read. A failure to read them is left for Next.
func (t *Reader) Head() []byte {
	t.fill()
	return t.bytes[:min(t.end, content.HeadSize)]
}
