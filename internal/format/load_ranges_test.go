package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/task"
)

func TestADecimalCommaInOneRangeCastsDoubtOnThePointsOfAll(t *testing.T) {
	for _, c := range []struct {
		name, start, row, end string
		options               []string
	}{
		{"a.csv", "note,x,y\n", "%s,%s,\"%s\"\n", "", nil},
		{"a.xml", "<a>", "<r><note>%s</note><x>%s</x><y>%s</y></r>", "</a>", []string{"rowTag=r"}},
	} {
		note := strings.Repeat("n", 1000)
		rows := strings.Repeat(fmt.Sprintf(c.row, note, "1.234", "5"), 3*task.RangeUnit/len(note))
		w := apptest.NewWorld(t)
		w.Tune = func(s *app.Config) {
			s.Limits.Workers = 3
			s.Limits.Sizes.MinTask = task.RangeUnit
		}
		w.Put(c.name, c.start+rows+fmt.Sprintf(c.row, note, "7", "1.234,5")+c.end)
		w.Run(c.options...)
		w.Equal(c.name, w.DDL(), "note STRING, x STRING, y DOUBLE")
	}
}
