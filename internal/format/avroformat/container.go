// Package avroformat reads Avro's container files, and messages that are one Avro value each.
package avroformat

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/compression"
	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/unpack"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file reads Avro's container: a header, and blocks that each end in its marker.
// The library's own reader gives only Go values, and cannot start inside a file.

const markerSize = 16

// codecs has the compressions by their names in a header.
var codecs = map[string]compression.Codec{
	"":          compression.None,
	"null":      compression.None,
	"deflate":   compression.Deflate,
	"snappy":    compression.Snappy,
	"zstandard": compression.Zstd,
	"bzip2":     compression.Bzip2,
	"xz":        compression.XZ,
}

type fileReader struct {
	settings *settings
	unpacker unpack.Unpacker
	decoder  decoder
	filler   *filler
	blocks   compression.Decompressor
	packed   bytes.Buffer
	block    []byte
	// schemaText is the schema that the decoder has.
	schemaText string

	// These are of the file being read.
	state  *reader.State
	in     *bufio.Reader
	offset int64
	codec  compression.Codec
	// Each block ends in the marker. blockEnd is what the latest one ended in.
	marker, blockEnd [markerSize]byte
}

// NewReader returns the reader of Avro files.
func NewReader(c reader.Config) reader.Reader {
	s := parseSettings(c.Options)
	return &fileReader{settings: s, decoder: decoder{settings: s}}
}

// Splittable reports whether a file that starts with head can be read in ranges.
func Splittable(_ options.Set, head []byte) bool { return content.Binary(head) == content.Avro }

// Read takes the blocks that begin after the input's start, and at or before its end.
func (a *fileReader) Read(in reader.Input, b reader.Builder, s *reader.State) (extent reader.Extent, err error) {
	a.state = s
	a.decoder.unread = &s.Unread
	if err := a.readHeader(in.Beginning(), in.Table); err != nil {
		return extent, err
	}
	if err := b.Declare(a.decoder.declared); err != nil {
		return extent, err
	}
	if in.Start > 0 {
		if err := a.findBlock(in); err != nil {
			return extent, err
		}
	}
	extent.First = a.offset
	err = a.readBlocks(in.End, b)
	extent.Next = a.offset
	return extent, err
}

// readBlocks reads on while the marker before a block starts before end. An end of 0 is that of the file.
func (a *fileReader) readBlocks(end int64, b reader.Builder) error {
	for end == 0 || a.offset-markerSize < end {
		_, err := a.in.Peek(1)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := a.readBlock(b); err != nil {
			return err
		}
	}
	return nil
}

// ReadByte counts what binary.ReadVarint takes.
func (a *fileReader) ReadByte() (byte, error) {
	a.offset++
	return a.in.ReadByte()
}

// readBytes reads a length and that many bytes. The buffer grows only as they arrive.
func (a *fileReader) readBytes() ([]byte, error) {
	size, err := binary.ReadVarint(a)
	if err != nil {
		return nil, err
	}
	if size < 0 || size > int64(a.settings.limits.BlockBytes) {
		return nil, fmt.Errorf("it claims %d bytes, and maxRecordBytes allows a block %d", size, a.settings.limits.BlockBytes)
	}
	a.packed.Reset()
	a.offset += size
	_, err = io.CopyN(&a.packed, a.in, size)
	return a.packed.Bytes(), err
}

func (a *fileReader) readMarker(marker *[markerSize]byte) error {
	a.offset += markerSize
	_, err := io.ReadFull(a.in, marker[:])
	return err
}

// explain gives the error from reading a part of the file its place and its remedy.
func explain(what string, err error) error {
	switch {
	case unpack.IsDamage(err):
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the file ends inside %s, so it is cut short: replace it with a whole copy", what)
	}
	return reader.Damaged(what, err)
}

func (a *fileReader) readHeader(body io.Reader, table schema.Type) (err error) {
	var head []byte
	if a.in, head, err = a.unpacker.Open(body, a.state); err != nil {
		return err
	}
	const magic = "Obj\x01"
	if content.Binary(head) != content.Avro && !strings.HasPrefix(magic, string(head)) {
		return content.Mismatch(content.Describe(head), "an Avro container file")
	}
	a.offset = int64(len(magic))
	metadata := map[string]string{}
	_, err = a.in.Discard(len(magic))
	if err == nil {
		err = a.readMetadata(metadata)
	}
	if err == nil {
		err = a.readMarker(&a.marker)
	}
	if err != nil {
		return explain("the Avro header", err)
	}
	var known bool
	a.codec, known = codecs[metadata["avro.codec"]]
	if !known {
		return fmt.Errorf("the Avro codec %.40q is not supported: write the file with deflate, snappy, zstandard, bzip2 or xz", metadata["avro.codec"])
	}
	a.state.Dialect = strings.TrimSuffix("Avro, "+string(a.codec), ", ")
	a.decoder.calendar = a.settings.rebase.Calendar(func(key string) (string, bool) {
		value, ok := metadata[key]
		return value, ok
	})
	return a.setSchema(metadata["avro.schema"], table)
}

