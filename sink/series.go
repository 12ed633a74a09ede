package sink

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/parquetfile/parquetwrite"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// series writes the files of one partition, one after the other.
type series struct {
	writer    *Writer
	partition delta.Partition
	folder    string // with its last slash
	codecName string
	encoder   *parquetwrite.Encoder

	open *file
	done []delta.DataFile
	// inGroup says that the open file has a row group with ready-made chunks, so it cannot end.
	inGroup bool
	// sources numbers the source files of the batches, and source is the number of the last row's.
	sources sourceCounter
	source  int
}

// sourceCounter gives each source file that some batches end with a new number.
type sourceCounter struct {
	number int
	last   string
}

func (c *sourceCounter) see(b *column.Batch) {
	if source := b.LastSourceFile(); string(source) != c.last {
		c.last = string(source)
		c.number++
	}
}

// file is one data file in the making.
type file struct {
	path  string
	out   storage.Writer
	stats *statistics
}

func (w *Writer) newSeries(p delta.Partition) *series {
	property := w.settings.Properties[delta.Codec]
	codec, name := codecOf(property)
	// Codecs are mixed, and differences encoded, only in a table that Alluvia made and that asks for nothing else.
	keepsOldEncodings := w.settings.Properties["delta.parquet.format.version"] == "1.0.0"
	adaptive := property == "" && w.settings.Created() && !keepsOldEncodings
	encoder := parquetwrite.NewEncoder(w.layout, parquetwrite.Settings{Codec: codec, Adaptive: adaptive, GroupSize: w.groupSize})
	return &series{writer: w, partition: p, codecName: name, encoder: encoder}
}

// codecOf returns a table's codec, and its part of a file's name.
func codecOf(property string) (compress.Codec, string) {
	switch strings.ToLower(property) {
	case "none", "uncompressed":
		return &parquet.Uncompressed, ""
	case "gzip":
		return &parquet.Gzip, ".gz"
	case "zstd":
		return &parquet.Zstd, ".zstd"
	case "lz4", "lz4_raw":
		return &parquet.Lz4Raw, ".lz4raw"
	}
	return parquetwrite.Snappy, ".snappy"
}

// ensureOpen starts a file, unless one is open.
func (s *series) ensureOpen(ctx context.Context) error {
	if s.open != nil {
		return nil
	}
	path := s.folder + delta.FilePrefix + uuid.NewString() + s.codecName + ".parquet"
	out, err := s.writer.store.Create(ctx, path)
	if err != nil {
		return err
	}
	s.open = &file{path: path, out: out, stats: newStatistics(s.writer.layout.Leaves, s.writer.indexed)}
	s.encoder.Start(out, s.open.stats.add)
	return nil
}

func (s *series) write(ctx context.Context, r rows, count int) error {
	if err := s.endGroupBefore(r); err != nil {
		return err
	}
	if err := s.ensureOpen(ctx); err != nil {
		return err
	}
	if err := s.encoder.Write(r, count); err != nil {
		return s.failed(s.open, err)
	}
	return s.closeIfFull()
}

// endGroupBefore ends a large row group if some rows bring another source file. Taking a
// file's rows out then leaves most groups whole, and those are copied without being decoded.
func (s *series) endGroupBefore(r rows) error {
	before := s.source
	switch r := r.(type) {
	case *column.Batch:
		s.sources.see(r)
		s.source = s.sources.number
	case *segmentDecoder:
		s.source = r.source
	}
	if s.source == before || s.open == nil || !s.encoder.HasLargeGroup() {
		return nil
	}
	if err := s.encoder.Flush(); err != nil {
		return s.failed(s.open, err)
	}
	return s.closeIfFull()
}

func (s *series) closeIfFull() error {
	if s.inGroup || s.encoder.Size() < s.writer.FileSize {
		return nil
	}
	return s.close()
}

func (s *series) failed(f *file, err error) error {
	return fmt.Errorf("write %s: %w", s.writer.store.Location(f.path), err)
}

// close ends the open file, if there is one.
func (s *series) close() error {
	if s.open == nil {
		return nil
	}
	if err := s.encoder.Finish(); err != nil {
		return s.failed(s.open, err)
	}
	return s.commit(s.open.stats.json(s.encoder.Rows()))
}

// commit makes the open file durable, once the encoder has finished it.
func (s *series) commit(stats string) error {
	f := s.open
	s.open = nil
	defer f.out.Abort()
	// The file is listed first, since it may land even after an error. Abort then deletes it.
	s.done = append(s.done, delta.DataFile{Path: f.path, Size: s.encoder.Size(), Rows: s.encoder.Rows(), Stats: stats, Partition: s.partition})
	if err := f.out.Commit(); err != nil {
		return s.failed(f, err)
	}
	return nil
}

func (s *series) abort() {
	if s.open != nil {
		s.open.out.Abort()
		s.open = nil
	}
}
