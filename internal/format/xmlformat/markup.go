package xmlformat

// This file writes a row's elements out again as XML.

// attributesEnd returns the first part after element i that is not one of its attributes, and where their values end.
func (r *row) attributesEnd(i int32) (next, textStart int32) {
	textStart = r.parts[i].from
	for next = i + 1; next < r.end(i) && r.parts[next].role >= attribute; next++ {
		textStart = r.parts[next].to
	}
	return next, textStart
}

// appendContent appends all that lies between the tags of element i.
func (r *row) appendContent(dst []byte, i int32) []byte {
	k, written := r.attributesEnd(i)
	for ; k < r.end(i); k = r.end(k) {
		if r.parts[k].role == element {
			dst = appendEscaped(dst, r.data[written:r.parts[k].from], false)
			dst = r.appendElement(dst, k)
			written = r.parts[k].to
		}
	}
	return appendEscaped(dst, r.data[written:r.parts[i].to], false)
}

func (r *row) appendElement(dst []byte, i int32) []byte {
	name := r.labels.all[r.parts[i].label].name
	dst = append(dst, '<')
	dst = append(dst, name...)
	next, textStart := r.attributesEnd(i)
	for _, a := range r.parts[i+1 : next] {
		dst = append(dst, ' ')
		dst = append(dst, r.labels.all[a.label].name...)
		dst = append(dst, `="`...)
		dst = appendEscaped(dst, r.data[a.from:a.to], true)
		dst = append(dst, '"')
	}
	if next == r.end(i) && textStart == r.parts[i].to {
		return append(dst, "/>"...)
	}
	dst = append(dst, '>')
	dst = r.appendContent(dst, i)
	dst = append(dst, "</"...)
	dst = append(dst, name...)
	return append(dst, '>')
}

// appendEscaped escapes only what XML needs. xml.EscapeText would also turn apostrophes and line ends into references.
func appendEscaped(dst, text []byte, inAttribute bool) []byte {
	for _, c := range text {
		switch {
		case c == '&':
			dst = append(dst, "&amp;"...)
		case c == '<':
			dst = append(dst, "&lt;"...)
		case c == '>':
			dst = append(dst, "&gt;"...)
		case c == '\r':
			dst = append(dst, "&#13;"...)
		case c == '"' && inAttribute:
			dst = append(dst, "&quot;"...)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
