package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// translator rewrites a regular expression of Java's as one of Go's that matches the same. It refuses all else.
type translator struct {
	at   int // of the pattern in the expression
	rest string
	out  strings.Builder
	// dollar is what stands for $.
	dollar string
	flags  regexFlags
	outer  []regexFlags // of the groups that are open
	// looksBack says that a match depends on what is before it.
	looksBack, hasDollar bool
}

type regexFlags struct{ ignoresCase, dotMatchesAll bool }

const lineTerminators = "\n\r\u0085\u2028\u2029"

var (
	quantifierSyntax = regexp.MustCompile(`^(?:[*+?]|\{(?:0|[1-9]\d*)(?:,(?:0|[1-9]\d*)?)?\})[?+]?`)
	groupSyntax      = regexp.MustCompile(`^\((?:\?<[A-Za-z][A-Za-z\d]*>|\?([is]*)(?:-([is]+))?([:)]))?`)
	codeSyntax       = regexp.MustCompile(`^\\(?:x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4}))`)
	propertySyntax   = regexp.MustCompile(`^\\([pP])(?:\{(\w+)\}|([A-Z]))`)
)

// classEscapes has what each stands for inside brackets.
var classEscapes = map[byte]string{'d': `\d`, 'D': `\D`, 'w': `\w`, 'W': `\W`, 's': "[:space:]", 'S': "[:^space:]"}

var controlEscapes = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f', 'a': '\a', 'e': 0x1b}

var posixClasses = []string{"Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit", "Space"}

func (t *translator) refuse(what string) { refuse(t.at, what+" in a regular expression", "") }

func (t *translator) cut(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) translate() string {
	for t.rest != "" {
		t.out.WriteString(t.next())
	}
	return t.out.String()
}

func (t *translator) next() string {
	switch {
	case strings.IndexByte("*+?{", t.rest[0]) >= 0:
		return t.quantifier()
	case t.rest[0] == '(':
		return t.group()
	case len(t.outer) > 0 && t.cut(")"):
		t.flags = t.outer[len(t.outer)-1]
		t.outer = t.outer[:len(t.outer)-1]
		return ")"
	case t.rest[0] == ')':
		fail(t.at, `the regular expression has a ) with no ( before it; the character itself is '\\)'`)
	case t.cut("|"):
		return "|"
	case t.cut("["):
		return t.class()
	case t.flags.dotMatchesAll && t.cut("."):
		return "(?s:.)"
	case t.cut("."):
		return "[^" + lineTerminators + "]"
	case t.cut("^"), t.cut(`\A`):
		t.looksBack = true
		return `\A`
	case t.cut(`\b`):
		t.looksBack = true
		return `\b`
	case t.cut("$"), t.cut(`\Z`):
		t.hasDollar = true
		return t.dollar
	case t.cut(`\z`):
		return `\z`
	case t.cut(`\Q`):
		return t.quotation()
	}
	if class := t.namedClass(); class != "" {
		return "[" + class + "]"
	}
	r := t.character()
	return "[" + t.characterRange(r, r) + "]"
}

func (t *translator) quantifier() string {
	text := quantifierSyntax.FindString(t.rest)
	if text == "" {
		fail(t.at, `the regular expression has a { that starts no count; the character itself is '\\{'`)
	}
	if len(text) > 1 && strings.HasSuffix(text, "+") {
		t.refuse("a possessive quantifier")
	}
	t.rest = t.rest[len(text):]
	return text
}

func (t *translator) group() string {
	m := groupSyntax.FindStringSubmatch(t.rest)
	t.rest = t.rest[len(m[0]):]
	if strings.HasPrefix(t.rest, "?") {
		t.refuse("lookaround, an atomic group, or a flag other than i and s")
	}
	set, unset, closer := m[1], m[2], m[3]
	if closer != ")" {
		t.outer = append(t.outer, t.flags)
	}
	isOn := func(was bool, flag string) bool {
		return (was || strings.Contains(set, flag)) && !strings.Contains(unset, flag)
	}
	t.flags = regexFlags{isOn(t.flags.ignoresCase, "i"), isOn(t.flags.dotMatchesAll, "s")}
	if closer == "" {
		return "("
	}
	if closer == ":" {
		return "(?:"
	}
	return "(?:)" // so that no quantifier after it applies to what is before it
}

