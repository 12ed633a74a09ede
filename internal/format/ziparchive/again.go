package ziparchive

import (
	"io"
	"iter"
	"sync"

	"github.com/alluvia-dev/alluvia/internal/compression"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
)

// This file lets a reader of text read a member once more, as it may a plain file. Few do, so nothing is opened until then.

// secondPass follows the first through an archive. It never goes back, so a tar archive is unpacked twice at most.
type secondPass struct {
	members Members
	// passed counts the members that next has given.
	passed int
	next   func() (Member, error, bool)
	stop   func()
}

// open returns the body of the member that has so many before it.
func (p *secondPass) open(index int) (io.Reader, error) {
	if p.next == nil {
		p.next, p.stop = iter.Pull2(p.members)
	}
	for {
		member, err, ok := p.next()
		p.passed++
		switch {
		case err != nil:
			return nil, err
		case !ok:
			return nil, io.ErrUnexpectedEOF
		case p.passed > index:
			return member.Open()
		}
	}
}

func (p *secondPass) close() {
	if p.stop != nil {
		p.stop()
	}
}

// memberHead is the Input.Head of a member.
type memberHead struct {
	pass  *secondPass
	index int
	body  io.Reader
	err   error
}

func (h *memberHead) Read(p []byte) (int, error) {
	if h.body == nil && h.err == nil {
		h.body, h.err = h.pass.open(h.index)
	}
	if h.err != nil {
		return 0, h.err
	}
	return h.body.Read(p)
}

// scratchState has the limit of s, and keeps a second reading out of its counts and notes.
func scratchState(s *reader.State) *reader.State {
	return &reader.State{Meter: compression.Meter{Ratio: s.Meter.Ratio}}
}

// lockedFile lets both passes share a file, though the first may be unpacking on another goroutine.
type lockedFile struct {
	mutex sync.Mutex
	file  io.ReaderAt
}

func (f *lockedFile) ReadAt(p []byte, offset int64) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.file.ReadAt(p, offset)
}
