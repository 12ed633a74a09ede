package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/schema"
)

// DataFile is a Parquet file that is ready to be added to a table.
type DataFile struct {
	Path  string `json:"path"`
	Size  int64  `json:"size"`
	Rows  int64  `json:"rows"`
	Stats string `json:"stats,omitempty"`
}

// Append is one commit that adds rows and moves an application's txn.
type Append struct {
	// TableID is the table's id, or the one to create it with.
	TableID    string
	Schema     schema.Type
	Properties map[string]string // set if the table lacks them
	Files      []DataFile
	AppID      string
	AppVersion int64
	// Check may veto the commit. It sees each snapshot that the commit would follow.
	Check func(*Snapshot) error
}

var (
	// ErrConflict says that the table changed in a way that the append cannot
	// follow. Nothing was committed, and nothing will be.
	ErrConflict = errors.New("another writer changed the table first")
	// ErrUnknown says that the append may have been committed, or may yet be.
	// Its files must stay, and the txn in the log decides.
	ErrUnknown = errors.New("the outcome of the commit is not known")
)

// Append commits after base or any later version, and returns the version that
// it took and the table as read afresh. An error that is not ErrUnknown means
// that nothing was committed.
func (t *Table) Append(ctx context.Context, base *Snapshot, a Append) (version int64, after *Snapshot, err error) {
	for s := base; ; {
		// Read the log again first: the files took a while to write.
		if s, err = t.Load(ctx, s); err != nil {
			return 0, nil, err
		}
		if err := a.follows(base, s); err != nil {
			return 0, nil, err
		}
		version = s.Version + 1
		created, err := t.create(ctx, version, a.actions(s))
		if err != nil {
			return 0, nil, err
		}
		if !created {
			continue
		}
		// The commit is out, so a signal must not keep us from learning its fate.
		if after, err = t.Load(context.WithoutCancel(ctx), s); err != nil {
			return 0, nil, fmt.Errorf("%w: %w", ErrUnknown, err)
		}
		// Log clean-up may have freed this version long ago. Then a checkpoint
		// hides our commit, and the txn does not show it.
		if after.checkpointVersion >= version && after.Txns[a.AppID].Version != a.AppVersion {
			return 0, nil, fmt.Errorf("%w: %w", ErrUnknown, ErrOvertaken)
		}
		return version, after, nil
	}
}

// ErrOvertaken joins ErrUnknown when the log has moved past the commit's version
// and no longer shows whose it was.
var ErrOvertaken = errors.New("the log has moved on")

func (a Append) follows(base, s *Snapshot) error {
	if s.Metadata.ID != base.Metadata.ID && s.Metadata.ID != a.TableID || !reflect.DeepEqual(s.Schema, base.Schema) && !reflect.DeepEqual(s.Schema, a.Schema) {
		return ErrConflict
	}
	if err := s.CheckWritable(a.Schema); err != nil {
		return err
	}
	return a.Check(s)
}

func (a Append) actions(s *Snapshot) []Action {
	now := time.Now().UnixMilli()
	var rows, size int64
	for _, f := range a.Files {
		rows, size = rows+f.Rows, size+f.Size
	}
	quoted := func(s string) json.RawMessage { return json.RawMessage(strconv.Quote(s)) }
	info := &CommitInfo{
		Timestamp: now, Operation: "STREAMING UPDATE", IsolationLevel: "Serializable", IsBlindAppend: true,
		OperationParameters: map[string]json.RawMessage{
			"outputMode": quoted("Append"), "queryId": quoted(a.AppID), "epochId": quoted(strconv.FormatInt(a.AppVersion, 10)),
		},
		OperationMetrics: map[string]string{
			"numAddedFiles":  strconv.Itoa(len(a.Files)),
			"numOutputRows":  strconv.FormatInt(rows, 10),
			"numOutputBytes": strconv.FormatInt(size, 10),
		},
		EngineInfo: "Alluvia", TxnID: uuid.NewString(),
	}
	actions := []Action{{CommitInfo: info}}
	m := s.Metadata
	if s.Exists() {
		info.ReadVersion = &s.Version
	} else {
		m = Metadata{ID: a.TableID, Format: Format{Provider: "parquet"}, CreatedTime: &now}
		actions = append(actions, Action{Protocol: protocolFor(a.Schema)})
	}
	properties := map[string]string{}
	maps.Copy(properties, a.Properties)
	maps.Copy(properties, m.Configuration)
	// A metaData action fails other engines' concurrent writes, so it needs a reason.
	if !reflect.DeepEqual(s.Schema, a.Schema) || len(properties) != len(m.Configuration) {
		text, _ := json.Marshal(a.Schema) // a Type always marshals
		m.SchemaString, m.Configuration = string(text), properties
		m.PartitionColumns = append([]string{}, m.PartitionColumns...)
		if m.Format.Options == nil {
			m.Format.Options = map[string]string{}
		}
		actions = append(actions, Action{Metadata: &m})
	}
	actions = append(actions, Action{Txn: &Txn{a.AppID, a.AppVersion, &now}})
	for _, f := range a.Files {
		actions = append(actions, Action{Add: &Add{
			Path: (&url.URL{Path: f.Path}).EscapedPath(), PartitionValues: map[string]*string{},
			Size: f.Size, ModificationTime: now, DataChange: true, Stats: &f.Stats,
		}})
	}
	return actions
}

// sends is how often a commit is sent before its outcome is given up as unknown.
const sends = 3

// create writes one version, and reports whether that version is ours. After
// any failure it reads the version back: even "exists" may be the echo of our
// own write. While the version is absent it sends the same bytes again, because
// the first write may still land.
func (t *Table) create(ctx context.Context, version int64, actions []Action) (bool, error) {
	var data bytes.Buffer
	lines := json.NewEncoder(&data)
	for _, a := range actions {
		if err := lines.Encode(a); err != nil {
			return false, err
		}
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	ctx = context.WithoutCancel(ctx)
	var failure error
	for range sends {
		if failure = storage.WriteBytes(ctx, t.Store, commitPath(version), data.Bytes()); failure == nil {
			return true, nil
		}
		if found, err := storage.Read(ctx, t.Store, commitPath(version)); err == nil {
			return bytes.Equal(found, data.Bytes()), nil // the txnId makes them unique
		}
	}
	return false, fmt.Errorf("%w; the next run finds out: %w", ErrUnknown, failure)
}
