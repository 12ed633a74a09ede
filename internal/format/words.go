package format

// The scanners look at eight bytes at a time. Each function here returns a word
// whose lowest set bit is the top bit of the first byte that matches, or zero.

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// bytesBelow finds a byte less than c, which is at most 128.
func bytesBelow(word uint64, c byte) uint64 { return (word - lowBits*uint64(c)) &^ word & highBits }

// bytesEqual finds a byte equal to c.
func bytesEqual(word uint64, c byte) uint64 { return bytesBelow(word^lowBits*uint64(c), 1) }
