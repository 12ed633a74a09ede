// Package delta reads and writes the Delta log: actions, checkpoints, table
// features and commits.
package delta

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// Action is one line of a commit, or one row of a checkpoint. One field is set.
type Action struct {
	CommitInfo *CommitInfo `json:"commitInfo,omitempty"`
	Txn        *Txn        `json:"txn,omitempty"`
	Add        *Add        `json:"add,omitempty"`
	Remove     *Remove     `json:"remove,omitempty"`
	ChangeFile *ChangeFile `json:"cdc,omitempty"`
	Metadata   *Metadata   `json:"metaData,omitempty"`
	Protocol   *Protocol   `json:"protocol,omitempty"`
	Domain     *Domain     `json:"domainMetadata,omitempty"`
	Sidecar    *Sidecar    `json:"sidecar,omitempty"`
}

// Protocol says what a table's readers and writers must support.
type Protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion"`
	MinWriterVersion int32    `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero"`
	WriterFeatures   []string `json:"writerFeatures,omitzero"`
}

// Metadata is a table's identity, schema and properties.
type Metadata struct {
	ID               string            `json:"id"`
	Name             *string           `json:"name,omitempty"`
	Description      *string           `json:"description,omitempty"`
	Format           Format            `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
	CreatedTime      *int64            `json:"createdTime,omitempty"`
}

// Format names the data files' format.
type Format struct {
	Provider string            `json:"provider"`
	Options  map[string]string `json:"options"`
}

// File is what an add and a remove share.
type File struct {
	Path             string          `json:"path"`
	DataChange       bool            `json:"dataChange"`
	DeletionVector   *DeletionVector `json:"deletionVector,omitempty"`
	BaseRowID        *int64          `json:"baseRowId,omitempty"`
	RowCommitVersion *int64          `json:"defaultRowCommitVersion,omitempty"`
}

// Partition gives the partition columns' values by their physical names. A nil is NULL.
type Partition map[string]*string

// Key returns text that is the same for equal partitions.
func (p Partition) Key() string {
	var key []byte
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if value := p[name]; value != nil && *value != "" {
			key = fmt.Appendf(key, "%q=%q,", name, *value)
		}
	}
	return string(key)
}

// Value returns that of a partition column as column.JSONValue gives it, or nil for NULL.
func (p Partition) Value(name string, t schema.Type) any {
	text := p[name]
	if text == nil || *text == "" {
		return nil
	}
	return column.JSONValue(t, *text)
}

// Add puts a data file into the table.
type Add struct {
	File
	PartitionValues    Partition          `json:"partitionValues"`
	Size               int64              `json:"size"`
	ModificationTime   int64              `json:"modificationTime"`
	Stats              *string            `json:"stats,omitempty"`
	Tags               map[string]*string `json:"tags,omitempty"`
	ClusteringProvider *string            `json:"clusteringProvider,omitempty"`
	// Only checkpoints have these two, which say the same with types.
	ParsedStats     json.RawMessage `json:"stats_parsed,omitempty"`
	ParsedPartition json.RawMessage `json:"partitionValues_parsed,omitempty"`
}

// Remove takes a data file out of the table.
type Remove struct {
	File
	DeletionTimestamp    *int64    `json:"deletionTimestamp,omitempty"`
	ExtendedFileMetadata *bool     `json:"extendedFileMetadata,omitempty"`
	PartitionValues      Partition `json:"partitionValues,omitzero"`
	Size                 *int64    `json:"size,omitempty"`
}

// Since reports whether the file was removed after a time.
func (r *Remove) Since(t time.Time) bool {
	return r.DeletionTimestamp != nil && *r.DeletionTimestamp > t.UnixMilli()
}

// File returns that of an add or a remove, or nil.
func (a Action) File() *File {
	switch {
	case a.Add != nil:
		return &a.Add.File
	case a.Remove != nil:
		return &a.Remove.File
	}
	return nil
}

// Domain is what a feature or an application keeps in the log.
type Domain struct {
	Domain        string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

// Sidecar names a file that holds some of a checkpoint's adds and removes.
type Sidecar struct {
	Path string `json:"path"`
	Size int64  `json:"sizeInBytes"`
}

// Txn records how far an application has got.
type Txn struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitempty"`
}

// CommitInfo describes a commit. Its form is free, so what may vary between
// engines is left as JSON.
type CommitInfo struct {
	Timestamp           int64                      `json:"timestamp"`
	InCommitTimestamp   int64                      `json:"inCommitTimestamp,omitempty"`
	Operation           string                     `json:"operation"`
	OperationParameters map[string]json.RawMessage `json:"operationParameters"`
	ReadVersion         *int64                     `json:"readVersion,omitempty"`
	IsolationLevel      string                     `json:"isolationLevel,omitempty"`
	IsBlindAppend       bool                       `json:"isBlindAppend"`
	OperationMetrics    map[string]string          `json:"operationMetrics,omitempty"`
	Tags                map[string]string          `json:"tags,omitempty"`
	EngineInfo          string                     `json:"engineInfo,omitempty"`
	TxnID               string                     `json:"txnId,omitempty"`
}

// UnmarshalJSON keeps the values that have the expected types and ignores the rest.
func (c *CommitInfo) UnmarshalJSON(data []byte) error {
	type plain CommitInfo
	_ = json.Unmarshal(data, (*plain)(c))
	return nil
}

// StorePath returns the path in the table's store for a path in the log.
func StorePath(logPath string) string {
	if u, err := url.Parse(logPath); err == nil && u.Scheme == "file" {
		return u.Path
	}
	if path, err := url.PathUnescape(logPath); err == nil {
		return path
	}
	return logPath
}

// AppPrefix starts the appId of each of Alluvia's streams.
const AppPrefix = "alluvia:"

// Undoes reports whether a commit is one that takes rows away and keeps the txn that vouches for them. c may be nil.
func (c *CommitInfo) Undoes() bool {
	return c != nil && (c.Operation == "RESTORE" || strings.Contains(c.Operation, "REPLACE TABLE"))
}

// RestoredVersion returns the version that a RESTORE went back to, or -1 if the commit does not say.
func (c *CommitInfo) RestoredVersion() int64 {
	version, err := strconv.ParseInt(strings.Trim(string(c.OperationParameters["version"]), `"`), 10, 64)
	if err != nil {
		return -1
	}
	return version
}
