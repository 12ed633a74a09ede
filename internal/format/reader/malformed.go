package reader

import "fmt"

// MaxMalformations is how many of a file's malformed records are described.
const MaxMalformations = 5

// Malformation says where a malformed record is, and what is wrong with it.
type Malformation struct {
	// Member is the member of an archive that has the record.
	Member string `json:"member,omitempty"`
	// Line is where the record starts. A range counts from the line that has its Start.
	Line  int64  `json:"line"`
	Cause string `json:"cause"`
}

func (m Malformation) String() string { return m.Place() + ": " + m.Cause }

// Place says where in its file the record is.
func (m Malformation) Place() string {
	if m.Member != "" {
		return fmt.Sprintf("%s, line %d", m.Member, m.Line)
	}
	return fmt.Sprintf("line %d", m.Line)
}

// NoteMalformed describes a record that the reader gives to Builder.Malformed. The line is that
// of window.Line, in a range too. The cause reads like "it has 4 fields, and the header has 3".
func (s *State) NoteMalformed(line int64, cause string) {
	if len(s.malformations) < MaxMalformations {
		s.malformations = append(s.malformations, Malformation{Member: s.Member, Line: line, Cause: cause})
	}
}

// Append adds the malformed records of a file's next range to the report of the ranges before it.
func (r *Report) Append(next Report) {
	for _, m := range next.Malformations {
		if len(r.Malformations) < MaxMalformations {
			m.Line += r.Lines
			r.Malformations = append(r.Malformations, m)
		}
	}
	r.Lines += next.Lines
}
