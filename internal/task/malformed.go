package task

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/kafka"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// badRecords is a task's file under badRecordsPath. It is created at the first record.
type badRecords struct {
	store      storage.Store
	ingestedAt time.Time
	// withholds says that a record's bytes may not be kept.
	withholds bool
	// message is the Kafka record being read, and records are all that came with it. They are nil for files.
	message *column.Message
	records []*kafka.Record

	path   string
	writer storage.Writer
}

func (b *badRecords) writeMalformed(ctx context.Context, location string, text []byte) error {
	line := map[string]any{"path": location, "record": string(text), "reason": "the record is malformed"}
	if m := b.message; m != nil {
		b.addMessage(line, m.Offset, m.Key, m.Value)
	}
	return b.write(ctx, line)
}

// writeRow takes a row as JSON, and the place of its record in the file or among the records.
func (b *badRecords) writeRow(ctx context.Context, location string, record int64, row []byte, reason string) error {
	line := map[string]any{"path": location, "record": string(row), "reason": reason}
	if b.records != nil {
		r := b.records[record]
		b.addMessage(line, r.Offset, r.Key, r.Value)
	}
	return b.write(ctx, line)
}

// addMessage leaves it to the encoder to write bytes in base64.
func (b *badRecords) addMessage(line map[string]any, offset int64, key, value []byte) {
	line["offset"] = offset
	if !b.withholds {
		line["key"] = key
		line["value"] = value
	}
}

func (b *badRecords) write(ctx context.Context, line map[string]any) (err error) {
	if b.writer == nil {
		b.path = b.ingestedAt.Format("20060102T150405") + "/bad_records/part-" + uuid.NewString() + ".json"
		if b.writer, err = b.store.Create(ctx, b.path); err != nil {
			return fmt.Errorf("%s: %w", options.BadRecordsPath.Name, err)
		}
	}
	if err := json.NewEncoder(b.writer).Encode(line); err != nil {
		return fmt.Errorf("%s: %w", options.BadRecordsPath.Name, err)
	}
	return nil
}

// commit returns the file's path, or nothing if there were no records.
func (b *badRecords) commit() (path string, err error) {
	if b.writer == nil {
		return "", nil
	}
	return b.path, b.writer.Commit()
}

func (b *badRecords) abort() {
	if b.writer != nil {
		b.writer.Abort()
	}
}
