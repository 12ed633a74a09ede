//go:build !linux

package storage

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

func changeTag(fs.FileInfo) string { return "" }

// LastChange is not known on this system.
func (*Local) LastChange(Version) (time.Time, bool) { return time.Time{}, false }

type sourceFile struct{ *os.File }

// openFile does not hang on a pipe that took the file's place.
func openFile(name string) (sourceFile, error) {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return sourceFile{f}, err
}

func (f sourceFile) version() (Version, error) {
	info, err := f.Stat()
	if err != nil {
		return Version{}, err
	}
	return versionOf(info), nil
}

func (sourceFile) hasWriter() bool { return false }

func (sourceFile) endLease() {}

func regularFile(*os.File, string) (Object, bool) { return Object{}, false }

func startWriteback(*os.File, int64, int64) {}

func memoryFile() (*os.File, error) { return nil, errors.ErrUnsupported }

// Inode is not known on this system.
func (*Local) Inode(string) string { return "" }
