package xmltoken

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/alluvia-dev/alluvia/internal/format/leftout"
)

// This file reads what starts with <! or <?.

const (
	commentStart = "<!--"
	cdataStart   = "<![CDATA["
)

func (t *Reader) scanMarkup() (Kind, error) {
	switch rest := t.rest(); {
	case bytes.HasPrefix(rest, []byte(cdataStart)):
		return Text, t.scanCDATA()
	case bytes.HasPrefix(rest, []byte(commentStart)):
		return aside, t.scanComment()
	}
	return aside, t.scanDeclaration()
}

func (t *Reader) scanCDATA() error {
	text, end, err := t.scanCharacters(t.pos+len(cdataStart), cdataCloser)
	if err == nil {
		t.Text = text
		t.pos = end + len("]]>")
	}
	return err
}

func (t *Reader) scanComment() error {
	from := t.pos + len(commentStart)
	length := bytes.Index(t.bytes[from:t.end], []byte("--"))
	if length < 0 {
		return errShort
	}
	last := from + length + len("--")
	if t.bytes[last] != '>' {
		return t.broken(last, "a comment has -- inside it")
	}
	t.keepAside(commentStart, t.bytes[from:from+length], "-->")
	t.pos = last + len(">")
	return nil
}

// scanDeclaration has encoding/xml read a DOCTYPE or a processing instruction.
func (t *Reader) scanDeclaration() error {
	decoder := xml.NewDecoder(bytes.NewReader(t.rest()))
	var charset string
	decoder.CharsetReader = func(name string, rest io.Reader) (io.Reader, error) {
		charset = name
		return rest, nil
	}
	token, err := decoder.RawToken()
	t.pos += int(decoder.InputOffset())
	if err != nil {
		return t.explain(err)
	}
	switch token := token.(type) {
	case xml.Directive:
		t.declarations++
		t.declareEntities(token)
	case xml.ProcInst:
		if token.Target == "xml" {
			return t.decodeFrom(charset)
		}
		if !strings.HasPrefix(token.Target, "xml") { // A style sheet is no content.
			t.keepAside("<?"+token.Target+" ", token.Inst, "?>")
		}
	}
	return nil
}

// explain rewords an error of encoding/xml. That has one type for all faults of
// syntax, and a version that it lacks is the only other error here.
func (t *Reader) explain(err error) error {
	syntax := new(xml.SyntaxError)
	switch {
	case !errors.As(err, &syntax):
		return errors.New("only XML 1.0 is supported: save the file as that")
	case strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		return errShort
	}
	return t.broken(t.pos-1, "%.100q", strings.ToValidUTF8(syntax.Msg, "?"))
}

// decodeFrom reads the rest of the text in the encoding that it has declared. An empty name stands for UTF-8.
func (t *Reader) decodeFrom(name string) error {
	if t.settled {
		return nil
	}
	var declared encoding.Encoding
	// A declaration that could be read as it was is not in UTF-16, whatever it says.
	if name != "" && !strings.HasPrefix(strings.ToLower(name), "utf") {
		var err error
		if declared, err = htmlindex.Get(name); err != nil {
			return ErrUnknownEncoding
		}
	}
	switch {
	case declared == t.declared:
		return nil
	case t.declared != nil:
		return errors.New("the file's documents declare different encodings: save it as UTF-8, or as a file for each")
	}
	t.declared = declared
	t.Decoded = true
	t.source = declared.NewDecoder().Reader(t.unread())
	return nil
}

// keepAside puts a comment or the like into the margins.
func (t *Reader) keepAside(opening string, text []byte, closing string) {
	if t.Margins == nil || t.Margins.Cut || leftout.IsBlank(text) {
		return
	}
	t.Margins.AddString(opening)
	t.Margins.Add(text)
	t.Margins.AddString(closing + "\n")
	if t.Decoded && bytes.Contains(text, []byte("\uFFFD")) {
		t.Margins.Cut = true
	}
}
