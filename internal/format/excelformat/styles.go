package excelformat

import (
	"archive/zip"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
)

// This file finds which of a workbook's cell styles show a number as a date, a time or a code.

// numberStyle is what a cell's format shows of its number.
type numberStyle struct {
	date, clock bool
	// elapsed says that the clock counts on past a day, as [h]:mm does.
	elapsed bool
	// width is the number of digits to which a code such as 00000 fills a whole number with zeros.
	width int
}

// literals are the parts of a number format that show no part of the value. An elapsed [h] is not one.
var literals = regexp.MustCompile(`"[^"]*"|\\.|[_*].|\[[^\]]*[^\]hms][^\]]*\]|general|am/pm|e[+-]`)

// digits are places for them, other than a second's fraction.
var digits = regexp.MustCompile(`#|(^|[^.,0])0`)

// zeros is a format of nothing but digits that are always shown, such as 00000 or 000-00-0000.
var zeros = regexp.MustCompile(`^0[-0 ]*(;|$)`)

// maxFormatCode is as much of a number format as is looked at. Excel allows 255 characters.
const maxFormatCode = 1024

type styles struct {
	formats []int          // the number format of each cell style
	codes   map[int]string // of the formats that the workbook defines
	known   map[int]numberStyle
	// shown has what each cell style shows, once a cell has had it.
	shown []*numberStyle
}

func (w *workbook) readStyles(member *zip.File) error {
	s := &w.styles
	s.codes = map[int]string{}
	s.known = map[int]numberStyle{}
	if member == nil {
		return nil
	}
	return w.walkSmall(member, func(t *xmltoken.Reader) error {
		format, _ := strconv.Atoi(strings.TrimSpace(attribute(t, "numFmtId"))) // 0 is General
		switch {
		case t.IsAt("cellXfs", "xf"):
			s.formats = append(s.formats, format)
			s.shown = append(s.shown, nil)
		case t.IsAt("numFmts", "numFmt"):
			code := attribute(t, "formatCode")
			s.codes[format] = code[:min(len(code), maxFormatCode)]
		case len(t.Open) == 2 && len(s.formats) > 0 && len(s.codes) > 0:
			// The rest is of no use, and is vast in a workbook that has been much pasted into.
			return io.EOF
		}
		return nil
	})
}

// of returns what a cell style shows.
func (s *styles) of(cellStyle int) numberStyle {
	if cellStyle < 0 || cellStyle >= len(s.formats) {
		return numberStyle{}
	}
	if s.shown[cellStyle] == nil {
		style := s.ofFormat(s.formats[cellStyle])
		s.shown[cellStyle] = &style
	}
	return *s.shown[cellStyle]
}

func (s *styles) ofFormat(format int) numberStyle {
	code, custom := s.codes[format]
	if !custom {
		return builtInStyle(format)
	}
	style, known := s.known[format]
	if !known {
		style = customStyle(code)
		s.known[format] = style
	}
	return style
}

func builtInStyle(n int) numberStyle {
	clock := n >= 18 && n <= 22 || n >= 45 && n <= 47 || n >= 32 && n <= 35 || n == 55 || n == 56
	date := n == 22 || !clock && (n >= 14 && n <= 17 || n >= 27 && n <= 36 || n >= 50 && n <= 58)
	return numberStyle{date: date, clock: clock, elapsed: n == 46}
}

func customStyle(code string) numberStyle {
	code = literals.ReplaceAllString(strings.ToLower(code), "")
	if padded := zeros.FindString(code); padded != "" {
		return numberStyle{width: strings.Count(padded, "0")}
	}
	if digits.MatchString(code) {
		// Its letters are a unit, as in 0.00 CHF.
		return numberStyle{}
	}
	clock := strings.ContainsAny(code, "hs") || strings.Contains(code, "[m")
	date := strings.ContainsAny(code, "yd") || !clock && strings.Contains(code, "m")
	return numberStyle{date: date, clock: clock, elapsed: strings.Contains(code, "[")}
}
