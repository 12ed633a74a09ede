// Package xmlformat reads XML files: a row for each element with a given name.
package xmlformat

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/unpack"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// blank may stand outside a file's elements. Files that were joined or saved twice have several byte-order marks.
const blank = " \t\r\n\ufeff"

// settings are the options of XML.
type settings struct {
	limits   reader.Limits
	encoding encoding.Encoding
	// encodingGiven says that the option overrides what a file declares.
	encodingGiven                     bool
	rowTag, valueTag, attributePrefix string
	null                              options.Words
	attributes, prefixes, trim        bool
}

func parseSettings(set options.Set) settings {
	return settings{
		limits:          reader.ParseLimits(set),
		encoding:        options.Encoding.Get(set),
		encodingGiven:   options.Encoding.In(set),
		rowTag:          options.RowTag.Get(set),
		valueTag:        options.ValueTag.Get(set),
		attributePrefix: options.AttributePrefix.Get(set),
		null:            options.NullValue.Get(set),
		attributes:      !options.ExcludeAttribute.Get(set),
		prefixes:        !options.IgnoreNamespace.Get(set),
		trim:            options.TrimSurrounding.Get(set),
	}
}

// fileReader makes a row of each element named rowTag, wherever it stands.
type fileReader struct {
	settings settings
	unpacker unpack.Unpacker
	tokens   xmltoken.Reader
	labels   labels

	// These are of the file being read. markLength is that of its UTF-8 byte-order mark.
	markLength int64
	outside    outside
}

// NewReader returns the reader of XML files.
func NewReader(c reader.Config) reader.Reader {
	x := &fileReader{settings: parseSettings(c.Options)}
	x.labels.settings = &x.settings
	return x
}

func (x *fileReader) Read(in reader.Input, b reader.Builder, s *reader.State) (extent reader.Extent, err error) {
	s.Dialect = "XML"
	// As where commas separate fields, numbers have points unless they show otherwise.
	s.Commas = true
	if in.Start > 0 {
		return x.readLaterRange(&in, b, s)
	}
	if err := x.open(in.Body, s); err != nil {
		return extent, err
	}
	var tally tagTally
	switch err = x.findRow(&tally); {
	case errors.Is(err, io.EOF):
		return reader.Extent{First: x.offset(), Next: x.offset()}, tally.refusal(x.settings.rowTag, s)
	case err == nil:
		extent, err = x.readRows(&in, b, s)
	}
	// A byte-order mark overrides the option, so that would not help.
	if errors.Is(err, xmltoken.ErrUnknownEncoding) || errors.Is(err, xmltoken.ErrNotUTF8) && x.markLength == 0 {
		err = fmt.Errorf("%w: name the right one, for Western European text with %s", err, s.Advice(options.Encoding.Spec, "windows-1252"))
	}
	return extent, err
}

// open turns to the start of a file.
func (x *fileReader) open(body io.Reader, s *reader.State) error {
	text, err := x.unpacker.OpenText(body, x.settings.encoding, s)
	if err != nil {
		return err
	}
	x.markLength = text.Offset
	t := &x.tokens
	t.Reset(text.Body, text.Decoded || x.markLength > 0 || x.settings.encodingGiven)
	t.Decoded = text.Decoded
	x.outside = outside{tokens: t}
	x.accountIn(s)
	head := t.Head()
	if start := bytes.TrimLeft(head, blank); len(start) > 0 && start[0] != '<' {
		return content.TextMismatch(content.Describe(head), "XML")
	}
	return nil
}

// accountIn has what is in no row noted in a state.
func (x *fileReader) accountIn(s *reader.State) {
	x.tokens.Margins = &s.Margins
	x.outside.margins = &s.Margins
	x.outside.unread = &s.Unread
}

// offset returns where the last token began in the file.
func (x *fileReader) offset() int64 { return x.markLength + x.tokens.Offset() }

// readRows reads those of the input, from the one that has just started.
func (x *fileReader) readRows(in *reader.Input, b reader.Builder, s *reader.State) (extent reader.Extent, err error) {
	maker := recordMakers.Get().(*recordMaker)
	defer recordMakers.Put(maker)
	maker.row.settings = &x.settings
	maker.row.labels = &x.labels
	extent.First = x.offset()
	context := x.tokens.Context()
	for err == nil && in.Reaches(x.offset()) {
		err = maker.row.read(&x.tokens, &s.Unread)
		if err == nil {
			err = b.Object(maker.record())
		}
		if err != nil {
			return extent, x.locate(err)
		}
		err = x.findRow(nil)
	}
	extent.Next = x.offset()
	switch {
	case in.End > 0 && x.tokens.Decoded:
		return extent, errDecoded
	case errors.Is(err, io.EOF):
		return extent, nil
	case err == nil && x.tokens.Context() != context:
		return extent, errOtherContext
	}
	return extent, err
}

// findRow moves past the next row's start tag, and accounts for what lies before it.
// It returns io.EOF if there is none. The elements on the way are counted in tally, unless it is nil.
func (x *fileReader) findRow(tally *tagTally) error {
	t := &x.tokens
	for {
		t.Allow(x.settings.limits.RecordBytes)
		kind, err := t.Next()
		switch {
		case err != nil:
			return err
		case kind == xmltoken.Text && len(t.Open) == 0 && len(bytes.Trim(t.Text, blank)) > 0:
			return t.Errorf("the XML is broken: %.40q is outside any element: mend the file", t.Text)
		case kind == xmltoken.Text:
			x.outside.addText(t.Text)
		case kind == xmltoken.Start && x.isRow(t.Name()):
			return nil
		case kind == xmltoken.Start:
			if err := x.settings.limits.Check(0, 0, len(t.Open)); err != nil {
				return x.locate(err)
			}
			x.outside.addElement()
			if tally != nil {
				tally.add(t.Open, len(t.Attributes) > 0)
			}
		}
	}
}

func (x *fileReader) isRow(name xmltoken.Name) bool {
	if string(name) == x.settings.rowTag {
		return true
	}
	_, local := name.Split()
	return string(local) == x.settings.rowTag
}

// locate adds the line to the refusal of a record, unless the tokens have.
func (x *fileReader) locate(err error) error {
	if column.IsRefusal(err) && !errors.Is(err, xmltoken.ErrLongRecord) {
		return x.tokens.Errorf("%w", err)
	}
	return err
}
