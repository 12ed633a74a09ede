package csvformat

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/format/tabular"
)

// This file has tabular judge the start of a file in each dialect that could matter.

// layout is how a file is read.
type layout struct {
	*cutting
	// reading has no Split if the sample has no whole line.
	reading *tabular.Reading
	adviser tabular.Adviser
}

// search is one weighing of a sample's dialects.
type search struct {
	file     *fileReader
	sample   sample
	expected expectation
	// givenSep is empty if the separator is to be found.
	givenSep string
	lines    int
	// triesAll has dialects weighed that cannot win, so that they can be offered.
	triesAll bool

	judge    *tabular.Judge
	cuttings []*cutting
}

// findLayout returns the layout of the text at the window's position, or the reason why it is in doubt.
func (c *fileReader) findLayout(start sample, givenSep string) (layout, error) {
	extension, _ := content.Extension(c.input.Name)
	s := &search{file: c, sample: start, givenSep: givenSep, expected: expectation{extension: extension, habit: c.state.Known.Table}}
	verdict := s.run(tabular.SampleLines)
	if s.needsMoreLines(verdict) {
		verdict = s.run(tabular.LongSampleLines)
	}
	found := layout{
		cutting: s.cuttings[0],
		reading: &tabular.Reading{},
		adviser: tabular.Adviser{Rules: &c.settings.rules, Words: c.state.Advice, Dialect: s.options},
	}
	if verdict.Best == nil {
		return found, nil
	}
	found.cutting = s.cuttings[verdict.Best.Split.ID]
	found.reading = verdict.Best
	isSeparated := givenSep != "" || c.settings.widths != nil || !verdict.Best.IsOneColumn()
	switch {
	case !verdict.IsClear():
		return found, c.doubtFormat(c.window.Line(c.window.Pos), found.adviser.Explain(verdict))
	case !isSeparated && c.hasOtherExtension() && !found.reading.NoHeader:
		s.triesAll = true
		choices := found.adviser.Choices(s.run(s.lines))
		return found, c.doubtFormat(c.window.Line(c.window.Pos), errors.New("the text has no clear separator: "+choices))
	}
	return found, nil
}

// needsMoreLines reports whether the table may lie below a long preamble, or may show only later how it escapes quotes.
func (s *search) needsMoreLines(verdict tabular.Verdict) bool {
	best := verdict.Best
	if best == nil {
		return false
	}
	// Empty lines and line ends in values let a split reach past the text that suggested the quotes to try.
	if best.Score.Quotes > 0 && len(s.sample.head(s.lines)) < len(s.sample.text) {
		return true
	}
	if best.Split.Whole {
		return false
	}
	cut := s.cuttings[best.Split.ID]
	judged := s.sample.text[:cut.places[len(cut.places)-1].next]
	escaped := []byte{'\\', cut.dialect.quote}
	escapesLater := !s.file.settings.escapeGiven && bytes.Contains(s.sample.text, escaped) && !bytes.Contains(judged, escaped)
	isFlawed := best.Score.Misfits > 0 || best.Score.Names > 0
	return !verdict.IsClear() || isFlawed || best.Shape.Width == 1 || escapesLater
}

// doubtFormat places a doubt about the layout at a line. If the file's name allows, it may be no table at all.
func (c *fileReader) doubtFormat(line int64, doubt error) error {
	if c.hasOtherExtension() {
		doubt = fmt.Errorf("%w; or, if it is not CSV, leave the file out with --exclude", doubt)
	}
	return fmt.Errorf("line %d: %w", line, doubt)
}

// hasOtherExtension reports whether the file's name says that it is not CSV.
func (c *fileReader) hasOtherExtension() bool {
	extension, _ := content.Extension(c.input.Name)
	return extension != "" && !slices.Contains(c.extensions, extension)
}

