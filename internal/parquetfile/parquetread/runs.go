package parquetread

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/parquet-go/bitpack"

	"github.com/alluvia-dev/alluvia/internal/swar"
)

var (
	errRuns  = errors.New("a page's levels or indexes do not add up to its count")
	errRange = errors.New("a page has a level or an index that is too large")
)

// runs reads levels or indexes in the RLE encoding, some at a time. A run repeats one number, or packs groups of eight.
type runs struct {
	data []byte // after the run at hand
	// The numbers have width bits, and must be below bound.
	width, bound int

	// left is how many more the run at hand has. If it is packed, the next starts at bit.
	left   int
	value  uint32
	packed []byte
	bit    int

	given, repeated int
	// irregular says that they are sound, but written in a way that not every engine reads.
	irregular bool
}

// startRun moves to the next run.
func (r *runs) startRun() error {
	head, size := binary.Uvarint(r.data)
	count := head >> 1
	if size <= 0 || count > math.MaxInt32 {
		return errRuns
	}
	r.data = r.data[size:]
	r.left = int(count)
	r.packed = nil
	r.value = 0
	r.irregular = r.irregular || count == 0
	isPacked := head&1 == 1
	size = (r.width + 7) / 8
	if isPacked || count == 0 {
		size = r.left * r.width
	}
	if size > len(r.data) {
		return errRuns
	}
	body := r.data[:size]
	r.data = r.data[size:]
	if isPacked {
		r.left *= 8
	}
	if isPacked && r.width > 0 {
		r.packed = body
		r.bit = 0
		return nil
	}
	for i, b := range body {
		r.value |= uint32(b) << (8 * i)
	}
	if !isPacked {
		r.repeated += r.left
	}
	return nil
}

// take returns how many of so many numbers are to come from the run at hand.
func (r *runs) take(count int) (int, error) {
	// Some writers leave out the indexes into a dictionary of one value.
	if r.left == 0 && r.width == 0 && len(r.data) == 0 {
		r.left = count
		r.irregular = true
	}
	for r.left == 0 {
		if err := r.startRun(); err != nil {
			return 0, err
		}
	}
	if r.packed == nil && int(r.value) >= r.bound {
		return 0, errRange
	}
	count = min(count, r.left)
	r.left -= count
	r.given += count
	return count, nil
}

// unpackOne returns the next number of a packed run.
func (r *runs) unpackOne() uint32 {
	var word [8]byte
	copy(word[:], r.packed[r.bit/8:])
	n := littleEndian.Uint64(word[:]) >> (r.bit % 8) & (1<<r.width - 1)
	r.bit += r.width
	return uint32(n)
}

// appendLevels appends so many levels, which have fewer than eight bits.
func (r *runs) appendLevels(dst []byte, count int) ([]byte, error) {
	out := extend(&dst, count)
	for len(out) > 0 {
		n, err := r.take(len(out))
		switch {
		case err != nil:
			return dst, err
		case r.packed == nil:
			fill(out[:n], byte(r.value))
		case !r.unpackLevels(out[:n]):
			return dst, errRange
		}
		out = out[n:]
	}
	return dst, nil
}

// unpackLevels reports whether all are below the bound.
func (r *runs) unpackLevels(out []byte) bool {
	width := uint(r.width) & 7
	// Adding excess sets the top bit of each level that is too large.
	excess := uint64(128-r.bound) * swar.LowBits
	fours := uint64(1)<<(4*width) - 1
	twos := (uint64(1)<<(2*width) - 1) * 0x0000000100000001
	ones := (uint64(1)<<width - 1) * 0x0001000100010001
	var sums uint64
	for len(out) > 0 {
		group := r.packed[r.bit/8:]
		if r.bit%8 != 0 || len(out) < 8 || cap(group) < 8 {
			out[0] = byte(r.unpackOne())
			sums |= uint64(out[0]) + excess
			out = out[1:]
			continue
		}
		// Each step moves half of the levels further apart.
		word := littleEndian.Uint64(group[:8])
		word = word&fours | word>>(4*width)&fours<<32
		word = word&twos | word>>(2*width)&twos<<16
		word = word&ones | word>>width&ones<<8
		littleEndian.PutUint64(out, word)
		sums |= word + excess
		r.bit += 8 * r.width
		out = out[8:]
	}
	return sums&swar.HighBits == 0
}

// readIndexes returns so many, in a buffer that serves all columns. After an error there are none.
func (u *unpacker) readIndexes(r *runs, count int) ([]int32, error) {
	u.indexes = slices.Grow(u.indexes[:0], count)[:count]
	for out := u.indexes; len(out) > 0; {
		n, err := r.take(len(out))
		switch {
		case err != nil:
			return nil, err
		case r.packed == nil:
			fill(out[:n], int32(r.value))
		case !r.unpackIndexes(out[:n]):
			return nil, errRange
		}
		out = out[n:]
	}
	return u.indexes, nil
}

// unpackIndexes reports whether all are below the bound.
func (r *runs) unpackIndexes(out []int32) bool {
	for rest := out; len(rest) > 0; {
		// The library reads past the bytes that it needs.
		groups := r.packed[r.bit/8:]
		n := min(len(rest)/8, (cap(groups)-bitpack.PaddingInt32)/r.width) * 8
		if r.bit%8 != 0 || n <= 0 {
			rest[0] = int32(r.unpackOne())
			rest = rest[1:]
			continue
		}
		bitpack.Unpack(rest[:n], groups[:cap(groups)], uint(r.width))
		r.bit += n * r.width
		rest = rest[n:]
	}
	if r.bound >= 1<<r.width {
		return true
	}
	// A difference is negative for an index that is too large.
	last := int32(r.bound - 1)
	var signs int32
	for _, i := range out {
		signs |= i | (last - i)
	}
	return signs >= 0
}

// finish checks what follows the last number that was needed.
func (r *runs) finish() error {
	r.irregular = r.irregular || len(r.data) > 0
	for len(r.data) > 0 {
		if err := r.startRun(); err != nil {
			return err
		}
	}
	if r.repeated > r.given {
		return errRuns
	}
	return nil
}

func fill[T any](s []T, value T) {
	const few = 16
	for i := range s[:min(len(s), few)] {
		s[i] = value
	}
	for done := few; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

// rewriteBitPacked returns levels in the old BIT_PACKED encoding as one run. That has their bits from the highest down.
func rewriteBitPacked(data []byte, count, width int) []byte {
	groups := (count + 7) / 8
	run := binary.AppendUvarint(nil, uint64(groups)<<1|1)
	packed := extend(&run, groups*width)
	for bit := range count * width {
		mirrored := bit + width - 1 - 2*(bit%width)
		packed[mirrored/8] |= data[bit/8] >> (7 - bit%8) & 1 << (mirrored % 8)
	}
	return run
}
