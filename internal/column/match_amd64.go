package column

import "golang.org/x/sys/cpu"

// matchAll fills in the matches of every so many cells of a text. A cell that starts within a pattern's size of its end has none.
func (m *numberMemo) matchAll(text []byte, cells []Span, stride int, matches []match) {
	if !cpu.X86.HasAVX2 {
		m.matchBytes(text, cells, stride, matches)
		return
	}
	_ = cells[(len(matches)-1)*stride] // The assembly checks no bounds.
	matchAVX2(m, text, &cells[0], stride, matches)
}

//go:noescape
func matchAVX2(m *numberMemo, text []byte, cells *Span, stride int, matches []match)
