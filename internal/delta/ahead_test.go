package delta

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

type remoteStore struct{ *storage.Memory }

func (r remoteStore) Sub(folder string) storage.Remote { return remoteStore{r.Memory.Sub(folder)} }

func TestReadingAheadGivesTheSameCommits(t *testing.T) {
	const commits, large, broken, missing = 100, 40, 50, 60
	store := storage.NewMemory()
	var want []string
	for version := range commits {
		name := fmt.Sprint(version)
		if version == large {
			name += strings.Repeat("0", smallCommit)
		}
		if version != missing {
			put(t, store, logFile(version, "json"), addLine(name))
			want = append(want, name)
		}
	}
	var opens atomic.Int64
	var hasBroken atomic.Bool
	table := &Table{Store: remoteStore{store.WithFaults(func(_, path string) storage.Fault {
		opens.Add(1)
		if path == logFile(broken, "json") && !hasBroken.Swap(true) {
			return storage.After
		}
		return storage.None
	})}}
	var got []string
	_, err := table.readCommits(ctx, versionRange(0, commits-1), NoStats, func(_ int64, a Action) { got = append(got, a.Add.Path) })
	must(t, err)
	equal(t, "the same commits", fmt.Sprint(got) == fmt.Sprint(want), true)
	equal(t, "requests", opens.Load(), commits+3)
}
