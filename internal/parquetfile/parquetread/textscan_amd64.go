//go:build !purego

package parquetread

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

// textHead is how many bytes at the start of a text are compared at once.
const textHead = 32

// skipUsual does what step does, for byte arrays whose first bytes show how they sort.
func (s *textScan) skipUsual() {
	if hasAVX2 && min(cap(s.low), cap(s.high)) >= textHead {
		scanTextsAVX2(s)
	}
}

//go:noescape
func scanTextsAVX2(s *textScan)
