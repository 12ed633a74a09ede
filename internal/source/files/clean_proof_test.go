package files_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/format/formattest"
	"github.com/alluvia-dev/alluvia/internal/repair"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

func TestDeleteLeavesWhatTheTableLacks(t *testing.T) {
	const late = `{"id":1,"k":1,"at":"2026-01-01T10:00:00Z"}{"id":2,"k":2,"at":"2026-01-01T11:00:00Z"}{"id":3,"k":3,"at":"2026-01-01T11:00:01Z"}`
	rows := formattest.Sheet("id,n", "1,2")
	for name, c := range map[string]struct {
		content string
		options []string
		lacks   string // empty for a file that goes
	}{
		"dropped.json": {apptest.IDs(1, 1) + "oops\n", []string{"mode=DROPMALFORMED"}, "its malformed records"},
		"rescued.json": {apptest.IDs(1, 1) + "oops\n", nil, ""},
		"aside.json":   {apptest.IDs(1, 1) + "oops\n", []string{"badRecordsPath=bad"}, ""},
		"ignored.json": {`{"id":1,"x":2}`, []string{"schema=id INT", "schemaEvolutionMode=none"}, "its fields that the schema lacks"},
		"known.json":   {`{"id":1}`, []string{"schema=id INT", "schemaEvolutionMode=none"}, ""},
		"title.csv":    {"Sales for March\n\nid,n\n1,2\n", nil, ""},
		"essay.csv":    {strings.Repeat("Long words ", 500) + "\n\nid,n\n1,2\n", nil, "too long for the ledger"},
		"page.json":    {`{"page":1,"items":[{"id":1}]}`, []string{"recordsPath=items"}, ""},
		"lists.json":   {`{"items":[{"id":1}],"refunds":[{"id":2}]}`, []string{"recordsPath=items"}, "its parts that were not loaded"},
		"members.zip":  {apptest.ZipOf("a.json", apptest.IDs(1, 1), "b.txt", "more"), []string{"format=json"}, "its parts that were not loaded"},
		"members.tar":  {apptest.TarOf("a.json", apptest.IDs(1, 1), "b.txt", "more"), []string{"format=json"}, "its parts that were not"},
		"whole.tgz":    {apptest.Gzipped(apptest.TarOf("a.json", apptest.IDs(1, 1))), []string{"format=json"}, ""},
		"own.json":     {apptest.IDs(1, 1) + "oops\n", []string{"mode[own.json]=DROPMALFORMED"}, "its malformed records"},
		"total.csv":    {"item,n\na,10\nb,20\nTotal,30\n", nil, ""},
		"skipped.csv":  {strings.Repeat("1,2\n", 2000) + "id,n\n1,2\n", []string{"skipRows[*.csv]=2000"}, "too long for the ledger"},
		"sheet.xlsx":   {formattest.Sheets(t, "A", rows, "B", rows), []string{"dataAddress[sheet.xlsx]=B"}, "its parts that were not"},
		"sheets.xlsx":  {formattest.Sheets(t, "A", rows, "B", rows), []string{"dataAddress[sheets.xlsx]=*"}, ""},
		"repeats.json": {late + late, []string{"dedupe=k", "watermark=at 1 minute"}, ""},
	} {
		w := apptest.NewWorld(t)
		w.Put(name, c.content)
		s := w.Run(append(c.options, apptest.Deleting...)...)
		if c.lacks == "" {
			w.Equal(name, []any{w.List("in"), s.FilesRetained}, "[[] 0]")
			continue
		}
		w.Equal(name, []any{len(w.List("in")), s.FilesRetained}, "[1 1]")
		w.ReasonHas(name, c.lacks)
		w.Equal("committed again", w.Run(append(c.options, apptest.Deleting...)...).Committed(), false)
		w.Run(slices.Concat(c.options, apptest.Deleting, []string{"cleanSource.deleteIncomplete=true"})...)
		w.Equal("waived", w.List("in"), "[]")
	}
}

