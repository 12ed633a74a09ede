package parquetwrite

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// Snappy is parquet-go's codec with a faster encoder, whose output is a little larger.
var Snappy compress.Codec = fastSnappy{&parquet.Snappy}

type fastSnappy struct{ compress.Codec }

func (fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

// numbersPiece is how many bytes of numbers are compressed at a time. Their repeats are short and near.
// Below 16 KiB the encoder looks for shorter ones, with a table that fits the fastest cache.
const numbersPiece = 16<<10 - 16

// compressSnappy leaves a page's body in p.compressed. A Snappy block is its size and then
// elements that only refer backwards, so pieces can be compressed apart and then joined.
func (p *pager) compressSnappy(g *page, numbers bool) {
	p.compressed = binary.AppendUvarint(p.compressed[:0], uint64(g.size()))
	p.addPiece(g.levels)
	if !numbers {
		p.addPiece(g.values)
		return
	}
	for piece := range slices.Chunk(g.values, numbersPiece) {
		p.addPiece(piece)
	}
}

func (p *pager) addPiece(piece []byte) {
	p.piece = grow(p.piece[:0], s2.MaxEncodedLen(len(piece)))
	p.piece = s2.EncodeSnappy(p.piece, piece)
	_, sizeLength := binary.Uvarint(p.piece)
	p.compressed = append(p.compressed, p.piece[sizeLength:]...)
}
