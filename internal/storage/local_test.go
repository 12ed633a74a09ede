package storage

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestEverySpellingIsOneLocation(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, errors.Join(err, os.MkdirAll(root+"/a b/sub", 0o777), os.Symlink("a b", root+"/link"), os.Symlink("a b/sub", root+"/deep")))
	t.Chdir(root)
	for _, spelling := range []string{
		"a b", "./a b/", "link", "link/sub/..", "deep/..", root + "//a b/.", "file://" + root + "/a%20b", "file:" + root + "/a b", "file://localhost" + root + "/link/",
	} {
		s, err := Open(spelling)
		check(t, err)
		equal(t, s.Location(""), root+"/a b")
	}
	s, err := Open("link/not/yet/")
	check(t, err)
	equal(t, s.Location(""), root+"/a b/not/yet")
	for _, refused := range []string{"", "file://host/path", "hdfs://host/path"} {
		if _, err := Open(refused); err == nil {
			t.Errorf("%q was taken for a path", refused)
		}
	}
}

func TestChangeDuringAReadIsNoticed(t *testing.T) {
	s := newLocal(t)
	check(t, WriteBytes(ctx, s, "a", []byte("half")))
	o, err := s.Stat(ctx, "a")
	check(t, err)
	r, err := s.Open(ctx, "a", 0, o.Version)
	check(t, errors.Join(err, os.WriteFile(s.Location("a"), []byte("half and more"), 0)))
	if err := r.Close(); !errors.Is(err, ErrChanged) {
		t.Fatalf("got %v", err)
	}
}

func TestErrorsGiveTheNextStep(t *testing.T) {
	for errno, step := range map[syscall.Errno]string{syscall.ENOSPC: "free some space", syscall.EACCES: "give this user access"} {
		err := advise(&fs.PathError{Op: "write", Path: "/t/x", Err: errno})
		if !errors.Is(err, errno) || !strings.Contains(err.Error(), "/t/x") || !strings.Contains(err.Error(), step) {
			t.Error(err)
		}
	}
}

func TestPathKeepsEveryByte(t *testing.T) {
	for _, p := range []Path{"plain/é", "K\xf6ln", "K%F6ln", "100%", "a+b\n"} {
		text, err := json.Marshal(p)
		var back Path
		check(t, errors.Join(err, json.Unmarshal(text, &back)))
		equal(t, back, p)
	}
}
