package maintain_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/alluvia-dev/alluvia/internal/app/apptest"
)

func TestPackingDoesNotWaitForALargeCheckpoint(t *testing.T) {
	w := apptest.NewWorld(t)
	w.Load(1, 1)
	var removes strings.Builder
	for range 15_000 {
		fmt.Fprintf(&removes, `{"remove":{"path":"%s","deletionTimestamp":%d,"dataChange":false}}`+"\n", uuid.New(), time.Now().UnixMilli())
	}
	w.Write("table/_delta_log/00000000000000000001.json", removes.String())
	w.Check(w.Table().WriteCheckpoint(ctx))

	w.Load(2, 201)
	if table := w.Table(); table.Version != 202 || table.CheckpointVersion() != 1 {
		t.Errorf("version %d has a checkpoint at %d; want one packing, and no new checkpoint", table.Version, table.CheckpointVersion())
	}
}
