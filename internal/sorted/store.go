// Package sorted keeps keys in order on a local disk, as a cache or for sorting more than fits in memory.
//
// Each write makes a run: a sorted file that never changes. Runs of like size are merged. So a record is
// written a few times in its life, in whatever order the keys come, where a B-tree would write a page for each.
// Nothing is synced. A run is trusted only if it has the hash that a clean close recorded.
package sorted

import (
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
)

// Store gives keys a value, a set of members, or both. Reads may run beside each other, but not beside a write.
// The zero Store is empty, and keeps its runs in temporary files.
type Store struct {
	folder string
	runs   []*run // oldest first
	// lookup guards the block that each run keeps from its last lookup.
	lookup sync.Mutex
}

const (
	// A run is merged with the newer ones once those have mergeRatio times its size.
	mergeRatio = 4
	// smallRuns is the size up to which runs are always merged. That is cheaper than keeping more files.
	smallRuns = 64 << 10
)

// Write adds all of some batches, or nothing, and empties them. Records that come in order are quickest in a batch of their own.
func (s *Store) Write(batches ...*Batch) error {
	var sources []source
	var size int64
	var count int
	for _, b := range batches {
		defer b.reset()
		sources = append(sources, b.sorted())
		size += b.size
		count += b.Len()
	}
	if count == 0 {
		return nil
	}
	kept := s.countKept(size)
	merged := s.runs[kept:]
	for _, r := range merged {
		count += r.Count
	}
	next, err := s.writeRun(count, slices.Concat(sourcesOf(merged, ""), sources))
	if err != nil {
		return err
	}
	s.dropFrom(kept)
	s.runs = append(s.runs, next)
	return nil
}

// countKept returns how many of the oldest runs stay as they are when so many bytes are added.
func (s *Store) countKept(newer int64) int {
	kept := len(s.runs)
	for i, r := range slices.Backward(s.runs) {
		if r.size()*mergeRatio <= newer || r.size()+newer <= smallRuns {
			kept = i
		}
		newer += r.size()
	}
	return kept
}

func (s *Store) dropFrom(first int) {
	for _, r := range s.runs[first:] {
		s.remove(r)
	}
	s.runs = slices.Delete(s.runs, first, len(s.runs))
}

// Clear empties the store.
func (s *Store) Clear() { s.dropFrom(0) }

// Get calls use with a key's value, if it has one. The bytes are valid only during that call.
func (s *Store) Get(key string, use func(value []byte)) error {
	hash := xxh3.HashString(key)
	for _, r := range slices.Backward(s.runs) {
		if !r.Filter.mayHave(hash) {
			continue
		}
		s.lookup.Lock()
		value, err := r.get(key)
		if len(value) > 0 {
			use(value)
		}
		s.lookup.Unlock()
		if len(value) > 0 || err != nil {
			return err
		}
	}
	return nil
}

// Members calls visit with each member of a key's set, in order, until that returns false. The bytes are valid only during the call.
func (s *Store) Members(key string, visit func(member []byte) bool) error {
	hash := xxh3.HashString(key)
	var likely []*run
	for _, r := range s.runs {
		if r.Filter.mayHave(hash) {
			likely = append(likely, r)
		}
	}
	if len(likely) == 0 {
		return nil
	}
	return merge(sourcesOf(likely, key), func(r record) bool {
		if order := compareKey(r, key); order != 0 {
			return order < 0
		}
		member, _ := r.content()
		return len(member) == 0 || visit(member)
	})
}

// Values calls visit with each key that has a value, in order. The bytes are valid only during the call.
func (s *Store) Values(visit func(key, value []byte) error) error {
	var visitErr error
	err := merge(sourcesOf(s.runs, ""), func(r record) bool {
		if _, value := r.content(); len(value) > 0 {
			visitErr = visit(r.key(), value)
		}
		return visitErr == nil
	})
	if visitErr != nil {
		return visitErr
	}
	return err
}
