package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
)

// A sender may replace a file at any moment, and no system call acts on a name
// only while it means a certain file. So these functions act first, in a way
// that can be undone, and then look at what they have got.

// hold checks that a file is at a version, has no writer and is no link.
func (l *Local) hold(ctx context.Context, path string, v Version) (fs.FileInfo, error) {
	r, err := l.Open(ctx, path, Range{}, v)
	if err != nil {
		return nil, err
	}
	info, err := os.Lstat(l.Location(path))
	if err = errors.Join(advise(err), r.Close()); err == nil && versionOf(info) != v {
		err = fmt.Errorf("%s: %w", l.Location(path), ErrChanged)
	}
	return info, err
}

// holds reports whether a name has the content of a version. Its tag says
// nothing here, since linking and renaming change that.
func holds(name string, v Version) (fs.FileInfo, bool) {
	info, err := os.Lstat(name)
	return info, err == nil && info.Size() == v.Size && TimeOf(info.ModTime()) == v.Modified
}

// DeleteVersion implements Store. It renames the file to a hidden name, and
// deletes that if it is the right one. A second call finishes what a crash has left.
func (l *Local) DeleteVersion(ctx context.Context, path string, v Version) error {
	name := l.Location(path)
	claim := filepath.Join(filepath.Dir(name), fmt.Sprintf(".alluvia-%x.claimed", xxh3.HashString(filepath.Base(name))))
	var held fs.FileInfo
	if _, err := os.Lstat(claim); err != nil {
		if held, err = l.hold(ctx, path, v); err != nil {
			return err
		}
		if err := os.Rename(name, claim); err != nil {
			return advise(err)
		}
	}
	info, right := holds(claim, v)
	if info == nil { // another process has finished it
		return fmt.Errorf("%s: %w", name, ErrNotExist)
	}
	var result error
	if !right || held != nil && !os.SameFile(held, info) {
		err := os.Link(claim, name)
		if back, _ := os.Lstat(name); err != nil && (back == nil || !os.SameFile(info, back)) { // or else it was put back before a crash
			return fmt.Errorf("a new file took the place of %s as that was being cleaned, and is now at %s: give it a visible name (%s)", name, claim, err.Error())
		}
		result = fmt.Errorf("%s: %w", name, ErrChanged)
	}
	return errors.Join(result, l.Delete(ctx, claim), advise(syncFolder(filepath.Dir(name))))
}

var errNoLink = errors.New("no hard link can be made")

// link gives one version of a file a second, durable name.
func (l *Local) link(ctx context.Context, path string, v Version, to string) (Version, error) {
	held, err := l.hold(ctx, path, v)
	if err == nil {
		err = advise(makeFolder(filepath.Dir(to)))
	}
	if err != nil {
		return v, err
	}
	switch err := os.Link(l.Location(path), to); {
	case errors.Is(err, fs.ErrExist), errors.Is(err, fs.ErrNotExist):
		return v, err
	case err != nil: // another file system, or a file that is not ours
		return v, errNoLink
	}
	info, right := holds(to, v)
	if !right || !os.SameFile(held, info) {
		// Undo the link, unless a rival has meanwhile left it as the file's only name.
		if original, statErr := os.Lstat(l.Location(path)); statErr == nil && info != nil && os.SameFile(original, info) {
			err = l.Delete(ctx, to)
		}
		return v, errors.Join(fmt.Errorf("%s: %w", l.Location(path), ErrChanged), err)
	}
	return versionOf(info), advise(syncFolder(filepath.Dir(to)))
}
