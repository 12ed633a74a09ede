package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var ctx = context.Background()

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLocal(t *testing.T) *Local {
	s, err := NewLocal(t.TempDir() + "/not/yet")
	check(t, err)
	return s
}

func paths(t *testing.T, s Store, q Query) (all []string) {
	t.Helper()
	err := s.List(ctx, q, func(o Object) error {
		all = append(all, o.Path)
		return nil
	})
	if !errors.Is(err, ErrNotExist) {
		check(t, err)
	}
	slices.Sort(all)
	return all
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

// TestConformance gives every store the same exam.
func TestConformance(t *testing.T) {
	stores := map[string]func(*testing.T) Store{
		"memory": func(*testing.T) Store { return NewMemory().Sub("root") },
		"local":  func(t *testing.T) Store { return newLocal(t) },
	}
	for store, open := range stores {
		for name, exam := range exams {
			t.Run(store+"/"+name, func(t *testing.T) { exam(t, open(t)) })
		}
	}
}

var exams = map[string]func(*testing.T, Store){
	"odd names come back": func(t *testing.T, s Store) {
		names := []string{"10:30.csv", "a b+c%20.json", "d=1/é #?.csv", "r[1].csv"}
		for _, name := range names {
			check(t, WriteBytes(ctx, s, name, []byte(name)))
			data, err := Read(ctx, s, name)
			check(t, err)
			equal(t, data, name)
			equal(t, s.Location(name), s.Location("")+"/"+name)
		}
		equal(t, paths(t, s, Query{}), names)
	},
	"what is not there": func(t *testing.T, s Store) {
		_, statErr := s.Stat(ctx, "no/such")
		_, readErr := Read(ctx, s, "no/such")
		if !errors.Is(statErr, ErrNotExist) || !errors.Is(readErr, ErrNotExist) {
			t.Fatalf("got %v and %v", statErr, readErr)
		}
		check(t, s.Delete(ctx, "no/such"))
		equal(t, paths(t, s, Query{Folder: "no"}), []string{})
	},
	"an object appears at commit": func(t *testing.T, s Store) {
		for _, name := range []string{"aborted", "committed"} {
			w, err := s.Create(ctx, name)
			check(t, err)
			_, err = w.Write(make([]byte, 9<<20))
			check(t, err)
			if _, err := s.Stat(ctx, name); !errors.Is(err, ErrNotExist) {
				t.Fatalf("before the commit: %v", err)
			}
			if name == "committed" {
				check(t, w.Commit())
			}
			w.Abort()
		}
		equal(t, paths(t, s, Query{}), []string{"committed"})
		o, err := s.Stat(ctx, "committed")
		if err != nil || o.Size != 9<<20 {
			t.Fatal(o, err)
		}
	},
	"one of racing creators wins": func(t *testing.T, s Store) {
		for round := range 20 {
			name := fmt.Sprint("log/", round)
			var winners, winner atomic.Int64
			var racers sync.WaitGroup
			for i := range int64(8) {
				racers.Go(func() {
					if err := WriteBytes(ctx, s, name, fmt.Append(nil, i)); err == nil {
						winners.Add(1)
						winner.Store(i)
					} else if !errors.Is(err, ErrExist) {
						t.Error(err)
					}
				})
			}
			racers.Wait()
			data, err := Read(ctx, s, name)
			check(t, err)
			equal(t, fmt.Sprint(winners.Load(), " ", string(data)), fmt.Sprint("1 ", winner.Load()))
		}
	},
	"listing and stat agree": func(t *testing.T, s Store) {
		check(t, WriteBytes(ctx, s, "a/b", []byte("xyz")))
		listed, err := ListFiles(ctx, s, "a", "")
		check(t, err)
		o, err := s.Stat(ctx, "a/b")
		if err != nil || len(listed) != 1 || listed[0] != o || o.Size != 3 {
			t.Fatal(listed, o, err)
		}
	},
	"queries": func(t *testing.T, s Store) {
		for _, name := range []string{"o/a/x", "o/a-b", "o/a.c", "o/b/c/d", "o/z", "o2"} {
			check(t, WriteBytes(ctx, s, name, nil))
		}
		equal(t, paths(t, s, Query{Folder: "o", After: "o/a.c"}), []string{"o/a/x", "o/b/c/d", "o/z"})
		equal(t, paths(t, s, Query{After: "o/b/c"}), []string{"o/b/c/d", "o/z", "o2"})
		var asked []string
		equal(t, paths(t, s, Query{Folder: "o", Enter: func(o Object) bool {
			asked = append(asked, o.Path)
			return o.Path != "o/b"
		}}), []string{"o/a-b", "o/a.c", "o/a/x", "o/z"})
		slices.Sort(asked)
		equal(t, asked, []string{"o/a", "o/b"})
		if err := s.List(ctx, Query{}, func(Object) error { return io.ErrClosedPipe }); !errors.Is(err, io.ErrClosedPipe) {
			t.Fatalf("visit's error came back as %v", err)
		}
	},
	"reads are pinned": func(t *testing.T, s Store) {
		check(t, s.Replace(ctx, "a", []byte("first")))
		o, err := s.Stat(ctx, "a")
		check(t, err)
		read := func() (string, error) {
			r, err := s.Open(ctx, "a", 2, o.Version)
			if err != nil {
				return "", err
			}
			data, err := io.ReadAll(r)
			return string(data), errors.Join(err, r.Close())
		}
		data, err := read()
		check(t, err)
		equal(t, data, "rst")
		check(t, s.Replace(ctx, "a", []byte("the second")))
		if _, err := read(); !errors.Is(err, ErrChanged) {
			t.Fatalf("got %v", err)
		}
		check(t, s.Delete(ctx, "a"))
		if _, err := read(); !errors.Is(err, ErrNotExist) {
			t.Fatalf("got %v", err)
		}
	},
	"random access": func(t *testing.T, s Store) {
		content := strings.Repeat("0123456789", wholeRead/10+1)
		check(t, WriteBytes(ctx, s, "a", []byte(content)))
		r, err := ReaderAt(ctx, s, "a", int64(len(content)))
		check(t, err)
		buf := make([]byte, 4)
		n, err := r.ReadAt(buf, int64(len(content))-3)
		if string(buf[:n]) != "789" || !errors.Is(err, io.EOF) {
			t.Fatal(buf[:n], err)
		}
	},
}
