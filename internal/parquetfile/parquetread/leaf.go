package parquetread

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/logical"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/readahead"
	"github.com/alluvia-dev/alluvia/schema"
)

// leaf reads one column into its vector, and into those above it.
type leaf struct {
	valueType
	// index is its place among the file's columns, and fieldIndex that of its top-level field among those.
	index, fieldIndex int
	path              string
	vector            *column.Vector
	steps             []step
	maxDef            byte
	maxRep            byte
	calendar          logical.Calendar

	pages pageReader
	// The page's next levels are decoded, and count is how many. A required column has none.
	count    int
	def, rep []byte
	// window is the most that are decoded at a time inside an array. A few bytes may stand for millions.
	window               int
	defBuffer, repBuffer []byte

	// dictionary is decoded once for the chunk. longest is its longest value.
	dictionary column.Vector
	longest    int
	// rawDictionary is kept if it has odd times, which a vector does not hold by their places.
	rawDictionary []byte

	slots []int32 // for each step: how many places for a value it has had
	depth int     // the steps that the last value went through
}

var (
	errLargeRow  = options.MaxRecordBytes.Exceeded(column.RecordError("a row takes more than maxRecordBytes"))
	errFewValues = errors.New("it has fewer rows than its row group")
	errManyRows  = errors.New("it has more rows than its row group")
	errLevels    = errors.New("its levels do not fit the schema or the other columns")
)

// levelMemory is shared between the decoded levels of all columns.
const levelMemory = 32 << 20

// levelWindow returns how many levels each of so many columns decodes at a time inside an array.
func levelWindow(leaves int) int { return min(max(levelMemory/2/max(leaves, 1), 1<<10), 32<<10) }

// field returns the vector of the top-level field that the column is in.
func (l *leaf) field() *column.Vector { return l.steps[0].vector }

func (l *leaf) repeated() bool { return l.maxRep > 0 }

func (l *leaf) start(source *readahead.Reader, c *chunk, u *unpacker, window int) {
	l.pages.start(source, c, l, u)
	l.window = window
	l.count = 0
	l.def = nil
	l.rep = nil
}

func (l *leaf) stop() { l.pages.stop() }

// fill decodes levels for so many rows, as far as one page has them. It reports whether there are any.
func (l *leaf) fill(rows int) (bool, error) {
	p := &l.pages.page
	for l.count == 0 && p.left == 0 {
		more, err := l.pages.next()
		if err == nil && more && p.kind == pq.DictionaryPage {
			err = l.decodeDictionary(p)
		}
		if err != nil || !more {
			return false, err
		}
	}
	wanted := rows
	if l.repeated() {
		wanted = l.window
	}
	// Those of an array are topped up only when it is worth moving the rest.
	if l.count >= wanted || p.left == 0 || l.repeated() && l.count > wanted/2 {
		return true, nil
	}
	count := min(wanted-l.count, p.left)
	p.left -= count
	l.count += count
	var err error
	if l.maxDef > 0 {
		l.defBuffer, err = p.def.appendLevels(append(l.defBuffer[:0], l.def...), count)
		l.def = l.defBuffer
	}
	if l.repeated() && err == nil {
		l.repBuffer, err = p.rep.appendLevels(append(l.repBuffer[:0], l.rep...), count)
		l.rep = l.repBuffer
	}
	return err == nil, err
}

func (l *leaf) decodeDictionary(p *page) error {
	d := &l.dictionary
	d.Reset()
	d.Type = l.Type
	raw := p.values.data
	err := l.decode(d, &p.values, int(p.count))
	l.longest = 0
	for i := range d.Ends {
		from, to := d.Span(i)
		l.longest = max(l.longest, int(to-from))
	}
	if len(d.Odd) > 0 {
		l.rawDictionary = append(l.rawDictionary[:0], raw...)
	}
	d.Bytes = slices.Grow(d.Bytes, slack)
	return err
}

// affordable returns how many of so many rows take no more than budget bytes, and at
// least one. Where rows vary in size, it counts only those whose levels have been decoded.
func (l *leaf) affordable(rows, budget int) (int, error) {
	variable := l.physical == pq.ByteArray && l.Kind != schema.None
	if !variable && !l.repeated() {
		return max(min(rows, budget/max(l.width, 8)), 1), nil
	}
	if more, err := l.fill(rows); !more {
		return 0, cmp.Or(err, errFewValues)
	}
	levels := min(rows, l.count)
	if l.repeated() {
		levels = min(l.count, budget/max(l.width, 8))
	}
	for variable && levels > 1 && !l.textsFit(levels, budget) {
		levels /= 2
	}
	if l.repeated() {
		return max(min(bytes.Count(l.rep[:levels], []byte{0}), rows), 1), nil
	}
	return levels, nil
}

