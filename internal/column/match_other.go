//go:build !amd64

package column

func (m *numberMemo) matchAll(text []byte, cells []Span, stride int, matches []match) {
	m.matchBytes(text, cells, stride, matches)
}
