package stream_test

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/commit"
	"github.com/alluvia-dev/alluvia/internal/datafile"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/repair"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
)

// accidents befall a simulation between its writers' operations: a RESTORE, a commit that is
// overwritten, a source that is empty for a while, and runs that lack an option.
type accidents struct {
	*simulation
	way       repair.AfterRestore // of --after-restore
	unmounted atomic.Bool
	// harm is what takes rows out of the table, so many more times.
	harm  func()
	harms int
	// lost are the ids that the table has lost. The excused among them had left the source by then, or were leaving.
	lost, excused map[int]bool
}

const tag = "column=tag=kept"

// start makes the first commit, and returns the options of all runs.
func (a *accidents) start(settings []string) []string {
	a.way = []repair.AfterRestore{repair.Reload, repair.Reload, repair.Skip}[a.random.IntN(3)]
	a.harm, a.harms = []func(){a.restore, a.overwrite}[a.random.IntN(2)], a.random.IntN(3)
	a.lost, a.excused = map[int]bool{}, map[int]bool{}
	tune := a.Tune
	a.Tune = func(s *app.Config) {
		tune(s)
		s.AfterRestore = a.way
		s.Folder.Store = &apptest.Mount{Memory: s.Folder.Store.(*storage.Memory), Away: &a.unmounted}
	}
	a.Run(tag, "maxFilesPerTrigger=1")
	a.arrive()
	a.arrive()
	cleaning := [][]string{apptest.Deleting, apptest.Deleting, apptest.Moving, nil}[a.random.IntN(4)]
	return slices.Concat(settings, cleaning, []string{tag})
}

// forget leaves the stream's column out of some runs. a may be nil.
func (a *accidents) forget(pairs []string) []string {
	if a == nil || a.random.IntN(8) > 0 {
		return pairs
	}
	return slices.DeleteFunc(slices.Clone(pairs), func(pair string) bool { return pair == tag })
}

// explain reports whether an accident is the reason for a run to stop. a may be nil.
func (a *accidents) explain(err error) bool {
	return a != nil && (errors.As(err, new(*commit.LackError)) || errors.As(err, new(ledger.UndoneError)) || needsRestore(err))
}

// needsRestore reports whether runs stop for good, since a commit was overwritten after its rows were copied.
func needsRestore(err error) bool {
	return err != nil && strings.Contains(err.Error(), "RESTORE the table to")
}

func (a *accidents) happen() error {
	if a.random.IntN(60) == 0 {
		a.unmounted.Store(!a.unmounted.Load() && a.random.IntN(2) == 0)
	}
	if a.harms > 0 && a.random.IntN(80) == 0 {
		a.harms--
		before, staying := a.inTable(), a.staying()
		a.harm()
		after := a.inTable()
		for id := range before {
			a.lost[id] = a.lost[id] || after[id] == 0
			a.excused[id] = a.excused[id] || after[id] == 0 && !staying[id]
		}
	}
	if a.random.IntN(30) == 0 {
		return a.check(false)
	}
	return nil
}

// restore goes back to the data files of an earlier version.
func (a *accidents) restore() {
	table := &delta.Table{Store: a.Mem.Sub("table")}
	to := a.random.Int64N(a.Table().Version + 1)
	then := map[string]*delta.Add{}
	_, err := table.History(ctx, 0, to, delta.Everything, func(_ int64, action delta.Action) {
		if action.File() != nil {
			then[action.File().Path] = action.Add
		}
	})
	a.Check(err)
	actions := []string{apptest.RestoreTo(int(to))}
	for _, add := range a.Adds() {
		if then[add.Path] == nil {
			actions = append(actions, apptest.Removal(add))
		}
		delete(then, add.Path)
	}
	var back []*delta.Add
	for _, add := range then {
		if add != nil {
			back = append(back, add)
		}
	}
	if a.isFencedOff(back) {
		return
	}
	slices.SortFunc(back, func(a, b *delta.Add) int { return strings.Compare(*a.Stats, *b.Stats) })
	for _, add := range back {
		actions = append(actions, apptest.Addition(add))
	}
	a.Commit(actions...)
}

