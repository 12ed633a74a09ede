package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

const (
	logFolder      = "_delta_log"
	lastCheckpoint = logFolder + "/_last_checkpoint"
)

func versionPrefix(version int64) string { return fmt.Sprintf("%s/%020d", logFolder, version) }

func commitPath(version int64) string { return versionPrefix(version) + ".json" }

var logName = regexp.MustCompile(`^` + logFolder + `/(\d{20})\.(?:(json)|checkpoint\.(?:\d{10}\.(\d{10})\.)?parquet|(checkpoint\.[0-9a-f-]{36}\.\w+))$`)

// listing is what the log's folder holds from some version on.
type listing struct {
	commits map[int64]storage.Object
	// checkpoint has the parts of the newest whole checkpoint.
	checkpoint        []storage.Object
	checkpointVersion int64 // -1 for none
	latest            int64 // -1 for none
	hasV2             bool
}

func (t *Table) list(ctx context.Context, from int64) (listing, error) {
	l := listing{commits: map[int64]storage.Object{}, checkpointVersion: -1, latest: -1}
	files, err := storage.ListFiles(ctx, t.Store, logFolder, versionPrefix(from))
	parts := map[[2]int64][]storage.Object{}
	for _, f := range files {
		m := logName.FindStringSubmatch(f.Path)
		if m == nil {
			continue
		}
		version, _ := strconv.ParseInt(m[1], 10, 64)
		switch {
		case m[2] != "":
			l.commits[version], l.latest = f, max(l.latest, version)
		case m[4] != "":
			l.hasV2 = true
		case f.Size > 0:
			total, _ := strconv.ParseInt(m[3], 10, 64)
			set := [2]int64{version, total}
			parts[set] = append(parts[set], f)
			if int64(len(parts[set])) >= total && version > l.checkpointVersion {
				l.checkpoint, l.checkpointVersion, l.latest = parts[set], version, max(l.latest, version)
			}
		}
	}
	return l, err
}

// hint returns the version that _last_checkpoint names, or 0. The file may be
// missing, stale or broken, so it only ever shortens a listing.
func (t *Table) hint(ctx context.Context) (int64, error) {
	data, err := storage.Read(ctx, t.Store, lastCheckpoint)
	var last struct{ Version int64 }
	if errors.Is(err, storage.ErrNotExist) || err == nil && json.Unmarshal(data, &last) != nil {
		return 0, nil
	}
	return max(last.Version, 0), err
}

// Commit returns the actions of one version.
func (t *Table) Commit(ctx context.Context, version int64) ([]Action, error) {
	data, err := storage.Read(ctx, t.Store, commitPath(version))
	if err != nil {
		return nil, err
	}
	var actions []Action
	for lines := json.NewDecoder(bytes.NewReader(data)); ; {
		var a Action
		switch err := lines.Decode(&a); {
		case errors.Is(err, io.EOF) && len(actions) > 0:
			return actions, nil
		case err != nil:
			return nil, fmt.Errorf("%s is damaged (%w): put back a good copy", t.Store.Location(commitPath(version)), err)
		}
		actions = append(actions, a)
	}
}

// History calls visit for each commit from one version to another that log
// clean-up has left. It reports whether that was all of them.
func (t *Table) History(ctx context.Context, from, to int64, visit func(version int64, actions []Action)) (whole bool, err error) {
	if from > to {
		return true, nil
	}
	l, err := t.list(ctx, from)
	if err != nil {
		return false, err
	}
	seen := int64(0)
	for _, version := range slices.Sorted(maps.Keys(l.commits)) {
		if version > to {
			break
		}
		actions, err := t.Commit(ctx, version)
		if errors.Is(err, storage.ErrNotExist) {
			continue
		}
		if err != nil {
			return false, err
		}
		visit(version, actions)
		seen++
	}
	return seen == to-from+1, nil
}
