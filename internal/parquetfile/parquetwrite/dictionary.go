package parquetwrite

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// dictionary numbers a column chunk's distinct values.
type dictionary struct {
	values
	keys []key // of its texts
	// table holds entries' numbers plus one, by open addressing. It is at most half
	// full, and less while it is small: each second try is a mispredicted branch.
	table []int32
	// seen counts the values that it was given. The last unhashed of its entries are not in the table.
	seen, unhashed int
}

var (
	seed = maphash.MakeSeed()
	salt = [2]uint64{rand.Uint64(), rand.Uint64()}
)

func hashInt(n int64) uint32 {
	// Both halves are needed: round doubles differ only in their high bits.
	hi, lo := bits.Mul64(uint64(n), 0x9e3779b97f4a7c15)
	return uint32(hi ^ lo>>32)
}

// key is a text of up to 15 bytes, with its length. A longer one has its hash and a length of 16.
type key struct{ lo, hi uint64 }

const keySize = 16

func keyOf(text []byte) key {
	if len(text) >= keySize {
		return key{maphash.Bytes(seed, text), keySize << 56}
	}
	if cap(text) < keySize {
		text = append(make([]byte, 0, keySize), text...)
	}
	return shortKey(text)
}

// shortKey takes a text that is shorter than a key, and has the capacity of one.
func shortKey(text []byte) key {
	words := text[:keySize]
	mask := &keyMasks[len(text)]
	return key{binary.LittleEndian.Uint64(words) & mask.lo, binary.LittleEndian.Uint64(words[8:])&mask.hi | uint64(len(text))<<56}
}

