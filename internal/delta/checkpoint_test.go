package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

var ctx = context.Background()

// state returns all that a checkpoint must keep of a table.
func state(t *testing.T, table *Table) (*Snapshot, string) {
	t.Helper()
	s, err := table.Load(ctx, nil)
	if err != nil {
		t.Fatal(err)
	}
	all := []any{s.Version, s.Protocol, s.Metadata, s.Txns}
	err = s.Files(ctx, func(a Action) error {
		if a.Add != nil || *a.Remove.DeletionTimestamp > 0 { // the other tombstone has expired
			all = append(all, a)
		}
		return nil
	})
	text, marshalErr := json.Marshal(all)
	if err = errors.Join(err, marshalErr); err != nil {
		t.Fatal(err)
	}
	return s, string(text)
}

func TestCheckpointKeepsOtherWritersState(t *testing.T) {
	store := storage.NewMemory()
	table := &Table{store}
	add := func(path string) string {
		return `{"add":{"path":"` + path + `","partitionValues":{},"size":0,"modificationTime":0,"dataChange":false,"stats":"{}","tags":{"k":"v"}}}`
	}
	for version, commit := range []string{
		`{"commitInfo":{"timestamp":"free form"}}{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
		{"metaData":{"id":"t","name":"n","format":{"provider":"parquet","options":{}},"schemaString":"{\"type\":\"struct\",\"fields\":[]}",
		"partitionColumns":[],"configuration":{"k":""},"createdTime":0}}{"txn":{"appId":"other","version":0}}` + add("a%20b") + add("old") + add("gone"),
		fmt.Sprintf(`{"remove":{"path":"old","deletionTimestamp":0}}{"remove":{"path":"gone","deletionTimestamp":%d}}{"unknown":{}}`, time.Now().UnixMilli()) + add("c"),
	} {
		_ = store.Replace(ctx, commitPath(int64(version)), []byte(commit))
	}
	s, want := state(t, table)
	if err := errors.Join(s.Checkpoint(ctx), store.Delete(ctx, commitPath(0))); err != nil {
		t.Fatal(err)
	}
	if last, _ := storage.Read(ctx, store, lastCheckpoint); string(last) != `{"version":1,"size":6}` {
		t.Errorf("_last_checkpoint is %s", last)
	}
	for _, hint := range []string{`{"version":1}`, `{"version":7}`, `{"vers`} {
		_ = store.Replace(ctx, lastCheckpoint, []byte(hint))
		if _, got := state(t, table); got != want {
			t.Fatalf("with the hint %s:\n got %s\nwant %s", hint, got, want)
		}
	}
	_ = store.Replace(ctx, versionPrefix(1)+".checkpoint.parquet", []byte("PAR1 and no more"))
	if _, err := table.Load(ctx, nil); err == nil || !strings.Contains(err.Error(), "checkpoint.parquet is damaged") {
		t.Fatal(err)
	}
}
