package textformat

import (
	"fmt"
	"time"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// binaryReader makes one row of a file's bytes, with Spark's columns.
type binaryReader struct {
	maxBytes int
	whole    reader.Whole
}

// NewBinaryReader returns the reader of binaryFile.
func NewBinaryReader(c reader.Config) reader.Reader {
	return &binaryReader{maxBytes: reader.ParseLimits(c.Options).RecordBytes}
}

func (r *binaryReader) Read(in reader.Input, b reader.Builder, s *reader.State) (_ reader.Extent, err error) {
	s.Dialect = "binary"
	if in.Size > int64(r.maxBytes) {
		return reader.Extent{}, options.MaxRecordBytes.Exceeded(fmt.Errorf("the file has more than %d bytes", r.maxBytes))
	}
	var data []byte
	if !in.Survey {
		if data, err = r.whole.Load(in.Body, in.Size); err != nil {
			return reader.Extent{}, err
		}
	}
	row := fileRow(in, data)
	if err := b.Declare(row.Type); err != nil {
		return reader.Extent{}, err
	}
	return reader.Extent{}, b.Columns(row, 1)
}

func fileRow(in reader.Input, data []byte) *column.Vector {
	row := &column.Vector{Type: schema.StructOf()}
	add := func(name string, kind schema.Kind) *column.Vector {
		f := field(name, kind)
		v := &column.Vector{Name: name, Type: f.Type, Owners: []int32{0}}
		row.Type.Fields = append(row.Type.Fields, f)
		row.Fields = append(row.Fields, v)
		return v
	}
	path := add("path", schema.String)
	path.Bytes = []byte(in.Location)
	path.EndBytes()

	add("modificationTime", schema.Timestamp).AddTime(in.Modified.Truncate(time.Microsecond))
	add("length", schema.Long).Ints = []int64{in.Size}

	content := add("content", schema.Binary)
	content.Bytes = data
	content.EndBytes()
	return row
}