// quotation reads up to \E.
func (t *translator) quotation() string {
	var quoted string
	var out strings.Builder
	quoted, t.rest, _ = strings.Cut(t.rest, `\E`)
	for _, r := range quoted {
		out.WriteString("[" + t.characterRange(r, r) + "]")
	}
	return out.String()
}

// class reads what follows a [.
func (t *translator) class() string {
	var out strings.Builder
	out.WriteString("[")
	if t.cut("^") {
		out.WriteString("^")
	}
	for isFirst := true; isFirst || !t.cut("]"); isFirst = false {
		if class := t.namedClass(); class != "" {
			out.WriteString(class)
			continue
		}
		low := t.classCharacter()
		high := low
		if !strings.HasPrefix(t.rest, "-]") && t.cut("-") {
			high = t.classCharacter()
		}
		out.WriteString(t.characterRange(low, high))
	}
	return out.String() + "]"
}

func (t *translator) classCharacter() rune {
	if t.rest == "" {
		fail(t.at, `the regular expression has a [ that is never closed; the character itself is '\\['`)
	}
	if t.rest[0] == '[' || strings.HasPrefix(t.rest, "&&") {
		t.refuse("a class inside a class")
	}
	return t.character()
}

// namedClass reads an escape such as \d or \p{L}, if one comes next. It returns its form inside brackets.
func (t *translator) namedClass() string {
	if len(t.rest) > 1 && t.rest[0] == '\\' && classEscapes[t.rest[1]] != "" {
		class := classEscapes[t.rest[1]]
		t.rest = t.rest[2:]
		return class
	}
	m := propertySyntax.FindStringSubmatch(t.rest)
	if m == nil {
		return ""
	}
	t.rest = t.rest[len(m[0]):]
	name := m[2] + m[3]
	hasCase := slices.Contains([]string{"Lower", "Upper", "Lu", "Ll", "Lt"}, name)
	switch {
	case hasCase && t.flags.ignoresCase:
	case slices.Contains(posixClasses, name) && m[1] == "p":
		return "[:" + strings.ToLower(name) + ":]"
	case slices.Contains(posixClasses, name):
		return "[:^" + strings.ToLower(name) + ":]"
	case unicode.Categories[name] != nil:
		return `\` + m[1] + "{" + name + "}"
	}
	t.refuse(m[0])
	return ""
}

// character reads one that stands for itself, or an escape of one.
func (t *translator) character() rune {
	if m := codeSyntax.FindStringSubmatch(t.rest); m != nil {
		t.rest = t.rest[len(m[0]):]
		code, _ := strconv.ParseInt(m[1]+m[2]+m[3], 16, 32) // The pattern has checked the digits.
		if !utf8.ValidRune(rune(code)) {
			t.refuse(m[0])
		}
		return rune(code)
	}
	isEscaped := t.cut(`\`)
	if t.rest == "" {
		fail(t.at, "the regular expression ends in a backslash")
	}
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	isLetterOrDigit := r < utf8.RuneSelf && r != '_' && isWordRune(r)
	switch {
	case !isEscaped || !isLetterOrDigit:
		return r
	case controlEscapes[r] == 0:
		t.refuse(`\` + string(r))
	}
	return controlEscapes[r]
}

// characterRange returns a range's form inside brackets. Java ignores the case of ASCII letters only.
func (t *translator) characterRange(low, high rune) string {
	const form = `\x{%x}-\x{%x}`
	text := fmt.Sprintf(form, low, high)
	for _, first := range []rune{'a', 'A'} {
		from, to := max(low, first), min(high, first+25)
		if t.flags.ignoresCase && from <= to {
			text += fmt.Sprintf(form, from^0x20, to^0x20)
		}
	}
	return text
}
