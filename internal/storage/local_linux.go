package storage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// changeTag is the inode's change time, which no program can set back.
func changeTag(info fs.FileInfo) string {
	return strconv.FormatInt(info.Sys().(*syscall.Stat_t).Ctim.Nano(), 10)
}

// LastChange returns when the file system last changed a file of this version
// in any way, whatever its modification time claims.
func (*Local) LastChange(v Version) (time.Time, bool) {
	nanos, err := strconv.ParseInt(v.Tag, 10, 64)
	return time.Unix(0, nanos), err == nil
}

func versionFrom(st *unix.Stat_t) Version {
	return Version{st.Size, Time{int64(st.Mtim.Sec), int32(st.Mtim.Nsec)}, strconv.FormatInt(st.Ctim.Nano(), 10)} //nolint:unconvert // the types vary
}

// regularFile is the quick way to describe a regular file in an open folder, less its path. It reports false for anything else.
func regularFile(folder *os.File, name string) (Object, bool) {
	const needed = unix.STATX_TYPE | unix.STATX_SIZE | unix.STATX_MTIME | unix.STATX_CTIME
	var st unix.Statx_t
	err := unix.Statx(int(folder.Fd()), name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, needed|inodeFields, &st)
	if err != nil || st.Mask&needed != needed || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return Object{}, false
	}
	v := Version{int64(st.Size), Time{st.Mtime.Sec, int32(st.Mtime.Nsec)}, strconv.FormatInt(nanos(st.Ctime), 10)}
	return Object{Version: v, Inode: inodeFrom(&st)}, true
}

func nanos(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }

// sourceFile is a bare descriptor. An os.File costs as much again as reading a small file does.
type sourceFile struct {
	fd   int
	name string
}

// call repeats a system call that a signal has interrupted.
func (f *sourceFile) call(op string, do func() error) error {
	for {
		if err := do(); err == nil {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: f.name, Err: err}
		}
	}
}

// touchesAccessTimes is set once the kernel has refused to leave one alone, which only a file's owner may ask.
var touchesAccessTimes atomic.Bool

// openFile does not hang on a pipe that took the file's place. Where it may, it leaves
// the access time alone: to write that costs more than to read a small file.
func openFile(name string) (sourceFile, error) {
	f := sourceFile{name: name}
	open := func(flags int) error {
		return f.call("open", func() (err error) {
			f.fd, err = unix.Open(name, flags|unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
			return err
		})
	}
	if !touchesAccessTimes.Load() {
		if err := open(unix.O_NOATIME); !errors.Is(err, unix.EPERM) {
			return f, err
		}
		touchesAccessTimes.Store(true)
	}
	err := open(0)
	return f, err
}

// ReadAt may read less than there is.
func (f *sourceFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.call("read", func() (err error) {
		n, err = unix.Pread(f.fd, p, offset)
		return err
	})
	if n == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}

func (f *sourceFile) version() (Version, error) {
	var st unix.Stat_t
	err := f.call("stat", func() error { return unix.Fstat(f.fd, &st) })
	return versionFrom(&st), err
}

func (f *sourceFile) Close() error { return os.NewSyscallError("close", unix.Close(f.fd)) }

// hasWriter reports whether f is known to be open for writing: the kernel then
// refuses a read lease. Only the file's owner may ask, and writers on other
// machines are not seen, so false proves nothing. A lease holds up writers, so endLease or Close has to follow at once.
func (f *sourceFile) hasWriter() bool {
	_, err := unix.FcntlInt(uintptr(f.fd), unix.F_SETLEASE, unix.F_RDLCK)
	if !errors.Is(err, unix.EAGAIN) {
		return false
	}
	// Network file systems also refuse whenever the server has granted no
	// delegation, which says nothing about writers.
	var st unix.Statfs_t
	if unix.Fstatfs(f.fd, &st) != nil {
		return false
	}
	switch uint32(st.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false
	}
	return true
}

func (f *sourceFile) endLease() {
	_, _ = unix.FcntlInt(uintptr(f.fd), unix.F_SETLEASE, unix.F_UNLCK) // There may be none.
}

func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE) // only a hint
}

func memoryFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("alluvia", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "memory"), nil
}

const inodeFields = unix.STATX_INO | unix.STATX_BTIME

func inodeFrom(st *unix.Statx_t) Inode {
	if st.Mask&unix.STATX_BTIME == 0 {
		return Inode{}
	}
	return Inode{Born: nanos(st.Btime), Number: st.Ino}
}

// Inode returns a file's, as text. It is empty if the file is not there, or the file system keeps no birth time.
func (l *Local) Inode(path string) string {
	var st unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, l.Location(path), 0, inodeFields, &st) != nil {
		return ""
	}
	return inodeFrom(&st).String()
}
