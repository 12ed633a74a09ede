package unpack_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/alluvia-dev/alluvia/internal/compression"
	"github.com/alluvia-dev/alluvia/internal/cores"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/unpack"
)

// copier stands for a reader of text. It stops after limit bytes.
type copier struct {
	limit int64
	text  bytes.Buffer
	// goroutines is how many there were after the first 2 MiB.
	goroutines int
}

func (c *copier) Read(in reader.Input, _ reader.Builder, _ *reader.State) (reader.Extent, error) {
	_, err := io.Copy(&c.text, io.LimitReader(in.Body, 2<<20))
	c.goroutines = runtime.NumGoroutine()
	if err == nil {
		_, err = io.Copy(&c.text, io.LimitReader(in.Body, c.limit-2<<20))
	}
	return reader.Extent{}, err
}

type panicky struct{}

func (panicky) Read([]byte) (int, error) { panic("boom") }

// readAhead returns what a copier got of an archive's member, and how it ended. The bubble fails if a goroutine is left.
func readAhead(t *testing.T, member io.Reader, limit int64) (c *copier, outcome string) {
	c = &copier{limit: limit}
	synctest.Test(t, func(*testing.T) {
		state := &reader.State{Meter: compression.Meter{Ratio: 1}}
		before := runtime.NumGoroutine()
		defer func() {
			c.goroutines -= before
			outcome += fmt.Sprint(recover(), state.Packing)
		}()
		_, err := unpack.Ahead(c).Read(reader.Input{Body: unpack.Watch("zip", member, nil, &state.Meter)}, nil, state)
		outcome = fmt.Sprint(err)
	})
	return c, outcome
}

func TestUnpackingAheadChangesNothing(t *testing.T) {
	var text, packed bytes.Buffer
	for i := 0; text.Len() < 9<<20; i++ {
		fmt.Fprintln(&text, i, strings.Repeat("x", i%200))
	}
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(text.Bytes())
	_ = w.Close()
	most := packed.Bytes()[:packed.Len()*3/4]
	for name, c := range map[string]struct {
		start []byte
		then  io.Reader
		limit int64
		want  string
	}{
		"plain":         {text.Bytes(), &bytes.Buffer{}, 1 << 30, "<nil><nil>"},
		"packed":        {packed.Bytes(), &bytes.Buffer{}, 1 << 30, "<nil><nil>, gzip"},
		"left early":    {packed.Bytes(), &bytes.Buffer{}, 3 << 20, "<nil><nil>, gzip"},
		"cut short":     {most, &bytes.Buffer{}, 1 << 30, "the gzip data is cut short"},
		"a store fails": {most, iotest.ErrReader(errors.New("no network")), 1 << 30, "no network"},
		"a panic":       {most, panicky{}, 1 << 30, "boom"},
	} {
		got, outcome := readAhead(t, io.MultiReader(bytes.NewReader(c.start), c.then), c.limit)
		for range runtime.GOMAXPROCS(0) {
			cores.Take()
		}
		want, wantOutcome := readAhead(t, io.MultiReader(bytes.NewReader(c.start), c.then), c.limit)
		for range runtime.GOMAXPROCS(0) {
			cores.Release()
		}
		if got.goroutines < 1 || want.goroutines > 0 {
			t.Errorf("%s: %d more goroutines with a spare core, and %d with none", name, got.goroutines, want.goroutines)
		}
		if outcome != wantOutcome || !strings.Contains(outcome, c.want) {
			t.Errorf("%s: got %s, want %s and %s", name, outcome, wantOutcome, c.want)
		}
		if !bytes.Equal(got.text.Bytes(), want.text.Bytes()) || !bytes.HasPrefix(text.Bytes(), got.text.Bytes()) {
			t.Errorf("%s: got %d bytes, want %d", name, got.text.Len(), want.text.Len())
		}
	}
}
