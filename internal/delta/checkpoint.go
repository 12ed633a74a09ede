package delta

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/parquetfile"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// stateAction is an Action without the data files, whose columns are then not read.
type stateAction struct {
	Txn      *Txn      `parquet:"txn,optional"`
	Metadata *Metadata `parquet:"metaData,optional"`
	Protocol *Protocol `parquet:"protocol,optional"`
}

func readCheckpoint[Row any](ctx context.Context, store storage.Store, parts []storage.Object, visit func(Row) error) error {
	for _, part := range parts {
		file, err := parquetfile.Open(ctx, store, part.Path, part.Size)
		if err == nil {
			err = parquetfile.Rows(file, visit)
		}
		if errors.Is(err, parquetfile.ErrDamaged) {
			return fmt.Errorf("%w: put back a good copy, or delete it if the log still has every commit before it", err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CheckpointDue reports whether the commits since the last checkpoint call for
// another. A checkpoint that a crash prevented is thus made up for.
func (s *Snapshot) CheckpointDue() bool {
	config := s.Metadata.Configuration
	interval, err := strconv.ParseInt(config["delta.checkpointInterval"], 10, 64)
	if err != nil || interval < 1 {
		interval = 10
	}
	// Statistics kept only as a struct would be lost: leave those tables to their owner.
	return s.Version-max(s.checkpointVersion, 0) >= interval && config["delta.checkpoint.writeStatsAsJson"] != "false"
}

// Checkpoint writes a classic checkpoint of s, streamed.
func (s *Snapshot) Checkpoint(ctx context.Context) error {
	if err := s.CheckWritable(s.Schema); err != nil { // it may have actions that we would drop
		return err
	}
	retention, err := options.ParseInterval(s.Metadata.Configuration["delta.deletedFileRetentionDuration"])
	if err != nil {
		retention = 7 * 24 * time.Hour
	}
	expired := time.Now().Add(-retention).UnixMilli()
	store, count := s.table.Store, 0
	err = storage.Write(ctx, store, versionPrefix(s.Version)+".checkpoint.parquet", func(out io.Writer) error {
		w := parquetfile.NewRowWriter[Action](out)
		write := func(a Action) error {
			count++
			return w.Write(a)
		}
		err := errors.Join(write(Action{Protocol: &s.Protocol}), write(Action{Metadata: &s.Metadata}))
		for _, id := range slices.Sorted(maps.Keys(s.Txns)) {
			err = errors.Join(err, write(Action{Txn: new(s.Txns[id])}))
		}
		if err != nil {
			return err
		}
		err = s.Files(ctx, func(a Action) error {
			switch {
			case a.Add != nil:
				a.Add.DataChange = false
			case a.Remove.DeletionTimestamp != nil && *a.Remove.DeletionTimestamp > expired:
				a.Remove.DataChange = false
			default:
				return nil
			}
			return write(a)
		})
		return errors.Join(err, w.Close())
	})
	if errors.Is(err, storage.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return store.Replace(ctx, lastCheckpoint, fmt.Appendf(nil, `{"version":%d,"size":%d}`, s.Version, count))
}
