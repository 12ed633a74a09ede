package xmlformat

import (
	"slices"
	"sync"

	"github.com/alluvia-dev/alluvia/internal/column"
)

// recordMaker holds a row, and makes a record of it.
type recordMaker struct {
	row      row
	composer column.Composer
	// firsts has the first part of each field, for the objects that are being made.
	firsts []int32
}

// recordMakers has those that are not in use. A first run reads a file's start twice, with
// two readers, and a very long record would otherwise take its memory for each.
var recordMakers = sync.Pool{New: func() any { return new(recordMaker) }}

// record is valid until the next call.
func (m *recordMaker) record() *column.Record {
	c := &m.composer
	c.Start()
	c.Form = column.Element
	m.firsts = m.firsts[:0]
	if parts := len(m.row.parts); parts >= column.LongRecord {
		// Growing step by step would leave several times the record's size as garbage.
		c.Values = slices.Grow(c.Values, parts+parts/64)
		c.Data = slices.Grow(c.Data, len(m.row.data)+parts*len("null,"))
	}
	m.addElement(0)
	return &c.Record
}

// addElement adds part i: its text if that is all it has, and otherwise an object.
func (m *recordMaker) addElement(i int32) {
	from := len(m.firsts)
	m.listFields(i)
	firsts := m.firsts[from:]
	isRow := i == 0
	switch {
	case !isRow && len(firsts) == 0:
		m.composer.Null()
	case !isRow && len(firsts) == 1 && m.row.parts[firsts[0]].role == ownText && m.row.parts[firsts[0]].repeat == 0:
		m.addValue(firsts[0])
	default:
		m.addObject(firsts)
	}
	m.firsts = m.firsts[:from]
}

func (m *recordMaker) addObject(firsts []int32) {
	c, r := &m.composer, &m.row
	c.Open(column.Object)
	for _, i := range firsts {
		p := &r.parts[i]
		c.ElementKey(&r.labels.fields[r.labels.all[p.label].field].key)
		if p.repeat == 0 {
			m.addValue(i)
			continue
		}
		c.Open(column.Array)
		for ; i != 0; i = r.parts[i].repeat {
			m.addValue(i)
		}
		c.Close()
	}
	c.Close()
}

func (m *recordMaker) addValue(i int32) {
	r := &m.row
	p := &r.parts[i]
	if p.nested > 0 {
		m.addElement(i)
		return
	}
	text := r.value(int(p.from), int(p.to))
	if len(text) == 0 || r.settings.null.Has(text) {
		m.composer.Null()
	} else {
		m.composer.ElementText(text)
	}
}

// listFields adds those of element i to m.firsts, in the order in which they first come.
// A mixed element has its content with the tags as its text, and only a row then keeps its children.
func (m *recordMaker) listFields(i int32) {
	r := &m.row
	isMixed := r.parts[i].isMixed
	isField := [excluded + 1]bool{attribute: true, element: i == 0 || !isMixed, ownText: !isMixed}
	r.labels.objects++
	for k, end := i+1, r.end(i); k < end; k = r.end(k) {
		if isField[r.parts[k].role] {
			m.list(k)
		}
	}
	if isMixed {
		from := len(r.data)
		r.data = r.appendContent(r.data, i)
		r.addPart(ownTextLabel, from)
		m.list(int32(len(r.parts) - 1))
	}
}

// list makes part k the first of its field in the latest object, or the repeat of the one before it.
func (m *recordMaker) list(k int32) {
	r := &m.row
	f := &r.labels.fields[r.labels.all[r.parts[k].label].field]
	if f.object == r.labels.objects {
		r.parts[f.last].repeat = k
	} else {
		m.firsts = append(m.firsts, k)
	}
	f.object = r.labels.objects
	f.last = k
}
