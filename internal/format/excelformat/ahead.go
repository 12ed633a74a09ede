package excelformat

import (
	"io"
	"math"

	"github.com/alluvia-dev/alluvia/internal/compression"
	"github.com/alluvia-dev/alluvia/internal/format/ziparchive"
)

// This file spreads a large sheet over spare cores: one goroutine unpacks it, a second scans it, and the caller's loads its rows.

const (
	// minAheadBytes is the least XML for which that is worth it.
	minAheadBytes = 512 << 10
	// So many blocks go round, and each is passed on when it has so many rows or bytes.
	aheadBlocks = 4
	blockRows   = 256
	blockBytes  = 256 << 10
)

// rowsAhead does what rows does. Meanwhile visit must leave the State's Meter and the workbook's parts alone.
func (w *workbook) rowsAhead(s sheet, within area, visit rowVisitor) error {
	// The scan needs the Meter for shared strings. A member gives no more than it declares, so it can be counted first.
	if err := w.state.Meter.Add(int64(s.member.UncompressedSize64)); err != nil {
		return err
	}
	member, err := ziparchive.OpenMember(s.member, &compression.Meter{Ratio: math.MaxInt64})
	if err != nil {
		return err
	}
	return w.buffers.prefetcher.With(member, func(text io.Reader) error {
		scan := func(add rowVisitor) error { return w.scanRows(text, within, add) }
		return scanAhead(scan, visit)
	})
}

type rowBlock struct {
	rows        [blockRows]sheetRow
	count, size int
}

// scanAhead does what scan(visit) would, but runs scan on a goroutine of its own, which has ended when it returns.
func scanAhead(scan func(rowVisitor) error, visit rowVisitor) error {
	q := rowQueue{full: make(chan *rowBlock, aheadBlocks), empty: make(chan *rowBlock, aheadBlocks), open: new(rowBlock)}
	for range aheadBlocks - 1 {
		q.empty <- new(rowBlock)
	}
	go q.fill(scan)
	defer q.stop()
	for block := range q.full {
		for i := range block.count {
			if err := visit(&block.rows[i]); err != nil {
				return err
			}
			block.rows[i].clear()
		}
		block.count = 0
		block.size = 0
		q.empty <- block
	}
	if q.panicked != nil {
		panic(q.panicked) // The caller's goroutine is the one that recovers.
	}
	return q.err
}

// rowQueue passes blocks of rows from one goroutine to another.
type rowQueue struct {
	full, empty chan *rowBlock
	// These are the scanning goroutine's until it closes full.
	open     *rowBlock
	err      error
	panicked any
}

func (q *rowQueue) fill(scan func(rowVisitor) error) {
	defer close(q.full)
	defer func() { q.panicked = recover() }()
	q.err = scan(q.add)
	if q.open != nil {
		q.full <- q.open
	}
}

func (q *rowQueue) add(row *sheetRow) error {
	block := q.open
	block.size += row.size()
	block.rows[block.count].swap(row)
	block.count++
	if block.count < blockRows && block.size < blockBytes {
		return nil
	}
	q.full <- block
	q.open = <-q.empty
	if q.open == nil {
		return errEnough
	}
	return nil
}

// stop waits for the scan to end, which it does when it runs out of blocks.
func (q *rowQueue) stop() {
	close(q.empty)
	for range q.full { //nolint:revive // The rows that were not visited are dropped.
	}
}
