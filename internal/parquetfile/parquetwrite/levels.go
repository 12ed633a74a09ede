package parquetwrite

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
)

// levels are an open page's levels of one kind. They are encoded as they come, since
// a long array would otherwise lie in the buffers of every column under it.
type levels struct {
	count   int
	encoded []byte
	// The last run stays open, so that a page with no nulls has only one.
	run   int
	level byte
}

// add takes levels of which none is above most.
func (l *levels) add(p *pager, in []byte, most byte) (err error) {
	if len(in) == 0 {
		return nil
	}
	l.count += len(in)
	likeFirst := bytes.Count(in, in[:1])
	isRun := likeFirst == len(in)
	if !isRun || in[0] != l.level {
		l.endRun()
	}
	if isRun {
		l.level = in[0]
		l.run += len(in)
		return nil
	}
	hasShortRuns := most == 1 && min(likeFirst, len(in)-likeFirst) > len(in)/64
	if hasShortRuns {
		in = l.addBits(in)
	}
	// The encoder pads nothing, so its outputs can follow each other.
	p.encoded, err = (&rle.Encoding{BitWidth: bits.Len8(most)}).EncodeLevels(p.encoded, in)
	l.encoded = append(l.encoded, p.encoded...)
	return err
}

// addBits packs levels of one bit without looking for runs. It returns the last few, which fill no byte.
func (l *levels) addBits(in []byte) (rest []byte) {
	whole := len(in) / 8
	if whole > 0 {
		l.encoded = binary.AppendUvarint(l.encoded, uint64(whole)<<1|1)
		l.encoded = appendBits(l.encoded, in[:8*whole])
	}
	return in[8*whole:]
}

func (l *levels) endRun() {
	if l.run > 0 {
		l.encoded = binary.AppendUvarint(l.encoded, uint64(l.run)<<1)
		l.encoded = append(l.encoded, l.level)
		l.run = 0
	}
}

// end appends the levels, if there are any, as a page has them. It starts the next page's.
func (l *levels) end(dst []byte) []byte {
	if l.count == 0 {
		return dst
	}
	l.endRun()
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(l.encoded)))
	dst = append(dst, l.encoded...)
	l.encoded = l.encoded[:0]
	l.count = 0
	return dst
}
