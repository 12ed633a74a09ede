package sorted

import (
	"encoding/binary"
	"math/bits"
)

// filter is a Bloom filter that has all the bits of a key in one word. It passes about one in 200 of the keys that it lacks.
type filter []byte

const (
	wordSize    = 8
	keysPerWord = 4
	bitsPerKey  = 6
)

func newFilter(keys int) filter { return make(filter, (keys/keysPerWord+1)*wordSize) }

// locate takes the word from a hash's high bits, and the mask from its low ones.
func (f filter) locate(hash uint64) (word []byte, mask uint64) {
	index, _ := bits.Mul64(hash, uint64(len(f)/wordSize))
	for range bitsPerKey {
		mask |= 1 << (hash % 64)
		hash /= 64
	}
	return f[index*wordSize:], mask
}

func (f filter) add(hash uint64) {
	word, mask := f.locate(hash)
	binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|mask)
}

func (f filter) mayHave(hash uint64) bool {
	word, mask := f.locate(hash)
	return binary.LittleEndian.Uint64(word)&mask == mask
}
