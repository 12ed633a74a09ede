package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/parquetfile"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// checkpoint is one of any kind: classic, in parts, or of the second version with sidecars.
type checkpoint struct {
	version int64 // -1 for none
	parts   []storage.Object
}

// errBadCheckpoint marks a checkpoint that another, or the commits, may stand in for.
var errBadCheckpoint = errors.New("put back a good copy of the checkpoint, or the commits before it")

func (t *Table) readCheckpoint(ctx context.Context, c checkpoint, detail Detail, visit func(Action) error) error {
	var visitErr error
	scanner, parts := parquetfile.NewScanner(false), c.parts
	take := func(a Action) error {
		if a.Sidecar == nil {
			visitErr = visit(a)
		} else if detail != NoFiles {
			name := LogFolder + "/_sidecars/" + path.Base(StorePath(a.Sidecar.Path))
			parts = append(parts[:len(parts):len(parts)], storage.Object{Path: name, Version: storage.Version{Size: a.Sidecar.Size}})
		}
		return visitErr
	}
	for i := 0; i < len(parts); i++ {
		var err error
		if strings.HasSuffix(parts[i].Path, ".json") {
			err = t.readLines(ctx, parts[i].Path, detail, take)
		} else {
			rows := checkpointRows{detail: detail, location: t.Store.Location(parts[i].Path), visit: take}
			err = scanner.Scan(ctx, t.Store, parts[i], rows.keeps, rows.read)
		}
		switch {
		case visitErr != nil:
			return visitErr
		case errors.Is(err, parquetfile.ErrDamaged), errors.Is(err, errDamagedLines), errors.Is(err, storage.ErrNotExist) && i >= len(c.parts):
			return fmt.Errorf("%s: %w", err.Error(), errBadCheckpoint)
		case err != nil:
			return err
		}
	}
	return nil
}

// checkpointRows makes actions of a checkpoint's columns, by way of their JSON.
type checkpointRows struct {
	detail   Detail
	location string
	visit    func(Action) error
	composer column.Composer
}

func (c *checkpointRows) keeps(path []*column.Vector) bool {
	switch path[0].Name {
	case "txn", "metaData", "protocol", "domainMetadata":
		return c.detail == NoFiles
	case "sidecar":
		return c.detail != NoFiles
	case "add", "remove":
		field := path[min(1, len(path)-1)].Name
		heavy := strings.HasPrefix(field, "stats") || field == "tags"
		return c.detail != NoFiles && field != "partitionValues_parsed" && (!heavy || c.detail == Everything && path[0].Name == "add")
	}
	return false
}

func (c *checkpointRows) read(v *column.Vector, _ int) error {
	var line []byte
	for _, kind := range v.Fields {
		err := kind.Records(len(kind.Owners), &c.composer, func(r *column.Record) error {
			line = append(column.AppendQuoted(append(line[:0], '{'), kind.Name), ':')
			line = append(appendPresent(line, r, r.Values, false), '}')
			var a Action
			if err := json.Unmarshal(line, &a); err != nil {
				return fmt.Errorf("%s %w (%w)", c.location, parquetfile.ErrDamaged, err)
			}
			if add := a.Add; add != nil && add.ParsedStats != nil {
				add.Stats, add.ParsedStats = cmp.Or(add.Stats, new(string(add.ParsedStats))), nil
			}
			return c.visit(a)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// appendPresent appends an object's JSON without the fields that are null. The entries of maps stay.
func appendPresent(dst []byte, r *column.Record, v []column.Value, stats bool) []byte {
	dst = append(dst, '{')
	for member := range column.Children(v) {
		key := r.Bytes(member[0].Key)
		if member[0].Kind == column.Null {
			continue
		}
		if dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		switch dst = append(column.AppendQuoted(dst, string(key)), ':'); {
		case member[0].Kind == column.String:
			dst = column.AppendQuoted(dst, string(r.Bytes(member[0].Text)))
		case member[0].Kind == column.Object && (stats || string(key) == "stats_parsed"):
			dst = appendPresent(dst, r, member, true)
		default:
			dst = column.AppendStrict(dst, r.Bytes(member[0].Text))
		}
	}
	return append(dst, '}')
}

// CheckpointVersion returns that of the newest checkpoint, or 0.
func (s *Snapshot) CheckpointVersion() int64 { return max(s.checkpoint.version, 0) }