func TestDeleteLeavesLateRowsAndMoveTakesThem(t *testing.T) {
	w, dropping := apptest.NewWorld(t), append([]string{"dropLateRows=true"}, apptest.ByKey...)
	w.Events("1 1 11:00", "2 2 11:01")
	w.Run(dropping...)
	w.Events("3 3 10:00")
	w.Events("4 1 11:02")
	w.Run(append(dropping, apptest.Deleting...)...)
	w.Equal("source", w.List("in"), "[in/1.json]")
	w.Run(append(dropping, apptest.Moving...)...)
	w.Equal("source", w.List("in"), "[in/done/1.json]")
}

func TestDeleteTakesAFileWhoseRowsAUserDeleted(t *testing.T) {
	w := apptest.LoadThree(t)
	w.Commit(`{"commitInfo":{"operation":"DELETE"}}`, apptest.Removal(w.Adds()[0]))
	w.Equal("deleted", w.Run(apptest.Deleting...).FilesArchived, 3)
}

func TestDeleteLeavesAFileThatARestoreTook(t *testing.T) {
	w := apptest.LoadThree(t)
	w.Commit(apptest.RestoreTo(1), apptest.Removal(w.Adds()[2]))
	w.AfterRestore(repair.Skip)
	w.Run(apptest.Deleting...)
	w.Equal("source", w.List("in"), "[in/2.json]")
	w.Holds("[0]", "[1]")
}

func TestAnIntentionIsDroppedAfterARestore(t *testing.T) {
	w := apptest.LoadThree(t)
	_, err := w.TryWith(w.Mem.WithFaults(func(op, _ string) storage.Fault {
		return map[string]storage.Fault{"delete": storage.Before}[op]
	}), apptest.Deleting...)
	w.Equal("failed", errors.Is(err, storage.ErrInjected), true)
	w.Commit(apptest.RestoreTo(1), apptest.Removal(w.Adds()[2]))
	w.AfterRestore(repair.Skip)
	w.Run(apptest.Deleting...)
	w.Equal("source", w.List("in"), "[in/2.json]")
}

func TestDeleteCountsRowsWhereTheLogCannotTell(t *testing.T) {
	w := apptest.LoadThree(t)
	w.Commit(apptest.RestoreTo(1), apptest.Removal(w.Adds()[2]))
	w.Commit(apptest.ForeignCommit)
	w.Check(w.Table().WriteCheckpoint(ctx))
	for v := range 4 { // Another engine cleans the log, RESTORE and all.
		w.Remove(apptest.Version(v))
	}
	w.Load(3, 3)
	w.Run(apptest.Deleting...)
	w.Equal("source", w.List("in"), "[in/2.json]")
	w.ReasonHas("2.json", "the log no longer shows")
}

func TestASourceThatIsAwayIsNotCleaned(t *testing.T) {
	w := apptest.LoadThree(t)
	var away atomic.Bool
	w.Tune = func(s *app.Config) {
		s.Folder.Store = &apptest.Mount{Memory: s.Folder.Store.(*storage.Memory), Away: &away}
	}
	s, err := w.TryWith(w.Before("create", "_delta_log", func() { away.Store(true) }), apptest.Deleting...)
	w.Equal("cleaned, error", []any{s.FilesArchived, err}, "[0 <nil>]")
	w.Equal("archive_time", w.Files()["0.json"].ArchiveTime == nil, true)
	away.Store(false)
	s = w.Run(apptest.Deleting...)
	w.Equal("loaded, cleaned", []int64{s.FilesLoaded, s.FilesArchived}, "[0 3]")
	w.Holds(apptest.IDRows(0, 2)...)
}

func TestRepeatsOfOverwrittenRowsKeepTheirFile(t *testing.T) {
	w := apptest.NewWorld(t)
	for _, events := range [][]string{{"1 1 10:00"}, {"2 2 10:01"}, {"2 2 10:01", "3 3 10:02"}} {
		w.Events(events...)
		w.Run(apptest.ByKey...)
	}
	w.Remove("in/1.json")
	w.Write(apptest.Version(1), apptest.ForeignCommit)
	w.AfterRestore(repair.Reload)
	w.Run(append(apptest.Deleting, apptest.ByKey...)...)
	w.Equal("source", w.List("in"), "[in/2.json]")
}
