package compression

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is the most that the zstd program itself reads unasked. It holds for xz too.
const maxWindow = 128 << 20

// Decompressor unpacks one stream or block at a time. It keeps the codecs' state
// between them, since that is costly to allocate. The zero value is ready for use.
type Decompressor struct {
	gzip    gzip.Reader
	zstd    *zstd.Decoder
	deflate io.ReadCloser
	block   bytes.Reader
	buffer  bytes.Buffer
}

// Open returns what a stream unpacks to. The error is for a header that is not sound.
func (d *Decompressor) Open(codec Codec, from io.Reader) (_ io.Reader, err error) {
	switch codec {
	case Gzip:
		return &d.gzip, d.gzip.Reset(from)
	case Bzip2:
		return bzip2.NewReader(from), nil
	case Brotli:
		return brotli.NewReader(from), nil
	case XZ:
		return openXZ(from)
	case Deflate:
		if d.deflate == nil {
			d.deflate = flate.NewReader(from)
		}
		return d.deflate, d.deflate.(flate.Resetter).Reset(from, nil)
	}
	if d.zstd == nil {
		// With no concurrency a Decoder starts no goroutine and needs no Close.
		if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)); err != nil {
			return nil, err
		}
	}
	return d.zstd, d.zstd.Reset(from)
}

// ErrTooLarge says that a block has passed its limit.
var ErrTooLarge = errors.New("it unpacks to more than it may")

// blockReader returns a Buffer where it can, since flate reads one in place. zstd would unpack a Buffer whole, past any limit.
func (d *Decompressor) blockReader(codec Codec, src []byte) io.Reader {
	if codec == Deflate || codec == Gzip {
		d.buffer = *bytes.NewBuffer(src)
		return &d.buffer
	}
	d.block.Reset(src)
	return &d.block
}

// Block appends what a block unpacks to, up to limit bytes, to an empty dst.
func (d *Decompressor) Block(codec Codec, dst, src []byte, limit int) ([]byte, error) {
	if codec == Snappy {
		if n, err := s2.DecodedLen(src); err == nil && n > limit {
			return nil, ErrTooLarge
		}
		return s2.Decode(dst[:cap(dst)], src)
	}
	from, err := d.Open(codec, d.blockReader(codec, src))
	for err == nil && len(dst) <= limit {
		if len(dst) == cap(dst) {
			// Look for the end first, so that a block which just fits does not grow the buffer.
			var next [1]byte
			var n int
			n, err = from.Read(next[:])
			dst = append(dst, next[:n]...)
			continue
		}
		var n int
		n, err = from.Read(dst[len(dst):cap(dst)])
		dst = dst[:len(dst)+n]
	}
	switch {
	case len(dst) > limit:
		return nil, ErrTooLarge
	case err == io.EOF: //nolint:errorlint // a wrapped EOF is a fault
		return dst, nil
	}
	return nil, err
}
