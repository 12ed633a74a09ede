// Package format reads files as records: a reader for each format, behind one
// step that unpacks a file and makes its bytes text.
package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// The formats, as cloudFiles.format names them.
const (
	JSON = "json"
	CSV  = "csv"
)

// Builder is what a reader pushes records into. column.Builder has the contracts.
type Builder interface {
	Object(*column.Record) error
	Header([]schema.Key) (foreign bool, err error)
	Row(*column.Record) error
	Malformed(text []byte) error
	LeaveOut()
}

// Input is a file, or a range of one.
type Input struct {
	Name string
	// Body yields the file's bytes from Start to its end.
	Body io.Reader
	// A range takes the records that begin after Start and at or before End, and
	// guesses where the first begins. An End of 0 is the end of the file.
	Start, End int64
	// Head yields the file from its first byte. A range that starts later needs it.
	Head io.Reader
}

// Extent is where the first record that a range read began, and where the first
// that it left did. The guesses were right if each range's Next is the First of
// the range after it.
type Extent struct {
	First int64 `json:"first"`
	Next  int64 `json:"next"`
}

// Report is what a Reader found out about a file.
type Report struct {
	Extent
	// Dialect describes how the file is written.
	Dialect string `json:"dialect,omitempty"`
	// Commas says that they separate its fields.
	Commas bool `json:"commas,omitempty"`
	// Margins is the text of its title and footer.
	Margins string `json:"margins,omitempty"`
}

// Reader reads files of one format, one at a time, and keeps its buffers.
type Reader struct {
	read    func(Input, Builder) (Extent, error)
	options options.Set
	text    textOpener
	window  window
	record  column.Record
	// Of the file being read.
	dialect string
	commas  bool
	margins []byte
}

// NewReader returns a Reader for the format in the options. CSV files that have
// no header take their names from positional, unless it is empty.
func NewReader(set options.Set, positional []schema.Key) *Reader {
	r := &Reader{options: set, text: textOpener{encoding: options.Encoding.Get(set)}}
	r.window.limit = int(options.MaxRecordBytes.Get(set))
	if options.Format.Get(set) == CSV {
		r.read = newCSVReader(r, positional).read
	} else {
		r.read, r.dialect = newJSONReader(r).read, "JSON"
	}
	return r
}

// Read pushes the input's records into b. Any error that did not come from the
// input or from b is a fault in the file's content, and says where.
func (r *Reader) Read(in Input, b Builder) (Report, error) {
	r.margins = r.margins[:0]
	extent, err := r.read(in, b)
	if refusal := column.RecordError(""); errors.As(err, &refusal) {
		err = r.window.errorf(r.window.pos, "%w", err)
	}
	margins := bytes.ToValidUTF8(bytes.TrimSpace(r.margins[:min(len(r.margins), maxFooter)]), nil)
	return Report{extent, r.dialect + r.text.found, r.commas, string(margins)}, err
}

// open points the window at the start of a file's text.
func (r *Reader) open(body io.Reader) error {
	text, offset, err := r.text.open(body)
	if err != nil {
		return err
	}
	return r.window.reset(text, offset, r.text.decoded)
}

// openRange points the window at the first line after in.Start.
func (r *Reader) openRange(in Input) error {
	body, offset := bufio.NewReader(in.Body), in.Start
	for {
		part, err := body.ReadSlice('\n')
		offset += int64(len(part))
		if err == nil || errors.Is(err, io.EOF) {
			return r.window.reset(body, offset, false)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// Splittable reports whether a file that starts with head can be read in ranges.
func Splittable(set options.Set, head []byte) bool {
	first := bytes.TrimSpace(bytes.TrimPrefix(head, utf8Mark))
	return isUTF8(options.Encoding.Get(set)) && !hasUTF16Mark(head) && compression(head) == "" &&
		(options.Format.Get(set) == CSV || bytes.HasPrefix(first, []byte("{")) && !options.RecordsPath.In(set))
}

// Sniff returns JSON for a file that starts as JSON does, and otherwise nothing.
func Sniff(start []byte) string {
	opener := textOpener{encoding: options.Encoding.Get(nil)}
	if text, _, err := opener.open(bytes.NewReader(start)); err == nil {
		// An error here only says that start is not the whole file.
		if head, _ := io.ReadAll(io.LimitReader(text, HeadSize)); looksLikeJSON(head) {
			return JSON
		}
	}
	return ""
}

// Extension returns a file's extension in lower case, looking through that of a
// compression. An ending such as .2026 or .part-00017 is not an extension.
func Extension(name string) (ext string, compressed bool) {
	for {
		ext = path.Ext(name)
		name = strings.TrimSuffix(name, ext)
		switch ext = strings.ToLower(ext); ext {
		case ".gz", ".gzip", ".zst", ".zstd", ".bz2":
			compressed = true
			continue
		}
		if len(ext) < 2 || len(ext) > 8 || !unicode.IsLetter(rune(ext[1])) {
			return "", compressed
		}
		return ext, compressed
	}
}

// OfExtension returns the format that an extension names, or nothing.
func OfExtension(ext string) string {
	switch ext {
	case ".json", ".jsonl", ".ndjson":
		return JSON
	case ".csv", ".tsv", ".psv":
		return CSV
	}
	return ""
}

func otherFormat(found, wanted string) error {
	return fmt.Errorf("line 1: the content is %s, not %s: leave the file out with --exclude, or load it with another --stream", found, wanted)
}
