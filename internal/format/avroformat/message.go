package avroformat

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/avro"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/format/leftout"
	"github.com/alluvia-dev/alluvia/internal/format/message"
	"github.com/alluvia-dev/alluvia/schema"
)

// messageReader reads single values of one schema.
type messageReader struct {
	decoder decoder
	filler  *filler
	// unsized says that a message is bytes with no length before them. sized then takes a copy that has one.
	unsized bool
	sized   []byte
}

// NewMessageReader returns the reader for the schema in the option schemaFile, or else in avroSchema.
func NewMessageReader(c message.Config) (message.Reader, error) {
	s := parseMessageSettings(c)
	text := []byte(s.readerSchema)
	name, noFile := c.SchemaFile()
	if noFile == nil {
		text = c.Files[name]
	} else if len(text) == 0 {
		return nil, noFile
	}
	r, err := newMessageReader(c, s, string(content.TrimMark(text)))
	if err != nil {
		return nil, message.BadSchemaFile(err)
	}
	return r, nil
}

// NewCompiler returns what makes readers of registered schemas.
func NewCompiler(c message.Config) message.Compiler {
	s := parseMessageSettings(c)
	return func(d message.Definition, _ []int) (message.Reader, error) {
		text, err := inlineReferences(d)
		if err != nil {
			return nil, err
		}
		m, err := newMessageReader(c, s, text)
		if err != nil {
			return nil, err
		}
		// Confluent's serializers write such a message as it is, and not as Avro would.
		m.unsized = m.decoder.written.kind == avroBytes && !c.SizedBytes
		return m, nil
	}
}

// inlineReferences returns a registered schema's text with what it refers to inside it.
func inlineReferences(d message.Definition) (string, error) {
	if len(d.References) == 0 {
		return d.Text, nil
	}
	var cache avro.SchemaCache
	for _, source := range d.References {
		if _, err := cache.Parse(encodingOnly(source.Text), avro.WithLaxNames(nil)); err != nil {
			return "", err
		}
	}
	parsed, err := cache.Parse(encodingOnly(d.Text), avro.WithLaxNames(nil))
	if err != nil {
		return "", err
	}
	return parsed.String(), nil
}

func newMessageReader(c message.Config, s *settings, writerSchema string) (*messageReader, error) {
	noMetadata := func(string) (string, bool) { return "", false }
	// A message has no report, so no one reads what its decoder leaves out.
	m := &messageReader{decoder: decoder{settings: s, unread: &leftout.Unread{}, calendar: s.rebase.Calendar(noMetadata)}}
	writer, err := parseAvro(encodingOnly(writerSchema), s)
	if err != nil {
		return nil, fmt.Errorf("it is no Avro schema (%w)", err)
	}
	if err := m.decoder.setSchema(writer); err != nil {
		return nil, err
	}
	if err := m.decoder.matchColumns(m.knownAliases(c), c.Table, c.IsKey()); err != nil {
		return nil, err
	}
	m.filler = newFiller(&m.decoder)
	return m, nil
}

// knownAliases returns those of this schema and of the others that the stream has met.
func (m *messageReader) knownAliases(c message.Config) schema.Aliases {
	d := &m.decoder
	if d.settings.readerSchemaGiven { // It names the columns, and has aliases of its own.
		return nil
	}
	own := aliases(d.written, d.settings).With(inherited(d.written, c.Aliases))
	if len(own) > 0 && c.NoteAliases != nil {
		c.NoteAliases(own)
	}
	return c.Aliases.With(own)
}

func (m *messageReader) Type() (schema.Type, bool) {
	d := &m.decoder
	if d.wrapped {
		return d.declared.Fields[0].Type, true
	}
	return d.declared, true
}

// encoded returns a message as Avro would have written it.
func (m *messageReader) encoded(data []byte) []byte {
	if !m.unsized {
		return data
	}
	m.sized = binary.AppendVarint(m.sized[:0], int64(len(data)))
	m.sized = append(m.sized, data...)
	return m.sized
}

func (m *messageReader) Fill(data []byte) *column.Vector {
	_, rest, ok := m.filler.fillRows(m.encoded(data), 1)
	if !ok || len(rest) > 0 {
		return nil
	}
	return m.filler.rows
}

func (m *messageReader) Read(data []byte) (message.Message, error) {
	d := &m.decoder
	switch err := d.decodeRow(m.encoded(data)); {
	case errors.Is(err, errPastBlock):
		return message.Message{}, errors.New("it ends too soon")
	case err != nil:
		return message.Message{}, err
	case len(d.data) > 0:
		return message.Message{}, errors.New("it has bytes to spare")
	}
	record := &d.composer.Record
	if d.wrapped {
		// The decoder has put the value into an object, as the row of a file needs.
		record.Values = slices.Delete(record.Values, 0, 1)
	}
	return message.Message{Record: record, Bare: d.wrapped}, nil
}
