package jsonscan

import (
	"github.com/alluvia-dev/alluvia/internal/column"
)

// This file gives a record's values straight to their columns. Strings, numbers and words are checked as Scan checks them.
// A record that is broken, or has anything that the router does not take, is declined, and left to Scan.

// Declined is what Route returns in place of a position.
const Declined = Broken

// routeMargin is how much text must follow a key for it to be compared in whole words.
const routeMargin = 32

// Route gives a router the object that starts at text[i], as the row after so many others. It returns the position
// after the object, or a negative one.
func (s *Scanner) Route(r *column.Router, text []byte, i, added int) int {
	s.Record.Reset(text)
	s.opaque = false
	s.router = r
	if added == 0 {
		s.stops.forget()
	}
	root, owner := r.StartRow(added)
	end, last := s.routeObject(text, i, root, owner, 1)
	// The builder has to see a record whose only field is an array, since that may hold the real records.
	if last != nil && last == root.First && last.Takes == column.TakesArrays {
		return Declined
	}
	return end
}

// routeObject also returns the place of the object's last field.
func (s *Scanner) routeObject(text []byte, i int, p *column.Place, owner int32, depth int) (end int, field *column.Place) {
	i = SkipSpace(text, i+1)
	switch {
	case depth > s.MaxDepth || i >= len(text):
		return Declined, nil
	case text[i] == '}':
		return i + 1, nil
	}
	visit := s.router.NewVisit()
	for expected := &p.First; ; expected = &field.Next {
		field = *expected
		if field != nil && hasKeyOfLength(text[i:], field.NameLength()) && field.Starts(text[i+1:]) {
			i += field.NameLength() + len(`"":`)
		} else if field, i = s.findField(text, i, p); field != nil {
			*expected = field
		}
		if field == nil || !s.router.Enter(field, visit) {
			return Declined, nil
		}
		i = s.routeValue(text, SkipSpace(text, i), field, owner, depth)
		if i < 0 {
			return Declined, nil
		}
		i = SkipSpace(text, i)
		switch {
		case i < len(text) && text[i] == ',':
			i = SkipSpace(text, i+1)
		case i < len(text) && text[i] == '}':
			return i + 1, field
		default:
			return Declined, nil
		}
	}
}

// hasKeyOfLength reports whether a text has the quotes and the colon of such a key.
func hasKeyOfLength(text []byte, length int) bool {
	return len(text) > length+routeMargin && text[0] == '"' && string(text[1+length:3+length]) == `":`
}

// findField reads a key and its colon. One with escapes has no place, so that a name can be compared with the text as it is.
func (s *Scanner) findField(text []byte, i int, p *column.Place) (*column.Place, int) {
	if i >= len(text) || text[i] != '"' {
		return nil, Declined
	}
	name, end := s.key(text, i)
	if end < 0 || name.IsDecoded() {
		return nil, Declined
	}
	return p.Field(text[name.From:name.To]), end
}

func (s *Scanner) routeValue(text []byte, i int, p *column.Place, owner int32, depth int) int {
	if i >= len(text) {
		return Declined
	}
	var kind column.Kind
	var cell column.Span
	var end int
	switch c := text[i]; {
	case c == '"':
		kind = column.String
		if stop := s.stops.near(i + 1); stop < len(text) && text[stop] == '"' {
			cell, end = column.SpanOf(i+1, stop), stop+1
		} else {
			cell, end = s.str(text, i)
		}
	case c <= '9':
		kind = column.Number
		end = s.number(text, i)
		cell = column.SpanOf(i, end)
	case c == 't', c == 'f':
		kind = column.Boolean
		end = s.boolean(text, i)
		cell = column.SpanOf(i, end)
	case c == '{' && p.Takes == column.TakesObjects:
		end, _ = s.routeObject(text, i, p, p.AddObject(owner), depth+1)
		return end
	case c == '[' && p.Takes == column.TakesArrays:
		return s.routeArray(text, i, p, owner, depth+1)
	default:
		return s.word(text, i, "null")
	}
	switch {
	case end < 0 || s.opaque:
	case p.Takes == column.TakesText:
		p.AddText(owner, s.Record.Bytes(cell))
		return end
	case p.Takes == column.TakesCells && !cell.IsDecoded() && p.AddCell(owner, kind, cell):
		return end
	}
	return Declined
}

func (s *Scanner) routeArray(text []byte, i int, p *column.Place, owner int32, depth int) int {
	elements, entry := p.StartArray()
	s.router.Enter(elements, s.router.NewVisit())
	i = SkipSpace(text, i+1)
	for more := i >= len(text) || text[i] != ']'; more; entry++ {
		i = s.routeValue(text, i, elements, entry, depth)
		if i < 0 {
			return Declined
		}
		i = SkipSpace(text, i)
		if i >= len(text) || text[i] != ',' && text[i] != ']' {
			return Declined
		}
		more = text[i] == ','
		if more {
			i = SkipSpace(text, i+1)
		}
	}
	if depth > s.MaxDepth || !s.router.EndArray(p, owner, entry) {
		return Declined
	}
	return i + 1
}
