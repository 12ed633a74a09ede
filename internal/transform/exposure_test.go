package transform_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/app"
	"github.com/alluvia-dev/alluvia/internal/app/apptest"
	"github.com/alluvia-dev/alluvia/internal/datafile"
	"github.com/alluvia-dev/alluvia/internal/task"
)

// marker is a number too, so that it gets into the samples of numbers.
const marker = "7741.39"

// witness sees all that goes to workers and comes back.
type witness struct {
	apptest.Wire
	mu   sync.Mutex
	seen []string
}

func (x *witness) connect(c *app.Config) {
	x.Connect(c)
	c.Pool = x
}

func (x *witness) Run(ctx context.Context, tasks []task.Task) ([]*task.Result, error) {
	results, err := x.Wire.Run(ctx, tasks)
	x.note(tasks, results)
	for _, r := range results {
		if r != nil && r.Shape != nil {
			for _, m := range r.Shape.Members {
				x.note(fmt.Sprint(m.Fractions))
			}
		}
	}
	return results, err
}

func (x *witness) note(values ...any) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.seen = append(x.seen, string(apptest.Must(json.Marshal(values))))
}

// run notes what a run says.
func (x *witness) run(w *apptest.World, pairs ...string) {
	summary, err := w.Try(pairs...)
	x.note(summary, fmt.Sprint(err), w.Notes)
}

// search fails if the marker is in any of that, in the rows, or in anything that was written.
func (x *witness) search(w *apptest.World) {
	w.Helper()
	if len(w.List("table/_delta_log")) > 0 {
		w.Check(w.Table().Rows(ctx, 1<<30, func(row datafile.Object) error {
			x.note(row)
			return nil
		}))
	}
	for _, path := range append(w.List("table"), w.List("bad")...) {
		x.seen = append(x.seen, w.Read(path))
	}
	forms := []string{marker}
	for shift := range 3 { // In base64 its digits depend on its place.
		encoded := base64.StdEncoding.EncodeToString([]byte("xx"[:shift] + marker))
		forms = append(forms, encoded[shift+min(shift, 1):8])
	}
	for _, text := range x.seen {
		for _, form := range forms {
			if at := strings.Index(text, form); at >= 0 {
				w.Fatalf("the marker is in: %q", text[max(at-200, 0):min(at+100, len(text))])
			}
		}
	}
}

// samples have the marker only in ssn. The first file of each settles the types.
var samples = map[string][2]string{
	"json": {
		`{"id":1,"ssn":@,"n":1}` + "\n",
		`{"id":2,"ssn":@,"n":"x"}` + "\n" + `{"id":-3,"ssn":"@ and text"}` + "\n" + `{"id":4,"ssn":{"a@b.example":[@]},"SSN":"@"}` + "\n" + `{"id":5,"ssn":"@",}` + "\n" + `{"id":6}` + "\n",
	},
	"csv": {
		"id,ssn,n\n1,@,1\n2,@0,2\n",
		"id,ssn,n\n2,@,x\n-3,\"@ and text\",1\n4,@,1,2\n5,@,1\n6,@,1\n7,@,1\n8,@,1\n",
	},
	"xml": {
		"<r><row><id>1</id><ssn>@</ssn><n>1</n></row></r>",
		"<r><row><id>2</id><ssn>@ &amp; text</ssn><n>x</n></row><row><id>-3</id><ssn a='@'>@</ssn><ssn>@</ssn></row></r>",
	},
}

var lists = []string{"select=* EXCEPT (ssn)", "select=id, n", "select=id, date(string(ssn)) IS NULL AS odd, md5(string(ssn)) AS h"}

func TestWhatIsLeftOutAppearsNowhere(t *testing.T) {
	modes := []string{"mode=PERMISSIVE", "mode=FAILFAST", "badRecordsPath=memory:///bad", "columnNameOfCorruptRecord=c", "schemaEvolutionMode=rescue"}
	for seed := range apptest.Seeds(900) {
		random := rand.New(rand.NewPCG(seed, 0))
		format := []string{"json", "csv", "xml"}[seed%3]
		pairs := []string{
			lists[seed/3%3], modes[seed/9%5],
			"expect=positive: id > 0 ON VIOLATION DROP ROW", "rowTag=row",
		}
		w, x := apptest.NewWorld(t), &witness{}
		w.Tune = x.connect
		for i, text := range samples[format] {
			text = strings.ReplaceAll(strings.ReplaceAll(text, "a@b", marker+"\x00b"), "@", marker)
			text = strings.ReplaceAll(text, "\x00", "@")
			if i > 0 && seed >= 45 {
				text = damage(random, text)
			}
			w.Put(fmt.Sprint(i, ".", format), text)
			x.run(w, pairs...)
		}
		w.Equal(fmt.Sprint("seed ", seed, " has rows"), len(w.Rows()) > 0, true)
		x.search(w)
	}
}

// damage breaks a file right beside a marker, in ways that leave the marker in no other column.
func damage(random *rand.Rand, text string) string {
	parts := strings.Split(text, marker)
	cut := 1 + random.IntN(len(parts)-1)
	before, after := strings.Join(parts[:cut], marker), strings.Join(parts[cut:], marker)
	switch noise := []string{`"`, `\`, "<", "&", "\xff", "]", "</", "<a ", "\x01"}[random.IntN(9)]; random.IntN(3) {
	case 0:
		return before + marker
	case 1:
		return before + noise + marker + after
	default:
		return before + marker + noise + after
	}
}

func TestWhatIsLeftOutOfKafkasRecordsAppearsNowhere(t *testing.T) {
	for _, mode := range []string{"mode=PERMISSIVE", "mode=FAILFAST", "badRecordsPath=memory:///bad"} {
		t.Run(mode, func(t *testing.T) {
			c, x := apptest.NewCluster(t, 1), &witness{}
			for _, text := range samples["json"] {
				for line := range strings.Lines(strings.ReplaceAll(text, "@", marker)) {
					c.Send(record(marker, line, marker))
				}
				x.run(c.World, "format=json", "select=id, n", "expect=positive: id > 0 ON VIOLATION DROP ROW", mode)
			}
			c.Equal("has rows", len(c.Columns("id")) > 0, true)
			x.search(c.World)
		})
	}
}

func TestDeleteLeavesAFileWhoseTextIsWithheld(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Put(
		"whole.csv", "id,ssn,amt\n1,x,1\n", "filtered.csv", "id,ssn,amt\n0,x,1\n", "failed.csv", "id,ssn,amt\n2,x,many\n",
		"titled.csv", "Report on x\n\nid,ssn,amt\n3,x,1\n4,x,1\n", "malformed.csv", "id,ssn,amt\n5,x,1\n6,x,1\n7,x\n8,x,1\n9,x,1\n",
	)
	pairs := []string{"select=id, CAST(amt AS INT) AS n", "where=id > 0", "cleanSource=DELETE", "cleanSource.retentionDuration=0s"}
	w.Run(pairs...)
	w.Run(pairs...)
	w.Equal("source", w.List("in"), []string{"in/failed.csv", "in/malformed.csv", "in/titled.csv"})
	w.ReasonHas("failed.csv", "what --select leaves out")
}
