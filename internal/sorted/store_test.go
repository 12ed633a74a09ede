package sorted

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, folder string) (*Store, string) {
	s, label, err := Open(folder)
	check(t, err)
	t.Cleanup(s.Close)
	return s, label
}

func get(t *testing.T, s *Store, key string) (value string) {
	check(t, s.Get(key, func(found []byte) { value = string(found) }))
	return value
}

func put(t *testing.T, s *Store, key, value string) {
	var b Batch
	b.Put(key, []byte(value))
	check(t, s.Write(&b))
}

// model is what a store should hold.
type model struct {
	values map[string]string
	sets   [5]map[string]bool
}

const modelKeys = 2000

func (m *model) change(random *rand.Rand, b *Batch) {
	key := fmt.Sprint("key", random.IntN(modelKeys))
	m.values[key] = strings.Repeat(fmt.Sprint(random.Int()), 1+random.IntN(10))
	b.Put(key, []byte(m.values[key]))

	set := random.IntN(len(m.sets))
	member := fmt.Sprint(random.IntN(1 + set*set*set*100))
	b.Toggle(fmt.Sprint("key", set), member)
	if m.sets[set][member] {
		delete(m.sets[set], member)
	} else {
		m.sets[set][member] = true
	}
}

func (m *model) compare(t *testing.T, s *Store) {
	for n := range modelKeys + 1 {
		key := fmt.Sprint("key", n)
		if got := get(t, s, key); got != m.values[key] {
			t.Fatalf("%s is %q, want %q", key, got, m.values[key])
		}
	}
	var keys, members []string
	check(t, s.Values(func(key, _ []byte) error {
		keys = append(keys, string(key))
		return nil
	}))
	if !slices.Equal(keys, slices.Sorted(maps.Keys(m.values))) {
		t.Fatalf("the keys are %q", keys)
	}
	for set, want := range m.sets {
		members = nil
		check(t, s.Members(fmt.Sprint("key", set), func(member []byte) bool {
			members = append(members, string(member))
			return true
		}))
		if !slices.Equal(members, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("set %d has %q, want %v", set, members, want)
		}
	}
}

func TestAStoreAgreesWithMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	folder := t.TempDir()
	s, _ := open(t, folder)
	m := model{values: map[string]string{}, sets: [...]map[string]bool{{}, {}, {}, {}, {}}}
	for round := range 60 {
		var batches [2]Batch
		for i := range batches {
			for range random.IntN(1 << random.IntN(11)) {
				m.change(random, &batches[i])
			}
		}
		check(t, s.Write(&batches[0], &batches[1]))
		if round%7 == 0 {
			check(t, s.Seal(""))
			s, _ = open(t, folder)
		}
		m.compare(t, s)
	}
}

func TestKeysInAnyOrderAreWrittenAFewTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var s Store
	defer s.Close()
	const writes, each = 200, 500
	written := 0
	for range writes {
		var b Batch
		for range each {
			b.Put(fmt.Sprintf("%016x", random.Uint64()), make([]byte, 150))
		}
		check(t, s.Write(&b))
		written += s.runs[len(s.runs)-1].Count
	}
	if written > 4*writes*each || len(s.runs) > 16 {
		t.Fatalf("%d records were written, and are in %d runs", written, len(s.runs))
	}
}

func TestAnyDamageEmptiesAStore(t *testing.T) {
	for _, pattern := range []string{sealName, "*.run"} {
		for at := 0; ; at += 7 {
			folder := t.TempDir()
			s, _ := open(t, folder)
			put(t, s, "key", "value")
			check(t, s.Seal("label"))
			names, _ := filepath.Glob(filepath.Join(folder, pattern))
			data, err := os.ReadFile(names[0])
			check(t, err)
			if at >= len(data) {
				break
			}
			data[at] ^= 1
			check(t, os.WriteFile(names[0], data, 0o600))
			if s, label := open(t, folder); label != "" || get(t, s, "key") != "" {
				t.Fatalf("damage at %d of %s went unnoticed", at, pattern)
			}
		}
	}
}

func TestProcessesShareAFolder(t *testing.T) {
	folder := t.TempDir()
	first, _ := open(t, folder)
	put(t, first, "key", "first")
	second, _ := open(t, folder) // It takes the first's run for a stray.
	put(t, second, "key", "second")
	check(t, second.Seal("second"))
	third, label := open(t, folder)
	got := []string{get(t, first, "key"), get(t, third, "key"), label}
	if !slices.Equal(got, []string{"first", "second", "second"}) {
		t.Fatalf("got %q", got)
	}
	check(t, first.Seal("first"))
	if _, label := open(t, folder); label != "" {
		t.Fatalf("a store that lacks a run has the label %q", label)
	}
}
