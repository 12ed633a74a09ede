package parquetread

import (
	"bytes"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/zeebo/xxh3"
)

// checkedLevels is how many are checked at a time.
const checkedLevels = 8 << 10

// levelChecker checks the levels of a chunk, and gives them as a table's files have them, where every field is optional.
type levelChecker struct {
	leaf *leaf
	// ours has our definition level for each of the file's. areOurs says that they are the same.
	ours    [256]byte
	areOurs bool
	// entry has, for each repetition level, the definition level of an entry of that array.
	entry [256]byte

	rows                  int64
	rowLevels, longestRow int
	lastDef               byte

	def, rep, translated, encoded, out []byte
}

func (c *levelChecker) start(l *leaf) {
	c.leaf = l
	clear(c.ours[:])
	for _, s := range l.steps {
		for def := range l.maxDef + 1 {
			c.ours[def] += byte(reaches(def, s.def))
			if s.rep > 0 {
				c.ours[def] += byte(reaches(def, s.entry))
			}
		}
		c.entry[s.rep] = s.entry
	}
	c.areOurs = c.ours[l.maxDef] == l.maxDef
	c.rows = 0
	c.rowLevels = 0
	c.longestRow = 1
	c.lastDef = 0
}

// check reads a page's levels. It returns them as a page of version 1 starts, and how many values they call for.
func (c *levelChecker) check(p *page, o *outlines) (levels []byte, values int, err error) {
	l := c.leaf
	c.out = c.out[:0]
	if l.repeated() {
		c.out = littleEndian.AppendUint32(c.out, uint32(len(p.rep.data)))
		c.out = append(c.out, p.rep.data...)
	}
	lengthAt := len(c.out)
	c.out = littleEndian.AppendUint32(c.out, 0)
	if c.areOurs {
		c.out = append(c.out, p.def.data...)
	}
	for p.left > 0 {
		if err := c.readSome(p); err != nil {
			return nil, 0, err
		}
		present := bytes.Count(c.def, []byte{l.maxDef})
		values += present
		o.add(c.def, c.rep, present == len(c.def))
		if err := c.translate(); err != nil {
			return nil, 0, err
		}
	}
	littleEndian.PutUint32(c.out[lengthAt:], uint32(len(c.out)-lengthAt-lengthSize))
	return c.out, values, nil
}

// readSome decodes the page's next levels, and counts their rows.
func (c *levelChecker) readSome(p *page) (err error) {
	count := min(p.left, checkedLevels)
	p.left -= count
	c.def = c.def[:0]
	c.rep = c.rep[:0]
	if c.leaf.maxDef == 0 {
		clear(extend(&c.def, count))
	} else if c.def, err = p.def.appendLevels(c.def, count); err != nil {
		return err
	}
	if !c.leaf.repeated() {
		c.rows += int64(count)
		return nil
	}
	if c.rep, err = p.rep.appendLevels(c.rep, count); err != nil {
		return err
	}
	c.rows += int64(bytes.Count(c.rep, []byte{0}))
	return c.checkEntries()
}

// checkEntries makes sure that each further entry of an array is one, and follows one.
func (c *levelChecker) checkEntries() error {
	defs := c.def[:len(c.rep)]
	last, length, longest := c.lastDef, c.rowLevels, c.longestRow
	var signs byte // A difference is negative for a level that is too low.
	for i, rep := range c.rep {
		entry := c.entry[rep]
		signs |= (last - entry) | (defs[i] - entry)
		last = defs[i]
		sameRow := -int(rep) >> 63
		length = length&sameRow + 1
		longest = max(longest, length)
	}
	c.lastDef, c.rowLevels, c.longestRow = last, length, longest
	if signs >= 0x80 {
		return errLevels
	}
	return nil
}

// translate encodes the definition levels at hand as ours, unless they are.
func (c *levelChecker) translate() (err error) {
	if c.areOurs {
		return nil
	}
	c.translated = c.translated[:0]
	translated := extend(&c.translated, len(c.def))
	if bytes.Count(c.def, c.def[:1]) == len(c.def) {
		fill(translated, c.ours[c.def[0]])
	} else {
		for i, def := range c.def {
			translated[i] = c.ours[def]
		}
	}
	// The encoder pads nothing, so its outputs can follow each other.
	encoding := rle.Encoding{BitWidth: bits.Len8(c.ours[c.leaf.maxDef])}
	c.encoded, err = encoding.EncodeLevels(c.encoded, translated)
	c.out = append(c.out, c.encoded...)
	return err
}

// outlines makes sure that a field's columns agree on its structs and arrays. An engine
// takes those from whichever column it reads. Each column is held against the one before it.
type outlines struct {
	// before is of the struct that the column shares with the one before it, and after likewise.
	before, after outline
	// wanted is what the column before had for after.
	wanted [2]uint64
}

// outline is the hash of a column's levels, without what they say of anything inside one struct.
type outline struct {
	// These are the levels of the struct.
	def, rep         byte
	defs, reps       xxh3.Hasher
	keptDef, keptRep []byte
}

// start turns to one of a field's columns. They come in order.
func (o *outlines) start(leaves []*leaf, i int) {
	o.wanted = o.after.sum()
	o.before.start(leaves[max(i-1, 0)], leaves[i])
	o.after.start(leaves[i], leaves[min(i+1, len(leaves)-1)])
}

func (o *outlines) add(def, rep []byte, isFull bool) {
	o.before.add(def, rep, isFull)
	o.after.add(def, rep, isFull)
}

func (o *outlines) agree() bool { return o.before.def == 0 || o.before.sum() == o.wanted }

// start finds the innermost struct that two columns are in. A column has nothing to compare with itself.
func (o *outline) start(a, b *leaf) {
	o.def = 0
	o.rep = 0
	o.defs.Reset()
	o.reps.Reset()
	for i := 0; a != b && a.steps[i].vector == b.steps[i].vector; i++ {
		o.def = a.steps[i].def
		o.rep = max(o.rep, a.steps[i].rep)
	}
}

// add takes some levels. isFull says that all stand for values.
func (o *outline) add(def, rep []byte, isFull bool) {
	if o.def == 0 {
		return
	}
	o.keptDef = o.keptDef[:0]
	kept := extend(&o.keptDef, len(def))
	if isFull {
		fill(kept, o.def)
	} else {
		for i, level := range def {
			kept[i] = byte(min(int(level), int(o.def)))
		}
	}
	if countBelow(rep, o.rep+1) < len(rep) {
		kept, rep = o.dropInnerEntries(kept, rep)
	}
	_, _ = o.defs.Write(kept) // It cannot fail.
	if o.rep > 0 {
		_, _ = o.reps.Write(rep)
	}
}

// dropInnerEntries leaves out the further entries of arrays inside the struct.
func (o *outline) dropInnerEntries(def, rep []byte) (keptDef, keptRep []byte) {
	o.keptRep = o.keptRep[:0]
	keptRep = extend(&o.keptRep, len(rep))
	n := 0
	for i, level := range rep {
		def[n] = def[i]
		keptRep[n] = level
		n += reaches(o.rep, level)
	}
	return def[:n], keptRep[:n]
}

func (o *outline) sum() [2]uint64 { return [2]uint64{o.defs.Sum64(), o.reps.Sum64()} }
