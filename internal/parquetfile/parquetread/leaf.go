package parquetread

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/logical"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// leaf reads one column into its vector, and into those above it.
type leaf struct {
	valueType
	index    int // among the file's columns
	path     string
	vector   *column.Vector
	steps    []step
	maxDef   byte
	repeated bool
	calendar logical.Calendar

	pages *chunkPages
	page  parquet.Page
	// What is left of the page. A required column has no levels.
	count    int
	def, rep []byte
	next     int // value
	values   plainValues
	indexed  bool // values are the dictionary, and indexes point into it
	indexes  []int32

	// A sparse page's levels come in blocks of share. block has the buffers of the one at hand.
	shelved []levelBlock
	block   levelBlock
	share   int
	packer  *levelPacker

	// dictionary is decoded once for the chunk. longest is its longest value.
	dictionary column.Vector
	decoded    bool
	longest    int

	slots []int32 // for each step: how many places for a value it has had
	depth int     // the steps that the last value went through
}

var (
	errLargeRow  = options.MaxRecordBytes.Exceeded(column.RecordError("a row takes more than maxRecordBytes"))
	errFewValues = errors.New("it has fewer rows than its row group")
	errLevels    = errors.New("its levels do not fit the schema or the other columns")
)

func (l *leaf) start(pages *chunkPages, share int, packer *levelPacker) {
	l.packer = packer
	l.pages = pages
	l.share = share
	l.count = 0
	l.shelved = nil
	l.decoded = false
}

func (l *leaf) stop() {
	parquet.Release(l.page)
	l.pages.close()
	l.pages = nil
	l.page = nil
	l.values = plainValues{}
}

// fill reports whether there are more values, and loads their page.
func (l *leaf) fill() (bool, error) {
	if l.count == 0 && len(l.shelved) > 0 {
		err := l.unshelve()
		return err == nil, err
	}
	for l.count == 0 {
		parquet.Release(l.page)
		page, err := l.pages.next()
		l.page = page
		if errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		l.count = int(page.NumValues())
		l.def = page.DefinitionLevels()
		l.rep = page.RepetitionLevels()
		l.next = 0
		values := page.Data()
		dictionary := page.Dictionary()
		l.indexed = dictionary != nil && l.Kind != schema.None
		if l.indexed {
			l.indexes = values.Int32()
			values = dictionary.Page().Data()
		}
		data, offsets := values.Data()
		// They are clipped because an earlier page lies beyond their lengths.
		l.values = plainValues{slices.Clip(data), slices.Clip(offsets)}
		if l.indexed && !l.decoded {
			if err := l.decodeDictionary(dictionary.Len()); err != nil {
				return false, err
			}
		}
		if l.isSparse() {
			err := l.shelve()
			return err == nil, err
		}
	}
	return true, nil
}

func (l *leaf) decodeDictionary(count int) error {
	l.dictionary.Reset()
	l.dictionary.Type = l.Type
	l.decoded = true
	l.longest = 0
	err := l.decode(&l.dictionary, l.values, 0, count)
	for i := range l.dictionary.Ends {
		from, to := l.dictionary.Span(i)
		l.longest = max(l.longest, int(to-from))
	}
	return err
}

// affordable returns how many of so many rows take no more than budget bytes, and at
// least one. Where rows vary in size, it counts only those that start in this page.
func (l *leaf) affordable(rows, budget int) (int, error) {
	variable := l.physical == pq.ByteArray && l.Kind != schema.None
	if !variable && !l.repeated {
		return max(min(rows, budget/max(l.width, 1)), 1), nil
	}
	if more, err := l.fill(); !more {
		return 0, cmp.Or(err, errFewValues)
	}
	levels := min(rows, l.count)
	if l.repeated {
		levels = min(l.count, budget/max(l.width, 8))
	}
	if !variable || l.mostBytes(levels) <= budget {
		if l.repeated {
			return max(min(bytes.Count(l.rep[:levels], []byte{0}), rows), 1), nil
		}
		return levels, nil
	}
	count, value := 0, l.next
	for i := 0; i < l.count && budget > 0; i++ {
		if !l.repeated || l.rep[i] == 0 {
			count++
			if count > rows {
				return rows, nil
			}
		}
		budget -= max(l.width, 8)
		if variable && (l.def == nil || l.def[i] == l.maxDef) {
			index := value
			value++
			if l.indexed {
				index = int(l.indexes[index])
			}
			budget -= len(l.raw(l.values, index))
		}
	}
	return max(count, 1), nil
}

