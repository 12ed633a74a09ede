// Package swar searches the eight bytes of a word at once, for the scanners of text.
//
// Each function returns a word whose lowest set bit is the top bit of the first
// byte that matches, or zero if none does. Its higher bits may be wrong.
package swar

import "unsafe"

// Words with the lowest bit, and with the highest, of each byte set.
const (
	LowBits  = 0x0101010101010101
	HighBits = 0x8080808080808080
)

// Below finds a byte less than c, which is at most 128.
func Below(word uint64, c byte) uint64 { return (word - LowBits*uint64(c)) &^ word & HighBits }

// Equal finds a byte equal to c.
func Equal(word uint64, c byte) uint64 { return Below(word^LowBits*uint64(c), 1) }

// NoDigit finds a byte that is no decimal digit.
func NoDigit(word uint64) uint64 { return OverNine(word ^ LowBits*'0') }

// OverNine finds a byte greater than 9.
func OverNine(word uint64) uint64 { return (word + LowBits*(0x80-10) | word) & HighBits }

// Append is append for texts that are mostly short. It may write past the result's end, within its capacity.
// Those of up to 32 bytes take no call, and no branch on their length.
func Append(dst, text []byte) []byte {
	const half = 16
	at := len(dst)
	if len(text) > 2*half || min(cap(text), cap(dst)-at) < 2*half {
		return append(dst, text...)
	}
	from, to := (*[2][half]byte)(unsafe.Pointer(unsafe.SliceData(text))), (*[2][half]byte)(unsafe.Pointer(&dst[:at+1][at]))
	to[0] = from[0]
	to[1] = from[1]
	return dst[:at+len(text)]
}
