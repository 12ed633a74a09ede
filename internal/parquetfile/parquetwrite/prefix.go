package parquetwrite

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/zstd"
	pq "github.com/parquet-go/parquet-go/format"
)

// This file puts a page's levels before values that are compressed already. Pages of version 2 compress their
// values alone, and a required column has no levels. Snappy and zstd only refer backwards, so the values need no change.

// prefix leaves a new start for stored in p.compressed, to be followed by stored[from:to]. to is 0 if there can be none.
func (p *pager) prefix(g *page, stored []byte, codec pq.CompressionCodec) (from, to int) {
	switch codec {
	case pq.Snappy:
		p.compressed = binary.AppendUvarint(p.compressed[:0], uint64(g.size()))
		p.addPiece(g.levels)
		_, sizeLength := binary.Uvarint(stored)
		return sizeLength, len(stored)
	case pq.Zstd:
		return p.prefixZstd(g, stored)
	}
	return 0, 0
}

// These are from RFC 8878, section 3.1.1.
const (
	zstdMagic = "\x28\xb5\x2f\xfd"
	// The flags of a frame's descriptor.
	zstdSizeOf4Bytes, zstdSingleSegment = 2 << 6, 1 << 5
	zstdChecksumSize                    = 4
	// A block has a header of three bytes: its size, its type, and whether it is the last.
	zstdBlockHeader = 3
	zstdRepeated    = 1
	// leastZstdWindow is a size of block that any frame with a window allows.
	leastZstdWindow = 1 << 10
)

// prefixZstd gives the levels raw blocks at the frame's start. The frame's checksum would be wrong, and is left out.
func (p *pager) prefixZstd(g *page, stored []byte) (from, to int) {
	var h zstd.Header
	if h.Decode(stored) != nil || h.Skippable || h.DictionaryID != 0 {
		return 0, 0
	}
	to = endOfBlocks(stored, h.HeaderSize)
	frameSize := to
	if h.HasCheckSum {
		frameSize += zstdChecksumSize
	}
	if frameSize != len(stored) {
		return 0, 0
	}
	out := p.compressed[:0]
	out = append(out, zstdMagic...)
	if h.SingleSegment {
		out = append(out, zstdSizeOf4Bytes|zstdSingleSegment)
	} else {
		window := stored[len(zstdMagic)+1]
		out = append(out, zstdSizeOf4Bytes, window)
	}
	out = binary.LittleEndian.AppendUint32(out, uint32(g.size()))
	for block := range slices.Chunk(g.levels, leastZstdWindow) {
		header := len(block)<<3 | zstdRaw<<1
		out = append(out, byte(header), byte(header>>8), byte(header>>16))
		out = append(out, block...)
	}
	p.compressed = out
	return h.HeaderSize, to
}

// endOfBlocks returns where the blocks of a sound frame end.
func endOfBlocks(frame []byte, at int) int {
	for isLast := false; !isLast && at+zstdBlockHeader <= len(frame); {
		header := int(frame[at]) | int(frame[at+1])<<8 | int(frame[at+2])<<16
		isLast = header&1 == 1
		size := header >> 3
		if header>>1&3 == zstdRepeated {
			size = 1
		}
		at += zstdBlockHeader + size
	}
	return at
}
