package expr

import (
	"strings"
	"unicode/utf8"
)

// likePattern is a pattern of LIKE without its escapes. Its wildcards are bytes that UTF-8 never has.
type likePattern []byte

const (
	anyRun       = 0xff // %
	anyCharacter = 0xfe // _
)

func (p likePattern) compile(text string, escape rune) (compiled likePattern, ok bool) {
	p = p[:0]
	isEscaped := false
	for _, r := range text {
		switch {
		case isEscaped && r != '%' && r != '_' && r != escape:
			return p, false
		case isEscaped:
			p = utf8.AppendRune(p, r)
		case r == escape:
		case r == '%':
			p = append(p, anyRun)
		case r == '_':
			p = append(p, anyCharacter)
		default:
			p = utf8.AppendRune(p, r)
		}
		isEscaped = !isEscaped && r == escape
	}
	return p, !isEscaped
}

// match only ever goes back to the latest %. It gives up after many steps for each byte of the text.
func (p likePattern) match(text string) (matches bool, s state) {
	at, step := 0, 0
	retryAt, retryStep := 0, -1
	for budget := stepsPerByte * (len(text) + len(p) + 1); at < len(text); budget-- {
		hasStep := step < len(p)
		switch {
		case budget == 0:
			return false, tooSlow
		case hasStep && p[step] == text[at]:
			at++
			step++
		case hasStep && p[step] == anyCharacter:
			at += offsetOf(text[at:], 1)
			step++
		case hasStep && p[step] == anyRun && step == len(p)-1:
			return true, present
		case hasStep && p[step] == anyRun:
			step++
			retryAt, retryStep = at, step
		case retryStep < 0:
			return false, present
		default:
			retryAt += offsetOf(text[retryAt:], 1)
			at, step = retryAt, retryStep
		}
	}
	for step < len(p) && p[step] == anyRun {
		step++
	}
	return step == len(p), present
}

func (b *binder) like(x, pattern *node, escape rune, ignoresCase bool) *node {
	if ignoresCase {
		x, pattern = b.mapCase(x, lowerCase()), b.mapCase(pattern, lowerCase())
	}
	var compiled likePattern
	if pattern.isConstant && pattern.states[0] == present {
		var isValid bool
		compiled, isValid = compiled.compile(pattern.texts[0], escape)
		if !isValid {
			fail(pattern.at, "the escape character may only stand before %%, _ or itself")
		}
	}
	return b.eachInt(booleanType, []*node{x, pattern}, func(i int) (int64, state) {
		if !pattern.isConstant {
			var isValid bool
			compiled, isValid = compiled.compile(pattern.texts[i], escape)
			if !isValid {
				return 0, badPattern
			}
		}
		matches, s := compiled.match(x.texts[i])
		return bit(matches), s
	})
}

// likeEach binds LIKE ANY and LIKE ALL. The symbol is LIKE or ILIKE, and then OR or AND.
func (b *binder) likeEach(symbol string, x *node, patterns []*node) *node {
	name, keyword, _ := strings.Cut(symbol, " ")
	x = b.coerce(x, stringType)
	var tests []*node
	for _, pattern := range patterns {
		tests = append(tests, b.like(x, b.coerce(pattern, stringType), '\\', name == "ILIKE"))
	}
	return b.junction(keyword, tests...)
}

func bindLike(c *call) *node {
	escape := '\\'
	if len(c.args) > 2 {
		given := []rune(c.constantText(2))
		if len(given) != 1 {
			fail(c.written[2].at, "give one character")
		}
		escape = given[0]
	}
	return c.like(c.args[0], c.args[1], escape, c.name == "ilike")
}
