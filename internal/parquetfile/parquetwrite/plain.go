package parquetwrite

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack/unsafecast"
	pq "github.com/parquet-go/parquet-go/format"
	"golang.org/x/sys/cpu"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/swar"
)

// values are those of a column.Column, without its levels.
type values struct {
	ints  []int64
	bytes []byte
	ends  []uint32
}

func (v values) count() int { return len(v.ints) + len(v.ends) }

func (v values) entry(i int32) []byte {
	if i == 0 {
		return v.bytes[:v.ends[0]]
	}
	return v.bytes[v.ends[i-1]:v.ends[i]]
}

// appendPlain appends values in the PLAIN encoding. A boolean takes a byte until its page is packed.
func appendPlain(dst []byte, physical pq.Type, v values) []byte {
	at := len(dst)
	extend := func(size int) []byte {
		dst = grow(dst, size)[:at+size]
		return dst[at:]
	}
	switch {
	case physical == pq.FixedLenByteArray:
		return append(dst, v.bytes...)
	case physical == pq.ByteArray:
		dst = grow(dst, len(v.bytes)+4*len(v.ends))
		start := uint32(0)
		for _, end := range v.ends {
			dst = binary.LittleEndian.AppendUint32(dst, end-start)
			dst = swar.Append(dst, v.bytes[start:end])
			start = end
		}
	case len(v.ends) > 0:
		// These are decimals that are short enough for an integer.
		for d := v.bytes; len(d) > 0; d = d[column.DecimalSize:] {
			dst = binary.LittleEndian.AppendUint64(dst, binary.BigEndian.Uint64(d[8:]))
			if physical == pq.Int32 {
				dst = dst[:len(dst)-4]
			}
		}
	case physical == pq.Boolean:
		for i, out := 0, extend(len(v.ints)); i < len(out); i++ {
			out[i] = byte(v.ints[i])
		}
	case physical == pq.Int32:
		out := extend(4 * len(v.ints))
		for i, n := range v.ints {
			binary.LittleEndian.PutUint32(out[4*i:], uint32(n))
		}
	case physical == pq.Float:
		out := extend(4 * len(v.ints))
		for i, n := range v.ints {
			binary.LittleEndian.PutUint32(out[4*i:], math.Float32bits(float32(math.Float64frombits(uint64(n)))))
		}
	case !cpu.IsBigEndian:
		copy(extend(8*len(v.ints)), unsafecast.Slice[byte](v.ints))
	default:
		out := extend(8 * len(v.ints))
		for i, n := range v.ints {
			binary.LittleEndian.PutUint64(out[8*i:], uint64(n))
		}
	}
	return dst
}

// appendBits appends a bit for each of some bytes that are 0 or 1.
func appendBits(dst, flags []byte) []byte {
	// The product has the low bit of each of a word's bytes in its top byte.
	const gather = 0x0102040810204080
	for ; len(flags) >= 8; flags = flags[8:] {
		dst = append(dst, byte(binary.LittleEndian.Uint64(flags)*gather>>56))
	}
	if len(flags) == 0 {
		return dst
	}
	var padded [8]byte
	copy(padded[:], flags)
	return append(dst, byte(binary.LittleEndian.Uint64(padded[:])*gather>>56))
}
