package tabular

import (
	"strconv"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// Kind is what a cell looks like. It is evidence for a layout, and has no say in a column's type.
type Kind uint8

// The kinds of cell.
const (
	Missing Kind = iota // nothing, or a word for that
	Words
	Code // text that nobody names a column with, such as an address or a long id
	Number
	Time
	Boolean
	kindCount
)

func (k Kind) isValue() bool { return k >= Code }

const (
	// codeDigits is how many digits make text a code.
	codeDigits = 10
	// dateDigits is the fewest that a date has, as in 1/2/2026.
	dateDigits = 6
	// maxDateLength is that of a time with the month's name and a zone.
	maxDateLength = 40
	// numberTrimmings may stand around a number.
	numberTrimmings = "+-()%$€£¥ "
)

// KindOf returns what a cell looks like.
func KindOf(cell string) Kind {
	digits, letters := 0, 0
	for i := range len(cell) {
		switch c := cell[i]; {
		case isDigit(c):
			digits++
		case c|0x20 >= 'a' && c|0x20 <= 'z':
			letters++
		}
	}
	switch {
	case digits == 0:
		return kindOfWords(cell)
	case digits == len(cell), letters <= 1 && isNumber(cell):
		return Number
	case isTime(cell, digits, letters):
		return Time
	case digits >= codeDigits, letters == 0 && isDigit(cell[0]) && isDigit(cell[len(cell)-1]):
		return Code
	}
	return kindOfWords(cell)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func kindOfWords(cell string) Kind {
	if standsForNoValue(cell) {
		return Missing
	}
	switch cell {
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Boolean
	case "inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity":
		return Number
	}
	at := strings.IndexByte(cell, '@')
	isAddress := at > 0 && strings.Contains(cell[at:], ".") || strings.HasPrefix(cell, "http://") || strings.HasPrefix(cell, "https://")
	if isAddress {
		return Code
	}
	return Words
}

// standsForNoValue reports whether a cell has what people and programs write where a value is lacking.
func standsForNoValue(cell string) bool {
	var lower [len("not applicable")]byte
	if len(cell) > len(lower) {
		return false
	}
	for i := range len(cell) {
		lower[i] = cell[i]
		if cell[i] >= 'A' && cell[i] <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	switch string(lower[:len(cell)]) {
	case "", "-", "--", "---", "–", "—", ".", "..", "...", "?", `\n`, "na", "n/a", "n.a.", "n/d", "n.d.", "k.a.",
		"nan", "null", "nil", "none", "#n/a", "#div/0!", "#value!", "#ref!", "unknown", "missing", "tbd", "tba", "tbc",
		"pending", "absent", "withheld", "no data", "not available", "not applicable", "not reported", "unavailable":
		return true
	}
	return false
}

// isNumber takes any decimal mark and any mark of thousands.
func isNumber(cell string) bool {
	if !isDigit(cell[0]) || !isDigit(cell[len(cell)-1]) {
		cell = strings.Trim(cell, numberTrimmings)
	}
	marks, run := 0, 0
	for i := range len(cell) {
		switch c := cell[i]; {
		case isDigit(c):
			run++
		case c == 'e' || c == 'E':
			_, err := strconv.ParseFloat(cell, 64)
			return err == nil
		case c != '.' && c != ',' && c != '\'' && c != ' ', marks > 0 && run != 3:
			return false
		default:
			marks++
			run = 0
		}
	}
	space := strings.LastIndexByte(cell, ' ')
	return space < 0 || len(cell)-space > 3
}

func isTime(cell string, digits, letters int) bool {
	switch {
	case len(cell) > maxDateLength:
		return false
	case letters <= len("TZ") && isDigit(cell[0]):
		return isTimeInFigures(cell, digits) && isOneTime(cell)
	}
	return digits >= 3 && namesMonth(cell) && column.Classify(cell)&(schema.IsDate|schema.IsTimestamp) != 0
}

func isTimeInFigures(cell string, digits int) bool {
	var colons, dashes, slashes, points, spaces int
	for i := range len(cell) {
		switch c := cell[i]; c {
		case ':':
			colons++
		case '-':
			dashes++
		case '/':
			slashes++
		case '.':
			points++
		case ' ':
			spaces++
		case '+', 'T', 'Z', 'A', 'P', 'M':
		default:
			if !isDigit(c) {
				return false
			}
		}
	}
	if colons > 0 {
		return spaces <= 2 // Before the time, and before its zone.
	}
	return spaces == 0 && digits >= dateDigits && (dashes == 2 || slashes == 2 || points == 2)
}

// isOneTime reports whether the spaces in a time are only those after its date and before its zone or its AM or PM.
func isOneTime(cell string) bool {
	colon := strings.IndexByte(cell, ':')
	if colon < 0 {
		return true
	}
	date, hour, hasDate := strings.Cut(cell[:colon], " ")
	_, zone, hasZone := strings.Cut(cell[colon:], " ")
	isDateSound := !hasDate || len(hour) <= 2 && len(date) >= dateDigits
	return isDateSound && (!hasZone || zone != "" && !isDigit(zone[0]))
}

// namesMonth is a quick test that spares most text the parsing of a date.
func namesMonth(cell string) bool {
	for i := 0; i+3 <= len(cell); i++ {
		switch string([]byte{cell[i] | 0x20, cell[i+1] | 0x20, cell[i+2] | 0x20}) {
		case "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec":
			return true
		}
	}
	return false
}
