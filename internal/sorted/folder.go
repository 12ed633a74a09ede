package sorted

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

// This file keeps a store in a folder from one process to the next. Processes that share the folder take no lock.
// Each holds its runs open, so it reads on if another deletes them. At worst the next one finds the store empty.

// sealName is the file that lists the runs. Its first line is the hash of the rest.
const sealName = "seal"

type seal struct {
	Label string
	Runs  []sealedRun
}

type sealedRun struct {
	Name string
	// Size is that of its blocks, and Hash that of the whole file.
	Size int64
	Hash xxh3.Uint128
}

var errDamaged = errors.New("the store is damaged")

// Open returns the store in a folder, and the label that Seal gave it. If anything of it is amiss, both are empty.
func Open(folder string) (_ *Store, label string, _ error) {
	s := &Store{folder: folder}
	f, err := s.create(sealName)
	if err != nil {
		return nil, "", err
	}
	defer f.Close()
	label, err = s.load(f)
	if err != nil {
		s.Clear()
	}
	s.removeStrays()
	return s, label, nil
}

// create opens a file for reading and writing, and makes it if it is not there. A user may delete the folder at any time.
func (s *Store) create(name string) (*os.File, error) {
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return nil, err
	}
	return storage.OpenShared(filepath.Join(s.folder, name), os.O_CREATE)
}

func hashLine(text []byte) []byte { return fmt.Appendf(nil, "%x\n", xxh3.Hash128(text).Bytes()) }

func (s *Store) load(from io.Reader) (label string, _ error) {
	data, err := io.ReadAll(from)
	if err != nil {
		return "", err
	}
	_, text, _ := bytes.Cut(data, []byte("\n"))
	var sealed seal
	if !bytes.HasPrefix(data, hashLine(text)) || json.Unmarshal(text, &sealed) != nil {
		return "", errDamaged
	}
	for _, want := range sealed.Runs {
		r := &run{name: want.Name, hash: want.Hash}
		if r.file, err = storage.OpenShared(filepath.Join(s.folder, r.name), 0); err != nil {
			return "", err
		}
		s.runs = append(s.runs, r)
		if err := r.readContents(want.Size); err != nil {
			return "", err
		}
	}
	return sealed.Label, nil
}

// readContents checks all of the file, and reads what follows its blocks.
func (r *run) readContents(offset int64) error {
	hash := xxh3.New()
	if _, err := io.Copy(hash, io.NewSectionReader(r.file, 0, math.MaxInt64)); err != nil {
		return err
	}
	if hash.Sum128() != r.hash {
		return errDamaged
	}
	return gob.NewDecoder(bufio.NewReader(io.NewSectionReader(r.file, offset, math.MaxInt64-offset))).Decode(&r.contents)
}

// removeStrays deletes the runs that the seal does not list, such as those of a process that was killed.
func (s *Store) removeStrays() {
	files, _ := os.ReadDir(s.folder) // Whatever is left takes only room.
	for _, f := range files {
		isListed := slices.ContainsFunc(s.runs, func(r *run) bool { return r.name == f.Name() })
		if !isListed && f.Name() != sealName {
			_ = os.Remove(filepath.Join(s.folder, f.Name()))
		}
	}
}

func (s *Store) writeRun(count int, sources []source) (r *run, err error) {
	r = &run{}
	if s.folder == "" {
		r.file, err = storage.Scratch("")
	} else {
		r.name = uuid.NewString() + ".run"
		r.file, err = s.create(r.name)
	}
	if err != nil {
		return nil, err
	}
	hash := xxh3.New()
	out := io.MultiWriter(r.file, hash)
	err = r.fill(out, count, sources)
	if err == nil && r.name != "" {
		err = gob.NewEncoder(out).Encode(r.contents)
	}
	if err != nil {
		s.remove(r)
		return nil, err
	}
	r.hash = hash.Sum128()
	return r, nil
}

func (s *Store) remove(r *run) {
	_ = r.file.Close() // Nothing in it is needed again.
	if r.name != "" {
		_ = os.Remove(filepath.Join(s.folder, r.name)) // The next Open tries again.
	}
}

// Seal lets the next Open find the store as it is now, with a label.
func (s *Store) Seal(label string) error {
	if s.folder == "" {
		return nil
	}
	sealed := seal{Label: label}
	for _, r := range s.runs {
		sealed.Runs = append(sealed.Runs, sealedRun{Name: r.name, Size: r.size(), Hash: r.hash})
	}
	text, _ := json.Marshal(sealed) // Strings and numbers always marshal.
	return os.WriteFile(filepath.Join(s.folder, sealName), append(hashLine(text), text...), 0o600)
}

// Close releases the files. Temporary ones are then gone.
func (s *Store) Close() {
	for _, r := range s.runs {
		_ = r.file.Close() // The hash shows any write that has failed.
	}
	s.runs = nil
}
