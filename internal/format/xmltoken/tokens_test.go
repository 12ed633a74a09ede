package xmltoken

import (
	"errors"
	"io"
	"strings"
	"testing"
)

// allText reads a document with so many bytes allowed.
func allText(r *Reader, document string, allowed int) (string, error) {
	r.Reset(strings.NewReader(document), false)
	r.Allow(allowed)
	var text []byte
	for {
		kind, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			return string(text), nil
		case err != nil:
			return "", err
		case kind == Text:
			text = append(text, r.Text...)
		}
	}
}

func TestTextOfDocuments(t *testing.T) {
	const latin = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	long := strings.Repeat("0123456789", bufferSize)
	for document, want := range map[string]string{
		latin + "<a>K\xf6ln</a>":                                                 "Köln",
		latin + "<a>\xe4</a>" + latin + "<a>\xf6</a>":                            "äö",
		latin + "<a>" + long + "\xe4</a>":                                        long + "ä",
		"<a><b><![CDATA[" + long + "]]></b></a>":                                 long,
		`<!DOCTYPE a [<!ENTITY x "1"><!ENTITY y "&x;&x;"><!ENTITY z "">]>&y;&z;`: "11",
		`<!DOCTYPE a [<!ENTITY lt "x"><!ENTITY nbsp "y">]>&lt;&nbsp;`:            "<y",
	} {
		if got, err := allText(new(Reader), document, 1<<30); got != want || err != nil {
			t.Errorf("%.80q: got %.80q, %v", document, got, err)
		}
	}
}

func TestRefusalsNameTheirLine(t *testing.T) {
	lines := strings.Repeat("<b/>\n", 50_000)
	large := `<!DOCTYPE a [<!ENTITY x "` + strings.Repeat("x", maxEntity) + `"><!ENTITY y "&x;&x;">]>`
	for document, want := range map[string]string{
		"<a>" + lines + "</b>":                    `line 50001: the XML is broken: the end tag "b" closes no such element`,
		"<a>" + lines + "\n\xff\n</a>":            "line 50002: " + ErrNotUTF8.Error(),
		"<a>" + lines + "<b\n":                    "line 50002: the file ends inside an element",
		"<a>\n&#xD83D;</a>":                       "line 2: the XML is broken: a reference such as &#xD83D; names half a character",
		"<a>" + strings.Repeat("x", 2<<20):        "line 1: the record is longer",
		large + "&y;":                             `line 1: invalid character entity "y"`,
		large + strings.Repeat("&x;", 2000):       "line 1: the record is longer",
		`<?xml encoding="sjis"?>` + "\n\x81 <a/>": "line 2: the text is not valid in its encoding",
		`<?xml encoding="latin1"?><a/><?xml?>`:    "line 1: the file's documents declare different encodings",
	} {
		if _, err := allText(new(Reader), document, 1<<20); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", document, err, want)
		}
	}
}

func TestTokensAllocateNothing(t *testing.T) {
	document := "<r>" + strings.Repeat(`<s:é k="&lt;">日本&#233;&nbsp;<![CDATA[x]]><!-- c --><b/></s:é>`+"\r\n", 10_000) + "</r>"
	var r Reader
	allocations := testing.AllocsPerRun(2, func() {
		if _, err := allText(&r, document, 1<<30); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 100 {
		t.Errorf("%v allocations", allocations)
	}
}
