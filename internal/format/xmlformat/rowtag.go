package xmlformat

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// tagTally counts a file's elements, to find the one that rows are most likely made of.
type tagTally struct{ tags []tagCount }

type tagCount struct {
	name         string
	depth, count int
	parts        bool // it has had attributes or children
}

func (t *tagTally) add(open []xmltoken.Name, attributes bool) {
	mark := func(open []xmltoken.Name, count int, parts bool) {
		name := open[len(open)-1]
		i := slices.IndexFunc(t.tags, func(c tagCount) bool { return c.depth == len(open) && c.name == string(name) })
		if i < 0 && len(t.tags) < 200 {
			i = len(t.tags)
			t.tags = append(t.tags, tagCount{name: string(name), depth: len(open)})
		}
		if i >= 0 {
			t.tags[i].count += count
			t.tags[i].parts = t.tags[i].parts || parts
		}
	}
	mark(open, 1, attributes)
	if len(open) > 1 {
		mark(open[:len(open)-1], 0, true)
	}
}

// likely returns the outermost element that repeats and has parts. Failing that,
// it takes the outermost with parts inside the root, or the root.
func (t *tagTally) likely() tagCount {
	if len(t.tags) == 0 {
		return tagCount{}
	}
	rank := func(c tagCount) int {
		switch {
		case c.parts && c.count > 1:
			return 0
		case c.parts && c.depth > 1:
			return 1
		case c.count > 1:
			return 2
		}
		return 3
	}
	return slices.MinFunc(t.tags, func(a, b tagCount) int { return cmp.Or(rank(a)-rank(b), a.depth-b.depth, b.count-a.count) })
}

// refusal is for a file with no row. It is nil for one that plausibly has none.
func (t *tagTally) refusal(rowTag string, s *reader.State) error {
	likely := t.likely()
	if i := slices.IndexFunc(t.tags, func(c tagCount) bool { return strings.EqualFold(c.name, rowTag) }); i >= 0 {
		likely = t.tags[i]
	} else if likely.count < 2 && len(t.tags) < 4 {
		return nil
	}
	advice := s.Advice(options.RowTag.Spec, likely.name)
	return fmt.Errorf("no element is named <%s>: if its rows are <%s>, set %s or leave the file out with --exclude",
		rowTag, likely.name, advice)
}

// LikelyRowTag returns the element that the rows are most likely made of in a file that starts with some text, or nothing.
func LikelyRowTag(text []byte) string {
	var t xmltoken.Reader
	t.Reset(bytes.NewReader(text), false)
	t.Allow(2 * len(text))
	var tally tagTally
	for kind, err := t.Next(); err == nil; kind, err = t.Next() {
		if kind == xmltoken.Start {
			tally.add(t.Open, len(t.Attributes) > 0)
		}
	}
	return tally.likely().name
}
