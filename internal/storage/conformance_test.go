package storage_test

import (
	"testing"

	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/storage/storagetest"
)

func TestConformance(t *testing.T) {
	t.Run("memory", func(t *testing.T) {
		storagetest.Run(t, func(*testing.T) storage.Store { return storage.NewMemory().Sub("root") })
	})
	t.Run("local", func(t *testing.T) {
		storagetest.Run(t, func(t *testing.T) storage.Store {
			s, err := storage.NewLocal(t.TempDir() + "/not/yet")
			if err != nil {
				t.Fatal(err)
			}
			return s
		})
	})
}
