package csvformat

import "golang.org/x/sys/cpu"

// classify fills in the masks of the first blocks of a text, which must have that many.
func classify(text []byte, s *sought, all []masks) {
	if cpu.X86.HasAVX2 {
		classifyAVX2(text[:len(all)*blockSize], s, all)
	} else {
		classifyWords(text, s, all)
	}
}

//go:noescape
func classifyAVX2(text []byte, s *sought, all []masks)
