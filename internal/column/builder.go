package column

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/schema"
)

// Layout gives a Builder's columns, and says which may still change.
type Layout struct {
	// Settled is the part of Schema that the table has. The other inferred types
	// are a guess, which the values confirm or overturn.
	Schema  schema.Type `json:"schema"`
	Settled schema.Type `json:"settled"`
	// Evolve makes fields that Schema lacks evidence. Otherwise they are rescued.
	Evolve bool `json:"evolve,omitempty"`
	// Frozen takes all of Schema as settled, and rescues whatever it lacks.
	Frozen bool `json:"frozen,omitempty"`
}

// Config says what a Builder builds.
type Config struct {
	Layout
	// Strings says that new fields will be strings, whatever is nested in them.
	Strings    bool
	Zone       *time.Location
	MaxFields  int
	IngestedAt time.Time
	// Write receives the rows. If it is nil, the Builder only gathers evidence.
	Write func(*Batch) error
}

// A batch is written when it reaches either size. Between files a quarter of
// the rows is enough, so that a small file seldom spans two and can roll back.
const (
	batchRows  = 4096
	batchBytes = 4 << 20
)

// Builder takes the records of some files, one file after the other.
//
// Once a value shows that the schema must change, the Builder is Outgrown: it
// writes no more and only gathers evidence, for the caller to build again.
type Builder struct {
	Config
	root  *node
	batch Batch
	bytes int // of the batch's records
	// Our own columns, and a user's column for malformed text. Each may be nil.
	rescued, source, ingested, corrupt *node

	record   *Record
	scalar   scalar
	rescue   rescue
	distinct distinct
	header   []*node
	objects  uint64
	strays   int // nodes made for fields that the schema lacks
	outgrown bool
	file     file
	err      error
}

// file is the state of the file being added.
type file struct {
	location string
	folders  []folder
	Counts
	firstRow, firstStray int
	// lasting is set once the file has left a mark that cannot be taken back.
	lasting bool
}

type folder struct {
	node  *node
	value []byte
}

