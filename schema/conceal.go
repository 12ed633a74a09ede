package schema

import "slices"

// This file takes out of a shape what would show the values of a column that is not to be stored.

// Conceal drops the samples of s and of its elements. It keeps what they show of the type.
func (s *Shape) Conceal() {
	if s.Fractions.Twins() != nil {
		s.Seen |= IsText
	}
	if s.Seen&IsObject != 0 && s.Keyed() {
		s.Seen |= IsText
		s.Members = nil
	}
	s.Fractions = nil
	s.Blanks = nil
	if s.Elem != nil {
		s.Elem.Conceal()
	}
}

// ConcealKey drops the member that has a shape, if its key is data and not a name.
func (s *Shape) ConcealKey(of *Shape) {
	s.Members = slices.DeleteFunc(s.Members, func(m *Member) bool { return &m.Shape == of && m.isData(false) })
}
