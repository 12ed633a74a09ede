package csvformat

import (
	"math/bits"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// index finds the fields of many records at once, from the masks of their bytes. It is sure only of the
// records in which quotes stand around whole fields, and marks the others for the scanner.
type index struct {
	// fields have their quotes, and a line's last has the CR of a CR LF.
	fields []column.Span
	lines  []indexedLine

	masks  []masks
	blocks []block
}

// block has a bit for each of its bytes.
type block struct{ fieldEnds, lineEnds, quotes, doubts uint64 }

// indexedLine has the fields from the last line's end to its own.
type indexedLine struct {
	end                  int32
	hasQuotes, isInDoubt bool
}

// build indexes the whole blocks of text[from:to]. A record starts at from. A quote of 0 is none,
// and a record that has the byte other is in doubt, unless that is 0.
func (x *index) build(text []byte, from, to int, s sought) {
	blocks := max(to-from, 0) / blockSize
	x.masks = slices.Grow(x.masks[:0], blocks)[:blocks]
	classify(text[from:], &s, x.masks)
	x.findEnds(s)
	x.listLines()
	x.listFields(uint32(from))
}

// findEnds works out from the masks where fields and lines end, and what is in doubt.
func (x *index) findEnds(s sought) {
	x.blocks = slices.Grow(x.blocks[:0], len(x.masks))[:len(x.masks)]
	// Each of these has what the last block's last byte was: all ones inside quotes, and else a lowest bit.
	var wasInside, wasCloser, wasReturn uint64
	wasEnd := uint64(1)
	for i := range x.masks {
		m := &x.masks[i]
		var quotes, doubts uint64
		if s.quote != 0 {
			quotes = m.quotes
		}
		if s.other != 0 {
			doubts = m.others
		}
		inside := runningParity(quotes) ^ wasInside
		ends := (m.seps | m.lineFeeds) &^ inside
		closers := quotes &^ inside
		doubts |= (m.lineFeeds | m.returns) & inside             // a line's end inside quotes
		doubts |= quotes & inside &^ (ends<<1 | wasEnd)          // a quote inside a field
		doubts |= (closers<<1 | wasCloser) &^ (ends | m.returns) // text after a closing quote
		doubts |= (m.returns<<1 | wasReturn) &^ m.lineFeeds      // a CR alone
		b := &x.blocks[i]
		b.fieldEnds = ends
		b.lineEnds = m.lineFeeds &^ inside
		b.quotes = quotes
		b.doubts = doubts
		wasInside = uint64(int64(inside) >> 63)
		wasEnd = ends >> 63
		wasCloser = closers >> 63
		wasReturn = m.returns >> 63
	}
}

// listLines counts the fields of each line, and notes what else it has.
func (x *index) listLines() {
	lines := x.lines[:0]
	fields := 0
	// These have a bit if the line at hand had any in an earlier block.
	var quotes, doubts uint64
	for i := range x.blocks {
		b := x.blocks[i]
		for ; b.lineEnds != 0; b.lineEnds &= b.lineEnds - 1 {
			upTo := b.lineEnds ^ (b.lineEnds - 1)
			lines = append(lines, indexedLine{
				end:       int32(fields + bits.OnesCount64(b.fieldEnds&upTo)),
				hasQuotes: quotes|b.quotes&upTo != 0,
				isInDoubt: doubts|b.doubts&upTo != 0,
			})
			quotes, doubts = 0, 0
			b.quotes &^= upTo
			b.doubts &^= upTo
		}
		fields += bits.OnesCount64(b.fieldEnds)
		quotes |= b.quotes
		doubts |= b.doubts
	}
	x.lines = lines
	x.fields = slices.Grow(x.fields[:0], fields+stride)[:fields]
}

// runningParity has each bit set that has an odd number of set bits up to it.
func runningParity(mask uint64) uint64 {
	mask ^= mask << 1
	mask ^= mask << 2
	mask ^= mask << 4
	mask ^= mask << 8
	mask ^= mask << 16
	return mask ^ mask<<32
}

// stride is how many fields are written at once, whether they exist or not. That spares a branch which could not be predicted.
const stride = 8

// listFields fills in the spans of the fields. The first block is at an offset.
func (x *index) listFields(offset uint32) {
	fields := x.fields[:len(x.fields)+stride]
	fields[0].From = offset
	count := 0
	for i := range x.blocks {
		ends := x.blocks[i].fieldEnds
		total := count + bits.OnesCount64(ends)
		for ; count < total; count += stride {
			next := (*[stride + 1]column.Span)(fields[count:])
			for k := range stride {
				end := offset + uint32(bits.TrailingZeros64(ends))
				next[k].To = end
				next[k+1].From = end + 1
				ends &= ends - 1
			}
		}
		count = total
		offset += blockSize
	}
}
