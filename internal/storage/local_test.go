package storage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	for _, size := range []int{1, smallRead, smallRead + 1} {
		s := &Local{t.TempDir()}
		old := strings.Repeat("a", size)
		check(t, WriteBytes(ctx, s, "a", []byte(old)))
		o, err := s.Stat(ctx, "a")
		check(t, err)
		r, err := s.Open(ctx, "a", Range{}, o.Version)
		check(t, errors.Join(err, os.WriteFile(s.Location("a"), []byte("b"+old), 0)))
		got, err := io.ReadAll(r)
		check(t, err)
		if err := r.Close(); !errors.Is(err, ErrChanged) && string(got) != old {
			t.Fatalf("%d bytes: got %.10q, %v", size, got, err)
		}
		if _, err := s.Open(ctx, "a", Range{}, o.Version); !errors.Is(err, ErrChanged) {
			t.Fatalf("%d bytes: got %v", size, err)
		}
	}
}

func TestALongListingKeepsItsOrder(t *testing.T) {
	s := &Local{t.TempDir()}
	var want []string
	for n := range 3 * shortListing {
		want = append(want, fmt.Sprintf("%02d/%04d", min(n/20, 40), n))
		check(t, os.MkdirAll(filepath.Dir(s.Location(want[n])), 0o777))
		check(t, os.WriteFile(s.Location(want[n]), nil, 0o666))
	}
	var got []string
	check(t, s.List(ctx, Query{After: want[29]}, func(o Object) error {
		got = append(got, o.Path)
		stated, err := s.Stat(ctx, o.Path)
		equal(t, o.Version, stated.Version)
		equal(t, o.Inode.String(), s.Inode(o.Path))
		return err
	}))
	equal(t, fmt.Sprint(got), fmt.Sprint(want[30:]))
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
