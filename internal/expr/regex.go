package expr

import (
	"errors"
	"io"
	"regexp"
	resyntax "regexp/syntax"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// stepsPerByte bounds how often a search may go over the same text.
	stepsPerByte = 256
	// longText is the length from which a search's steps are counted.
	longText = 2 << 10
	// maxInstructions bounds the work for each byte of a value.
	maxInstructions = 5000
)

// regex matches as a regular expression of Java's does, in time that is linear in the text.
type regex struct {
	groups int
	// literal is set if the pattern is nothing but this text.
	literal string
	plain   *searcher
	// Java's $ also matches before a line terminator that ends the text. terminated is for such text.
	// It is nil where Go cannot express that.
	terminated *searcher
	looksBack  bool

	found  []int
	reader countingReader
}

// searcher has a pattern, and the same with any one character before it, to search on from the middle of a text.
type searcher struct {
	fresh, resumed *regexp.Regexp
}

const (
	endMarker        = "end"
	terminatedDollar = `(?:(?P<` + endMarker + `>)(?:\r\n|[` + lineTerminators + `])?\z)`
)

func compileRegex(at int, pattern string) *regex {
	t := translator{at: at, rest: pattern, dollar: `\z`}
	translated := t.translate()
	tree := checkRegex(at, translated)
	r := &regex{groups: tree.MaxCap(), plain: newSearcher(at, translated), looksBack: t.looksBack}
	if tree.Op == resyntax.OpLiteral && tree.Flags&resyntax.FoldCase == 0 {
		r.literal = string(tree.Rune)
	}
	switch {
	case !t.hasDollar:
		r.terminated = r.plain
	case endsOnlyInTail(tree, true):
		again := translator{at: at, rest: pattern, dollar: terminatedDollar}
		r.terminated = newSearcher(at, again.translate())
	}
	return r
}

func checkRegex(at int, translated string) *resyntax.Regexp {
	tree, err := resyntax.Parse(translated, resyntax.Perl)
	checkRegexError(at, err)
	if repeatsNothing(tree) {
		refuse(at, "repeating what may be empty in a regular expression", "")
	}
	program, err := resyntax.Compile(tree.Simplify())
	if err != nil || len(program.Inst) > maxInstructions {
		refuse(at, "so large a regular expression", "")
	}
	return tree
}

func checkRegexError(at int, err error) {
	if fault, isSyntax := errors.AsType[*resyntax.Error](err); isSyntax {
		refuse(at, "this regular expression", fault.Code.String())
	}
}

func newSearcher(at int, pattern string) *searcher {
	fresh, err := regexp.Compile("(" + pattern + ")")
	checkRegexError(at, err)
	resumed, err := regexp.Compile("(?s:.)(" + pattern + ")")
	checkRegexError(at, err)
	return &searcher{fresh, resumed}
}

// repeatsNothing finds a loop whose body can match no text. Java and Go leave such a loop at different points.
func repeatsNothing(re *resyntax.Regexp) bool {
	return isLoop(re) && canBeEmpty(re.Sub[0]) || slices.ContainsFunc(re.Sub, repeatsNothing)
}

func isLoop(re *resyntax.Regexp) bool {
	return re.Op == resyntax.OpStar || re.Op == resyntax.OpPlus || re.Op == resyntax.OpRepeat
}

func canBeEmpty(re *resyntax.Regexp) bool {
	switch re.Op {
	case resyntax.OpLiteral, resyntax.OpCharClass, resyntax.OpAnyChar, resyntax.OpAnyCharNotNL, resyntax.OpNoMatch:
		return false
	case resyntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, canBeEmpty)
	case resyntax.OpStar, resyntax.OpQuest:
		return true
	case resyntax.OpRepeat:
		return re.Min == 0 || canBeEmpty(re.Sub[0])
	}
	return !slices.ContainsFunc(re.Sub, func(sub *resyntax.Regexp) bool { return !canBeEmpty(sub) })
}

