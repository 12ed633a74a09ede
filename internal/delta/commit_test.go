package delta

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

// The changes below are prepared at a table that has the files a and b.

func appendFile(s *Snapshot) Change {
	c := s.Change("WRITE")
	c.Add = []DataFile{{Path: "new", Size: 10, Rows: 3, Stats: "{}"}}
	c.Started = time.Now()
	return c
}

func replaceA(s *Snapshot) Change {
	c := appendFile(s)
	c.Remove = []*Add{{File: File{Path: "a"}, Size: 1}}
	return c
}

func compactA(s *Snapshot) Change {
	c := replaceA(s)
	c.Rearranges = true
	return c
}

func exclusive(s *Snapshot) Change {
	c := appendFile(s)
	c.Exclusive = true
	return c
}

func addColumn(s *Snapshot) Change {
	c := appendFile(s)
	c.Schema = ddl("id BIGINT, x STRING")
	return c
}

func partitionByID(s *Snapshot) Change {
	c := s.Change("WRITE")
	c.PartitionColumns = []string{"id"}
	return c
}

func TestConflicts(t *testing.T) {
	columns := func(text string) string { return metadataLine("t", ddl(text), "", "") }
	configured := func(text string) string { return metadataLine("t", ddl("id BIGINT"), "", text) }
	const otherTxn = `{"txn":{"appId":"other","version":1}}`
	const deletesFromA = `{"add":{"path":"a","deletionVector":{"storageType":"i","pathOrInlineDv":"x","cardinality":1}}}`
	for _, c := range []struct {
		name   string
		change func(*Snapshot) Change
		// meanwhile is what another writer commits first, if anything.
		meanwhile string
		// The change fails with err, or leaves the table with files.
		err   error
		files string
	}{
		{name: "an append alone", change: appendFile, files: "a b new"},
		{name: "an append after an append", change: appendFile, meanwhile: addLine("c"), files: "a b c new"},
		{name: "an append after a removal", change: appendFile, meanwhile: removeLine("a"), files: "b new"},
		{name: "an append after another stream's txn", change: appendFile, meanwhile: otherTxn, files: "a b new"},
		{name: "an append after a harmless property", change: appendFile, meanwhile: configured(`"k":"v"`), files: "a b new"},
		{name: "an append after appendOnly", change: appendFile, meanwhile: configured(`"delta.appendOnly":"true"`), files: "a b new"},
		{name: "an append after a new column", change: appendFile, meanwhile: columns("id BIGINT, y INT"), err: ErrConflict},
		{name: "an append after a new type", change: appendFile, meanwhile: columns("id STRING"), err: ErrConflict},
		{name: "an append after partitioning", change: appendFile, meanwhile: metadataLine("t", ddl("id BIGINT"), `"id"`, ""), err: ErrConflict},
		{name: "an append after the table is replaced", change: appendFile, meanwhile: metadataLine("u", ddl("id BIGINT"), "", ""), err: ErrConflict},
		{name: "an append after a pin", change: appendFile, meanwhile: configured(`"alluvia.pinned":"[\"x\"]"`), err: ErrConflict},
		{name: "an append after the change data feed reserves names", change: appendFile, meanwhile: configured(`"delta.enableChangeDataFeed":"true"`), err: ErrConflict},
		{name: "an append after column mapping", change: appendFile, meanwhile: definition(2, 5, "", `"delta.columnMapping.mode":"name"`), err: ErrConflict},
		{name: "an append after partition columns are materialized", change: appendFile, meanwhile: protocolLine(1, 7, "materializePartitionColumns"), err: ErrConflict},
		{
			name: "an append after clustering", change: appendFile, err: ErrConflict,
			meanwhile: `{"domainMetadata":{"domain":"delta.clustering","configuration":"{\"clusteringColumns\":[[\"id\"]]}"}}`,
		},
		{name: "an append after a constraint", change: appendFile, meanwhile: configured(`"delta.constraints.c":"id > 0"`), err: ErrConflict},
		{name: "an append after an unknown feature", change: appendFile, meanwhile: protocolLine(1, 7, "timeTravelTax"), err: ErrUnsupported},

		{name: "a new column after an append", change: addColumn, meanwhile: addLine("c"), files: "a b c new"},
		{name: "a new column after the same one", change: addColumn, meanwhile: columns("id BIGINT, x STRING"), files: "a b new"},
		{name: "a new column after another", change: addColumn, meanwhile: columns("id BIGINT, x INT"), err: ErrConflict},

		{name: "partitioning alone", change: partitionByID, files: "a b"},
		{name: "partitioning after any commit", change: partitionByID, meanwhile: otherTxn, err: ErrConflict},

		{name: "a replacement after an append", change: replaceA, meanwhile: addLine("c"), files: "b c new"},
		{name: "a replacement after another file is removed", change: replaceA, meanwhile: removeLine("b"), files: "new"},
		{name: "a replacement after its file is removed", change: replaceA, meanwhile: removeLine("a"), err: ErrConflict},
		{name: "a replacement after its file is removed by another spelling", change: replaceA, meanwhile: removeLine("%61"), err: ErrConflict},
		{name: "a replacement after rows of its file are deleted", change: replaceA, meanwhile: deletesFromA, err: ErrConflict},
		{name: "a compaction after its file is removed", change: compactA, meanwhile: removeLine("a"), err: ErrConflict},
		{name: "a compaction after appendOnly", change: compactA, meanwhile: configured(`"delta.appendOnly":"true"`), files: "b new"},
		{name: "a compaction after a constraint", change: compactA, meanwhile: configured(`"delta.constraints.c":"id > 0"`), files: "b new"},
		{name: "a compaction after row tracking", change: compactA, meanwhile: protocolLine(1, 7, "rowTracking"), err: ErrUnsupported},

		{name: "an exclusive change alone", change: exclusive, files: "a b new"},
		{name: "an exclusive change after a commit with no files", change: exclusive, meanwhile: otherTxn, files: "a b new"},
		{name: "an exclusive change after an append", change: exclusive, meanwhile: addLine("c"), err: ErrConflict},
		{name: "an exclusive change after a removal", change: exclusive, meanwhile: removeLine("b"), err: ErrConflict},
	} {
		t.Run(c.name, func(t *testing.T) {
			store := logOf(t, plainTable, addLine("a")+addLine("b"))
			base := load(t, store)
			last := base.Version
			if c.meanwhile != "" {
				put(t, store, logFile(2, "json"), c.meanwhile)
				last++
			}
			version, after, err := tableIn(store).Commit(ctx, base, c.change(base))
			if !errors.Is(err, c.err) {
				t.Fatalf("got %v, want %v", err, c.err)
			}
			if c.err != nil {
				equal(t, "the version after a refusal", load(t, store).Version, last)
				return
			}
			equal(t, "the version", version, last+1)
			equal(t, "the files", livePaths(t, after), c.files)
		})
	}
}

