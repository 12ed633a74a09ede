package csvformat

import (
	"encoding/binary"

	"github.com/alluvia-dev/alluvia/internal/swar"
)

// blockSize is how many bytes a mask describes.
const blockSize = 64

// sought are the bytes that classify looks for.
type sought struct{ sep, quote, other, lineFeed, carriageReturn byte }

func seek(sep, quote, other byte) sought { return sought{sep, quote, other, '\n', '\r'} }

// masks have a bit for each byte of a block that is one of those.
type masks struct{ seps, quotes, others, lineFeeds, returns uint64 }

// classifyWords is classify without vector instructions.
func classifyWords(text []byte, s *sought, all []masks) {
	// equal has a bit for each byte of a word that is c. Unlike swar.Equal it is right for all of them.
	equal := func(word uint64, c byte) uint64 {
		word ^= swar.LowBits * uint64(c)
		return (^((word&^swar.HighBits + ^uint64(swar.HighBits)) | word) & swar.HighBits) >> 7 * 0x0102040810204080 >> 56
	}
	clear(all)
	for i := 0; i < len(all)*blockSize; i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		m, shift := &all[i/blockSize], i%blockSize
		m.seps |= equal(word, s.sep) << shift
		m.quotes |= equal(word, s.quote) << shift
		m.others |= equal(word, s.other) << shift
		m.lineFeeds |= equal(word, s.lineFeed) << shift
		m.returns |= equal(word, s.carriageReturn) << shift
	}
}
