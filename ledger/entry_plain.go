package ledger

import (
	"bytes"
	"math"
	"strconv"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

// This file is the quick way to and from the JSON of a plain entry: that of a file which has just been
// loaded with nothing to remark, and whose texts need no escapes. Any other is left to encoding/json.

// These are the texts between a plain entry's values.
const (
	plainStart    = `{"path":"`
	plainSize     = `","state":"` + string(Ingested) + `","version":{"size":`
	plainSeconds  = `,"modified":{"s":`
	plainNanos    = `,"ns":`
	plainTag      = `},"tag":"`
	plainLoadSize = `"},"load":{"size":`
	plainChecksum = `,"checksum":"`
	plainRows     = `","rows":`
	plainInode    = `,"inode":"`
	plainEnd      = `}}`
)

func (e *Entry) isPlain() bool {
	load := Load{Size: e.Load.Size, Checksum: e.Load.Checksum, Rows: e.Load.Rows, Inode: e.Load.Inode}
	hasNothingElse := *e == Entry{Path: e.Path, State: Ingested, Version: e.Version, Load: load}
	hasAllParts := e.Version.Tag != "" && load.Size != 0
	return hasNothingElse && hasAllParts && isPlainText(e.Path) && isPlainText(e.Version.Tag) && isPlainText(load.Inode)
}

// isPlainText reports whether neither JSON nor storage.Path escapes any of a text.
func isPlainText[Text ~string | ~[]byte](text Text) bool {
	for i := range len(text) {
		if !plainBytes[text[i]] {
			return false
		}
	}
	return true
}

var plainBytes = func() (plain [256]bool) {
	for c := byte(' '); c <= '~'; c++ {
		plain[c] = bytes.IndexByte([]byte(`"\<>&%`), c) < 0
	}
	return plain
}()

func (e *Entry) appendPlain(b []byte) []byte {
	b = append(append(b, plainStart...), e.Path...)
	b = strconv.AppendInt(append(b, plainSize...), e.Version.Size, 10)
	b = strconv.AppendInt(append(b, plainSeconds...), e.Version.Modified.Seconds, 10)
	b = strconv.AppendInt(append(b, plainNanos...), int64(e.Version.Modified.Nanos), 10)
	b = append(append(b, plainTag...), e.Version.Tag...)
	b = strconv.AppendInt(append(b, plainLoadSize...), e.Load.Size, 10)
	b = strconv.AppendUint(append(b, plainChecksum...), e.Load.Checksum, 10)
	b = strconv.AppendInt(append(b, plainRows...), e.Load.Rows, 10)
	if e.Load.Inode != "" {
		b = append(append(b, plainInode...), e.Load.Inode...)
		b = append(b, '"')
	}
	return append(b, plainEnd...)
}

// cutPlain reads the entry with which some JSON starts, if that is plain.
func cutPlain(data []byte) (e Entry, rest []byte, ok bool) {
	p := plainReader{rest: data, ok: true}
	e.State = Ingested
	e.Path = storage.Path(p.text(plainStart))
	e.Version.Size = int64(p.number(plainSize, math.MaxInt64))
	e.Version.Modified.Seconds = int64(p.number(plainSeconds, math.MaxInt64))
	e.Version.Modified.Nanos = int32(p.number(plainNanos, math.MaxInt32))
	e.Version.Tag = p.text(plainTag)
	e.Load.Size = int64(p.number(plainLoadSize, math.MaxInt64))
	e.Load.Checksum = p.number(plainChecksum, math.MaxUint64)
	e.Load.Rows = int64(p.number(plainRows, math.MaxInt64))
	if bytes.HasPrefix(p.rest, []byte(plainInode)) {
		e.Load.Inode = p.text(plainInode)
		p.skip(`"`)
	}
	p.skip(plainEnd)
	return e, p.rest, p.ok
}

// plainReader reads values, each after a given text. Once it has met anything else, ok is false and it reads no more.
type plainReader struct {
	rest []byte
	ok   bool
}

func (p *plainReader) skip(text string) {
	p.ok = p.ok && len(p.rest) >= len(text) && string(p.rest[:len(text)]) == text
	if p.ok {
		p.rest = p.rest[len(text):]
	} else {
		p.rest = nil
	}
}

func (p *plainReader) text(after string) string {
	p.skip(after)
	text := p.rest[:max(bytes.IndexByte(p.rest, '"'), 0)]
	p.rest = p.rest[len(text):]
	p.ok = p.ok && isPlainText(text)
	return string(text)
}

func (p *plainReader) number(after string, most uint64) uint64 {
	p.skip(after)
	end := 0
	for end < len(p.rest) && '0' <= p.rest[end] && p.rest[end] <= '9' {
		end++
	}
	n, err := strconv.ParseUint(string(p.rest[:end]), 10, 64)
	hasLeadingZero := end > 1 && p.rest[0] == '0'
	p.rest = p.rest[end:]
	p.ok = p.ok && err == nil && n <= most && !hasLeadingZero
	return n
}
