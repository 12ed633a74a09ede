package expr

import (
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/schema"
)

// compileTimeParser refuses the patterns that give a field twice, for which Java has rules of its own.
func compileTimeParser(at int, text string) timePattern {
	pattern := compileTimePattern(at, text)
	letters := pattern.letters()
	count := func(some string) (n int) {
		for _, letter := range some {
			n += strings.Count(letters, string(letter))
		}
		return n
	}
	if count("EQ") > 0 {
		refuse(at, "reading E or Q with a datetime pattern", "Spark only prints those")
	}
	for _, rivals := range []string{"y", "MD", "dD", "HkhK", "Hka", "m", "s", "S", "XxZ"} {
		if count(rivals) > 1 {
			refuse(at, "a datetime pattern that gives a field twice", "MM is the month and mm the minute, and a goes with hh")
		}
	}
	hasGap := count("s") > count("m") || count("S") > count("s") || count("m") > count("HkhK") || count("a") > count("hK")
	if hasGap {
		refuse(at, "a datetime pattern whose clock lacks a field", "MM is the month and mm the minute")
	}
	return pattern
}

// parsed is what a pattern has found in some text.
type parsed struct {
	year, month, day, dayOfYear  int64
	hour, minute, second, micros int64
	offset                       int64
	hasDayOfYear, hasOffset      bool
	isAfternoon                  bool
	// isWrong says that a field is out of its range, and isFar that the year has a sign.
	isWrong, isFar bool
}

// parse reads a TIMESTAMP or a TIMESTAMP_NTZ.
func (p timePattern) parse(text string, k schema.Kind, session *zone, unfit state) (int64, state) {
	f := parsed{year: 1970, month: 1, day: 1}
	rest, ok := p.take(text, &f)
	hour := f.hour + 12*bit(f.isAfternoon)
	switch {
	case !ok || rest != "" || f.isWrong:
		return 0, unfit
	case f.isFar || f.year > 10_000:
		return 0, outsideCalendar
	case !isDate(f.year, f.month, f.day) || !isClock(hour, f.minute, f.second):
		return 0, unfit
	}
	days := daysOf(f.year, f.month, f.day)
	if f.hasDayOfYear {
		if f.dayOfYear < 1 || f.dayOfYear > daysOf(f.year+1, 1, 1)-days {
			return 0, unfit
		}
		days += f.dayOfYear - 1
	}
	wall := days*microsPerDay + clockOf(hour, f.minute, f.second) + f.micros
	if f.hasOffset && k == schema.Timestamp {
		return checkedTime(wall - f.offset)
	}
	return session.fromWallClock(wall, k)
}

func (p timePattern) take(s string, f *parsed) (rest string, ok bool) {
	for i := range p {
		switch step := &p[i]; {
		case step.letter != 0:
			s, ok = step.take(s, p[i+1:], f)
		case step.text != "":
			s, ok = cutFold(s, step.text)
		default:
			before := *f
			if rest, isThere := step.optional.take(s, f); isThere {
				s = rest
			} else {
				*f = before
			}
			ok = true
		}
		if !ok {
			return "", false
		}
	}
	return s, true
}

func cutFold(s, prefix string) (rest string, found bool) {
	if len(s) < len(prefix) || !strings.EqualFold(s[:len(prefix)], prefix) {
		return s, false
	}
	return s[len(prefix):], true
}

func (step *patternStep) take(s string, following timePattern, f *parsed) (rest string, ok bool) {
	switch {
	case step.letter == 'M' && step.count > 2:
		for f.month = 1; f.month <= 12; f.month++ {
			if rest, ok = cutFold(s, step.name(time.Month(f.month).String())); ok {
				break
			}
		}
		return rest, ok
	case step.letter == 'a':
		if rest, f.isAfternoon = cutFold(s, "PM"); f.isAfternoon {
			return rest, true
		}
		return cutFold(s, "AM")
	case step.letter == 'S':
		digits, _ := cutDigits(s[:min(len(s), step.count)])
		f.micros = fractionMicros(digits)
		return s[len(digits):], digits != ""
	case step.letter|0x20 == 'x' || step.letter == 'Z':
		return step.takeOffset(s, f)
	}
	return step.takeNumber(s, following, f)
}

