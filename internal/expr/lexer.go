package expr

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedNameToken
	numberToken
	stringToken
	symbolToken
)

// token has its text without quotes and escapes.
type token struct {
	kind tokenKind
	text string
	at   int
}

var (
	numberPattern = regexp.MustCompile(`^(?i:\d+[LSY]|(?:\d+\.?\d*|\.\d+)(?:E[+-]?\d+)?(?:BD|D|F)?)`)
	symbolPattern = regexp.MustCompile(`^(?:<=>|<>|<=|>=|==|!=|\|\||::|[-+*/%&|^~!<>=(),.:\[\]])`)
	codePattern   = regexp.MustCompile(`^(?:(?:\\u[[:xdigit:]]{4})+|\\U[[:xdigit:]]{8}|\\[01][0-7]{2})`)
)

// tokenize cuts text into tokens, from an offset on. The last is an endToken.
func tokenize(text string, at int) []token {
	var tokens []token
	for {
		at = skipBlanks(text, at)
		if at == len(text) {
			return append(tokens, token{kind: endToken, at: at})
		}
		next, length := readToken(text[at:], at)
		tokens = append(tokens, next)
		at += length
	}
}

// skipBlanks skips white space and comments.
func skipBlanks(text string, at int) int {
	for {
		rest := strings.TrimLeftFunc(text[at:], unicode.IsSpace)
		at = len(text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*"):
			var closed bool
			_, rest, closed = strings.Cut(rest[2:], "*/")
			if !closed {
				fail(at, "this comment is never closed")
			}
		default:
			return at
		}
		at = len(text) - len(rest)
	}
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func wordLength(s string) int { return len(s) - len(strings.TrimLeftFunc(s, isWordRune)) }

func isQuote(c byte) bool { return c == '\'' || c == '"' }

func readToken(s string, at int) (t token, length int) {
	switch {
	case s[0] == '`':
		name, length := readQuoted(s, at)
		return token{quotedNameToken, name, at}, length
	case isQuote(s[0]):
		text, length := readQuoted(s, at)
		return token{stringToken, text, at}, length
	case len(s) > 1 && s[0]|0x20 == 'r' && isQuote(s[1]):
		raw, _, closed := strings.Cut(s[2:], s[1:2])
		if !closed {
			fail(at, "this quote is never closed")
		}
		return token{stringToken, raw, at}, len(raw) + 3
	}
	// A name may start with digits, as 2nd does.
	if number := numberPattern.FindString(s); number != "" && wordLength(s[len(number):]) == 0 {
		return token{numberToken, number, at}, len(number)
	}
	if length := wordLength(s); length > 0 {
		return token{wordToken, s[:length], at}, length
	}
	symbol := symbolPattern.FindString(s)
	if symbol == "" {
		fail(at, "unexpected character; a name with spaces or symbols goes in `backquotes`")
	}
	return token{symbolToken, symbol, at}, len(symbol)
}

// readQuoted reads a string or a name up to its closing quote, which stands for itself when doubled.
func readQuoted(s string, at int) (text string, length int) {
	quote := s[0]
	var out []byte
	for i := 1; i < len(s); {
		hasNext := i+1 < len(s)
		switch {
		case s[i] == quote && hasNext && s[i+1] == quote:
			out = append(out, quote)
			i += 2
		case s[i] == quote:
			return string(out), i + 1
		case s[i] == '\\' && quote != '`' && hasNext:
			meaning, length := readEscape(s[i:], at+i)
			out = append(out, meaning...)
			i += length
		default:
			out = append(out, s[i])
			i++
		}
	}
	fail(at, "this quote is never closed")
	return "", 0
}

// stringEscapes keeps the backslash before % and _, for LIKE.
var stringEscapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

func readEscape(s string, at int) (meaning string, length int) {
	code := codePattern.FindString(s)
	if code == "" {
		if meaning, isSpecial := stringEscapes[s[1]]; isSpecial {
			return meaning, 2
		}
		return s[1:2], 2
	}
	var runes []rune
	for _, escape := range strings.Split(code, `\`)[1:] {
		digits, base := escape, 8
		if escape[0]|0x20 == 'u' {
			digits, base = escape[1:], 16
		}
		number, _ := strconv.ParseUint(digits, base, 32) // The pattern has checked the digits.
		r := rune(number)
		if last := len(runes) - 1; last >= 0 && utf16.DecodeRune(runes[last], r) != utf8.RuneError {
			runes[last] = utf16.DecodeRune(runes[last], r)
			continue
		}
		runes = append(runes, r)
	}
	for _, r := range runes {
		if !utf8.ValidRune(r) {
			fail(at, "this escape is no Unicode character")
		}
	}
	return string(runes), len(code)
}