// setSchema does nothing while files have the same one.
func (a *fileReader) setSchema(text string, table schema.Type) error {
	if text == a.schemaText && text != "" {
		return nil
	}
	a.schemaText = ""
	d := &a.decoder
	writer, err := parseAvro(encodingOnly(text), a.settings)
	if err != nil {
		return reader.Damaged("the Avro schema", err)
	}
	if err := d.setSchema(writer); err != nil {
		return err
	}
	if err := d.matchColumns(branchAliases(d.wanted, a.settings), table, false); err != nil {
		return err
	}
	a.filler = newFiller(d)
	a.schemaText = text
	return nil
}

func (a *fileReader) readMetadata(metadata map[string]string) error {
	for {
		count, err := binary.ReadVarint(a)
		if count < 0 && err == nil {
			count = -count
			_, err = binary.ReadVarint(a)
		}
		if count == 0 || err != nil {
			return err
		}
		for range count {
			text, err := a.readBytes()
			key := string(text)
			if err == nil {
				text, err = a.readBytes()
			}
			if err != nil {
				return err
			}
			if a.offset > int64(a.settings.limits.BlockBytes) {
				return errors.New("it has no end")
			}
			metadata[key] = string(text)
		}
	}
}

// findBlock moves past the first marker that starts in the range.
func (a *fileReader) findBlock(in reader.Input) error {
	a.in.Reset(a.state.Meter.CountPacked(in.Body))
	a.offset = in.Start
	for {
		data, err := a.in.Peek(a.in.Size())
		if i := bytes.Index(data, a.marker[:]); i >= 0 {
			a.skipBuffered(i + markerSize)
			return nil
		}
		if errors.Is(err, io.EOF) {
			a.skipBuffered(len(data))
			return nil
		}
		if err != nil {
			return err
		}
		// The last bytes may be the start of a marker.
		a.skipBuffered(len(data) - markerSize + 1)
	}
}

func (a *fileReader) skipBuffered(n int) {
	_, _ = a.in.Discard(n) // It cannot fail for bytes that have been peeked at.
	a.offset += int64(n)
}

// blockAt names a block in an error, by its offset.
type blockAt int64

func (b blockAt) String() string { return fmt.Sprintf("the block at offset %d", int64(b)) }

func (a *fileReader) readBlock(b reader.Builder) error {
	block := blockAt(a.offset)
	var data []byte
	count, err := binary.ReadVarint(a)
	if err == nil {
		data, err = a.readBytes()
	}
	if err == nil {
		err = a.readMarker(&a.blockEnd)
	}
	if err != nil {
		return explain(block.String(), err)
	}
	if a.blockEnd != a.marker || count < 0 {
		return reader.Damaged(block.String(), errors.New("it does not end in the file's marker"))
	}
	data, err = a.unpackRecords(data)
	if err == nil {
		err = a.state.Meter.Add(max(int64(len(data)), count))
	}
	if err != nil {
		return reader.Damaged(block.String(), err)
	}
	return a.readRecords(block, data, count, b)
}

// readRecords offers the builder a block's rows as columns, and gives it those that it has not taken as records.
func (a *fileReader) readRecords(block blockAt, data []byte, count int64, b reader.Builder) error {
	taker, takesColumns := b.(column.Taker)
	for done := int64(0); done < count; {
		end := count
		if takesColumns {
			rows, rest, taken := a.filler.fillRows(data, count-done)
			end = done + int64(rows)
			var err error
			if taken {
				taken, err = taker.Offer(a.filler.rows, rows)
			}
			if err != nil {
				return block.locate(done, err)
			}
			if taken {
				done = end
				data = rest
			}
		}
		for ; done < end; done++ {
			if err := a.decoder.decodeRow(data); err != nil {
				return reader.Damaged(block.record(done), err)
			}
			data = a.decoder.data
			if err := b.Object(&a.decoder.composer.Record); err != nil {
				return block.locate(done, err)
			}
		}
	}
	if len(data) > 0 {
		return reader.Damaged(block.String(), errors.New("it has bytes after its last record"))
	}
	return nil
}

// record names the one that has so many before it.
func (b blockAt) record(index int64) string { return fmt.Sprintf("record %d of %s", index+1, b) }

// locate adds the place to a builder's refusal of a record. It returns any other error as it is.
func (b blockAt) locate(index int64, err error) error {
	if column.IsRefusal(err) {
		return fmt.Errorf("%s: %w", b.record(index), err)
	}
	return err
}

func (a *fileReader) unpackRecords(data []byte) (_ []byte, err error) {
	if a.codec == compression.None || len(data) == 0 {
		return data, nil
	}
	var sum []byte
	if a.codec == compression.Snappy {
		// A checksum of the unpacked bytes follows the block.
		end := max(len(data)-crc32.Size, 0)
		data, sum = data[:end], data[end:]
	}
	a.block, err = a.blocks.Block(a.codec, a.block[:0], data, a.settings.limits.BlockBytes)
	switch {
	case errors.Is(err, compression.ErrTooLarge):
		return nil, options.MaxRecordBytes.Exceeded(column.Refusef("it unpacks to more than %d bytes", a.settings.limits.BlockBytes))
	case err == nil && sum != nil && binary.BigEndian.Uint32(sum) != crc32.ChecksumIEEE(a.block):
		return nil, errors.New("its checksum is wrong")
	}
	return a.block, err
}
