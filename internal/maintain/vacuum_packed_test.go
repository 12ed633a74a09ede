package maintain_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// packedTable is a table whose stream has packed its first three files, in version 3.
type packedTable struct {
	*apptest.World
	packed []*delta.Add
	last   int
}

const (
	packingVersion = 3
	day            = 24 * time.Hour
)

func newPackedTable(t *testing.T) *packedTable {
	p := &packedTable{World: apptest.NewWorld(t), last: 3}
	p.Tune = func(c *app.Config) { c.Limits.CompactFiles = 3 }
	p.Load(1, 3, "delta.checkpointInterval=2")
	p.Tune = nil
	_, err := p.Table().Table().History(ctx, 0, packingVersion-1, delta.Everything, func(_ int64, a delta.Action) {
		if a.Add != nil {
			p.packed = append(p.packed, a.Add)
		}
	})
	p.Check(err)
	return p
}

var logTimes = regexp.MustCompile(`"(timestamp|deletionTimestamp)":\d+`)

// age dates all commits back, and writes the checkpoint again to agree with them.
func (p *packedTable) age(by time.Duration) {
	for _, path := range p.List("table/_delta_log") {
		if strings.HasSuffix(path, ".json") {
			p.Write(path, logTimes.ReplaceAllString(p.Read(path), fmt.Sprintf(`"$1":%d`, time.Now().Add(-by).UnixMilli())))
		} else {
			p.Remove(path)
		}
	}
	p.Check(p.Table().WriteCheckpoint(ctx))
}

// goOn loads enough for a checkpoint, and returns how many files that has vacuumed.
func (p *packedTable) goOn(pairs ...string) int64 {
	p.last += 2
	return p.Load(p.last-1, p.last, pairs...).FilesVacuumed
}

// left counts the packed files that are still there.
func (p *packedTable) left() (count int) {
	for _, add := range p.packed {
		if slices.Contains(p.List("table"), "table/"+add.Path) {
			count++
		}
	}
	return count
}

func (p *packedTable) edit(version int, old, text string) {
	p.Write(apptest.Version(version), strings.ReplaceAll(p.Read(apptest.Version(version)), old, text))
}

func TestAStreamVacuumsWhatItHasPacked(t *testing.T) {
	p := newPackedTable(t)
	const orphan = "table/part-alluvia-00000000-0000-0000-0000-000000000000.parquet"
	p.Write(orphan, "")
	p.age(7*day - time.Hour)
	p.Equal("within the retention", []any{p.goOn(), p.left()}, "[0 3]")
	p.age(7*day + time.Hour)
	p.Equal("with nothing new", []any{p.Run().FilesVacuumed, p.left()}, "[0 3]")
	p.Equal("after the retention", []any{p.goOn(), p.left()}, "[3 0]")
	p.Read(orphan)
	p.Holds(apptest.IDRows(1, p.last)...)

	reads := false
	p.Put("a.json", apptest.IDs(100, 100), "b.json", apptest.IDs(101, 101))
	apptest.Must(p.TryWith(p.Before("open", apptest.Version(packingVersion), func() { reads = true }), "maxFilesPerTrigger=1"))
	p.Equal("the packing is read again", reads, false)
}

func TestWhatAStreamDoesNotVacuum(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*packedTable)
		options string
		left    int
	}{
		"it is turned off":      {func(*packedTable) {}, "autoVacuum=false", 3},
		"a longer retention":    {func(*packedTable) {}, "delta.deletedFileRetentionDuration=9 days", 3},
		"another's table":       {func(p *packedTable) { p.edit(0, "alluvia.created", "other") }, "", 3},
		"a user's optimize":     {func(p *packedTable) { p.edit(packingVersion, `"auto":"true"`, `"auto":"false"`) }, "", 3},
		"another's compaction":  {func(p *packedTable) { p.edit(packingVersion, `"Alluvia"`, `"Spark"`) }, "", 3},
		"a DELETE":              {func(p *packedTable) { p.edit(packingVersion, "OPTIMIZE", "DELETE") }, "", 3},
		"a file that came back": {func(p *packedTable) { p.Commit(apptest.Addition(p.packed[0])) }, "", 1},
		"a retention that cannot be read": {func(p *packedTable) {
			p.edit(0, `"configuration":{`, `"configuration":{"delta.deletedFileRetentionDuration":"a while",`)
		}, "", 3},
		"another stream has turned it off": {func(p *packedTable) {
			p.Name = "other"
			p.Run("autoVacuum=false", "includeExistingFiles=false")
			p.Name = "default"
		}, "", 3},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPackedTable(t)
			c.prepare(p)
			p.age(8 * day)
			p.goOn(apptest.SplitOptions(c.options)...)
			p.Equal("left", p.left(), c.left)
		})
	}
}

func TestARunCannotForgetThatVacuumIsOff(t *testing.T) {
	p := newPackedTable(t)
	p.goOn("autoVacuum=false")
	p.Refuses("--unset autoVacuum")
}

func TestAFileThatWasRemovedAgainGetsANewRetention(t *testing.T) {
	p := newPackedTable(t)
	p.age(8 * day)
	p.Commit(apptest.Addition(p.packed[0]))
	p.Commit(apptest.Removal(p.packed[0]))
	p.goOn()
	p.Equal("left", p.left(), 1)
}

func TestAStreamsVacuumGivesWayToARestore(t *testing.T) {
	p := newPackedTable(t)
	p.age(8 * day)
	p.Put("4.json", apptest.IDs(4, 4), "5.json", apptest.IDs(5, 5))
	restore := func() { p.Commit(apptest.RestoreTo(0), apptest.Addition(p.packed[0])) }
	apptest.Must(p.TryWith(p.Before("create", apptest.Version(packingVersion+3), restore), "maxFilesPerTrigger=1"))
	p.Equal("left", p.left(), 1)
}

// A shallow clone has its origin's properties, and names the origin's files by their locations.
func TestAStreamLeavesTheOriginOfACloneAlone(t *testing.T) {
	p := newPackedTable(t)
	for _, add := range p.packed {
		p.Write("origin/"+add.Path, "")
		for version := range packingVersion + 1 {
			p.edit(version, add.Path, p.Mem.Location("origin/"+add.Path))
		}
	}
	p.age(8 * day)
	p.goOn()
	p.Equal("left", []int{len(p.List("origin")), p.left()}, "[3 3]")
}

func TestAStreamsVacuumGoesOnAfterAFailure(t *testing.T) {
	p := newPackedTable(t)
	p.age(8 * day)
	p.Put("4.json", apptest.IDs(4, 4), "5.json", apptest.IDs(5, 5))
	p.last = 5
	apptest.Must(p.TryWith(p.Mem.WithFaults(func(op, path string) storage.Fault {
		if op == "delete" && strings.HasSuffix(path, p.packed[1].Path) {
			return storage.Before
		}
		return storage.None
	}), "maxFilesPerTrigger=1"))
	p.Equal("after the failure", []any{p.left(), p.Noted("not deleted for now")}, "[1 true]")
	p.Equal("later", []any{p.goOn(), p.left()}, "[1 0]")
}

func TestAStreamsVacuumStartsWhereTheLogDoes(t *testing.T) {
	p := newPackedTable(t)
	p.age(8 * day)
	p.CleanLog(packingVersion)
	p.Write("table/_alluvia/_vacuumed.json", `{"tableId":"another","next":4}`)
	p.Equal("vacuumed", p.goOn(), 3)
}
