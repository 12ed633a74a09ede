package datafile

import (
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/ledger"
	"github.com/alluvia-dev/alluvia/schema"
)

// origins finds where the rows of a data file came from.
type origins struct {
	file, topic, partition, offset *cursor
	columns                        []string
	moves                          []move

	// These are of the last row.
	name      string
	text      []byte
	partNum   int64
	fromTopic bool
}

func (s *scanner) origins(add *delta.Add) *origins {
	o := &origins{moves: s.moves}
	find := func(names ...string) *cursor {
		path := s.ownColumn(names...)
		if path != nil {
			o.columns = append(o.columns, s.schema.Fields[path[0]].Name)
		}
		return s.cursor(add, path)
	}
	o.file = find(schema.SourceFile)
	o.topic = find(schema.Topic, schema.Topic[1:])
	o.partition = find(schema.Partition, schema.Partition[1:])
	o.offset = find(schema.Offset, schema.Offset[1:])
	return o
}

func (o *origins) needs(f schema.Field) bool { return slices.ContainsFunc(o.columns, f.Is) }

func (o *origins) start(v *column.Vector) {
	for _, c := range []*cursor{o.file, o.topic, o.partition, o.offset} {
		c.start(v)
	}
}

// runs calls visit for each stretch of a chunk's rows that came from one place. when reads their IngestedAt.
func (o *origins) runs(at chunk, when *cursor, visit func(row Row, from, to int)) {
	o.start(at.Vector)
	when.start(at.Vector)
	rowAt := func(i int) (row Row) {
		row.Origin, row.Offset = o.at(i)
		row.IngestedAt, _, _ = when.at(i)
		return row
	}
	cursors := []*cursor{o.file, o.topic, o.partition, o.offset, when}
	varies := slices.ContainsFunc(cursors, func(c *cursor) bool { return !c.isUniform(at.rows) })
	last := rowAt(0)
	from := 0
	for i := 1; i < at.rows && varies; i++ {
		if row := rowAt(i); row != last {
			visit(last, from, i)
			last = row
			from = i
		}
	}
	visit(last, from, at.rows)
}

// at returns a row's origin, and its offset or -1.
func (o *origins) at(row int) (name string, offset int64) {
	var partition int64
	_, text, named := o.file.at(row)
	offset, _, fromTopic := o.offset.at(row)
	fromTopic = fromTopic && !named
	if fromTopic {
		_, text, _ = o.topic.at(row)
		partition, _, fromTopic = o.partition.at(row)
	}
	// The rows of one origin lie together, so the last name is kept.
	if string(text) != string(o.text) || partition != o.partNum || fromTopic != o.fromTopic {
		o.text = append(o.text[:0], text...)
		o.partNum = partition
		o.fromTopic = fromTopic
		o.name = string(text)
		if fromTopic {
			o.name = ledger.Position{Topic: o.name, Partition: int32(partition)}.Name()
		}
		o.name = afterMoves(o.name, o.moves)
	}
	if !fromTopic {
		offset = -1
	}
	return o.name, offset
}

// afterMoves returns where a file that was loaded from a location is now.
func afterMoves(location string, moves []move) string {
	for _, m := range moves {
		if rest, ok := strings.CutPrefix(location, m.from); ok {
			return m.to + rest
		}
	}
	return location
}
