package xmlformat

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/unpack"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// A range guesses that its first row is the first text that looks like the start tag of the file's first
// row, and that it has the same ancestors and entities as that. The range before it finds out both.

// maxProlog is how far into a file each of its ranges looks for the first row.
const maxProlog = 16 << 20

// Like any error of a range, these have the file read in one piece.
var (
	errOtherContext = errors.New("the next range's first row has other ancestors or entities than the file's first")
	errDecoded      = errors.New("the file declares an encoding, so its text has other offsets than its bytes")
)

// Splittable reports whether a file that starts with head can be read in ranges.
func Splittable(set options.Set, head []byte) bool {
	x := fileReader{settings: parseSettings(set)}
	if !unpack.IsPlainText(head, x.settings.encoding) || x.open(bytes.NewReader(head), new(reader.State)) != nil {
		return false
	}
	// Only the declaration matters here, which lies before any row or error.
	_ = x.findRow(nil)
	return !x.tokens.Decoded
}

// readLaterRange reads a range that does not start with its file.
func (x *fileReader) readLaterRange(in *reader.Input, b reader.Builder, s *reader.State) (extent reader.Extent, err error) {
	// The first range accounts for what lies before the file's first row.
	err = x.open(io.LimitReader(in.Head, maxProlog), new(reader.State))
	if err == nil {
		err = x.findRow(nil)
	}
	if err != nil {
		return extent, fmt.Errorf("the file's first row was not found: %w", err)
	}
	x.accountIn(s)

	// A row that begins right at Start belongs to the range before.
	if _, err := io.CopyN(io.Discard, in.Body, 1); err != nil {
		return extent, err
	}
	err = x.tokens.Jump(in.Body, in.Start+1-x.markLength)
	if err == nil {
		err = x.findRow(nil)
	}
	switch {
	case errors.Is(err, io.EOF):
		return reader.Extent{First: x.offset(), Next: x.offset()}, nil
	case err != nil:
		return extent, err
	}
	return x.readRows(in, b, s)
}
