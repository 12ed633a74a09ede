package expr

import (
	"strings"
	"time"
)

// timePattern is one of Spark's datetime patterns. The patterns of reading options are more lenient, and so are not these.
type timePattern []patternStep

// patternStep is a run of one letter, or else some text, or else an optional part.
type patternStep struct {
	letter   byte
	count    int
	text     string
	optional timePattern
}

// mostLetters has the letters that are supported, and the longest run of each.
var mostLetters = map[byte]int{
	'y': 4, 'M': 4, 'd': 2, 'D': 3, 'E': 4, 'Q': 2, 'a': 1, 'H': 2, 'k': 2, 'h': 2, 'K': 2, 'm': 2, 's': 2, 'S': 9,
	'X': 3, 'x': 3, 'Z': 3,
}

func compileTimePattern(at int, text string) timePattern {
	pattern, rest := compilePatternPart(at, text, 0)
	if rest != "" {
		fail(at, "the pattern has a ] with no [ before it")
	}
	return pattern
}

// compilePatternPart stops at the end, or before a ].
func compilePatternPart(at int, s string, depth int) (pattern timePattern, rest string) {
	checkDepth(at, depth)
	for s != "" && s[0] != ']' {
		var step patternStep
		switch c := s[0]; {
		case c == '[':
			step.optional, s = compilePatternPart(at, s[1:], depth+1)
			s = strings.TrimPrefix(s, "]")
		case c == '\'':
			step.text, s = cutQuotedText(at, s)
		case c|0x20 >= 'a' && c|0x20 <= 'z', c == '{', c == '}', c == '#':
			rest = strings.TrimLeft(s, s[:1])
			step = patternStep{letter: c, count: len(s) - len(rest)}
			if step.count > mostLetters[c] {
				refuse(at, s[:step.count]+" in a datetime pattern", "use y M d D E Q a H k h K m s S X x Z, and put other text in quotes")
			}
			s = rest
		default:
			length := offsetOf(s, 1)
			step.text, s = s[:length], s[length:]
		}
		pattern = append(pattern, step)
	}
	return pattern, s
}

func cutQuotedText(at int, s string) (text, rest string) {
	text, rest, isClosed := strings.Cut(s[1:], "'")
	switch {
	case !isClosed:
		fail(at, "the pattern has a quote that is never closed")
	case text == "" || strings.HasPrefix(rest, "'"):
		refuse(at, "a doubled quote in a datetime pattern", "")
	}
	return text, rest
}

// letters returns the letter of each run.
func (p timePattern) letters() string {
	var all strings.Builder
	for _, step := range p {
		all.WriteString(step.optional.letters())
		if step.letter != 0 {
			all.WriteByte(step.letter)
		}
	}
	return all.String()
}

// moment is what a pattern prints.
type moment struct {
	days, clock, offset int64
	year, month, day    int64
}

func (z *zone) moment(instant int64) moment {
	m := moment{offset: z.offsetAt(instant)}
	m.days, m.clock = splitDay(instant + m.offset)
	m.year, m.month, m.day = civilDate(m.days)
	return m
}

func (p timePattern) append(dst []byte, m *moment) []byte {
	for i := range p {
		step := &p[i]
		if step.letter != 0 {
			dst = step.append(dst, m)
		} else {
			dst = step.optional.append(append(dst, step.text...), m)
		}
	}
	return dst
}

// name returns a month's or a day's, in full for four letters.
func (step *patternStep) name(full string) string {
	if step.count == 4 {
		return full
	}
	return full[:3]
}

var halfDays = [...]string{"AM", "PM"}

func (step *patternStep) append(dst []byte, m *moment) []byte {
	hour := m.clock / microsPerHour
	var number int64
	switch step.letter {
	case 'y':
		number = m.year
		if step.count == 2 {
			number %= 100
		}
		dst = appendIf(dst, step.count == 4 && number > 9999, "+")
	case 'M':
		if step.count > 2 {
			return append(dst, step.name(time.Month(m.month).String())...)
		}
		number = m.month
	case 'd':
		number = m.day
	case 'D':
		number = dayOfYear(m.days)
	case 'E':
		return append(dst, step.name(midnight(m.days).Weekday().String())...)
	case 'Q':
		number = quarterOf(m.month)
	case 'a':
		return append(dst, halfDays[hour/12]...)
	case 'H':
		number = hour
	case 'k':
		number = (hour+23)%24 + 1
	case 'h':
		number = (hour+11)%12 + 1
	case 'K':
		number = hour % 12
	case 'm':
		number = m.clock / microsPerMinute % 60
	case 's':
		number = m.clock / microsPerSecond % 60
	case 'S':
		return appendPadded(dst, m.clock%microsPerSecond*1000, 9)[:len(dst)+step.count]
	default:
		return step.appendOffset(dst, m.offset)
	}
	return appendPadded(dst, number, step.count)
}

func (step *patternStep) offsetHasColon() bool { return step.count >= 3 && step.letter != 'Z' }

func (step *patternStep) offsetNeedsMinutes() bool { return step.count > 1 || step.letter == 'Z' }

// exactOffset is XXXXX, which also has the seconds of an offset from before standard time.
var exactOffset = patternStep{letter: 'X', count: 5}

func (step *patternStep) appendOffset(dst []byte, offset int64) []byte {
	minutes, seconds := offset/microsPerMinute, offset/microsPerSecond%60
	if minutes == 0 && step.letter == 'X' {
		return append(dst, 'Z')
	}
	dst = append(dst, "+-"[bit(minutes < 0)])
	minutes = max(minutes, -minutes)
	dst = appendPadded(dst, minutes/60, 2)
	if minutes%60 == 0 && !step.offsetNeedsMinutes() {
		return dst
	}
	dst = appendPadded(appendIf(dst, step.offsetHasColon(), ":"), minutes%60, 2)
	if seconds != 0 && step.count == exactOffset.count {
		dst = appendPadded(append(dst, ':'), max(seconds, -seconds), 2)
	}
	return dst
}