// endsOnlyInTail reports whether nothing can follow any $.
func endsOnlyInTail(re *resyntax.Regexp, isTail bool) bool {
	for i, sub := range re.Sub {
		isFollowed := isLoop(re) || re.Op == resyntax.OpConcat && i < len(re.Sub)-1
		if !endsOnlyInTail(sub, isTail && !isFollowed) {
			return false
		}
	}
	return isTail || re.Op != resyntax.OpEndText
}

func (r *regex) searcherFor(text string) *searcher {
	last, size := utf8.DecodeLastRuneInString(text)
	if size > 0 && strings.ContainsRune(lineTerminators, last) {
		return r.terminated
	}
	return r.plain
}

func (r *regex) matches(text string) (found bool, s state) {
	if r.searcherFor(text) == r.plain {
		return r.plain.fresh.MatchString(text), present
	}
	s = r.each(text, func([]int) bool {
		found = true
		return false
	})
	return found, s
}

// each visits the matches as Java's Matcher.find gives them, until visit returns false.
// A match is the start and the end of the whole, and then of each group. They are -1 for a group that took no part.
func (r *regex) each(text string, visit func(match []int) bool) state {
	r.reader.budget = stepsPerByte * len(text)
	for from := 0; from <= len(text); {
		match, s := r.find(text, from)
		if match == nil || s != present || !visit(match) {
			return s
		}
		from = match[1]
		if match[0] < match[1] {
			continue
		}
		next, size := utf8.DecodeRuneInString(text[from:])
		if utf16.RuneLen(next) == 2 { // Java would go on in the middle of this character.
			return unlikeJava
		}
		from += max(size, 1)
	}
	return present
}

func (r *regex) find(text string, from int) (match []int, s state) {
	if r.literal != "" {
		at := strings.Index(text[from:], r.literal)
		if at < 0 {
			return nil, present
		}
		r.found = append(r.found[:0], from+at, from+at+len(r.literal))
		return r.found, present
	}
	searcher := r.searcherFor(text)
	if searcher == nil {
		return nil, unlikeJava
	}
	pattern := searcher.fresh
	if r.looksBack && from > 0 {
		_, size := utf8.DecodeLastRuneInString(text[:from])
		pattern = searcher.resumed
		from -= size
	}
	var found []int
	if len(text)-from < longText {
		found = pattern.FindStringSubmatchIndex(text[from:])
	} else {
		r.reader.rest = text[from:]
		found = pattern.FindReaderSubmatchIndex(&r.reader)
	}
	switch {
	case r.reader.budget < 0:
		return nil, tooSlow
	case found == nil:
		return nil, present
	}
	return r.groupsOf(text, from, found, pattern.SubexpNames())
}

// groupsOf keeps the groups of the pattern as it was written, and ends them where its $ matched.
func (r *regex) groupsOf(text string, from int, found []int, names []string) (match []int, s state) {
	end := len(text)
	match = r.found[:0]
	for group := 1; group < len(names); group++ {
		switch start := found[2*group]; {
		case names[group] != endMarker:
			match = append(match, start, found[2*group+1])
		case start >= 0:
			end = from + start
		}
	}
	for i, offset := range match {
		if offset >= 0 {
			match[i] = min(from+offset, end)
		}
	}
	r.found = match
	splitsTerminator := end == len(text)-1 && strings.HasSuffix(text, "\r\n")
	return match, unlikeJava.unless(!splitsTerminator)
}

// countingReader ends early once its budget of characters is spent.
type countingReader struct {
	rest   string
	budget int
}

func (c *countingReader) ReadRune() (r rune, size int, err error) {
	c.budget--
	if c.rest == "" || c.budget < 0 {
		return 0, 0, io.EOF
	}
	r, size = utf8.DecodeRuneInString(c.rest)
	c.rest = c.rest[size:]
	return r, size, nil
}

func groupText(text string, match []int, group int) string {
	if match[2*group] < 0 {
		return ""
	}
	return text[match[2*group]:match[2*group+1]]
}
