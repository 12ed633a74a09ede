package parquetread

import (
	"bytes"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/swar"
)

// This file turns a column's levels into the owners and the ends of the vectors above its values.

// readLevels takes the page's levels until so many rows are whole, and returns how many it took.
func (l *leaf) readLevels(rows int) (int, error) {
	if !l.repeated() {
		n := min(l.count, rows-int(l.slots[0]))
		l.placeAll(n)
		return n, nil
	}
	for i := 0; i < l.count; i++ {
		def, rep := l.def[i], l.rep[i]
		if rep == 0 && int(l.slots[0]) == rows {
			return i, nil
		}
		if !l.place(def, rep) {
			return i, errLevels
		}
		if rep > 0 && def < l.maxDef {
			i += l.skipNulls(i + 1)
		}
	}
	return l.count, nil
}

// placeAll takes so many levels of a column that is in no array, a step at a time.
func (l *leaf) placeAll(n int) {
	isFull := l.maxDef == 0 || bytes.Count(l.def[:n], []byte{l.maxDef}) == n
	var outer byte // the level at which the step before has a value
	for i, s := range l.steps {
		v := s.vector
		switch {
		case isFull && s.builds:
			v.Owners = appendRange(v.Owners, l.slots[i], n)
			fallthrough
		case isFull:
			l.slots[i] += int32(n)
		case s.builds:
			v.Owners, l.slots[i] = appendOwners(v.Owners, l.slots[i], l.def[:n], outer, s.def)
		default:
			l.slots[i] += int32(n - countBelow(l.def[:n], outer))
		}
		outer = s.def
	}
}

func appendRange(owners []int32, first int32, n int) []int32 {
	owners = slices.Grow(owners, n)[:len(owners)+n]
	added := owners[len(owners)-n:]
	for i := range added {
		added[i] = first + int32(i)
	}
	return owners
}

// appendOwners numbers the levels that reach outer, from slot on, and appends the numbers of those that reach own.
func appendOwners(owners []int32, slot int32, levels []byte, outer, own byte) (_ []int32, nextSlot int32) {
	at := len(owners)
	owners = slices.Grow(owners, len(levels))[:at+len(levels)]
	for _, level := range levels {
		owners[at] = slot
		at += reaches(level, own)
		slot += int32(reaches(level, outer))
	}
	return owners[:at], slot
}

// reaches is 1 if a level is at least another, with no branch to mispredict.
func reaches(level, least byte) int { return int(^(level - least) >> 7) }

func countBelow(levels []byte, bound byte) (count int) {
	for level := range bound {
		count += bytes.Count(levels, []byte{level})
	}
	return count
}

// place follows one pair of levels down the steps, and reports whether they are sound.
func (l *leaf) place(def, rep byte) bool {
	i := 0
	if rep > 0 {
		for i < l.depth && l.steps[i].rep != rep {
			i++
		}
		if i == l.depth || def < l.steps[i].entry {
			return false
		}
		if s := &l.steps[i]; s.builds {
			s.vector.Ends[len(s.vector.Ends)-1]++
		}
		i++
	}
	for ; i < len(l.steps); i++ {
		s, owner := &l.steps[i], l.slots[i]
		l.slots[i]++
		if def < s.def {
			break
		}
		if s.builds {
			s.vector.Owners = append(s.vector.Owners, owner)
		}
		if s.rep > 0 && s.builds {
			end := uint32(l.slots[i+1])
			if def >= s.entry {
				end++
			}
			s.vector.Ends = append(s.vector.Ends, end)
		}
		if def < s.entry {
			break
		}
	}
	l.depth = i
	return true
}

// skipNulls takes the repeats of the levels before i, which are a null's inside an array,
// and returns how many there are. It takes none that add to a vector.
func (l *leaf) skipNulls(i int) int {
	def, rep := l.def[i-1], l.rep[i-1]
	array := 0
	for l.steps[array].rep != rep {
		array++
	}
	for _, s := range l.steps[array : l.depth+1] {
		if s.builds && def >= s.def {
			return 0
		}
	}
	repeats := runLength(l.def[i:l.count], l.rep[i:l.count], def, rep)
	for step := array + 1; step <= l.depth; step++ {
		l.slots[step] += int32(repeats)
	}
	return repeats
}

// runLength returns how many levels at the start are one pair.
func runLength(defs, reps []byte, def, rep byte) int {
	eightDefs := swar.LowBits * uint64(def)
	eightReps := swar.LowBits * uint64(rep)
	n := 0
	for ; n+8 <= len(defs); n += 8 {
		if littleEndian.Uint64(defs[n:]) != eightDefs || littleEndian.Uint64(reps[n:]) != eightReps {
			break
		}
	}
	for n < len(defs) && defs[n] == def && reps[n] == rep {
		n++
	}
	return n
}
