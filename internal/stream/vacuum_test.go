package stream_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/delta"
)

// vacuumAtOnce has the writers delete what they have packed at their next checkpoint, which is never far.
func (s *simulation) vacuumAtOnce() {
	const properties = `"alluvia.created":"true","delta.deletedFileRetentionDuration":"0 seconds","delta.checkpointInterval":"1"`
	s.Write(apptest.Version(0), strings.Replace(s.Read(apptest.Version(0)), `"delta.checkpointInterval":"3"`, properties, 1))
}

// isFencedOff reports whether a vacuum has begun since any of some files was removed. No RESTORE can count on those.
func (s *simulation) isFencedOff(files []*delta.Add) (fenced bool) {
	removed := false
	table := &delta.Table{Store: s.Mem.Sub("table")}
	_, err := table.History(ctx, 0, s.Table().Version, delta.NoStats, func(_ int64, a delta.Action) {
		isOne := a.Remove != nil && slices.ContainsFunc(files, func(add *delta.Add) bool { return add.Path == a.Remove.Path })
		removed = removed || isOne
		fenced = fenced || removed && a.CommitInfo != nil && a.CommitInfo.Operation == "VACUUM START"
	})
	s.Check(err)
	return fenced
}

func TestSimulationWithVacuum(t *testing.T) {
	var vacuumed atomic.Int64
	withVacuum := func(s *simulation) {
		s.vacuumed = &vacuumed
		switch s.random.IntN(3) {
		case 0:
			s.accidents = &accidents{simulation: s}
		case 1:
			s.repairs = &repairs{simulation: s, may: map[string][]string{}}
		}
	}
	count := schedules() / 4
	if err := simulate(t, *firstSchedule, count, withVacuum, func(*app.Config) {}); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d schedules vacuumed %d files", count, vacuumed.Load())
	if count >= 20 && vacuumed.Load() == 0 {
		t.Fatal("no schedule vacuumed a file")
	}
}
