package expr

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// hasher hashes values as Spark does: each value's hash is the seed of the next, and NULL changes nothing.
type hasher struct {
	sum    func(data []byte, seed uint64) uint64
	buffer [column.DecimalSize]byte
}

const hashSeed = 42

func (h *hasher) add(seed uint64, t *schema.Type, v *vec, i int) uint64 {
	switch {
	case v.states[i] != present:
	case t.Kind == schema.Struct:
		for k, field := range v.fields {
			seed = h.add(seed, &t.Fields[k].Type, field, i)
		}
	case t.Kind == schema.Array:
		for entry := v.spans[i].from; entry < v.spans[i].to; entry++ {
			seed = h.add(seed, t.Elem, v.elem, entry)
		}
	default:
		seed = h.sum(h.bytesOf(t, v, i), seed)
	}
	return seed
}

func (h *hasher) bytesOf(t *schema.Type, v *vec, i int) []byte {
	const longDigits = 18
	dst := h.buffer[:0]
	switch t.Kind {
	case schema.String, schema.Binary:
		return bytesOf(v.texts[i])
	case schema.Float:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(canonical(v.floats[i]))))
	case schema.Double:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(canonical(v.floats[i])))
	case schema.Long, schema.Timestamp, schema.TimestampNTZ:
		return binary.LittleEndian.AppendUint64(dst, uint64(v.ints[i]))
	case schema.Decimal:
		if t.Precision <= longDigits {
			return binary.LittleEndian.AppendUint64(dst, v.decimals[i].lo)
		}
		shortest := h.buffer[:]
		v.decimals[i].putBytes(shortest)
		for len(shortest) > 1 && shortest[0] == byte(int8(shortest[1])>>7) {
			shortest = shortest[1:]
		}
		return shortest
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(v.ints[i]))
}

// canonical has one zero, and Java's one NaN.
func canonical(value float64) float64 {
	switch {
	case value == 0:
		return 0
	case math.IsNaN(value):
		return math.Float64frombits(0x7ff8 << 48)
	}
	return value
}

func xxHash(data []byte, seed uint64) uint64 {
	var digest xxhash.Digest
	digest.ResetWithSeed(seed)
	_, _ = digest.Write(data) // It never fails.
	return digest.Sum64()
}

// murmur3 is the 32-bit MurmurHash3 as Spark has it, and no library: each byte of the tail is mixed as a block of its own.
func murmur3(data []byte, seed uint64) uint64 {
	h := uint32(seed)
	mix := func(block uint32) {
		h ^= bits.RotateLeft32(block*0xcc9e2d51, 15) * 0x1b873593
		h = bits.RotateLeft32(h, 13)*5 + 0xe6546b64
	}
	rest := data
	for ; len(rest) >= 4; rest = rest[4:] {
		mix(binary.LittleEndian.Uint32(rest))
	}
	for _, c := range rest {
		mix(uint32(int8(c)))
	}
	h ^= uint32(len(data))
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return uint64(int32(h ^ h>>16))
}
