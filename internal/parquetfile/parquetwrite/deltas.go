package parquetwrite

import (
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go"
	pq "github.com/parquet-go/parquet-go/format"
	"golang.org/x/sys/cpu"
)

// deltaSample is how many values choose a chunk's encoding: a first one, and four whole blocks of differences.
const deltaSample = 1 + 4*128

// prefersDeltas reports whether some plain values are integers that DELTA_BINARY_PACKED
// makes smaller than Snappy does. It is then several times faster too.
func (p *pager) prefersDeltas(physical pq.Type, plain []byte) bool {
	width := 8
	if physical == pq.Int32 {
		width = 4
	} else if physical != pq.Int64 {
		return false
	}
	sample := plain[:min(len(plain), deltaSample*width)]
	deltas, err := encodeDeltas(p.encoded, physical, sample)
	p.encoded = deltas
	p.piece = s2.EncodeSnappy(p.piece[:cap(p.piece)], sample)
	return !cpu.IsBigEndian && err == nil && len(deltas) < len(p.piece)
}

// encodeDeltas takes plain integers, on a machine that orders their bytes as Parquet does.
func encodeDeltas(dst []byte, physical pq.Type, plain []byte) ([]byte, error) {
	if physical == pq.Int32 {
		return parquet.DeltaBinaryPacked.EncodeInt32(dst, unsafecast.Slice[int32](plain))
	}
	return parquet.DeltaBinaryPacked.EncodeInt64(dst, unsafecast.Slice[int64](plain))
}
