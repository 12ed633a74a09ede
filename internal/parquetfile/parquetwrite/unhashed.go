package parquetwrite

import "bytes"

// Most trials of a dictionary fail, on values that never repeat. While that seems to be so, values become entries
// with no look at the table, but for a few that are tried. Such a dictionary fails its trial, and is never written.

const (
	// leastHashed values must have come, with under one repeat in rareRepeats.
	leastHashed, rareRepeats = 2048, 256
	// One value in spotCheck is looked for. Values that come round again in their old order are thus noticed.
	spotCheck = 128
)

// looksAllNew reports whether some values are likely to be no repeats.
func (d *dictionary) looksAllNew(v values) bool {
	repeats := d.seen - d.count()
	if d.seen < leastHashed || repeats*rareRepeats > d.seen {
		return false
	}
	for i := 0; i < v.count(); i += spotCheck {
		if d.has(v, int32(i)) || i > 0 && v.areEqual(int32(i), int32(i-spotCheck/2)) {
			return false
		}
	}
	return true
}

func (v values) areEqual(i, k int32) bool {
	if len(v.ints) > 0 {
		return v.ints[i] == v.ints[k]
	}
	return bytes.Equal(v.entry(i), v.entry(k))
}

// has reports whether the table has one of some values.
func (d *dictionary) has(v values, i int32) bool {
	if len(v.ints) > 0 {
		return *d.slotOfInt(v.ints[i]) != 0
	}
	text := v.entry(i)
	return *d.slotOfText(keyOf(text), text) != 0
}

// addUnhashed gives each value an entry of its own, and puts their numbers in out.
func (d *dictionary) addUnhashed(out []int32, v values) {
	first := int32(d.count())
	for i := range out {
		out[i] = first + int32(i)
	}
	d.unhashed += len(out)
	d.ints = append(grow(d.ints, len(v.ints)), v.ints...)
	if len(v.ends) == 0 {
		return
	}
	base := uint32(len(d.bytes))
	size := int(v.ends[len(v.ends)-1])
	d.bytes = append(grow(d.bytes, size), v.bytes[:size]...)
	d.ends = grow(d.ends, len(v.ends))
	for _, end := range v.ends {
		d.ends = append(d.ends, base+end)
	}
}

// hashLast enters the unhashed entries properly, and puts their numbers right. Those are the last of some indexes.
func (d *dictionary) hashLast(indexes []int32) {
	if d.unhashed == 0 {
		return
	}
	last := indexes[len(indexes)-d.unhashed:]
	v := d.lookUp(&values{}, last)
	kept := d.count() - d.unhashed
	d.unhashed = 0
	if len(d.ints) > 0 {
		d.ints = d.ints[:kept]
	} else {
		d.ends = d.ends[:kept]
		d.bytes = d.bytes[:d.ends[kept-1]]
	}
	d.index(last, v)
}
