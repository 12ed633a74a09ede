package schema

import "regexp"

var (
	// An identifier is a UUID, a hash, a long number, a date or a mail address.
	identifier = regexp.MustCompile(`^(\{?[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\}?|[[:xdigit:]]{16,}|\d{5,}|\d{4}-\d\d-\d\d([T ]\d.*)?|[^@\s]+@[^@\s]+\.\w+)$`)
	numeral    = regexp.MustCompile(`^\d[\d./:-]*$`)
)

// Keyed reports whether an object's keys are data and not names: there are too
// many, or most are numbers or identifiers.
func (s *Shape) Keyed() bool {
	if len(s.Members) > MaxMembers {
		return true
	}
	data := 0
	for _, m := range s.Members {
		if numeral.MatchString(m.Key.Name) || identifier.MatchString(m.Key.Name) {
			data++
		}
	}
	return 2*data > len(s.Members)
}

// isData reports whether a key that is new to a struct, or to the table, is to
// get no column. flood says that it came with more than MaxMembers others.
func (m *Member) isData(flood bool) bool {
	return !m.Recurs && m.Seen != 0 && (flood || identifier.MatchString(m.Key.Name))
}