var keyMasks = func() (masks [keySize]key) {
	for n := range masks {
		masks[n] = key{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func (k key) hash() uint32 {
	hi, lo := bits.Mul64(k.lo^salt[0], k.hi^salt[1])
	return uint32(hi ^ lo>>32)
}

func (d *dictionary) reset() {
	d.values = values{d.ints[:0], d.bytes[:0], d.ends[:0]}
	d.table = d.table[:0]
	d.keys = d.keys[:0]
	d.seen = 0
	d.unhashed = 0
}

// size is about that of its page.
func (d *dictionary) size() int { return 8*len(d.ints) + len(d.bytes) + 4*len(d.ends) }

// memory is what its buffers take.
func (d *dictionary) memory() int {
	return 8*cap(d.ints) + cap(d.bytes) + 4*cap(d.ends) + keySize*cap(d.keys) + 4*cap(d.table)
}

func (d *dictionary) hash(i int32) uint32 {
	if len(d.ints) > 0 {
		return hashInt(d.ints[i])
	}
	return d.keys[i].hash()
}

// makeRoom makes sure that one more entry can be added.
func (d *dictionary) makeRoom() {
	n := d.count()
	if 2*n+2*min(n, 1024) >= len(d.table) {
		d.rehash()
	}
}

func (d *dictionary) rehash() {
	size := max(4*len(d.table), 16)
	d.table = slices.Grow(d.table[:0], size)[:size]
	clear(d.table)
	for i := range int32(d.count()) {
		at := d.hash(i)
		for d.table[at&uint32(size-1)] != 0 {
			at++
		}
		d.table[at&uint32(size-1)] = i + 1
	}
}

// appendIndexes appends the numbers of a column's values, and enters those that are new.
func (d *dictionary) appendIndexes(dst []int32, in *column.Column) []int32 {
	v := values{in.Ints, in.Bytes, in.Ends}
	if v.count() == 0 {
		return dst
	}
	before := len(dst)
	dst = grow(dst, v.count())[:before+v.count()]
	// Only numbers that have not been written yet can be put right later.
	isAllNew := before == d.seen && d.looksAllNew(v)
	d.seen += v.count()
	if isAllNew {
		d.addUnhashed(dst[before:], v)
		return dst
	}
	d.hashLast(dst[:before])
	d.makeRoom()
	// The columns of a file's name and of the load's time need only one look-up.
	same := in.Same()
	switch {
	case same && len(v.ints) > 0:
		return column.AppendRun(dst[:before], d.findInt(v.ints[0]), v.count())
	case same:
		return column.AppendRun(dst[:before], d.findText(v.entry(0)), v.count())
	}
	d.index(dst[before:], v)
	return dst
}

func (d *dictionary) index(out []int32, v values) {
	if len(v.ints) > 0 {
		d.indexInts(out, v.ints)
	} else {
		d.indexTexts(out, v)
	}
}

// indexInts first takes each value to be in its first slot. That loop has no branch, so its reads from memory overlap.
func (d *dictionary) indexInts(out []int32, ints []int64) {
	d.findInt(ints[0]) // Now there is an entry to compare with.
	var wrong [256]uint8
	for piece := range slices.Chunk(ints, len(wrong)) {
		for _, i := range d.guessInts(out, piece, &wrong) {
			out[i] = d.findInt(piece[i])
		}
		out = out[len(piece):]
	}
}

// guessInts gives each value the number in its first slot, and returns the positions of those for which that is wrong.
func (d *dictionary) guessInts(out []int32, ints []int64, wrong *[256]uint8) []uint8 {
	table, entries := d.table, d.ints
	out = out[:len(ints)]
	count := 0
	for i, n := range ints {
		index := max(table[hashInt(n)&uint32(len(table)-1)]-1, 0)
		out[i] = index
		wrong[uint8(count)] = uint8(i)
		difference := uint64(entries[index] ^ n)
		count += int((difference | -difference) >> 63)
	}
	return wrong[:count]
}

// slotOfInt returns the slot of a value, or else the free one for it.
func (d *dictionary) slotOfInt(n int64) *int32 {
	for at := hashInt(n); ; at++ {
		slot := &d.table[at&uint32(len(d.table)-1)]
		if *slot == 0 || d.ints[*slot-1] == n {
			return slot
		}
	}
}

func (d *dictionary) findInt(n int64) int32 {
	slot := d.slotOfInt(n)
	if *slot != 0 {
		return *slot - 1
	}
	d.ints = append(grow(d.ints, 1), n)
	return d.enter(slot)
}

// enter puts the last entry into its slot, and returns its number.
func (d *dictionary) enter(slot *int32) int32 {
	count := int32(d.count())
	*slot = count
	d.makeRoom()
	return count - 1
}

// indexTexts calls nothing for a short text that is in its first slot, and does not hash a long one that repeats the last.
func (d *dictionary) indexTexts(out []int32, v values) {
	out = out[:len(v.ends)]
	start := uint32(0)
	for i, end := range v.ends {
		text := v.bytes[start:end]
		start = end
		if len(text) < keySize && cap(text) >= keySize {
			k := shortKey(text)
			index := d.table[k.hash()&uint32(len(d.table)-1)] - 1
			if uint(index) < uint(len(d.keys)) && d.keys[index] == k {
				out[i] = index
				continue
			}
		} else if i > 0 && bytes.Equal(text, v.entry(int32(i-1))) {
			out[i] = out[i-1]
			continue
		}
		out[i] = d.findText(text)
	}
}

// slotOfText is slotOfInt for a text and its key.
func (d *dictionary) slotOfText(k key, text []byte) *int32 {
	for at := k.hash(); ; at++ {
		slot := &d.table[at&uint32(len(d.table)-1)]
		if *slot == 0 || d.keys[*slot-1] == k && (len(text) < keySize || bytes.Equal(d.entry(*slot-1), text)) {
			return slot
		}
	}
}

func (d *dictionary) findText(text []byte) int32 {
	k := keyOf(text)
	slot := d.slotOfText(k, text)
	if *slot != 0 {
		return *slot - 1
	}
	d.bytes = append(grow(d.bytes, len(text)), text...)
	d.ends = append(grow(d.ends, 1), uint32(len(d.bytes)))
	d.keys = append(grow(d.keys, 1), k)
	return d.enter(slot)
}

// lookUp returns the values that some indexes stand for. They are the dictionary's own, or lie in buffer.
func (d *dictionary) lookUp(buffer *values, indexes []int32) values {
	if len(indexes) == d.count() {
		return d.values // Each has an entry of its own.
	}
	v := values{buffer.ints[:0], buffer.bytes[:0], buffer.ends[:0]}
	for _, i := range indexes {
		if len(d.ints) > 0 {
			v.ints = append(v.ints, d.ints[i])
		} else {
			v.bytes = append(v.bytes, d.entry(i)...)
			v.ends = append(v.ends, uint32(len(v.bytes)))
		}
	}
	*buffer = v
	return v
}
