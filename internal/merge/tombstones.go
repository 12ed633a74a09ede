package merge

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
)

// This file keeps the deletes of earlier batches. docs/stored-formats.md has the format of a segment.

// Store keeps segments. ledger.Ledger has the contracts.
type Store interface {
	WriteSegment(ctx context.Context, data io.Reader) (name string, err error)
	OpenSegment(ctx context.Context, name string) (io.ReadCloser, error)
	DamagedSegment(name string) error
}

// graveyard is a stream's tombstones during one batch.
type graveyard struct {
	store   Store
	scratch string
	origins *origins
	now     time.Time
	// forgetsUntil is the latest load time of a delete that no longer counts, in microseconds.
	forgetsUntil int64
	// kept stay as they are. The tombstones of carried go into the batch's own segment.
	kept, carried []ledger.Tombstones

	// These are nil until that has a tombstone.
	file    *os.File
	encoder *zstd.Encoder
	count   int64
	record  []byte
}

// sort chooses the segments to carry for a batch with so many deletes. Each that stays has over twice the keys of those after it, so they are few.
func (g *graveyard) sort(segments []ledger.Tombstones, deletes int64, retention time.Duration) {
	g.forgetsUntil = math.MinInt64
	if retention > 0 {
		g.forgetsUntil = g.now.Add(-retention).UnixMicro()
	}
	g.kept = slices.DeleteFunc(slices.Clone(segments), func(s ledger.Tombstones) bool { return s.Written.UnixMicro() <= g.forgetsUntil })
	for keys := deletes; len(g.kept) > 0 && g.kept[len(g.kept)-1].Keys <= 2*keys; {
		last := g.kept[len(g.kept)-1]
		g.kept = g.kept[:len(g.kept)-1]
		g.carried = append(g.carried, last)
		keys += last.Keys
	}
}

// chores spool the tombstones that are carried, and those others that the batch may have a key of.
func (g *graveyard) chores(filter keyFilter) (chores []chore) {
	for _, s := range g.kept {
		chores = append(chores, func(ctx context.Context, r *reader) error { return g.read(ctx, s, tombstone, filter, r.spool) })
	}
	for _, s := range g.carried {
		chores = append(chores, func(ctx context.Context, r *reader) error { return g.read(ctx, s, carriedTombstone, nil, r.spool) })
	}
	return chores
}

// tombstoneHead is what comes before a tombstone's origin and its sequence: the key, three numbers and two lengths.
const tombstoneHead = keySize + 3*8 + 2*4

// maxTombstoneText is above the length of any value.
const maxTombstoneText = 1 << 30

func (g *graveyard) read(ctx context.Context, segment ledger.Tombstones, as role, filter keyFilter, to *spool) error {
	body, err := g.store.OpenSegment(ctx, segment.Name)
	if err != nil {
		return err
	}
	defer body.Close()
	source := &watchedReader{Reader: body}
	decoder, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	records := bufio.NewReader(decoder)
	var record []byte
	for count := int64(0); ; count++ {
		record, err = readTombstone(records, record)
		switch {
		case source.err != nil:
			return source.err
		case errors.Is(err, io.EOF) && count == segment.Keys:
			return nil
		case err != nil:
			return g.store.DamagedSegment(segment.Name)
		case !filter.mayHave(readKey(record)):
			continue
		}
		if e := g.decode(record, as); e.loaded > g.forgetsUntil {
			if err := to.add(&e); err != nil {
				return err
			}
		}
	}
}

// watchedReader keeps a store's error, which a decoder would pass off as damage.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

func readTombstone(r io.Reader, buffer []byte) ([]byte, error) {
	record := slices.Grow(buffer[:0], tombstoneHead)[:tombstoneHead]
	if _, err := io.ReadFull(r, record); err != nil {
		return nil, err
	}
	text := int(binary.BigEndian.Uint32(record[tombstoneHead-8:])) + int(binary.BigEndian.Uint32(record[tombstoneHead-4:]))
	if text > maxTombstoneText {
		return nil, io.ErrUnexpectedEOF
	}
	record = slices.Grow(record, text)[:tombstoneHead+text]
	_, err := io.ReadFull(r, record[tombstoneHead:])
	return record, err
}

func (g *graveyard) decode(record []byte, as role) entry {
	number := func(i int) int64 { return int64(binary.BigEndian.Uint64(record[keySize+8*i:])) }
	endOfOrigin := tombstoneHead + binary.BigEndian.Uint32(record[tombstoneHead-8:])
	return entry{key: readKey(record), role: as, order: order{
		number:   number(0),
		time:     number(1),
		loaded:   number(2),
		origin:   g.origins.number(string(record[tombstoneHead:endOfOrigin])),
		sequence: record[endOfOrigin:],
	}}
}

// add puts a delete into the batch's segment.
func (g *graveyard) add(e *entry) (err error) {
	if g.file == nil {
		if g.file, err = storage.Scratch(g.scratch); err != nil {
			return err
		}
		if g.encoder, err = zstd.NewWriter(g.file, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest)); err != nil {
			return err
		}
	}
	origin := g.origins.names[e.origin]
	record := e.key.appendTo(g.record[:0])
	for _, n := range [...]int64{e.number, e.time, e.loaded} {
		record = binary.BigEndian.AppendUint64(record, uint64(n))
	}
	record = binary.BigEndian.AppendUint32(record, uint32(len(origin)))
	record = binary.BigEndian.AppendUint32(record, uint32(len(e.sequence)))
	g.record = append(append(record, origin...), e.sequence...)
	g.count++
	_, err = g.encoder.Write(g.record)
	return err
}

// finish stores the batch's segment, and returns all that the stream then has.
func (g *graveyard) finish(ctx context.Context) ([]ledger.Tombstones, error) {
	if g.file == nil {
		return g.kept, nil
	}
	if err := g.encoder.Close(); err != nil {
		return nil, err
	}
	name, err := g.store.WriteSegment(ctx, io.NewSectionReader(g.file, 0, math.MaxInt64))
	return append(g.kept, ledger.Tombstones{Name: name, Keys: g.count, Written: g.now}), err
}

func (g *graveyard) close() {
	if g.file != nil {
		_ = g.file.Close() // It has no name, and the store has what counts.
	}
}