// Counts describe the rows of a file.
type Counts struct {
	Rows int64 `json:"rows"`
	// Rescued rows have anything in _rescued_data.
	Rescued int64 `json:"rescued"`
	// Misfit rows are malformed or have a value that does not fit its column.
	Misfit    int64 `json:"misfit"`
	Malformed int64 `json:"malformed"`
	// LeftOut counts empty rows and repeated headers, which are no rows.
	LeftOut int64 `json:"leftOut"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Rows += other.Rows
	c.Rescued += other.Rescued
	c.Misfit += other.Misfit
	c.Malformed += other.Malformed
	c.LeftOut += other.LeftOut
}

// RecordError says that a record's content bars its whole file.
type RecordError string

func (e RecordError) Error() string { return string(e) }

// NewBuilder returns a Builder with no rows.
func NewBuilder(c Config) *Builder {
	b := &Builder{Config: c}
	b.Schema.Kind = schema.Struct
	if c.Frozen {
		b.Settled, b.Evolve = c.Schema, false
	}
	b.root = newNode(nil, "", &b.Schema, b.Settled, false)
	b.root.shape = &schema.Shape{}
	b.batch.root = b.root
	for i, f := range b.Schema.Fields {
		switch n := b.root.children[i]; strings.ToLower(f.Name) {
		case schema.RescuedData:
			b.rescued = n
		case schema.SourceFile:
			b.source = n
		case schema.IngestedAt:
			b.ingested = n
		case CorruptRecord:
			if f.Type.Kind == schema.String && !f.Inferred {
				b.corrupt = n
			}
		}
	}
	return b
}

// Begin starts a file. The folders' values go into each of its rows.
func (b *Builder) Begin(location string, folders []schema.Folder) error {
	if b.batch.Rows >= batchRows/4 {
		if err := b.Flush(); err != nil {
			return err
		}
	}
	b.file = file{location: location, folders: b.file.folders[:0], firstRow: b.batch.Rows, firstStray: b.strays}
	b.err = nil
	for _, f := range folders {
		// Folder keys become columns even where no other field does.
		n := b.field(b.root, schema.Key{Name: f.Key}, !b.Frozen)
		value := []byte(f.Value)
		if n.typ.Kind == schema.Long && !n.open && len(value) == 2 && value[0] == '0' {
			value = value[1:] // hour=09 follows hour=23, and is as much a number
		}
		b.file.folders = append(b.file.folders, folder{n, value})
	}
	return nil
}

// Counts describes the rows added since Begin.
func (b *Builder) Counts() Counts { return b.file.Counts }

// Rollback takes out the rows added since Begin. It returns false if some were
// written already, or counted as evidence: then nothing built is of use.
func (b *Builder) Rollback() bool {
	if b.file.lasting {
		return false
	}
	b.batch.Rows = b.file.firstRow
	for _, n := range b.root.children {
		n.truncate(int32(b.batch.Rows))
	}
	return true
}

// Object adds a row from a record whose first value is an Object.
func (b *Builder) Object(r *Record) error {
	row := b.startRow(r)
	b.members(b.root, row, r.Values[1:], b.objects)
	return b.endRow(row, len(r.Bytes(r.Values[0].Text)))
}

// Header names the values of the Rows that follow. foreign reports that the files
// are known to have columns, and that none of these is one of them.
func (b *Builder) Header(keys []schema.Key) (foreign bool, err error) {
	b.header = b.header[:0]
	for _, key := range keys {
		b.header = append(b.header, b.field(b.root, key, b.Evolve))
	}
	known := func(n *node) bool { return n.settled || !b.Evolve && !n.open && n.typ.Kind != schema.None }
	fromFiles := func(n *node) bool {
		return known(n) && !schema.IsOwn(n.path) && !slices.ContainsFunc(b.file.folders, func(f folder) bool { return f.node == n })
	}
	return !slices.ContainsFunc(b.header, known) && slices.ContainsFunc(b.root.children, fromFiles), b.err
}

// LeaveOut counts a line that looks like a record and holds none.
func (b *Builder) LeaveOut() { b.file.LeftOut++ }

// Row adds a row from a record that has a simple value for each key of the Header.
func (b *Builder) Row(r *Record) error {
	row, size := b.startRow(r), 0
	for i, n := range b.header {
		if v := r.Values[i : i+1]; v[0].Kind != Null {
			size += len(r.Bytes(v[0].Text))
			b.member(n, row, v, b.objects)
		}
	}
	return b.endRow(row, size)
}

// Malformed adds a row of nulls that keeps the text of a broken record.
func (b *Builder) Malformed(text []byte) error {
	row := b.startRow(nil)
	b.rescue.addMalformed(text)
	b.file.Malformed++
	if n := b.corrupt; n != nil && n.visit != b.objects {
		n.appendText(text)
		n.owners = append(n.owners, row)
	}
	return b.endRow(row, len(text))
}

func (b *Builder) startRow(r *Record) int32 {
	row := int32(b.batch.Rows)
	b.record = r
	b.objects++
	b.rescue.reset()
	for _, f := range b.file.folders {
		if len(f.value) > 0 && f.node.visit != b.objects {
			f.node.visit, f.node.repeats = b.objects, 0
			b.simple(f.node, row, Text, f.value)
		}
	}
	return row
}

func (b *Builder) endRow(row int32, size int) error {
	if b.rescue.used() {
		b.file.Rescued++
		if b.rescue.misfit {
			b.file.Misfit++
		}
		if n := b.rescued; n != nil {
			n.appendText(b.rescue.finish(b.file.location))
			n.owners = append(n.owners, row)
		}
	}
	if n := b.source; n != nil {
		n.bytes = append(n.bytes, b.file.location...)
		n.endBytes()
		n.owners = append(n.owners, row)
	}
	if n := b.ingested; n != nil {
		n.ints, n.owners = append(n.ints, b.IngestedAt.UnixMicro()), append(n.owners, row)
	}
	b.checkRequired(b.root, row)
	b.batch.Rows++
	b.file.Rows++
	if b.bytes += size; b.err == nil && (b.batch.Rows >= batchRows || b.bytes >= batchBytes) {
		b.file.lasting = true
		return b.Flush()
	}
	return b.err
}

func (b *Builder) checkRequired(n *node, owner int32) {
	for _, must := range n.musts {
		b.require(must, owner)
	}
}

func (b *Builder) require(n *node, owner int32) {
	if len(n.owners) == 0 || n.owners[len(n.owners)-1] != owner {
		for len(n.musts) > 0 {
			n = n.musts[0]
		}
		b.err = RecordError(fmt.Sprintf("column %s is NOT NULL, and this record has no value that fits it", n.path))
	}
}

// Flush writes the rows that are waiting.
func (b *Builder) Flush() (err error) {
	if b.batch.Rows > 0 && b.Write != nil && !b.outgrown {
		err = b.Write(&b.batch)
	}
	b.batch.Rows, b.bytes = 0, 0
	for _, n := range b.root.children {
		n.truncate(0)
	}
	return err
}

// Outgrown reports whether a value had no place in the schema.
func (b *Builder) Outgrown() bool { return b.outgrown }

// Shape returns the evidence for the fields that the table lacks.
func (b *Builder) Shape() *schema.Shape { return b.root.shape }

// Misfit counts the values that did not fit one column.
type Misfit struct {
	Column  string `json:"column"`
	Type    string `json:"type"`
	Count   int64  `json:"count"`
	Example string `json:"example"`
}

// Misfits lists the columns that had values rescued.
func (b *Builder) Misfits() []Misfit {
	var all []Misfit
	b.root.walk(func(n *node) {
		if n.misfits > 0 {
			all = append(all, Misfit{n.path, n.typ.String(), n.misfits, n.example})
		}
	})
	return all
}
