package parquetwrite

import (
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/huff0"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// entropy is zstd that only weighs characters. It is for text that has no repeats,
// where the usual encoder spends three quarters of its time looking for them.
// The frame's layout is that of RFC 8878, section 3.1.1.
var entropy compress.Codec = huffmanZstd{&parquet.Zstd}

type huffmanZstd struct{ compress.Codec }

const (
	// zstdStart is the magic number, a descriptor that announces four bytes of size, and a window of 128 KiB.
	zstdStart = "\x28\xb5\x2f\xfd\x80\x38"
	// The types of a block.
	zstdRaw, zstdCompressed = 0, 2
	// zstdLiterals says that literals have a Huffman table, four streams, and sizes of 18 bits.
	zstdLiterals = 2 | 3<<2
	// A block is not worth a table below the first size.
	leastZstdBlock, zstdBlock = 1 << 10, 64 << 10
)

var huffmanScratch = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

func (huffmanZstd) Encode(dst, src []byte) ([]byte, error) {
	scratch := huffmanScratch.Get().(*huff0.Scratch)
	defer huffmanScratch.Put(scratch)
	dst = append(dst[:0], zstdStart...)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(src)))
	for {
		block := src[:min(len(src), zstdBlock)]
		src = src[len(block):]
		dst = appendZstdBlock(dst, block, len(src) == 0, scratch)
		if len(src) == 0 {
			return dst, nil
		}
	}
}

// appendZstdBlock appends a block that has literals and no sequences, or else a raw one.
func appendZstdBlock(dst, block []byte, last bool, scratch *huff0.Scratch) []byte {
	const literalsHeader, sequencesHeader = 5, 1
	if len(block) >= leastZstdBlock {
		// An error says that the block does not shrink, or has only one character.
		coded, _, err := huff0.Compress4X(block, scratch)
		size := literalsHeader + len(coded) + sequencesHeader
		if err == nil && size < len(block) {
			dst = appendZstdHeader(dst, zstdCompressed, size, last)
			dst = appendLowBytes(dst, zstdLiterals|uint64(len(block))<<4|uint64(len(coded))<<22, literalsHeader)
			dst = append(dst, coded...)
			return append(dst, 0)
		}
	}
	dst = appendZstdHeader(dst, zstdRaw, len(block), last)
	return append(dst, block...)
}

func appendZstdHeader(dst []byte, kind, size int, last bool) []byte {
	header := uint64(size<<3 | kind<<1)
	if last {
		header |= 1
	}
	return appendLowBytes(dst, header, 3)
}

func appendLowBytes(dst []byte, n uint64, length int) []byte {
	return binary.LittleEndian.AppendUint64(dst, n)[:len(dst)+length]
}
