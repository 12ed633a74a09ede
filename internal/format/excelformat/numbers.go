package excelformat

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/logical"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file reads a cell's number, which its style may make a date, a time or a code.

const (
	millisPerDay = 86_400_000
	// The days of the years 1 to 9999.
	firstDay, lastDay = -693_593, 2_958_465
	// Day 0 of each epoch, in days since 1970: 30 December 1899 and 1 January 1904.
	epoch1900, epoch1904 = -25_569, -24_107
	// exactDigits is how many a double surely keeps.
	exactDigits = 15
)

// number takes the one that lies in data from a position on, and puts in its place what a style makes of it.
func (w *workbook) number(data []byte, from int, style numberStyle) (cellValue, []byte) {
	dst, raw := data[:from], data[from:]
	f, isShortest := parseShortest(raw)
	if !isShortest {
		var err error
		if f, err = strconv.ParseFloat(string(bytes.TrimSpace(raw)), 64); err != nil {
			return textValue, data
		}
	}
	if (style.date || style.clock) && f >= firstDay && f < lastDay+1 {
		if v, text, isTime := w.appendTime(dst, f, style); isTime {
			return v, text
		}
	}
	v := cellValue{kind: column.Number, number: f}
	switch {
	case isPadded(f, style.width):
		return cellValue{kind: column.Text, form: column.Cell}, fmt.Appendf(dst, "%0*.0f", style.width, f)
	case isShortest:
		return v, data
	}
	return v, appendShortest(dst, raw, f)
}

// appendShortest appends a number as a Number has it. A whole one keeps all of the digits that it is written with.
func appendShortest(dst, written []byte, f float64) []byte {
	if bytes.IndexByte(written, '.') < 0 {
		if whole, err := strconv.ParseInt(string(written), 10, 64); err == nil {
			return strconv.AppendInt(dst, whole, 10)
		}
	}
	return column.AppendFloat(dst, f, 64)
}

// parseShortest reads a numeral that appendShortest would surely leave as it is, such as 12 or -0.25.
func parseShortest(text []byte) (f float64, isShortest bool) {
	if len(text) == 0 || len(text) > len("-.")+exactDigits {
		return 0, false
	}
	unsigned := text
	if text[0] == '-' {
		unsigned = text[1:]
	}
	digits, whole := addDigits(0, unsigned)
	decimals := 0
	if whole < len(unsigned) {
		digits, decimals = addDigits(digits, unsigned[whole+1:])
		isFraction := unsigned[whole] == '.' && decimals > 0 && whole+1+decimals == len(unsigned)
		if !isFraction || digits%10 == 0 {
			return 0, false
		}
	}
	if whole == 0 || whole > 1 && unsigned[0] == '0' || whole+decimals > exactDigits {
		return 0, false
	}
	f = float64(digits)
	if decimals > 0 {
		// Both are exact, so the quotient is the nearest double.
		f /= math.Pow10(decimals)
	}
	// A smaller number gets an exponent, and zero loses its sign.
	isShortest = f >= 1e-5 || len(text) == 1
	if len(unsigned) < len(text) {
		f = -f
	}
	return f, isShortest
}

// addDigits appends the digits at the start of text to a number, and counts them.
func addDigits(number int64, text []byte) (sum int64, count int) {
	for ; count < len(text) && text[count]-'0' <= 9; count++ {
		number = number*10 + int64(text[count]-'0')
	}
	return number, count
}

// parseIndex reads the number of a row, a style or a string.
func parseIndex(text []byte) (index int, ok bool) {
	number, digits := addDigits(0, text)
	if digits == len(text) && digits <= exactDigits {
		return int(number), digits > 0
	}
	index, err := strconv.Atoi(string(text))
	return index, err == nil
}

// appendTime appends the date or the time that a style shows for a number of days, if it shows one.
func (w *workbook) appendTime(dst []byte, days float64, style numberStyle) (v cellValue, text []byte, isTime bool) {
	const daysInYear = 366
	epoch := int64(epoch1900)
	switch {
	case w.is1904:
		epoch = epoch1904
	case days < 0:
		// Excel has no such dates, and other programs count back from its day 0.
	case days < 60:
		// Excel counts a 29 February 1900 as its day 60.
		epoch++
	case days < 61:
		style.clock = style.clock && !style.date
		style.date = false
	}
	hasNoDay := days >= 0 && days < 1 && !w.is1904
	// A clock that hides a whole year of days is showing the time of a date.
	hidesDate := style.clock && !style.elapsed && days > daysInYear
	hasDate := (style.date || hidesDate) && !hasNoDay
	millis := int64(math.Round(days * millisPerDay))
	switch {
	case hasDate:
		text = column.AppendTime(dst, schema.TimestampNTZ, time.UnixMilli(epoch*millisPerDay+millis))
		if !style.clock && millis%millisPerDay == 0 {
			text = text[:len(text)-len("T00:00:00")]
		}
		return cellValue{kind: column.String, form: column.ISO}, text, true
	case style.clock:
		return cellValue{kind: column.String}, logical.AppendClock(dst, millis, time.Millisecond), true
	}
	return v, nil, false
}

// isPadded reports whether a number is shown with zeros in front to fill a width.
func isPadded(f float64, width int) bool {
	return width > 1 && !math.Signbit(f) && f == math.Trunc(f) && f < math.Pow10(min(width-1, exactDigits))
}