func TestRowsAreNotRemovedFromAnAppendOnlyTable(t *testing.T) {
	store := logOf(t, definition(1, 2, "", `"delta.appendOnly":"true"`), addLine("a"))
	base := load(t, store)
	_, _, err := tableIn(store).Commit(ctx, base, replaceA(base))
	failsWith(t, "a replacement", err, "has delta.appendOnly=true")
}

func TestARemovalConflictsWhereTheLogCannotShowThatItIsSafe(t *testing.T) {
	for name, meanwhile := range map[string]func(*storage.Memory){
		"the commit that added the file is overwritten": func(store *storage.Memory) {
			put(t, store, logFile(1, "json"), addLine("b"))
		},
		"the table is put back to an earlier version": func(store *storage.Memory) {
			deleteCommits(t, store, 1, 1)
		},
		"clean-up has taken a commit in between": func(store *storage.Memory) {
			put(t, store, logFile(2, "json"), addLine("c"))
			put(t, store, logFile(3, "json"), addLine("d"))
			must(t, load(t, store).WriteCheckpoint(ctx))
			deleteCommits(t, store, 0, 2)
		},
	} {
		store := logOf(t, plainTable, addLine("a"))
		base := load(t, store)
		meanwhile(store)
		if _, _, err := tableIn(store).Commit(ctx, base, replaceA(base)); !errors.Is(err, ErrConflict) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOldFilesAreCommittedOnlyIfNoVacuumCanHaveTakenThem(t *testing.T) {
	for _, c := range []struct {
		age    time.Duration
		exists bool
		want   error
	}{
		{age: time.Minute, exists: false},
		{age: 2 * time.Hour, exists: true},
		{age: 2 * time.Hour, exists: false, want: ErrConflict},
		{age: 7 * 24 * time.Hour, exists: true, want: ErrConflict},
	} {
		store := logOf(t, plainTable)
		if c.exists {
			put(t, store, "new", "rows")
		}
		base := load(t, store)
		change := appendFile(base)
		change.Started = time.Now().Add(-c.age)
		if _, _, err := tableIn(store).Commit(ctx, base, change); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

// racing lets another writer act just before the first write of a commit.
func racing(store *storage.Memory, other func()) *Table {
	done := false
	return tableIn(store.WithFaults(func(op, _ string) storage.Fault {
		if op == "create" && !done {
			done = true
			other()
		}
		return storage.None
	}))
}

func TestALostRaceIsCheckedAgainAndTakesTheNextVersion(t *testing.T) {
	store := logOf(t, plainTable)
	table := racing(store, func() { put(t, store, logFile(1, "json"), addLine("theirs")) })
	base, err := table.Load(ctx, nil)
	must(t, err)
	change := appendFile(base)
	var checked []int64
	change.Check = func(s *Snapshot) error {
		checked = append(checked, s.Version)
		return nil
	}
	version, after, err := table.Commit(ctx, base, change)
	must(t, err)
	equal(t, "the version", version, 2)
	equal(t, "the files", livePaths(t, after), "new theirs")
	equal(t, "the snapshots that were checked", fmt.Sprint(checked), "[0 1]")
}

func TestACheckCanVetoACommit(t *testing.T) {
	store := logOf(t, plainTable)
	base := load(t, store)
	veto := errors.New("the head has moved")
	change := appendFile(base)
	change.Check = func(*Snapshot) error { return veto }
	if _, _, err := tableIn(store).Commit(ctx, base, change); !errors.Is(err, veto) {
		t.Errorf("got %v", err)
	}
	equal(t, "the log", logNames(t, store), "0.json")
}

func TestTwoWritersCannotBothCreateATable(t *testing.T) {
	store := storage.NewMemory()
	table := racing(store, func() { put(t, store, logFile(0, "json"), plainTable) })
	base, err := table.Load(ctx, nil)
	must(t, err)
	_, _, err = table.Commit(ctx, base, Change{Operation: "WRITE", TableID: "ours", Schema: ddl("id BIGINT")})
	if !errors.Is(err, ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestOutcomesUnderFaults(t *testing.T) {
	const always = 100
	for _, c := range []struct {
		name string
		// The first writes of the commit, so many, meet a fault.
		fault  storage.Fault
		writes int
		// failing is an operation that fails once a write has been tried.
		failing string
		want    error
		// committed says that the log has the commit in the end, when any late writes have landed.
		committed bool
	}{
		{name: "a write fails once", fault: storage.Before, writes: 1, committed: true},
		{name: "a write lands and reports failure", fault: storage.After, writes: 1, committed: true},
		{name: "a write is late, and the next is in time", fault: storage.Late, writes: 1, committed: true},
		{name: "all writes fail", fault: storage.Before, writes: always, want: ErrUnknown},
		{name: "all writes are late", fault: storage.Late, writes: always, want: ErrUnknown, committed: true},
		{name: "a write lands and cannot be read back", fault: storage.After, writes: 1, failing: "open", want: ErrUnknown, committed: true},
		{name: "the log cannot be listed after the write", failing: "list", want: ErrUnknown, committed: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			store := logOf(t, plainTable)
			tried := 0
			table := tableIn(store.WithFaults(func(op, _ string) storage.Fault {
				if op == "create" {
					tried++
				}
				switch {
				case op == "create" && tried <= c.writes:
					return c.fault
				case op == c.failing && tried > 0:
					return storage.Before
				}
				return storage.None
			}))
			base, err := table.Load(ctx, nil)
			must(t, err)
			if _, _, err := table.Commit(ctx, base, appendFile(base)); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			store.Land()
			want := "0.json"
			if c.committed {
				want = "0.json 1.json"
			}
			equal(t, "the log", logNames(t, store), want)
		})
	}
}

func TestACommitThatIsOutIsSeenThroughAfterASignal(t *testing.T) {
	store := logOf(t, plainTable)
	cancelled, cancel := context.WithCancel(ctx)
	defer cancel()
	table := racing(store, cancel)
	base, err := table.Load(ctx, nil)
	must(t, err)
	version, _, err := table.Commit(cancelled, base, appendFile(base))
	must(t, err)
	equal(t, "the version", version, 1)

	_, _, err = table.Commit(cancelled, base, appendFile(base))
	if !errors.Is(err, context.Canceled) || errors.Is(err, ErrUnknown) {
		t.Errorf("a commit after the signal gave %v", err)
	}
}

func TestACommitIntoAVersionThatCleanUpFreedDoesNotCount(t *testing.T) {
	store := logOf(t, plainTable)
	table := racing(store, func() {
		put(t, store, logFile(1, "json"), addLine("a"))
		put(t, store, logFile(2, "json"), addLine("b"))
		must(t, load(t, store).WriteCheckpoint(ctx))
		deleteCommits(t, store, 0, 1)
	})
	base, err := table.Load(ctx, nil)
	must(t, err)
	change := appendFile(base)
	change.Txn = &Txn{AppID: "app", Version: 1}
	_, _, err = table.Commit(ctx, base, change)
	if !errors.Is(err, ErrUnknown) || !errors.Is(err, ErrOvertaken) {
		t.Errorf("got %v", err)
	}
	equal(t, "the files", livePaths(t, load(t, store)), "a b")
}

// actionsOf returns those of one commit.
func actionsOf(t *testing.T, store storage.Store, version int64) (actions []Action) {
	t.Helper()
	_, err := tableIn(store).History(ctx, version, version, Everything, func(_ int64, a Action) { actions = append(actions, a) })
	must(t, err)
	return actions
}

func TestWhatACommitSaysOfItself(t *testing.T) {
	for _, c := range []struct {
		name       string
		change     func(*Snapshot) Change
		blind      bool
		isolation  string
		dataChange bool
		// A metaData action fails other engines' writes, so only a change of the definition may have one.
		metadata bool
	}{
		{name: "an append", change: appendFile, blind: true, isolation: "Serializable", dataChange: true},
		{name: "a new column", change: addColumn, blind: true, isolation: "Serializable", dataChange: true, metadata: true},
		{name: "a replacement", change: replaceA, isolation: "Serializable", dataChange: true},
		{name: "a compaction", change: compactA, isolation: "SnapshotIsolation"},
	} {
		store := logOf(t, plainTable, addLine("a"))
		base := load(t, store)
		version, _, err := tableIn(store).Commit(ctx, base, c.change(base))
		must(t, err)
		actions := actionsOf(t, store, version)
		info := actions[0].CommitInfo
		equal(t, c.name+": isBlindAppend", info.IsBlindAppend, c.blind)
		equal(t, c.name+": isolationLevel", info.IsolationLevel, c.isolation)
		equal(t, c.name+": readVersion", *info.ReadVersion, 1)
		hasMetadata := false
		for _, a := range actions {
			hasMetadata = hasMetadata || a.Metadata != nil
			if f := a.File(); f != nil {
				equal(t, c.name+": dataChange of "+f.Path, f.DataChange, c.dataChange)
			}
		}
		equal(t, c.name+": a metaData action", hasMetadata, c.metadata)
	}
}

func TestPathsInTheLogAreURIs(t *testing.T) {
	const name = "at=10:00/a b+c%.parquet"
	store := logOf(t, plainTable)
	base := load(t, store)
	change := appendFile(base)
	change.Add[0].Path = name
	_, after, err := tableIn(store).Commit(ctx, base, change)
	must(t, err)
	logged := livePaths(t, after)
	equal(t, "the path in the log", logged, "at=10%3A00/a%20b%2Bc%25.parquet")
	equal(t, "the path in the store", StorePath(logged), name)
}

func TestRowIDsFollowTheHighWaterMark(t *testing.T) {
	store := logOf(t, definition(1, 7, "rowTracking domainMetadata", ""))
	s := load(t, store)
	for _, file := range []string{"first", "second"} {
		change := appendFile(s)
		change.Add[0].Path = file
		var err error
		_, s, err = tableIn(store).Commit(ctx, s, change)
		must(t, err)
	}
	var got []string
	for _, add := range liveFiles(t, s) {
		got = append(got, fmt.Sprintf("%s from %d at %d", add.Path, *add.BaseRowID, *add.RowCommitVersion))
	}
	equal(t, "the files", strings.Join(got, ", "), "first from 0 at 1, second from 3 at 2")
	equal(t, "the mark", s.Domains[rowTrackingDomain], `{"rowIdHighWaterMark":5}`)
}

func TestInCommitTimestampsRiseThoughTheClockIsBehind(t *testing.T) {
	future := time.Now().Add(time.Hour).UnixMilli()
	info := fmt.Sprintf(`{"commitInfo":{"inCommitTimestamp":%d}}`+"\n", future)
	store := logOf(t, info+definition(1, 7, "inCommitTimestamp", `"delta.enableInCommitTimestamps":"true"`))
	base := load(t, store)
	version, _, err := tableIn(store).Commit(ctx, base, appendFile(base))
	must(t, err)
	equal(t, "the timestamp", actionsOf(t, store, version)[0].CommitInfo.InCommitTimestamp, future+1)
}
