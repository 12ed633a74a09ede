package cloud

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/google/uuid"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/storage/storagetest"
)

var ctx = context.Background()

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a new folder under a location.
func open(t *testing.T, location string, pairs ...string) *Store {
	t.Helper()
	set, _, err := options.Parse(pairs)
	check(t, err)
	bucket, key, err := Open(ctx, location, set, options.Table)
	check(t, err)
	return bucket.Sub(key).Sub(uuid.NewString()).(*Store)
}

// fakeS3 serves a bucket named b on loopback, behind the given handler, and
// points the SDK at it and at nothing else.
func fakeS3(t *testing.T, wrap func(next http.Handler) http.HandlerFunc) {
	backend := s3mem.New()
	check(t, backend.CreateBucket("b"))
	handler := gofakes3.New(backend).Server()
	if wrap != nil {
		handler = wrap(handler)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	storagetest.PointAWS(t, server.URL)
}

func TestConformance(t *testing.T) {
	t.Run("s3", func(t *testing.T) {
		fakeS3(t, nil)
		storagetest.Run(t, func(t *testing.T) storage.Store { return unprobed(open(t, "s3://b/p")) })
	})
	t.Run("gcs", func(t *testing.T) {
		server, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1", PublicHost: "127.0.0.1"})
		check(t, err)
		t.Cleanup(server.Stop)
		server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "b"})
		t.Setenv("STORAGE_EMULATOR_HOST", server.URL())
		storagetest.Run(t, func(t *testing.T) storage.Store { return open(t, "gs://b/p") })
	})
}

// unprobed keeps the probe's object out of listings.
func unprobed(s *Store) *Store {
	s.probe = nil
	return s
}
