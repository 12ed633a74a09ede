package format

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// HeadSize is how much of a file's start tells what it is.
const HeadSize = 512

// maxZstdWindow is the most that the zstd program itself reads unasked.
const maxZstdWindow = 128 << 20

var utf8Mark = []byte("\xef\xbb\xbf")

func hasUTF16Mark(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

func isUTF8(e encoding.Encoding) bool { return e == unicode.UTF8 }

func compression(head []byte) string {
	s := string(head[:min(len(head), 10)])
	switch {
	case len(s) >= 2 && s[:2] == "\x1f\x8b":
		return "gzip"
	case len(s) >= 4 && (s[:4] == "\x28\xb5\x2f\xfd" || s[0]&0xf0 == 0x50 && s[1:4] == "\x2a\x4d\x18"):
		return "zstd"
	case len(s) == 10 && s[:3] == "BZh" && (s[4:] == "1AY&SY" || s[4:] == "\x17\x72\x45\x38\x50\x90"):
		return "bzip2"
	}
	return ""
}

// binaryFormats are the starts of files that are known not to be text.
var binaryFormats = []struct{ magic, name string }{
	{"PAR1\x15", "Parquet"},
	{"Obj\x01", "Avro"},
	{"ORC\n\x03", "ORC"},
	{"PK\x03\x04", "a zip archive or an Excel workbook"},
	{"\xd0\xcf\x11\xe0", "an old Office file"},
	{"%PDF-", "PDF"},
	{"\xfd7zXZ\x00", "compressed with xz"},
	{"\x1f\x8b", "compressed twice"},
	{"\x89PNG", "an image"},
	{"\xff\xd8\xff", "an image"},
}

// textOpener unpacks files and decodes them to UTF-8.
type textOpener struct {
	encoding      encoding.Encoding
	raw, unpacked bufio.Reader
	gzip          gzip.Reader
	zstd          *zstd.Decoder
	// Of the last file: what was found, in words, and whether a decoder has made its text.
	found   string
	decoded bool
}

// open returns a file's text, and the length of the UTF-8 byte-order mark that
// it left out.
func (o *textOpener) open(body io.Reader) (io.Reader, int64, error) {
	in := &o.raw
	in.Reset(body)
	o.found, o.decoded = "", false
	head, err := peek(in)
	if name := compression(head); name != "" && err == nil {
		in, o.found = &o.unpacked, ", "+name
		in.Reset(o.unpack(name))
		head, err = peek(in)
	}
	if err != nil {
		return nil, 0, err
	}
	for _, f := range binaryFormats {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return nil, 0, otherFormat(f.name, "text")
		}
	}
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	switch {
	case bytes.HasPrefix(head, utf8Mark):
		n, err := in.Discard(len(utf8Mark))
		return in, int64(n), err
	case hasUTF16Mark(head) || !isUTF8(o.encoding):
		if o.decoded = true; hasUTF16Mark(head) {
			o.found += ", UTF-16"
		}
		return transform.NewReader(in, unicode.BOMOverride(o.encoding.NewDecoder())), 0, nil
	case bytes.IndexByte(firstLine, 0) >= 0:
		return nil, 0, errors.New("line 1: the content is binary, not UTF-8 text: if it is UTF-16, set -o encoding=UTF-16LE")
	}
	return in, 0, nil
}

func peek(r *bufio.Reader) ([]byte, error) {
	head, err := r.Peek(HeadSize)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

func (o *textOpener) unpack(name string) io.Reader {
	u := &unpacker{name: name}
	switch name {
	case "gzip":
		u.from, u.err = &o.gzip, o.gzip.Reset(&o.raw)
	case "bzip2":
		u.from = bzip2.NewReader(&o.raw)
	default:
		if o.zstd == nil {
			// With no concurrency a Decoder starts no goroutine and needs no Close.
			o.zstd, u.err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		}
		if u.err == nil {
			u.from, u.err = o.zstd, o.zstd.Reset(&o.raw)
		}
	}
	return u
}

// unpacker gives a decompressor's errors their place.
type unpacker struct {
	name   string
	from   io.Reader
	offset int64
	err    error
}

func (u *unpacker) Read(p []byte) (n int, err error) {
	if u.err == nil {
		n, u.err = u.from.Read(p)
		u.offset += int64(n)
	}
	switch {
	case u.err == nil, errors.Is(u.err, io.EOF):
		return n, u.err
	case errors.Is(u.err, io.ErrUnexpectedEOF):
		return n, fmt.Errorf("offset %d of the unpacked text: the %s data is cut short: replace the file with a whole copy", u.offset, u.name)
	}
	return n, fmt.Errorf("offset %d of the unpacked text: the %s data is damaged (%w): replace the file with a good copy", u.offset, u.name, u.err)
}