// textsFit reports whether the strings among the next levels take no more than budget bytes.
// It leaves it to the reading of them to find damage.
func (l *leaf) textsFit(levels, budget int) bool {
	p := &l.pages.page
	count := levels
	if l.maxDef > 0 {
		count = bytes.Count(l.def[:levels], []byte{l.maxDef})
	}
	if !p.indexed {
		return len(p.values.data) <= budget || textsSize(p.values.data, count) <= budget
	}
	if count*l.longest <= budget {
		return true
	}
	ahead := p.indexes
	indexes, _ := l.pages.unpacker.readIndexes(&ahead, count)
	for _, i := range indexes {
		from, to := l.dictionary.Span(int(i))
		budget -= int(to - from)
	}
	return budget >= 0
}

// read adds so many rows to the vectors, in no more than limit bytes.
func (l *leaf) read(rows, limit int) error {
	clear(l.slots)
	l.depth = 0
	for int(l.slots[0]) < rows || l.repeated() {
		if more, err := l.fill(rows - int(l.slots[0])); err != nil {
			return err
		} else if !more {
			break
		}
		before := len(l.vector.Owners)
		taken, err := l.readLevels(rows)
		if err == nil {
			err = l.readValues(len(l.vector.Owners)-before, limit)
		}
		if err != nil {
			return err
		}
		l.count -= taken
		if l.def != nil {
			l.def = l.def[taken:]
		}
		if l.repeated() {
			l.rep = l.rep[taken:]
		}
		if l.count > 0 {
			break
		}
	}
	return l.checkRows(rows)
}

func (l *leaf) readValues(count, limit int) (err error) {
	v := l.vector
	p := &l.pages.page
	switch {
	case l.Kind == schema.None || count == 0:
		v.Owners = v.Owners[:len(v.Owners)-count]
	case !p.indexed:
		err = l.decode(v, &p.values, count)
	default:
		err = l.lookUp(p, count, limit)
	}
	if err == nil && (len(v.Bytes) > limit || int(slices.Max(l.slots)) > limit/8) {
		return errLargeRow
	}
	return err
}

// lookUp reads so many indexes, and adds the values that they stand for.
func (l *leaf) lookUp(p *page, count, limit int) error {
	indexes, err := l.pages.unpacker.readIndexes(&p.indexes, count)
	if err != nil {
		return err
	}
	v := l.vector
	d := &l.dictionary
	switch {
	case p.encoding == pq.RLE: // They are booleans, and stand for themselves.
		for _, i := range indexes {
			v.Ints = append(v.Ints, int64(i))
		}
	case len(d.Odd) > 0:
		for _, i := range indexes {
			err = cmp.Or(err, l.add(v, l.rawDictionary[int(i)*l.width:][:l.width]))
		}
	case len(d.Ints) > 0:
		entries := d.Ints
		added := extend(&v.Ints, count)
		for k, i := range indexes {
			added[k] = entries[i]
		}
	default:
		return gatherTexts(v, d, indexes, limit)
	}
	return err
}

// gatherTexts adds some of a dictionary's values to v, which may have limit bytes.
func gatherTexts(v, dictionary *column.Vector, indexes []int32, limit int) error {
	ends := extend(&v.Ends, len(indexes))
	out := v.Bytes
	for k, i := range indexes {
		start, end := dictionary.Span(int(i))
		text := dictionary.Bytes[start:end]
		switch {
		case fitsStride(out, text):
			out = appendStride(out, text)
		case len(out)+len(text) <= limit:
			out = append(out, text...)
		default:
			return errLargeRow
		}
		ends[k] = uint32(len(out))
	}
	v.Bytes = out
	return nil
}

// checkRows makes sure that this column agrees with those that filled the vectors above it.
func (l *leaf) checkRows(rows int) error {
	if int(l.slots[0]) != rows {
		return errFewValues
	}
	for i, s := range l.steps[:len(l.steps)-1] {
		inside := len(s.vector.Owners)
		if s.rep > 0 && inside > 0 {
			inside = int(s.vector.Ends[inside-1])
		}
		if inside != int(l.slots[i+1]) {
			return errLevels
		}
	}
	if l.Kind.IsTime() && l.calendar.Doubted && len(l.vector.Ints) > 0 {
		return l.calendar.Check(l.Kind, slices.Min(l.vector.Ints))
	}
	return nil
}

func (l *leaf) checkEnd() error {
	more, err := l.fill(1)
	if more {
		return errManyRows
	}
	return err
}