// run judges so many lines of the sample. The expected dialect goes first, since it mostly rules the others out.
func (s *search) run(lines int) tabular.Verdict {
	settings := &s.file.settings
	s.lines = lines
	s.judge = tabular.NewJudge(&settings.rules)
	s.cuttings = nil
	head := s.sample.head(lines)
	quotings := settings.quotings(s.expected.quoting(), head)
	if s.givenSep != "" || settings.widths != nil {
		s.weigh(s.givenSep, 0, quotings)
		return s.judge.Verdict()
	}
	usual := s.expected.separators(head)
	for _, sep := range usual {
		s.weigh(sep, s.expected.separatorCost(sep), quotings)
	}
	if !s.couldMatter(s.expected.leastUnusualCost()) {
		return s.judge.Verdict()
	}
	// With no header to bear them out, spaces are text in a file that is called CSV.
	mayBeEveryday := settings.rules.Header != tabular.No || s.file.hasOtherExtension()
	for _, sep := range unusualSeparators(head) {
		if !slices.Contains(usual, sep) && (mayBeEveryday || !isEveryday(sep)) {
			s.weigh(sep, s.expected.separatorCost(sep), quotings)
		}
	}
	return s.judge.Verdict()
}

func (s *search) couldMatter(cost float64) bool { return s.triesAll || s.judge.CouldMatter(cost) }

// weigh gives the judge the dialects that have one separator.
func (s *search) weigh(sep string, sepCost float64, quotings []quoting) {
	for _, q := range quotings {
		d := dialect{sep: sep, quoting: q}
		cost := sepCost + s.file.settings.quotingCost(d, s.expected.quoting())
		if !s.couldMatter(cost) {
			continue
		}
		cut := s.file.cut(s.sample, d, s.lines)
		cut.ID = len(s.cuttings)
		cut.Cost = cost
		cut.Spaced = sep == " " || sep == sepSpaces
		cut.Everyday = isEveryday(sep) && s.givenSep == "" && sep != s.expected.habit.Separator
		cut.AgainstName = cut.Everyday && !s.file.hasOtherExtension()
		// Many writers of tabs never quote. With other separators, a broken quote is more likely a broken record.
		cut.OnlyAdvised = q.quote == 0 && q != quotings[0] && sep != "\t"
		cut.Familiar = sep == s.expected.habit.Separator
		cut.KnownUntrailed = s.expected.habit.Separator != "" && !s.expected.habit.Trailing
		s.cuttings = append(s.cuttings, cut)
		s.judge.Weigh(&cut.Split)
	}
}

// options returns those that give the file the dialect of a split.
func (s *search) options(split *tabular.Split) []tabular.Setting {
	own := s.cuttings[split.ID]
	hasOddQuotes := func(l tabular.Line) bool { return l.Broken || l.Misquoted || l.Torn || l.Wrapped > 0 }
	isAllElseGiven := s.givenSep != "" && s.file.settings.rules.IsSettled()
	quotingInDoubt := isAllElseGiven || own.dialect.quoting != s.expected.quoting() || slices.ContainsFunc(own.Lines, hasOddQuotes)
	return s.file.settings.options(own.dialect, quotingInDoubt)
}

var excelSep = regexp.MustCompile(`^"?sep=(.)"?\r?\n`)

// givenSeparator returns the option's, or else that of Excel's line "sep=", or nothing. It moves past such a line.
func (c *fileReader) givenSeparator() string {
	w := &c.window
	m := excelSep.FindSubmatch(w.Rest()[:min(len(w.Rest()), 16)])
	if m == nil {
		return c.settings.sep
	}
	w.Pos += len(m[0])
	if c.settings.sep != "" || c.settings.widths != nil {
		return c.settings.sep
	}
	return string(m[1])
}

// findPadding has the scanner drop the spaces around fields if the header, at the window's position, has them at every separator.
func (c *fileReader) findPadding() {
	w, s := &c.window, &c.scanner
	length, _, _ := w.LineEnd(w.Rest())
	header := w.Rest()[:length]
	n := bytes.Count(header, s.sep)
	if n == 0 || s.sep[0] == ' ' {
		return
	}
	space := []byte(" ")
	s.trimLeft = bytes.Count(header, slices.Concat(s.sep, space)) == n
	s.trimRight = s.trimRight || bytes.Count(header, slices.Concat(space, s.sep, space)) == n
}
