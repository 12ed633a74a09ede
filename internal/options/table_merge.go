package options

// The options that keep a table current from change data.
var (
	MergeKey = declare(merging, list, Spec{
		Name: "mergeKey", Flag: "merge-key", Reads: true,
		Help: "Keep one row for each value of these columns: that of the [latest event](merge.md).",
	})
	SequenceBy = declare(merging, list, Spec{
		Name: "sequenceBy", Flag: "sequence-by", Reads: true, partOf: "mergeKey",
		Help: "The columns that say which of a key's events is the latest. Without them, and for ties, the source's own order does.",
	})
	DeleteWhen = declare(merging, text, Spec{
		Name: "deleteWhen", Flag: "delete-when", Reads: true, partOf: "mergeKey",
		Help: "An event deletes its key's row if this condition on the source's columns is true.",
	})
	CDC = declare(merging, oneOf(DMS), Spec{
		Name: "cdc", Flag: "cdc", Reads: true, partOf: "mergeKey",
		Help: "The sender of the change data. With [`dms`](merge.md#aws-dms), files go by their names, and `Op` says what a row does.",
	})
	TombstoneRetention = declare(merging, interval, Spec{
		Name: "tombstoneRetention", partOf: "mergeKey",
		Help: "Forget a delete this long after it was loaded. An older event that comes after that brings the row back. By default none is forgotten.",
	})
)

// The columns that hold a row's place among the files of a stream that merges.
const (
	SourceModified = "_source_modified"
	SourceRow      = "_source_row"
)

// DMS is a value of cdc.
const DMS = "dms"
