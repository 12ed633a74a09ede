package csvformat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/internal/format/formattest"
	"github.com/alluvia-dev/alluvia/internal/options"
)

type discard struct{ formattest.Recorder }

func (*discard) Row(*column.Record) error { return nil }

// BenchmarkRead shows the cost of judging a layout in the small files, and that of a row in the large one.
func BenchmarkRead(b *testing.B) {
	for _, rows := range []int{3, 30, 300, 100_000} {
		var text strings.Builder
		text.WriteString("id,customer,status,amount,qty,created,city,note\n")
		for i := range rows {
			note := [...]string{"", "left at the door", `"late, again"`, "don't call"}[i%4]
			fmt.Fprintf(&text, "%d,cust-%d,open,%d.25,%d,2026-03-01 10:00:%02d,New York,%s\n", i, i%977, i%500, i%9, i%60, note)
		}
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) {
			files := format.NewReader(options.Set{options.Format.Name: format.CSV}, nil)
			b.ReportAllocs()
			for b.Loop() {
				in := format.Input{Name: "a.csv", Body: strings.NewReader(text.String()), Head: strings.NewReader(text.String())}
				if _, err := files.Read(in, &discard{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
