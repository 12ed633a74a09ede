package datafile

import (
	"context"
	"errors"
	"math"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/parquetfile/parquetwrite"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// A piece that is decoded has about so many bytes of data files. It ends a row
// group, so it is not tiny, and it usually fits into one.
const (
	minPiece = 1 << 20
	maxPiece = parquetwrite.RowGroupSize * 3 / 4
)

// piece is what one core does of a rewrite, before it takes the next.
type piece struct {
	// parts are to be decoded.
	parts []part
	// splice is set if the piece is one row group, of which some chunks are copied.
	splice splice

	// These are set once it is written.
	rows   int64
	result Swap
}

// part is the row groups of a data file whose middle lies in a range.
type part struct {
	input *input
	storage.Range
	// rows is how many they have, or 0 if that is not known.
	rows int64
}

// planner cuts data files into pieces.
type planner struct {
	// start takes each piece, in order.
	start func(*piece) error

	copier  *copier
	scanner *scanner
	adds    []*delta.Add
	leaves  int
	// splicer is nil if every value is to be decoded.
	splicer *splicer
	size    int64

	// The parts that wait for a piece, and their bytes.
	parts  []part
	filled int64
}

func (c *copier) newPlanner(s *scanner, adds []*delta.Add, copiesChunks bool) *planner {
	p := &planner{copier: c, scanner: s, adds: adds, leaves: len(c.model().Leaves())}
	if copiesChunks {
		p.splicer = c.splicer()
	}
	var total int64
	for _, add := range adds {
		total += add.Size
	}
	// Each core gets as many pieces as the others.
	cores := int64(cap(c.lanes))
	rounds := total/(cores*maxPiece) + 1
	p.size = max(total/(cores*rounds)+1, minPiece)
	return p
}

func (p *planner) run(ctx context.Context) error {
	for _, add := range p.adds {
		if err := p.addFile(ctx, add); err != nil {
			return p.scanner.unfit(add, err)
		}
	}
	return p.endPiece()
}

func (p *planner) addFile(ctx context.Context, add *delta.Add) error {
	in, err := p.scanner.input(ctx, add)
	if err != nil {
		return err
	}
	// Even with the most rows, a small file has no row group that is worth keeping.
	tooSmall := p.copier.merges && !parquetwrite.IsLargeGroup(math.MaxInt64, add.Size, p.leaves)
	if p.splicer == nil || tooSmall || !delta.IsOurs(add.Path) {
		return p.addRanges(in)
	}
	source, err := parquetwrite.OpenSource(ctx, p.scanner.storeOf(in), in.path, add.Size)
	if errors.Is(err, parquetwrite.ErrBrokenSeal) {
		return p.addRanges(in)
	}
	if err != nil {
		return err
	}
	return p.addGroups(in, source)
}

// addRanges has a file decoded, whatever its row groups are.
func (p *planner) addRanges(in *input) error {
	count := max(in.add.Size/p.size, 1)
	if in.add.Size-count*p.size > p.size/2 {
		count++
	}
	length := in.add.Size/count + 1
	for i := range count {
		if err := p.addPart(part{input: in, Range: storage.Range{Offset: i * length, Length: length}}); err != nil {
			return err
		}
	}
	return nil
}

// addGroups copies what it can of each of a file's row groups.
func (p *planner) addGroups(in *input, source *parquetwrite.Source) error {
	columns := p.splicer.match(source)
	var first int64
	for _, group := range source.Groups() {
		live := countLive(in.deleted, first, group.Rows)
		first += group.Rows
		var s splice
		staysApart := !p.copier.merges || parquetwrite.IsLargeGroup(group.Rows, group.Length, p.leaves)
		if live == group.Rows && staysApart && p.copier.changeType == "" {
			s = p.splicer.splice(source, group, columns)
		}
		whole := part{input: in, Range: group.Range, rows: group.Rows}
		var err error
		switch {
		case live == 0:
		case s.source == nil:
			err = p.addPart(whole)
		default:
			err = p.addSplice(s, whole)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) addPart(next part) error {
	if p.filled+next.Length/2 > p.size {
		if err := p.endPiece(); err != nil {
			return err
		}
	}
	p.parts = append(p.parts, next)
	p.filled += next.Length
	return nil
}

func (p *planner) addSplice(s splice, group part) error {
	if err := p.endPiece(); err != nil {
		return err
	}
	if s.copiesAll && p.copier.recast == nil {
		return p.start(&piece{splice: s})
	}
	return p.start(&piece{parts: []part{group}, splice: s})
}

func (p *planner) endPiece() error {
	if len(p.parts) == 0 {
		return nil
	}
	full := &piece{parts: p.parts}
	p.parts = nil
	p.filled = 0
	return p.start(full)
}
