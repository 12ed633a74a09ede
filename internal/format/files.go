package format

import (
	"github.com/alluvia-dev/alluvia/internal/format/payload"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/unpack"
	"github.com/alluvia-dev/alluvia/internal/format/ziparchive"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

type (
	// Input is a file, or a range of one.
	Input = reader.Input
	// Builder is what a Reader pushes records into.
	Builder = reader.Builder
	// Report is what a Reader found out about a file.
	Report = reader.Report
)

// Reader reads files of one format, one at a time, and keeps its buffers.
type Reader struct {
	files       reader.Reader
	unpackRatio int64
	state       reader.State
}

// NewReader returns a Reader for the format in the options, or for JSON if they name none for files.
// CSV files and sheets that have no header take their names from positional, unless it is empty.
func NewReader(set options.Set, positional []schema.Key) *Reader {
	format := named(options.Format.Get(set))
	if format.files == nil {
		format = named(JSON)
	}
	files := format.files(reader.Config{Options: set, Positional: positional, Extensions: format.extensions})
	if format.zipped {
		files = ziparchive.Wrap(unpack.Ahead(files), format.extensions)
	}
	if format.payloads {
		files = payload.Wrap(files, set)
	}
	return &Reader{files: files, unpackRatio: int64(options.MaxUnpackRatio.Get(set))}
}

// Read pushes the input's records into b. Any error that did not come from the
// input or from b is a fault in the file's content, and says where.
func (r *Reader) Read(in Input, b Builder) (Report, error) {
	r.state.Reset(r.unpackRatio)
	r.state.File = in.Name
	r.state.End = in.End
	r.state.Known = in.Habits
	in.State = &r.state
	extent, err := r.files.Read(in, b, &r.state)
	return r.state.Report(extent), err
}

// Malformed says where the malformed record is that the Builder is being given. It has no cause.
func (r *Reader) Malformed() reader.Malformation {
	return reader.Malformation{Member: r.state.Member, Line: r.state.Cursor.CurrentLine()}
}
