package xmltoken

// This file has quicker ways past what is usual. Each stays where it is unless it is sure, and leaves the rest to Next.

// Leaf moves past the end of the element that has just started, if one piece of text is all that it has, and returns that.
func (t *Reader) Leaf() (text []byte, isLeaf bool) {
	if t.isEmpty {
		t.closeElement()
		return nil, true
	}
	if first := t.bytes[t.pos]; first == '\n' || first == '\r' {
		return nil, false // Children are likely to follow.
	}
	text, length, ok := t.TextAhead(0)
	if !ok || !t.hasPlainEndTag(t.pos+length) || !t.Skip(length+len("</>")+len(t.Name()), 0) {
		return nil, false
	}
	t.closeElement()
	return text, true
}

// Indentation moves past a line end and white space that stand before a tag, and returns them as a Text would have them.
func (t *Reader) Indentation() []byte {
	text := t.bytes
	from := t.pos
	if text[from] == '\r' {
		from++
	}
	if text[from] != '\n' || t.isEmpty {
		return nil
	}
	end := from + 1
	for text[end] == ' ' || text[end] == '\t' {
		end++
	}
	if text[end] != '<' {
		return nil
	}
	t.pos = end
	return text[from:end]
}

// Ahead returns some of what follows as it is written, for a caller that knows what to expect. At least 16 zeros end it.
func (t *Reader) Ahead() []byte {
	if t.isEmpty {
		return t.bytes[t.end:]
	}
	return t.bytes[t.pos:]
}

// TextAhead returns the text that begins at a position in Ahead, and where the tag after it does.
func (t *Reader) TextAhead(from int) (text []byte, end int, ok bool) {
	from += t.pos
	end = nextStop(t.bytes, from)
	if t.bytes[end] == '<' {
		return t.bytes[from:end], end - t.pos, true
	}
	pos, allowed := t.pos, t.allowed
	t.replaced = t.replaced[:0]
	text, end, err := t.scanCharacters(from, '<')
	// Next counts what a long entity adds.
	ok = err == nil && t.allowed == allowed
	t.pos = pos
	t.allowed = allowed
	return text, end - pos, ok
}

// Skip moves past so many bytes of Ahead, unless that passes a limit. They must be whole, sound elements that nest so deep.
func (t *Reader) Skip(length, depth int) bool {
	if t.pos+length > t.allowed || t.MaxDepth > 0 && len(t.Open)+depth > t.MaxDepth {
		return false
	}
	t.pos += length
	return true
}
