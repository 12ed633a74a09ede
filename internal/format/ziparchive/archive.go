// Package ziparchive opens zip and tar archives within bounds, and lets a reader of text take one member by member.
package ziparchive

import (
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/alluvia-dev/alluvia/internal/compression"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/unpack"
	"github.com/alluvia-dev/alluvia/internal/readahead"
)

const (
	methodBzip2   = 12
	flagEncrypted = 1
)

// Opener opens one archive at a time, and keeps its buffer. The zero value is ready for use.
type Opener struct{ whole reader.Whole }

// Open reads an archive's directory. It notes in s any bytes of the file that are outside the archive.
func (o *Opener) Open(in reader.Input, s *reader.State) (*zip.Reader, error) {
	file, err := o.randomAccess(in)
	if err != nil {
		return nil, err
	}
	// The tail is read first, so that one request also serves archive/zip.
	tail, err := readTail(file, in.Size)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(file, in.Size)
	// A member's path does no harm, since none is ever written out.
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, fmt.Errorf("the zip archive is cut short or damaged (%w): replace the file with a whole copy", err)
	}
	archive.RegisterDecompressor(zip.Deflate, newInflater)
	archive.RegisterDecompressor(methodBzip2, func(from io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(from)) })
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	// A member gives no more than it declares, so an endless one is known at once.
	declared := compression.Meter{Ratio: s.Meter.Ratio, Packed: in.Size}
	for _, member := range archive.File {
		if err := declared.Add(int64(member.UncompressedSize64)); err != nil {
			return nil, err
		}
	}
	s.Meter.Packed = in.Size
	noteStrayBytes(tail, in.Size, &s.Unread)
	return archive, nil
}

func (o *Opener) randomAccess(in reader.Input) (io.ReaderAt, error) {
	if in.Random != nil && in.Survey {
		return &surveyReader{file: in.Random, size: in.Size, from: readahead.NewReader(in.Random, in.Size, surveyAhead, in.Size)}, nil
	}
	if in.Random != nil {
		return readahead.NewReader(in.Random, in.Size, readahead.Far, in.Size), nil
	}
	data, err := o.whole.Load(in.Body, in.Size)
	return bytes.NewReader(data), err
}

// surveyAhead is how far a survey looks ahead until it has read twice that much. It often wants only a member's start.
const surveyAhead = 512 << 10

type surveyReader struct {
	file       io.ReaderAt
	size, read int64
	from       *readahead.Reader
}

func (r *surveyReader) ReadAt(p []byte, offset int64) (int, error) {
	wasNear := r.read < 2*surveyAhead
	r.read += int64(len(p))
	if wasNear && r.read >= 2*surveyAhead {
		r.from = readahead.NewReader(r.file, r.size, readahead.Far, r.size)
	}
	return r.from.ReadAt(p, offset)
}

// OpenMember returns what a member unpacks to.
func OpenMember(member *zip.File, meter *compression.Meter) (io.Reader, error) {
	if member.Flags&flagEncrypted != 0 {
		return nil, errors.New("it is encrypted: replace the file with a copy that has no password")
	}
	body, err := member.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, fmt.Errorf("its compression (method %d) is not supported: pack it with deflate", member.Method)
	}
	return unpack.Watch("zip", body, err, meter), nil
}

// ZipMembers yields the DataMembers.
func ZipMembers(archive *zip.Reader, meter *compression.Meter) Members {
	return func(yield func(Member, error) bool) {
		for _, m := range DataMembers(archive) {
			open := func() (io.Reader, error) { return OpenMember(m, meter) }
			if !yield(Member{Name: m.Name, Open: open}, nil) {
				return
			}
		}
	}
}

// DataMembers leaves out folders, empty members and what operating systems add unasked.
func DataMembers(archive *zip.Reader) []*zip.File {
	return slices.DeleteFunc(slices.Clone(archive.File), func(m *zip.File) bool {
		return m.UncompressedSize64 == 0 || isSystemFile(m.Name)
	})
}

func isSystemFile(name string) bool {
	base := path.Base(name)
	isResourceFork := strings.HasPrefix(name, "__MACOSX/") || strings.HasPrefix(base, "._")
	return isResourceFork || base == ".DS_Store" || base == "Thumbs.db"
}
