package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format"
	"github.com/alluvia-dev/alluvia/schema"
)

// buildBatches gives write the batches of some nested records.
func buildBatches(write func(*column.Batch) error) error {
	table, _ := schema.ParseDDL("id BIGINT, s STRUCT<t: STRING>, l ARRAY<INT>, m MAP<STRING, INT>")
	config, _ := column.NewConfig(column.Layout{Schema: table, Frozen: true}, nil)
	config.Write = write
	builder := column.NewBuilder(config)
	var text strings.Builder
	for i := range 60_000 {
		fmt.Fprintf(&text, `{"id":%d,"s":{"t":"%[1]d"},"l":[%[1]d,null],"m":{"k%[1]d":1}}`+"\n", i)
	}
	if _, err := format.NewReader(nil, nil).Read(format.Input{Body: strings.NewReader(text.String())}, builder); err != nil {
		return err
	}
	return builder.Flush()
}

func describeBatch(b *column.Batch) string {
	text := fmt.Sprint(b.Rows, b.Slots)
	_ = b.Columns(func(c column.Column) error {
		text += fmt.Sprintf("%x %x %v %s %v", c.Def, c.Rep, c.Ints, c.Bytes, c.Ends)
		return nil
	})
	return text
}

func TestBatchesAreWrittenBehindInOrderUntilOneFails(t *testing.T) {
	var all []string
	_ = buildBatches(func(b *column.Batch) error {
		all = append(all, describeBatch(b))
		return nil
	})
	errFull := errors.New("the disk is full")
	for _, failing := range []int{7, len(all), len(all) + 1} {
		synctest.Test(t, func(t *testing.T) {
			var written []string
			var count atomic.Int64
			w := writeBehind{write: func(_ context.Context, b *column.Batch) error {
				// The bubble's clock lets the builder get as far ahead as it can.
				time.Sleep(time.Second)
				written = append(written, describeBatch(b))
				if count.Add(1) == int64(failing) {
					return errFull
				}
				return nil
			}}
			_ = buildBatches(func(b *column.Batch) error { return w.add(t.Context(), b) })
			if count.Load() == int64(len(all)) {
				t.Error("the builder waited for each batch")
			}
			err := w.wait()
			if errors.Is(err, errFull) != (failing <= len(all)) || !slices.Equal(written, all[:min(failing, len(all))]) {
				t.Errorf("with batch %d failing, %d of %d were written: %v", failing, len(written), len(all), err)
			}
		})
	}
}
