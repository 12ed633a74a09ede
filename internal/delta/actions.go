// Package delta reads and writes the Delta log: actions, checkpoints, table
// features and commits.
package delta

import (
	"encoding/json"
	"net/url"
)

// Action is one line of a commit, or one row of a checkpoint. One field is set.
// Optional values are pointers, since parquet-go writes a zero as NULL.
type Action struct {
	CommitInfo *CommitInfo `json:"commitInfo,omitempty" parquet:"-"`
	Txn        *Txn        `json:"txn,omitempty" parquet:"txn,optional"`
	Add        *Add        `json:"add,omitempty" parquet:"add,optional"`
	Remove     *Remove     `json:"remove,omitempty" parquet:"remove,optional"`
	Metadata   *Metadata   `json:"metaData,omitempty" parquet:"metaData,optional"`
	Protocol   *Protocol   `json:"protocol,omitempty" parquet:"protocol,optional"`
}

// Protocol says what a table's readers and writers must support.
type Protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion" parquet:"minReaderVersion"`
	MinWriterVersion int32    `json:"minWriterVersion" parquet:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero" parquet:"readerFeatures,optional,list"`
	WriterFeatures   []string `json:"writerFeatures,omitzero" parquet:"writerFeatures,optional,list"`
}

// Metadata is a table's identity, schema and properties.
type Metadata struct {
	ID               string            `json:"id" parquet:"id"`
	Name             *string           `json:"name,omitempty" parquet:"name,optional"`
	Description      *string           `json:"description,omitempty" parquet:"description,optional"`
	Format           Format            `json:"format" parquet:"format"`
	SchemaString     string            `json:"schemaString" parquet:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	Configuration    map[string]string `json:"configuration" parquet:"configuration"`
	CreatedTime      *int64            `json:"createdTime,omitempty" parquet:"createdTime,optional"`
}

// Format names the data files' format.
type Format struct {
	Provider string            `json:"provider" parquet:"provider"`
	Options  map[string]string `json:"options" parquet:"options"`
}

// Add puts a data file into the table.
type Add struct {
	Path             string             `json:"path" parquet:"path"`
	PartitionValues  map[string]*string `json:"partitionValues" parquet:"partitionValues"`
	Size             int64              `json:"size" parquet:"size"`
	ModificationTime int64              `json:"modificationTime" parquet:"modificationTime"`
	DataChange       bool               `json:"dataChange" parquet:"dataChange"`
	Stats            *string            `json:"stats,omitempty" parquet:"stats,optional"`
	Tags             map[string]*string `json:"tags,omitempty" parquet:"tags,optional"`
}

// Remove takes a data file out of the table.
type Remove struct {
	Path                 string             `json:"path" parquet:"path"`
	DeletionTimestamp    *int64             `json:"deletionTimestamp,omitempty" parquet:"deletionTimestamp,optional"`
	DataChange           bool               `json:"dataChange" parquet:"dataChange"`
	ExtendedFileMetadata *bool              `json:"extendedFileMetadata,omitempty" parquet:"extendedFileMetadata,optional"`
	PartitionValues      map[string]*string `json:"partitionValues,omitempty" parquet:"partitionValues,optional"`
	Size                 *int64             `json:"size,omitempty" parquet:"size,optional"`
}

// Txn records how far an application has got.
type Txn struct {
	AppID       string `json:"appId" parquet:"appId"`
	Version     int64  `json:"version" parquet:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitempty" parquet:"lastUpdated,optional"`
}

// CommitInfo describes a commit. Its form is free, so what may vary between
// engines is left as JSON.
type CommitInfo struct {
	Timestamp           int64                      `json:"timestamp"`
	Operation           string                     `json:"operation"`
	OperationParameters map[string]json.RawMessage `json:"operationParameters"`
	ReadVersion         *int64                     `json:"readVersion,omitempty"`
	IsolationLevel      string                     `json:"isolationLevel,omitempty"`
	IsBlindAppend       bool                       `json:"isBlindAppend"`
	OperationMetrics    map[string]string          `json:"operationMetrics,omitempty"`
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
