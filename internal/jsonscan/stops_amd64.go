package jsonscan

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2

// markStops fills in the bits for a stretch.
//
//go:noescape
func markStops(text *[stretch]byte, bits *[stretch/8 + 8]byte)
