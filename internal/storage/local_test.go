package storage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/zeebo/xxh3"
)

var ctx = context.Background()

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestDeleteVersionFinishesAfterACrash(t *testing.T) {
	for content, want := range map[string]error{"loaded": nil, "not the loaded one": ErrChanged} {
		s := &Local{t.TempDir()}
		check(t, WriteBytes(ctx, s, "a", []byte("loaded")))
		o, err := s.Stat(ctx, "a")
		check(t, errors.Join(err, os.Rename(s.Location("a"), s.Location(fmt.Sprintf(".alluvia-%x.claimed", xxh3.HashString("a"))))))
		left, _ := filepath.Glob(s.Location(".alluvia-*"))
		if want != nil {
			check(t, os.WriteFile(left[0], []byte(content), 0))
		}
		equal(t, errors.Is(s.DeleteVersion(ctx, "a", o.Version), want), true)
		left, _ = filepath.Glob(s.Location("*"))
		equal(t, strings.Join(left, ""), map[bool]string{false: s.Location("a")}[want == nil])
	}
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		`Get "https://a/c?sv=1&sig=a%2Bb&se=2": EOF`: `Get "https://a/c?sv=1&sig=REDACTED&se=2": EOF`,
		"s3a://AKIA:se/cret@bucket/x":                "s3a://AKIA:REDACTED@bucket/x",
		"AccountName=a;AccountKey=k==;x=y":           "AccountName=a;AccountKey=REDACTED;x=y",
		"/data/a&sig=1.csv":                          "/data/a&sig=1.csv",
	} {
		equal(t, Redact(text), want)
	}
}

func TestEverySpellingIsOneLocation(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, errors.Join(err, os.MkdirAll(root+"/a b/sub", 0o777), os.Symlink("a b", root+"/link"), os.Symlink("a b/sub", root+"/deep")))
	t.Chdir(root)
	for _, spelling := range []string{
		"a b", "./a b/", "link", "link/sub/..", "deep/..", root + "//a b/.", "file://" + root + "/a%20b", "file:" + root + "/a b", "file://localhost" + root + "/link/",
	} {
		s, err := OpenLocal(spelling)
		check(t, err)
		equal(t, s.Location(""), root+"/a b")
	}
	s, err := OpenLocal("link/not/yet/")
	check(t, err)
	equal(t, s.Location(""), root+"/a b/not/yet")
	for _, refused := range []string{"", "file://host/path", "hdfs://host/path"} {
		if _, err := OpenLocal(refused); err == nil {
			t.Errorf("%q was taken for a path", refused)
		}
	}
}

func TestChangeDuringAReadIsNoticed(t *testing.T) {
	s := &Local{t.TempDir()}
	check(t, WriteBytes(ctx, s, "a", []byte("half")))
	o, err := s.Stat(ctx, "a")
	check(t, err)
	r, err := s.Open(ctx, "a", Range{}, o.Version)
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
