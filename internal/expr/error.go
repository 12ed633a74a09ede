package expr

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/mattn/go-runewidth"
)

// Error is a fault in an expression.
type Error struct {
	Text    string
	Offset  int // in bytes
	Message string
	// Unsupported names the function, type or construct that is outside the subset.
	Unsupported string
	// Name is the one that the scope lacks, if that is the fault.
	Name []string
}

// Error returns the message, and below it the line at fault with a caret under the place.
func (e *Error) Error() string {
	const reach = 60 // characters on each side
	before, after := e.Text[:e.Offset], e.Text[e.Offset:]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ = strings.Cut(after, "\n")
	if runes := []rune(before); len(runes) > reach {
		before = "..." + string(runes[len(runes)-reach:])
	}
	if runes := []rune(after); len(runes) > reach {
		after = string(runes[:reach]) + "..."
	}
	blanks := strings.NewReplacer("\t", " ", "\r", " ")
	before = blanks.Replace(before)
	after = blanks.Replace(after)
	return fmt.Sprintf("%s\n  %s%s\n  %*s^", e.Message, before, after, runewidth.StringWidth(before), "")
}

// fail abandons parsing or binding. Both recurse deeply, so the error travels as a panic up to catch.
func fail(at int, format string, args ...any) {
	panic(&Error{Offset: at, Message: fmt.Sprintf(format, args...)})
}

// refuse is fail for what Spark takes and the subset lacks. The advice may be empty.
func refuse(at int, what, advice string) {
	message := what + " is not supported"
	if advice != "" {
		message += ": " + advice
	}
	panic(&Error{Offset: at, Message: message, Unsupported: what})
}

// catch is deferred by each function that parses or binds.
func catch(text string, err *error) {
	switch thrown := recover().(type) {
	case nil:
	case *Error:
		thrown.Text = text
		*err = thrown
	default:
		panic(thrown)
	}
}

// nearest returns the candidate that a name is most likely a misspelling of, or "".
func nearest(name string, candidates []string) string {
	best := ""
	least := min(len(name)/3+2, 5)
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < least {
			best, least = candidate, distance
		}
	}
	return best
}

// inText gives some faults the text that their offsets count in.
func inText(text string, faults []*Error) []*Error {
	for _, fault := range faults {
		fault.Text = text
	}
	return faults
}
