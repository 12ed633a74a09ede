package stream

import (
	"errors"
	"flag"
	"testing"

	"github.com/alluvia-dev/alluvia/discovery"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

var corpus = flag.String("corpus", "../../testdata/landing", "the source that BenchmarkLoad loads")

// BenchmarkLoad is a first load into a new local table, for taking profiles.
func BenchmarkLoad(b *testing.B) {
	w := newWorld(b)
	source, err := discovery.OpenLocal(ctx, *corpus)
	w.check(err)
	for b.Loop() {
		table, err := storage.OpenLocal(b.TempDir())
		w.check(err)
		s, err := Open(Config{Source: source, Table: table, Name: "default", CacheDir: b.TempDir()})
		w.check(err)
		summary, err := s.Drain(ctx)
		w.check(errors.Join(err, s.Close()))
		b.SetBytes(summary.BytesLoaded)
	}
}