// mostBytes returns a bound on the size of the strings among the next levels.
func (l *leaf) mostBytes(levels int) int {
	values := levels
	if l.repeated {
		values = bytes.Count(l.def[:levels], []byte{l.maxDef})
	}
	if offsets := l.values.offsets; !l.indexed && len(offsets) > 0 {
		return int(offsets[min(l.next+values, len(offsets)-1)] - offsets[l.next])
	}
	return values * l.longest
}

// read adds so many rows to the vectors, in no more than limit bytes.
func (l *leaf) read(rows, limit int) error {
	clear(l.slots)
	l.depth = 0
	for int(l.slots[0]) < rows || l.repeated {
		if more, err := l.fill(); err != nil {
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
		if l.repeated {
			l.rep = l.rep[taken:]
		}
		if l.count > 0 {
			break
		}
	}
	return l.checkRows(rows)
}

// readLevels takes the page's levels until so many rows are whole, and returns how many it took.
func (l *leaf) readLevels(rows int) (int, error) {
	if len(l.steps) == 1 {
		first := l.slots[0]
		n := min(l.count, rows-int(l.slots[0]))
		v := l.vector
		owners := slices.Grow(v.Owners, n)[:len(v.Owners)+n]
		at := len(v.Owners)
		if l.def == nil || bytes.Count(l.def[:n], []byte{l.maxDef}) == n {
			for i := range owners[at:] {
				owners[at+i] = first + int32(i)
			}
			at += n
		} else {
			for i, def := range l.def[:n] {
				owners[at] = first + int32(i)
				at += int((uint32(def^l.maxDef) - 1) >> 31) // 1 if they are equal, with no branch to mispredict
			}
		}
		v.Owners = owners[:at]
		l.slots[0] = first + int32(n)
		return n, nil
	}
	for i := 0; i < l.count; i++ {
		var def, rep byte
		if l.def != nil {
			def = l.def[i]
		}
		if l.repeated {
			rep = l.rep[i]
		}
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
	return def <= l.maxDef
}

func (l *leaf) readValues(count, limit int) error {
	v := l.vector
	d := &l.dictionary
	from := l.next
	l.next += count
	switch {
	case l.Kind == schema.None || count == 0:
		v.Owners = v.Owners[:len(v.Owners)-count]
	case !l.indexed:
		if err := l.decode(v, l.values, from, l.next); err != nil {
			return err
		}
	case len(d.Odd) > 0:
		for _, i := range l.indexes[from:l.next] {
			if err := l.decode(v, l.values, int(i), int(i)+1); err != nil {
				return err
			}
		}
	case len(d.Ints) > 0:
		for _, i := range l.indexes[from:l.next] {
			v.Ints = append(v.Ints, d.Ints[i])
		}
	default:
		const stride = 16 // So many bytes are copied with no call.
		d.Bytes = slices.Grow(d.Bytes, stride)
		for _, i := range l.indexes[from:l.next] {
			start, end := d.Span(int(i))
			if size := len(v.Bytes); end-start <= stride && cap(v.Bytes)-size >= stride {
				*(*[stride]byte)(v.Bytes[size : size+stride]) = [stride]byte(d.Bytes[start : start+stride])
				v.Bytes = v.Bytes[:size+int(end-start)]
			} else {
				v.Bytes = append(v.Bytes, d.Bytes[start:end]...)
				if len(v.Bytes) > limit {
					return errLargeRow
				}
			}
			v.EndBytes()
		}
	}
	if len(v.Bytes) > limit || int(slices.Max(l.slots)) > limit/8 {
		return errLargeRow
	}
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
	more, err := l.fill()
	if more {
		return errors.New("it has more rows than its row group")
	}
	return err
}
