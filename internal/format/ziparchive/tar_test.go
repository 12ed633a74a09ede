package ziparchive_test

import (
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/format/formattest"
)

func TestAllArchivesLoadTheSameMembers(t *testing.T) {
	const others = "members of another kind were not loaded: "
	for name, c := range map[string]struct {
		members []string
		records int
		unread  string
	}{
		"others first":   {[]string{"README", "x", "n.txt", "x", "d/", "", "d/a.json", "{}"}, 1, others + "README, n.txt"},
		"others last":    {[]string{"a.json.gz", apptest.Gzipped("{}"), "part-0", "{}", "n.txt", "x"}, 2, others + "n.txt"},
		"none of ours":   {[]string{"a.txt", "{}", "b.log", "{}"}, 2, ""},
		"a system's own": {[]string{"._a.json", "\x00", "a.json", "{}", "empty.json", ""}, 1, ""},
	} {
		formattest.CheckLeftOut(t, format.JSON, map[string]formattest.LeftOut{
			name + ", zip":    {Content: formattest.Zip(t, c.members...), Records: c.records, Unread: c.unread},
			name + ", tar":    {Content: apptest.TarOf(c.members...), Records: c.records, Unread: c.unread},
			name + ", tar.gz": {Content: apptest.Gzipped(apptest.TarOf(c.members...)), Records: c.records, Unread: c.unread},
		})
	}
}

func TestWhatATarArchiveLeavesOut(t *testing.T) {
	one := apptest.TarOf("a.json", "{}")
	formattest.CheckLeftOut(t, format.JSON, map[string]formattest.LeftOut{
		"padding": {Content: one + strings.Repeat("\x00", 9000), Records: 1},
		"joined":  {Content: one + one, Records: 1, Unread: "bytes outside the tar archive were not loaded: those after it"},
		"a link":  {Content: apptest.TarOf("a.json", "{}", "b.json", "->a.json"), Records: 1, Unread: "links were not loaded: b.json"},
	})
}

func TestATarArchiveThatIsCutAnywhereAddsNoRows(t *testing.T) {
	whole := apptest.TarOf("a.json", "{}\n{}\n", "b.json", strings.Repeat("{}\n\n", 128))
	const closingZeros = 1024
	for name, file := range map[string]string{"tar": whole[:len(whole)-closingZeros+1], "tar.gz": apptest.Gzipped(whole)} {
		for size := 1; size < len(file); size++ {
			if _, _, err := formattest.Read(t, "", formattest.File(file[:size])); err == nil {
				t.Fatalf("%d bytes of the %s were read", size, name)
			}
		}
	}
}

func TestTarArchivesInAStream(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put("a.tar.gz", apptest.Gzipped(apptest.TarOf("./README.txt", "Read me", "./1.csv", "id\n1\n", "./2.csv", "id\n2\n")), "b.tgz", apptest.Gzipped(apptest.TarOf("3.csv", "id\n3\n")))
	w.Put("c.tar", apptest.TarOf("4.csv", "id\n4\n"), "twice.tar", apptest.TarOf("5.csv", "id\n5\n", "./5.csv", "id\n6\n"))
	w.Run("column=n=_metadata.row_index")
	w.HoldsIDs([]string{"[1]", "[2]", "[3]", "[4]"})
	w.Equal("indexes", w.Columns("n"), "[[0] [1] [0] [0]]")
	w.ReasonHas("a.tar.gz", "members of another kind were not loaded: README.txt")
	w.ReasonHas("twice.tar", `two versions of "5.csv"`)
	if format.Splittable(nil, []byte(apptest.TarOf("{.json", "{}"))) {
		t.Error("a tar archive can be split")
	}
}
