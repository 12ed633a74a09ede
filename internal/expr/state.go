package expr

import (
	"bytes"
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
)

// state says whether a row has a value, is NULL, or has failed and why. It indexes a program's causes.
type state uint8

const (
	present state = iota
	null
	// lacking is for a value that the row has and the vector does not, such as one that was rescued.
	lacking

	// Spark may have a value where a row fails for one of these limits, so no try_ function turns them into NULL.
	tooLong
	outsideCalendar
	notUTF8
	unlikeJava
	tooSlow
	looseJSON
	wrapsAround

	overflow
	divisionByZero
	badIndex
	badArgument
	badZone
	badPattern
	noSuchTime
	unfitValue
)

var fixedCauses = []string{
	lacking:         "a value is lacking",
	tooLong:         "the result is over the limit on length",
	outsideCalendar: "the time is outside the years 1 to 9999",
	notUTF8:         "the bytes are not UTF-8",
	unlikeJava:      "the regular expression might match this value differently in Spark",
	tooSlow:         "the pattern takes too long on this value",
	looseJSON:       "the JSON is irregular, and Spark might read it differently",
	wrapsAround:     "the quotient is over the limit of a BIGINT",
	overflow:        "arithmetic overflow",
	divisionByZero:  "division by zero",
	badIndex:        "the index is out of bounds",
	badArgument:     "the function does not take this value",
	badZone:         "the time zone is unknown",
	badPattern:      "the pattern has a misplaced escape character",
	noSuchTime:      "there is no such date or time",
	unfitValue:      "the value does not fit its type",
}

func (s state) failed() bool { return s > null }

// isSparks reports whether Spark would throw too.
func (s state) isSparks() bool { return s >= overflow }

// unless returns the state of a value that fails in this way unless all is well.
func (s state) unless(isWell bool) state {
	if isWell {
		return present
	}
	return s
}

// cause returns the state of a failure that has its own words.
func (b *binder) cause(words string) state {
	known := slices.Index(b.causes, words)
	switch {
	case known >= 0:
		return state(known)
	case len(b.causes) > math.MaxUint8:
		return unfitValue
	}
	b.causes = append(b.causes, words)
	return state(len(b.causes) - 1)
}

func allPresent(states []state) bool {
	return bytes.Count(unsafecast.Slice[byte](states), []byte{byte(present)}) == len(states)
}
