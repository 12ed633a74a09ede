package app_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/habit"
)

const latin = "name,n\nZo\xeb,1\n"

func TestANamedFileKeepsItsOptions(t *testing.T) {
	for _, keepsCache := range []bool{true, false} {
		w := apptest.NewWorld(t)
		apptest.OftenTidy(w)
		if !keepsCache {
			w.Cache = ""
		}
		w.Put("a.csv", latin)
		w.Run("onChange=replace", "encoding[a.csv]=windows-1252")
		var rows []string
		for n := 2; n < 7; n++ {
			w.Put(fmt.Sprint(n, "/a.csv"), fmt.Sprintf("name,n\né,%d\n", n))
			w.Run("onChange=replace")
			rows = append(rows, fmt.Sprintf(`["é",%d]`, n))
		}
		w.Equal("options", w.Files()["a.csv"].Options, "map[encoding:windows-1252]")
		w.Reload("a.csv")
		w.Holds(append(rows, `["Zoë",1]`)...)
	}
}

func TestOtherContentIsReadWithoutTheOptionsForTheOld(t *testing.T) {
	const titled = "x,y\n" + latin
	given := []string{"encoding[a.csv]=windows-1252", "skipRows[a.csv]=1", "header[a.csv]=true", "nullValue[a.csv]=9"}
	start := func(t *testing.T, pairs ...string) *apptest.World {
		w := apptest.NewWorld(t)
		w.Put("a.csv", titled)
		w.Run(append(pairs, given...)...)
		return w
	}
	t.Run("replaced", func(t *testing.T) {
		w := start(t, "onChange=replace")
		w.Put("a.csv", "name,n\nRenée,2\nZoë,9\n")
		w.Run("onChange=replace")
		w.Holds(`["Renée",2]`, `["Zoë",null]`)
		w.Equal("noted as dropped", w.Noted("without encoding=windows-1252, header=true, skipRows=1"), true)
		w.Equal("noted as kept", w.Noted("--unset 'nullValue[a.csv]'"), true)

		w.Put("a.csv", "name,n\nZoè,9\n")
		w.Run("onChange=replace", "unset=nullValue[a.csv]")
		w.Holds(`["Zoè",9]`)
		w.Equal("options", len(w.Files()["a.csv"].Options), 0)
	})
	t.Run("reported and reloaded", func(t *testing.T) {
		w := start(t)
		w.Put("a.csv", "name,n\nRenée,2\n")
		w.Run()
		w.Reload("a.csv")
		w.Holds(`["Renée",2]`)
	})
	t.Run("grown", func(t *testing.T) {
		w := start(t, "onChange=replace")
		w.Put("a.csv", titled+"Zo\xe9,2\n")
		w.Run("onChange=replace")
		w.Holds(`["Zoë",1]`, `["Zoé",2]`)
	})
	t.Run("given again", func(t *testing.T) {
		w := start(t, "onChange=replace")
		w.Put("a.csv", "name,n\nZo\xe9,2\n")
		w.Equal("quarantined", w.Run("onChange=replace").FilesQuarantined, 1)
		w.Equal("tried again", w.Run("onChange=replace").FilesQuarantined, 0)
		w.Run("onChange=replace", given[0])
		w.Holds(`["Zoé",2]`)
	})
}

func TestTheSuccessorOfACleanedFileInheritsNoOptions(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("a.csv", latin)
	w.Equal("deleted", w.Run(append(apptest.Deleting, "encoding[a.csv]=windows-1252")...).FilesArchived, 1)
	w.Run(append(apptest.Deleting, "encoding[a.csv]=windows-1252")...)
	w.Equal("noted", w.Noted("matches no file"), false)
	w.Put("a.csv", "name,n\né,2\n")
	w.Run(apptest.Deleting...)
	w.Holds(`["Zoë",1]`, `["é",2]`)
}

func TestAQuarantinedFileIsTriedAgainOnlyForItsOwnOptions(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("x/a.csv", latin, "y/b.csv", latin)
	w.Run()
	for _, step := range []struct {
		options string
		tried   int
	}{
		{"comment[z/*]=#", 0},
		{"comment[z/*]=#; comment[x/*]=#", 1},
		{"comment[z/*]=#; comment[x/*]=#", 0},
		{"comment[z/*]=#; comment[x/*]=#; comment=%", 1},
		{"comment[z/*]=#; comment[x/*]=#; comment=%; comment[y/b.csv]=!", 1},
		{"comment[z/*]=#; comment[x/*]=#; comment=%", 0},
		{"comment[z/*]=#; comment[x/*]=#; comment=%; unset=comment[y/b.csv]", 1},
	} {
		w.Equal(step.options, w.Run(apptest.SplitOptions(step.options)...).FilesQuarantined, step.tried)
	}
}

func TestAFileWithOptionsOfItsOwnTeachesNoHabits(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("a.csv", "id;n\n1;2\n3;4\n")
	w.Run("timeZone[a.csv]=UTC")
	w.Equal("habits", apptest.Must(w.Table().Head(ctx, w.Name)).Habits, habit.Habits{})
}

func TestALargeFileIsSplitByItsOwnOptions(t *testing.T) {
	const rows = 50_000
	w := apptest.NewWorld(t)
	w.Tune = func(c *app.Config) {
		c.Limits.Workers = 3
		c.Limits.Sizes.MinTask = 1
	}
	w.Put("a.csv", "id\n1\n", "b.dat", strings.Repeat(`{"id":1234}`+"\n", rows))
	w.Equal("rows", w.Run("format[*.dat]=json").RowsWritten, rows+1)
	w.Equal("split", w.Verify().DataFiles > 2, true)
}

func TestAPreviewShowsEachOptionForSomeFiles(t *testing.T) {
	w := apptest.NewWorld(t)
	for n := range 60 {
		w.Put(fmt.Sprintf("%02d.csv", n), latin)
	}
	preview := apptest.Must(app.Preview(ctx, apptest.Must(w.Config(w.Mem, "", "encoding[31.csv]=windows-1252"))))
	w.Equal("files loaded", preview.Summary.FilesLoaded, 1)
}
