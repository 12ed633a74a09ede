package jsonformat

import (
	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/jsonscan"
)

// This file hands ordinary records to the builder many at a time. A run ends before
// any record that may be something else, and that one is then read alone.

// routingBuilder is a builder that takes runs. column.Builder has the contract.
type routingBuilder interface {
	Route() *column.Router
}

// leastRun is the least text that is worth a run.
const leastRun = 2 << 10

// readRuns gives the builder the ordinary records at the window's position that have a separator and another object
// after them. The separator is a line feed or a comma. The window stays at a record that the input reaches.
func (j *fileReader) readRuns(separator byte) error {
	b, takesRuns := j.builder.(routingBuilder)
	if !takesRuns || j.settings.extended || j.good == 0 || j.pace.Waits() {
		return nil
	}
	for len(j.window.Rest()) >= leastRun {
		router := b.Route()
		if router == nil {
			return nil
		}
		isWhole := j.routeRecords(router, separator)
		taken, err := router.Finish(j.window.Text, j.starts)
		j.window.Pos = j.starts[taken]
		j.good += taken
		if err != nil || !isWhole || taken < len(j.starts)-1 {
			j.pace.BackOff(taken, j.starts[taken]-j.starts[0])
			return err
		}
		j.pace.Grow()
	}
	return nil
}

// routeRecords fills j.starts, and reports whether it went as far as the pace allows.
func (j *fileReader) routeRecords(router *column.Router, separator byte) (isWhole bool) {
	w := &j.window
	// A value takes two bytes at least, so a record of this length is within all limits.
	longest := min(j.settings.limits.RecordBytes, 2*j.settings.limits.Values-2)
	to := w.Pos + j.pace.Reach()
	j.starts = append(j.starts[:0], w.Pos)
	for start := w.Pos; start < to; {
		if w.Text[start] != '{' {
			return false
		}
		text := w.Text[:min(len(w.Text), start+longest)]
		end := j.scanner.Route(router, text, start, len(j.starts)-1)
		if end < 0 {
			return false
		}
		start = nextRecord(w.Text, end, separator)
		if start < 0 || !j.input.Reaches(w.OffsetOf(start)) {
			return false
		}
		j.starts = append(j.starts, start)
	}
	return true
}

// nextRecord returns where the object after a separator starts, or -1.
func nextRecord(text []byte, end int, separator byte) int {
	switch {
	case separator == ',':
		end = jsonscan.SkipSpace(text, end)
	case end < len(text) && text[end] == '\r':
		end++
	}
	if end >= len(text) || text[end] != separator {
		return -1
	}
	start := jsonscan.SkipSpace(text, end+1)
	if start >= len(text) || text[start] != '{' {
		return -1
	}
	return start
}
