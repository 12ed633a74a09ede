package column

import (
	"encoding/binary"

	"github.com/alluvia-dev/alluvia/internal/swar"
)

// This file reads eight bytes of text at once. The first of them is a word's lowest.

// zeros turns the digits in a word into their values, by exclusive or.
const zeros = swar.LowBits * '0'

// wordOf returns up to the first eight bytes of text, with zeros after them.
func wordOf(text []byte) uint64 {
	if cap(text) < 8 {
		text = append(make([]byte, 0, 8), text...)
	}
	return binary.LittleEndian.Uint64(text[:8]) & (1<<(8*uint(len(text))) - 1)
}

// numberOf returns the number that eight digits' values make. Neighbours are joined into pairs, and those into fours.
func numberOf(word uint64) uint64 {
	word = word * (1 + 10<<8) >> 8 & 0x00ff00ff00ff00ff
	word = word * (1 + 100<<16) >> 16 & 0x0000ffff0000ffff
	return word * (1 + 10_000<<32) >> 32
}
