package excelformat

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"math"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
	"github.com/alluvia-dev/alluvia/internal/options"
)

const (
	// bytesPerString sets the most shared strings from the most bytes of their part. It is about what a short one takes.
	bytesPerString = 32
	// firstStrings is the fewest that a survey reads.
	firstStrings = 4096
)

// sharedStrings has the texts that a workbook's cells refer to by number, end to end.
type sharedStrings struct {
	text []byte
	ends []uint32
	// unfinished is their part, if it may have more of them.
	unfinished *zip.File
	// tokens are their own, since they may be read in the middle of a sheet.
	tokens xmltoken.Reader
}

// openStrings reads those of a part, which may be nil. A survey seldom needs many, so it reads them when a cell asks.
func (w *workbook) openStrings(member *zip.File) error {
	s := &w.buffers.strings
	s.ends = s.ends[:0]
	s.unfinished = member
	switch {
	case member == nil:
		return nil
	// A member gives no more than it declares, so none of one that is too large needs to be read.
	case member.UncompressedSize64 > uint64(w.settings.limits.BlockBytes):
		return w.tooManyStrings()
	case w.isSurvey:
		return nil
	}
	if size := int(member.UncompressedSize64); size > cap(s.text) {
		s.text = make([]byte, 0, size)
	}
	return w.readStrings(math.MaxInt)
}

func (w *workbook) tooManyStrings() error {
	maxBytes := w.settings.limits.BlockBytes
	cause := column.Refusef("its list of shared strings has more than %d bytes or %d strings", maxBytes, maxBytes/bytesPerString)
	return options.MaxRecordBytes.Exceeded(cause)
}

// readStrings reads so many, from the first on.
func (w *workbook) readStrings(count int) error {
	maxStrings := w.settings.limits.BlockBytes / bytesPerString
	s := &w.buffers.strings
	s.text = s.text[:0]
	s.ends = s.ends[:0]
	err := w.walk(&s.tokens, s.unfinished, func(t *xmltoken.Reader) (err error) {
		switch {
		case !t.Name().Is("si"):
			return nil
		case len(s.ends) == maxStrings:
			return w.tooManyStrings()
		case len(s.ends) == count:
			return io.EOF
		}
		s.text, err = appendContent(s.text, t, true)
		s.endString(maxStrings)
		for err == nil && len(s.ends) < min(count, maxStrings) {
			t.Allow(w.settings.limits.RecordBytes)
			text, isPlain := plainString(t)
			if !isPlain {
				break
			}
			s.text = appendUnescaped(s.text, text)
			s.endString(maxStrings)
		}
		return err
	})
	if len(s.ends) < count {
		s.unfinished = nil
	}
	return err
}

func (s *sharedStrings) endString(most int) {
	s.ends = append(column.GrowLong(s.ends, most), uint32(len(s.text)))
}

// sharedString returns the one whose number a cell has.
func (w *workbook) sharedString(number []byte) ([]byte, error) {
	s := &w.buffers.strings
	i, ok := parseIndex(number)
	if !ok {
		i, ok = parseIndex(bytes.TrimSpace(number))
	}
	if ok && i >= len(s.ends) && s.unfinished != nil {
		if err := w.readStrings(firstStrings + 4*min(i, math.MaxInt32)); err != nil {
			return nil, err
		}
	}
	if !ok || i < 0 || i >= len(s.ends) {
		return nil, fmt.Errorf("the workbook has no string number %.20q: replace it with a good copy", number)
	}
	start := uint32(0)
	if i > 0 {
		start = s.ends[i-1]
	}
	text := s.text[start:s.ends[i]]
	// Each use of a string unpacks it anew.
	return text, w.state.Meter.Add(int64(len(text)))
}