// overwrite puts another writer's commit in the place of one of the last that brought rows and no columns.
func (a *accidents) overwrite() {
	path := apptest.Version(int(max(a.Table().Version-a.random.Int64N(3), 0)))
	text := a.Read(path)
	if strings.Contains(text, `{"txn"`) && strings.Contains(text, `{"add"`) && !strings.Contains(text, `{"metaData"`) {
		a.Write(path, apptest.ForeignCommit)
	}
}

// inTable counts the rows of each id. One without the stream's column counts as many.
func (a *accidents) inTable() map[int]int {
	rows := map[int]int{}
	a.Check(a.Table().Rows(ctx, 1<<30, func(row datafile.Object) error {
		id := apptest.Must(strconv.Atoi(fmt.Sprint(row.Get("id"))))
		if rows[id]++; row.Get("tag") != "kept" {
			rows[id] += 100
		}
		return nil
	}))
	return rows
}

var idPattern = regexp.MustCompile(`"id":(\d+)`)

// inSource returns the ids of the files that a function takes, by their paths under the source.
func (a *accidents) inSource(takes func(path string) bool) map[int]bool {
	found := map[int]bool{}
	for _, path := range a.List("in") {
		for _, match := range idPattern.FindAllStringSubmatch(a.Read(path), -1) {
			found[apptest.Must(strconv.Atoi(match[1]))] = takes(strings.TrimPrefix(path, "in/"))
		}
	}
	return found
}

// staying returns the ids that are in the source, in files that cleanSource has not set about.
func (a *accidents) staying() map[int]bool {
	l := &ledger.Ledger{Table: &delta.Table{Store: a.Mem.Sub("table")}, Stream: a.Name}
	leaving := map[string]bool{}
	a.Check(l.Refresh(ctx, func() error {
		return apptest.Must(l.Chain(ctx)).Entries(ctx, func(e ledger.Entry) error {
			leaving[string(e.Path)] = e.Archive.Pending() || e.Archive.Absent
			return nil
		})
	}))
	return a.inSource(func(path string) bool { return !leaving[path] && !strings.HasPrefix(path, "done/") })
}

// check wants no record twice, and each that has left the source in the table. At the end it wants all that can be there.
func (a *accidents) check(finished bool) error {
	rows, inSource := a.inTable(), a.inSource(func(string) bool { return true })
	for id := 1; id <= a.last; id++ {
		switch {
		case rows[id] > 1:
			return fmt.Errorf("the table holds %v", rows)
		case rows[id] == 1, a.excused[id]:
		case !inSource[id]:
			return fmt.Errorf("record %d has left the source, and is not in the table", id)
		case finished && (a.way == repair.Reload || !a.lost[id]):
			return fmt.Errorf("record %d was never loaded, or not again", id)
		}
	}
	return nil
}

func (a *accidents) finish(settings []string) error {
	a.unmounted.Store(false)
	a.Mem.Land()
	for range 2 { // The first may only finish an intention, which frees a path.
		summary, err := a.Try(settings...)
		if needsRestore(err) {
			return a.check(false)
		}
		if err != nil || summary.NeedsLook() {
			return errors.Join(err, fmt.Errorf("the last run: %+v", summary))
		}
	}
	if err := a.check(true); err != nil {
		return err
	}
	if report := a.Verify(); !report.OK && !slices.Contains(slices.Collect(maps.Values(a.excused)), true) {
		return fmt.Errorf("verify: %q", report.Faults)
	}
	return nil
}

func TestSimulationWithAccidents(t *testing.T) {
	withAccidents := func(s *simulation) { s.accidents = &accidents{simulation: s} }
	if err := simulate(t, *firstSchedule, schedules(), withAccidents, func(*app.Config) {}); err != nil {
		t.Fatal(err)
	}
}
