package xmltoken

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pieces are what documents are made of, sound and broken.
var pieces = []string{
	"<a>", "</a>", "<a/>", "<s:b>", "</s:b>", "</s:b\n>", "<é>", "</é>", "<:a/>", "<a:/>", "<a:b:c/>",
	"<1/>", "<×/>", "<a\u0301/>", "<a / >",
	`<a k="v">`, `<a k = 'v"' s:j="">`, `<a k="1"j="2"/>`, `<a k="]]>&lt;` + "\r\n\t" + `"/>`,
	`<a k="<"/>`, "<a k=v/>", "<a k/>", `<a k="`, `"/>`,
	"text", "longer than a word", " ", "\n", "\r", "\r\n", "\t", "#", "'", `"`, ">", "]", "]]>", "<", "</", "/>", "=", ";",
	"é", "日本", "😀", "\uFFFD", "\uFFFE", "\xff", "\xe6\x97", "\xed\xa0\x80", "\x00", "\x1f", "\x7f",
	"&amp;", "&apos;", "&nbsp;", "&co;", "&no;", "&", "&;", "&#13;", "&#x1F600;", "&#X41;", "&#0;", "&#;", "&#1_0;", "&#x110000;", "&#xFFFF;",
	"<![CDATA[", "<![CDATA[<a>&amp;\r]]]>", "<![CDATA[]]>", "<![cdata[", "<!--", "-->", "--", "<!-- <a> \xff -->", "<!---->", "<!-a",
	"<?p q?>", "<?", "?>", `<?xml version="1.0" encoding="utf-8"?>`,
	`<?xml version="1.1"?>`, `<!DOCTYPE a [<!-- > --><!ELEMENT a "'>">]>`, "<!",
}

func FuzzTokens(f *testing.F) {
	for i, piece := range pieces {
		f.Add("<a>"+piece+"</a>", uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, cut uint8) { checkTokens(t, text, int(cut)) })
}

func TestTokensAreThoseOfEncodingXML(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := "<a>"
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		checkTokens(t, text+"</a>", random.IntN(len(text)+4))
	}
}

// ownRules matches what a Reader does not leave to encoding/xml: entities that are declared, and halves of characters.
var ownRules = regexp.MustCompile(`<!ENTITY|&#x0*[dD][89a-fA-F]|&#0*5[567]`)

var entities = func() map[string]string {
	all := maps.Clone(xml.HTMLEntity)
	all["co"] = "A & B"
	return all
}()

// checkTokens compares the tokens of a text with encoding/xml's. The first buffer ends after cut bytes of the text.
func checkTokens(t *testing.T, text string, cut int) {
	t.Helper()
	if ownRules.MatchString(text) {
		return
	}
	want, isSound := libraryTokens(text)
	const doctype = `<!DOCTYPE a [<!ENTITY co "A &amp; B">]>`
	prolog := doctype + "<!--" + strings.Repeat(" ", firstRead-cut-len(doctype)-len("<!---->")) + "-->"
	for _, takesShortcuts := range []bool{false, true} {
		got, err := ownTokens(prolog+text, takesShortcuts)
		if errors.Is(err, io.EOF) != isSound || !slices.Equal(got, want) {
			t.Fatalf("%q, cut at %d:\n got %q, %v\nwant %q, sound %v", text, cut, got, err, want, isSound)
		}
	}
}

func ownTokens(text string, takesShortcuts bool) (tokens []string, err error) {
	var r Reader
	r.Reset(strings.NewReader(text), true)
	r.Allow(1 << 30)
	for {
		if takesShortcuts {
			if space := r.Indentation(); space != nil {
				tokens = append(tokens, "text "+string(space))
			}
		}
		kind, err := r.Next()
		switch {
		case err != nil:
			return tokens, err
		case kind == Text:
			tokens = append(tokens, "text "+string(r.Text))
			continue
		case kind == End:
			tokens = append(tokens, "end")
			continue
		}
		prefix, local := r.Name().Split()
		tokens = append(tokens, fmt.Sprintf("start %s %s", prefix, local))
		for _, a := range r.Attributes {
			prefix, local := a.Name.Split()
			tokens = append(tokens, fmt.Sprintf("attribute %s %s %s", prefix, local, a.Value))
		}
		if !takesShortcuts {
			continue
		}
		leaf, isLeaf := r.Leaf()
		if len(leaf) > 0 {
			tokens = append(tokens, "text "+string(leaf))
		}
		if isLeaf {
			tokens = append(tokens, "end")
		}
	}
}

func libraryTokens(text string) (tokens []string, isSound bool) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Entity = entities
	decoder.CharsetReader = func(_ string, rest io.Reader) (io.Reader, error) { return rest, nil }
	var open []xml.Name
	for {
		token, err := decoder.RawToken()
		if err != nil {
			return tokens, errors.Is(err, io.EOF) && len(open) == 0
		}
		switch token := token.(type) {
		case xml.CharData:
			tokens = append(tokens, "text "+string(token))
		case xml.EndElement:
			if len(open) == 0 || open[len(open)-1] != token.Name {
				return tokens, false
			}
			open = open[:len(open)-1]
			tokens = append(tokens, "end")
		case xml.StartElement:
			open = append(open, token.Name)
			tokens = append(tokens, fmt.Sprintf("start %s %s", token.Name.Space, token.Name.Local))
			for _, a := range token.Attr {
				tokens = append(tokens, fmt.Sprintf("attribute %s %s %s", a.Name.Space, a.Name.Local, a.Value))
			}
		}
	}
}
