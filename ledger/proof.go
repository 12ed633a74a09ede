package ledger

import (
	"fmt"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/options"
)

// This file says whether a source file may be destroyed.

// Omitted says which kinds of a file's content its load has left out.
type Omitted struct {
	// Parts are sheets, members of an archive, or further lists in an envelope.
	Parts bool `json:"parts,omitempty" parquet:"parts"`
	// Margins is text around the records that was too long to keep.
	Margins bool `json:"margins,omitempty" parquet:"margins"`
	// Records were malformed and dropped, with no badRecordsPath to take them.
	Records bool `json:"records,omitempty" parquet:"records"`
	// Fields were dropped by the evolution mode none.
	Fields bool `json:"fields,omitempty" parquet:"fields"`
	// LateRows were dropped by dropLateRows. They may have been no repeats.
	LateRows bool `json:"lateRows,omitempty" parquet:"lateRows"`
	// Repeats were dropped for rows that the table may have lost since.
	Repeats bool `json:"repeats,omitempty" parquet:"repeats"`
	// Withheld is text that had no column, and was not kept since it may hold what a select list leaves out.
	Withheld bool `json:"withheld,omitempty" parquet:"withheld"`
	// Unknown says that format version 1 did not record what was left out. Reading the file again
	// settles that, or shows that it is now read Otherwise than it was.
	Unknown   bool `json:"unknown,omitempty" parquet:"unknown"`
	Otherwise bool `json:"otherwise,omitempty" parquet:"otherwise"`
}

// Loss says how the table came to lack rows that a stream had committed.
type Loss struct {
	// Cause is the operation in the table's log, or one of the two below.
	Cause string `json:"cause" parquet:"cause,dict"`
	// Version is the table's, at that operation.
	Version int64 `json:"version" parquet:"version"`
}

// The causes of a Loss that are no operations.
const (
	// Overwritten says that another writer put its commit in the place of the stream's.
	Overwritten = "overwritten"
	// Unexplained says that rows are missing, and the log no longer shows why.
	Unexplained = "unexplained"
)

// Event describes the cause, as the subject of a sentence.
func (l Loss) Event() string {
	switch l.Cause {
	case Overwritten:
		return fmt.Sprintf("a writer that overwrote table version %d", l.Version)
	case Unexplained:
		return fmt.Sprintf("something before table version %d that the log no longer shows", l.Version)
	}
	return fmt.Sprintf("%s at table version %d", l.Cause, l.Version)
}

// Lacks says what of a loaded file's content is neither in the table nor in the ledger. It is
// empty if all is there, and only then may the file be deleted. Repeats count as there, and so do
// rows that a user has deleted. The answer holds while CheckHistory passes and nothing is Unproven.
func (e *Entry) Lacks() string {
	if e.Loss == (Loss{}) && e.Load.Omitted == (Omitted{}) {
		return ""
	}
	var lacks []string
	for _, kind := range []struct {
		is   bool
		what string
	}{
		{e.Loss != Loss{}, "its rows, which " + e.Loss.Event() + " took away"},
		{e.Load.Omitted.Parts, "its parts that were not loaded"},
		{e.Load.Omitted.Margins, "the text around its records, which is too long for the ledger"},
		{e.Load.Omitted.Records, "its malformed records, which were dropped"},
		{e.Load.Omitted.Fields, "its fields that the schema lacks"},
		{e.Load.Omitted.LateRows, "its late rows, which were dropped"},
		{e.Load.Omitted.Repeats, "some of the rows that its repeats were dropped for"},
		{e.Load.Omitted.Withheld, "its misfits, malformed records or margins, which may show what --select leaves out"},
		{e.Load.Omitted.Unknown, "whatever an earlier release left out of it"},
		{e.Load.Omitted.Otherwise, "the rows that it gives under the stream's present options"},
	} {
		if kind.is {
			lacks = append(lacks, kind.what)
		}
	}
	return strings.Join(lacks, ", and ")
}

// Retained says why cleanSource leaves a loaded file in the source under some options. It is empty if it does not.
func (e *Entry) Retained(set options.Set) string {
	if e.Lacks() == "" || options.CleanSource.Get(set) != Delete || options.DeleteIncomplete.Get(set) {
		return ""
	}
	return fmt.Sprintf("it is not deleted, since the table lacks %s; %s=true deletes it all the same", e.Lacks(), options.DeleteIncomplete.Name)
}
