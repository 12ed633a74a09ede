package ziparchive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"io"
	"math"

	"github.com/alluvia-dev/alluvia/internal/compression"
	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/unpack"
	"github.com/alluvia-dev/alluvia/internal/readahead"
)

// archiveReader gives a reader of text the members of an archive, and any other file as it is.
type archiveReader struct {
	text       reader.Reader
	extensions []string
	body       bufio.Reader
	opener     Opener
	unpacker   unpack.Unpacker
	start      keptStart
}

// Wrap makes a reader of text take archives too. Its format has these extensions.
func Wrap(text reader.Reader, extensions []string) reader.Reader {
	return &archiveReader{text: text, extensions: extensions}
}

func (r *archiveReader) Read(in reader.Input, b reader.Builder, s *reader.State) (reader.Extent, error) {
	if in.Start > 0 {
		return r.text.Read(in, b, s) // An archive is never split.
	}
	r.body.Reset(in.Body)
	in.Body = &r.body
	head, err := content.Peek(&r.body)
	switch {
	case err != nil:
		return reader.Extent{}, err
	case content.Binary(head) == content.Zip:
		return reader.Extent{}, r.readZip(in, b, s)
	case IsTar(head), compression.Detect(head) != compression.None:
		return r.readStream(in, b, s)
	}
	return r.text.Read(in, b, s)
}

func (r *archiveReader) readZip(in reader.Input, b reader.Builder, s *reader.State) error {
	if in.Random != nil {
		in.Random = &lockedFile{file: in.Random}
	}
	archive, err := r.opener.Open(in, s)
	if err != nil {
		return err
	}
	if IsWorkbook(archive) {
		return content.Mismatch("an Excel workbook", "text")
	}
	members := ZipMembers(archive, &s.Meter)
	err = r.readMembers(members, members, zipAgain(archive, in, s), b, s)
	s.Packing += ", zip"
	return err
}

// zipAgain yields an archive's members once more. A large one is opened anew, since its reader has one buffer.
func zipAgain(archive *zip.Reader, in reader.Input, s *reader.State) Members {
	return func(yield func(Member, error) bool) {
		state := scratchState(s)
		state.Meter.Packed = in.Size
		if in.Random != nil {
			var err error
			if archive, err = new(Opener).Open(in, state); err != nil {
				yield(Member{}, err)
				return
			}
		}
		ZipMembers(archive, &state.Meter)(yield)
	}
}

// readStream unpacks a file, since only that shows whether it is a tar archive or text.
func (r *archiveReader) readStream(in reader.Input, b reader.Builder, s *reader.State) (extent reader.Extent, err error) {
	r.start.reset(in.Body)
	body, head, err := r.unpacker.Open(&r.start, s)
	if err != nil {
		return extent, err
	}
	r.start.keeps = false
	packing := s.Packing
	s.Packing = ""
	if IsTar(head) {
		packing = ", tar" + packing
		err = r.readTar(in, b, s)
	} else {
		// The bytes have been metered, and the reader of text must not take them for the file's own.
		in.Body = unpack.Watch("compressed", body, nil, &compression.Meter{Ratio: math.MaxInt64})
		extent, err = r.text.Read(in, b, s)
	}
	s.Packing = packing + s.Packing
	return extent, err
}

// readTar starts the file anew. An archive of this kind has no directory, so it may have to be read twice.
func (r *archiveReader) readTar(in reader.Input, b reader.Builder, s *reader.State) error {
	in.Body = io.MultiReader(bytes.NewReader(r.start.kept), in.Body)
	file := in.Random
	if file == nil {
		data, err := r.opener.whole.Load(in.Body, in.Size)
		if err != nil {
			return err
		}
		file = bytes.NewReader(data)
		in.Body = bytes.NewReader(data)
		in.Head = bytes.NewReader(data)
	}
	s.Meter = compression.Meter{Ratio: s.Meter.Ratio}
	ahead := func(yield func(Member, error) bool) {
		body := io.NewSectionReader(readahead.NewReader(file, in.Size, readahead.Far, in.Size), 0, in.Size)
		unpackTar(new(unpack.Unpacker), body, scratchState(s))(yield)
	}
	again := func(yield func(Member, error) bool) { unpackTar(new(unpack.Unpacker), in.Head, scratchState(s))(yield) }
	err := r.readMembers(unpackTar(&r.unpacker, in.Body, s), ahead, again, b, s)
	s.Packing = ""
	return err
}

func unpackTar(u *unpack.Unpacker, file io.Reader, s *reader.State) Members {
	body, _, err := u.Open(file, s)
	if err != nil {
		return func(yield func(Member, error) bool) { yield(Member{}, err) }
	}
	return TarMembers(body, s)
}

// keptStart keeps the first bytes that are read of a file, so that it can be started again.
type keptStart struct {
	from  io.Reader
	kept  []byte
	keeps bool
}

func (k *keptStart) reset(from io.Reader) {
	k.from = from
	k.kept = k.kept[:0]
	k.keeps = true
}

func (k *keptStart) Read(p []byte) (int, error) {
	n, err := k.from.Read(p)
	if k.keeps {
		k.kept = append(k.kept, p[:n]...)
	}
	return n, err
}
