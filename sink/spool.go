package sink

import (
	"bufio"
	"fmt"
	"os"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

const (
	// spoolMemory is how many bytes of rows may be staged, and how many of segments may wait in memory.
	spoolMemory = 16 << 20
	// Rows are staged until their partitions have so many each on average, since a segment has a cost for each column.
	segmentRows = 128
	// blockSize is the size at which a partition's segments go to the temporary file, once there is one.
	blockSize = 256 << 10
)

// spool keeps rows, and gives them back by partition, each in the order in which they came.
// Rows are first staged as they are, then sorted into a segment for each partition, and then spilled to a file.
type spool struct {
	limit   int
	scratch string

	staged     stagedRows
	groups     grouping // of the staged rows
	picker     picker
	partitions []waitingRows
	// inMemory counts the bytes of the segments that have not been spilled.
	inMemory int
	// sources numbers the source files of the rows.
	sources sourceCounter

	file     *os.File
	out      *bufio.Writer
	fileSize int64
}

// waitingRows are one partition's segments: first those in the file, then those in memory.
type waitingRows struct {
	blocks []storage.Range
	last   []byte
}

// add takes a batch, and the number of each row's partition.
func (s *spool) add(b *column.Batch, ids []int32) error {
	tooLargeToStage := 2*b.Slots > s.limit
	if tooLargeToStage {
		if err := s.sortStaged(); err != nil {
			return err
		}
	}
	s.sources.see(b)
	s.groups.add(ids)
	enough := s.groups.rows() >= segmentRows*s.groups.partitions()
	if tooLargeToStage || enough && s.staged.size == 0 {
		return s.sort(b)
	}
	s.staged.add(b)
	if enough || s.staged.size >= s.limit {
		return s.sortStaged()
	}
	return nil
}

func (s *spool) sortStaged() error {
	if s.staged.size == 0 {
		return nil
	}
	defer s.staged.reset()
	return s.sort(&s.staged)
}

// sort adds a segment to each partition that the rows have. It goes a column at a time, which then lies in the processor's cache.
func (s *spool) sort(r rows) error {
	groups := s.groups.take()
	segments := make([]segmentEncoder, len(groups))
	for i, g := range groups {
		for len(s.partitions) <= g.id {
			s.partitions = append(s.partitions, waitingRows{})
		}
		segments[i].begin(s.partitions[g.id].last)
	}
	err := r.Columns(func(in column.Column) error {
		s.picker.set(in)
		for i, g := range groups {
			if err := segments[i].add(&s.picker, g.rows); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, g := range groups {
		w := &s.partitions[g.id]
		s.inMemory -= len(w.last)
		w.last = segments[i].finish(len(g.rows), s.sources.number)
		s.inMemory += len(w.last)
		if s.file != nil && len(w.last) >= blockSize {
			s.spill(w)
		}
	}
	return s.makeRoom()
}

// makeRoom spills all segments if they take too much memory.
func (s *spool) makeRoom() (err error) {
	capacity := 0
	for i := range s.partitions {
		capacity += cap(s.partitions[i].last)
	}
	// Partitions that have ended would keep their buffers for good.
	hoards := capacity > 3*s.limit
	if s.inMemory < s.limit && !hoards {
		return s.flush()
	}
	if s.file == nil {
		if s.file, err = storage.Scratch(s.scratch); err != nil {
			return scratchError(err)
		}
		s.out = bufio.NewWriterSize(s.file, blockSize/4)
	}
	for i := range s.partitions {
		s.spill(&s.partitions[i])
		if hoards {
			s.partitions[i].last = nil
		}
	}
	return s.flush()
}

func (s *spool) spill(w *waitingRows) {
	if len(w.last) == 0 {
		return
	}
	_, _ = s.out.Write(w.last) // flush reports the error.
	w.blocks = append(w.blocks, storage.Range{Offset: s.fileSize, Length: int64(len(w.last))})
	s.fileSize += int64(len(w.last))
	s.inMemory -= len(w.last)
	w.last = w.last[:0]
}

func (s *spool) flush() error {
	if s.out == nil {
		return nil
	}
	return scratchError(s.out.Flush())
}

func scratchError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("keep partitions' rows in a temporary file: %w", err)
}

// seal ends the adding of rows, and lets go of the memory that it took.
func (s *spool) seal() error {
	err := s.sortStaged()
	s.staged = stagedRows{}
	s.groups = grouping{}
	s.picker = picker{}
	return err
}

// size returns the bytes of a partition's segments.
func (s *spool) size(id int) int64 {
	total := int64(len(s.partitions[id].last))
	for _, b := range s.partitions[id].blocks {
		total += b.Length
	}
	return total
}

// replay visits a partition's rows, some at a time. It may run for several partitions at once, each with its own decoder.
func (s *spool) replay(id int, d *segmentDecoder, visit func(r rows, count int) error) error {
	for _, b := range s.partitions[id].blocks {
		d.block = slices.Grow(d.block[:0], int(b.Length))[:b.Length]
		if _, err := s.file.ReadAt(d.block, b.Offset); err != nil {
			return scratchError(err)
		}
		if err := d.decode(d.block, visit); err != nil {
			return err
		}
	}
	return d.decode(s.partitions[id].last, visit)
}

func (s *spool) close() (err error) {
	if s.file != nil {
		err = s.file.Close()
	}
	*s = spool{limit: s.limit}
	return err
}

// stagedRows are some batches, one after the other.
type stagedRows struct {
	columns []column.Column
	size    int
}

func (s *stagedRows) add(b *column.Batch) {
	leaf := 0
	_ = b.Columns(func(in column.Column) error { // It has no error of its own.
		if leaf == len(s.columns) {
			s.columns = append(s.columns, column.Column{MaxDef: in.MaxDef})
		}
		c := &s.columns[leaf]
		leaf++
		at := len(c.Ends)
		c.Ends = append(c.Ends, in.Ends...)
		for i := at; i < len(c.Ends); i++ {
			c.Ends[i] += uint32(len(c.Bytes))
		}
		c.Def = append(c.Def, in.Def...)
		c.Rep = append(c.Rep, in.Rep...)
		c.Ints = append(c.Ints, in.Ints...)
		c.Bytes = append(c.Bytes, in.Bytes...)
		s.size += len(in.Def) + len(in.Rep) + 8*len(in.Ints) + len(in.Bytes) + 4*len(in.Ends)
		return nil
	})
}

func (s *stagedRows) Columns(visit func(column.Column) error) error {
	for _, c := range s.columns {
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}

func (s *stagedRows) reset() {
	for i := range s.columns {
		s.columns[i].Reset()
	}
	s.size = 0
}
