package stream

import (
	"sync/atomic"

	"github.com/alluvia-dev/alluvia/discovery"
)

// Progress counts a pass's work as it goes. Any goroutine may read it.
type Progress struct {
	total, finished, running tally
	busy                     atomic.Bool
}

// Busy reports whether a pass is under way.
func (p *Progress) Busy() bool { return p.busy.Load() }

type tally struct{ files, bytes atomic.Int64 }

func (t *tally) add(files, bytes int64) {
	t.files.Add(files)
	t.bytes.Add(bytes)
}

func (t *tally) clear() {
	t.files.Store(0)
	t.bytes.Store(0)
}

// Files returns how many files are done, and how many the pass has found.
func (p *Progress) Files() (done, total int64) {
	return p.finished.files.Load() + p.running.files.Load(), p.total.files.Load()
}

// Bytes is Files for the files' sizes.
func (p *Progress) Bytes() (done, total int64) {
	return p.finished.bytes.Load() + p.running.bytes.Load(), p.total.bytes.Load()
}

func (p *Progress) start() (end func()) {
	p.total.clear()
	p.finished.clear()
	p.running.clear()
	p.busy.Store(true)
	return func() { p.busy.Store(false) }
}

func (p *Progress) expect(f discovery.File) { p.total.add(1, f.Size) }

func (p *Progress) advance(files, bytes int64) { p.running.add(files, bytes) }

// restart takes back the work of the jobs that are to be run again.
func (p *Progress) restart(jobs []*job) {
	p.running.clear()
	for _, j := range jobs {
		for _, in := range j.inputs {
			switch {
			case j.result == nil:
			case in.End == 0:
				p.running.add(1, in.Version.Size-in.Start)
			default:
				p.running.add(0, in.End-in.Start)
			}
		}
	}
}

func (p *Progress) finish(files []discovery.File) {
	p.running.clear()
	for _, f := range files {
		p.finished.add(1, f.Size)
	}
}
