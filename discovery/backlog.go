package discovery

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

// backlogMemory is how many files a Backlog holds before it spills them to disk.
const backlogMemory = 100_000

// spillChunk is how many of them are written and read at once.
const spillChunk = 1000

// Backlog queues the files of one listing in bounded memory. Add them all, then
// take them. They come oldest first within each run of backlogMemory.
type Backlog struct {
	// Folder is where it spills.
	Folder string

	files   []File
	spill   *os.File
	encoder *gob.Encoder
	decoder *gob.Decoder
	taking  bool
	count   int
}

func byAge(a, b File) int {
	if a.Modified == b.Modified {
		return cmp.Compare(a.Path, b.Path)
	}
	return cmp.Or(cmp.Compare(a.Modified.Seconds, b.Modified.Seconds), cmp.Compare(a.Modified.Nanos, b.Modified.Nanos))
}

// Len counts the files not yet taken.
func (b *Backlog) Len() int { return b.count }

// Add queues a file.
func (b *Backlog) Add(f File) error {
	if len(b.files) == cap(b.files) { // By itself, append would copy them five times over.
		b.files = slices.Grow(b.files, min(len(b.files), backlogMemory-len(b.files)))
	}
	b.files = append(b.files, f)
	if b.count++; len(b.files) < backlogMemory {
		return nil
	}
	return b.writeRun()
}

func (b *Backlog) writeRun() (err error) {
	if b.spill == nil {
		if b.spill, err = storage.Scratch(b.Folder); err != nil {
			return b.explain(err)
		}
		b.encoder = gob.NewEncoder(b.spill)
	}
	slices.SortFunc(b.files, byAge)
	for some := range slices.Chunk(b.files, spillChunk) {
		if err := b.encoder.Encode(some); err != nil {
			return b.explain(err)
		}
	}
	b.files = b.files[:0]
	return nil
}

func (b *Backlog) explain(err error) error {
	if err != nil {
		return fmt.Errorf("keep the list of new files in %s: %w; --cache-dir names another folder", b.Folder, err)
	}
	return nil
}

// Take returns the next file. Len must not be zero.
func (b *Backlog) Take() (File, error) {
	if !b.taking {
		b.taking = true
		slices.SortFunc(b.files, byAge)
		if b.spill != nil {
			if err := b.writeRun(); err != nil {
				return File{}, err
			}
			b.decoder = gob.NewDecoder(bufio.NewReader(io.NewSectionReader(b.spill, 0, 1<<62)))
		}
	}
	if len(b.files) == 0 {
		b.files = nil // gob leaves alone the fields that it has no value for
		if err := b.decoder.Decode(&b.files); err != nil {
			return File{}, b.explain(err)
		}
	}
	f := b.files[0]
	b.files, b.count = b.files[1:], b.count-1
	return f, nil
}

// Close frees the disk.
func (b *Backlog) Close() {
	if b.spill != nil {
		_ = b.spill.Close() // nothing in it is needed again
	}
}

// Newest keeps the newest of the files that it is shown.
type Newest struct {
	Count int
	files []File
	// isFull says that the first Count files are sorted, so that the last of those is the one to beat.
	isFull bool
}

// Add shows it a file.
func (n *Newest) Add(f File) {
	if n.isFull && byAge(f, n.files[n.Count-1]) < 0 {
		return
	}
	if n.files = append(n.files, f); len(n.files)/2 > n.Count {
		n.Files()
	}
}

// Files returns them, newest first.
func (n *Newest) Files() []File {
	slices.SortFunc(n.files, func(a, b File) int { return byAge(b, a) })
	n.files = n.files[:min(len(n.files), n.Count)]
	n.isFull = n.Count > 0 && len(n.files) == n.Count
	return n.files
}