// fixedWidth returns how many digits a step takes, or 0 if that varies or it is no number.
func (step *patternStep) fixedWidth() int {
	isFixed := step.count == 2 && strings.IndexByte("yMdHkhKms", step.letter) >= 0 ||
		step.letter == 'D' && step.count == 3 || step.letter == 'S' && step.count == 1
	return step.count * int(bit(isFixed))
}

// width returns how many of some digits are a step's. One of varying width leaves enough for the fixed ones right after it.
func (step *patternStep) width(digits int, following timePattern) int {
	if fixed := step.fixedWidth(); fixed > 0 {
		return fixed
	}
	for i := 0; i < len(following) && following[i].fixedWidth() > 0; i++ {
		digits -= following[i].fixedWidth()
	}
	if step.letter == 'D' && step.count == 2 {
		digits = min(digits, 3)
	}
	return max(digits, step.count)
}

func (step *patternStep) takeNumber(s string, following timePattern, f *parsed) (rest string, ok bool) {
	isFullYear := step.letter == 'y' && step.count != 2
	isNegative, unsigned := cutSign(s)
	hasSign := isFullYear && unsigned != s
	if hasSign {
		s = unsigned
		f.isFar = true
	}
	digits, _ := cutDigits(s)
	width := step.width(len(digits), following)
	needsPlus := isFullYear && step.count == 4 && width > 4
	hasWrongSign := (!hasSign || !isNegative) && hasSign != needsPlus
	if width > len(digits) || width > 18 || hasWrongSign {
		return "", false
	}
	f.set(step, digitsValue(digits[:width]))
	return s[width:], true
}

func (f *parsed) set(step *patternStep, number int64) {
	within := func(least, most int64) { f.isWrong = f.isWrong || number < least || number > most }
	switch step.letter {
	case 'y':
		f.year = number + 2000*bit(step.count == 2)
	case 'M':
		f.month = number
	case 'd':
		f.day = number
	case 'D':
		f.dayOfYear = number
		f.hasDayOfYear = true
	case 'H':
		f.hour = number
	case 'k':
		within(1, 24)
		f.hour = number % 24
	case 'h':
		within(1, 12)
		f.hour = number % 12
	case 'K':
		within(0, 11)
		f.hour = number
	case 'm':
		f.minute = number
	case 's':
		f.second = number
	}
}

func (step *patternStep) takeOffset(s string, f *parsed) (rest string, ok bool) {
	f.hasOffset = true
	if rest, isUTC := cutFold(s, "Z"); isUTC && step.letter == 'X' {
		return rest, true
	}
	if rest, isUTC := strings.CutPrefix(s, "+00"); isUTC && step.letter == 'x' && step.count == 1 {
		return rest, true // Java looks no further, even if minutes follow.
	}
	isNegative, rest := cutSign(s)
	hours, rest, hasHours := cutTwoDigits(rest)
	if !hasHours || len(rest) != len(s)-3 {
		return "", false
	}
	hasSeparator := true
	if step.offsetHasColon() {
		rest, hasSeparator = strings.CutPrefix(rest, ":")
	}
	minutes, rest, hasMinutes := cutTwoDigits(rest)
	f.offset = clockOf(hours, minutes, 0)
	f.isWrong = f.isWrong || f.offset > maxOffset || minutes > 59
	if isNegative {
		f.offset = -f.offset
	}
	return rest, hasSeparator && hasMinutes || !step.offsetNeedsMinutes()
}

func cutTwoDigits(s string) (value int64, rest string, found bool) {
	if len(s) < 2 || !isDigit(s[0]) || !isDigit(s[1]) {
		return 0, s, false
	}
	return digitsValue(s[:2]), s[2:], true
}
