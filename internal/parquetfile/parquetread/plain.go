package parquetread

import (
	"errors"
	"math"
	"slices"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file decodes values in the PLAIN encoding.

// lengthSize is that of the length before a byte array, and before the levels of a page of version 1.
const lengthSize = 4

var errShortPage = errors.New("a page has fewer values than it claims")

// plainValues are those of a page that have not been read.
type plainValues struct {
	data []byte
	bit  int // of the next boolean
}

// take returns so many values of a fixed width.
func (p *plainValues) take(count, width int) ([]byte, error) {
	if count*width > len(p.data) {
		return nil, errShortPage
	}
	taken := p.data[:count*width]
	p.data = p.data[len(taken):]
	return taken, nil
}

// cutText returns the byte array at the start of data, and what follows it. Both are nil if it is not whole.
func cutText(data []byte) (text, rest []byte) {
	if len(data) < lengthSize {
		return nil, nil
	}
	end := lengthSize + int(littleEndian.Uint32(data))
	if end > len(data) {
		return nil, nil
	}
	return data[lengthSize:end], data[end:]
}

// textsSize returns what the first byte arrays in data take, as far as they are whole.
func textsSize(data []byte, count int) int {
	size := 0
	for ; count > 0 && size+lengthSize <= len(data); count-- {
		size += lengthSize + int(littleEndian.Uint32(data[size:]))
	}
	return min(size, len(data))
}

// decode appends so many values.
func (t *valueType) decode(v *column.Vector, p *plainValues, count int) error {
	switch {
	case t.Kind == schema.None:
		return nil
	case t.physical == pq.Boolean:
		return decodeBooleans(v, p, count)
	case t.physical == pq.ByteArray:
		return t.decodeTexts(v, p, count)
	}
	data, err := p.take(count, t.width)
	switch {
	case err != nil:
		return err
	case t.add != nil:
		return t.convert(v, data)
	case t.physical == pq.FixedLenByteArray:
		for raw := range slices.Chunk(data, t.width) {
			v.Bytes = append(v.Bytes, raw...)
			v.EndBytes()
		}
	default:
		t.decodeNumbers(extend(&v.Ints, count), data)
	}
	return nil
}

func decodeBooleans(v *column.Vector, p *plainValues, count int) error {
	if p.bit+count > 8*len(p.data) {
		return errShortPage
	}
	added := extend(&v.Ints, count)
	for i := range added {
		bit := uint(p.bit + i)
		added[i] = int64(p.data[bit/8] >> (bit % 8) & 1)
	}
	p.bit += count
	return nil
}

func (t *valueType) decodeTexts(v *column.Vector, p *plainValues, count int) error {
	if count*lengthSize > len(p.data) {
		return errShortPage
	}
	if t.add != nil {
		return t.convertTexts(v, p, count)
	}
	ends := extend(&v.Ends, count)
	out, data := v.Bytes, p.data
	for i := range ends {
		var text []byte
		if text, data = cutText(data); text == nil {
			return errShortPage
		}
		if fitsStride(out, text) {
			out = appendStride(out, text)
		} else {
			out = append(out, text...)
		}
		ends[i] = uint32(len(out))
	}
	v.Bytes, p.data = out, data
	return nil
}

func (t *valueType) convertTexts(v *column.Vector, p *plainValues, count int) error {
	for range count {
		var text []byte
		if text, p.data = cutText(p.data); text == nil {
			return errShortPage
		}
		if err := t.add(v, text); err != nil {
			return err
		}
	}
	return nil
}

// convert adds values of a fixed width that a vector does not hold as they are.
func (t *valueType) convert(v *column.Vector, data []byte) error {
	for ; len(data) > 0; data = data[t.width:] {
		if t.addUsual != nil {
			data = t.addUsual(v, data)
		}
		if len(data) == 0 {
			break
		}
		if err := t.add(v, data[:t.width]); err != nil {
			return err
		}
	}
	return nil
}

func (t *valueType) decodeNumbers(ints []int64, data []byte) {
	switch t.physical {
	case pq.Int32:
		for i := range ints {
			ints[i] = int64(int32(littleEndian.Uint32(data[4*i:])))
		}
	case pq.Float:
		for i := range ints {
			ints[i] = int64(math.Float64bits(float64(math.Float32frombits(littleEndian.Uint32(data[4*i:])))))
		}
	default:
		for i := range ints {
			ints[i] = int64(littleEndian.Uint64(data[8*i:]))
		}
	}
}

// extend lengthens a slice, and returns the new part.
func extend[T any](s *[]T, n int) []T {
	*s = slices.Grow(*s, n)[:len(*s)+n]
	return (*s)[len(*s)-n:]
}

// stride is how many bytes are copied with no call, and with no branch on a text's length.
const stride = 32

func fitsStride(dst, text []byte) bool {
	return len(text) <= stride && cap(text) >= stride && cap(dst)-len(dst) >= stride
}

func appendStride(dst, text []byte) []byte {
	to, from := dst[len(dst):len(dst)+stride], text[:stride]
	*(*[stride / 2]byte)(to) = [stride / 2]byte(from)
	*(*[stride / 2]byte)(to[stride/2:]) = [stride / 2]byte(from[stride/2:])
	return dst[:len(dst)+len(text)]
}
