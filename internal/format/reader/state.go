package reader

import (
	"github.com/alluvia-dev/alluvia/internal/compression"
	"github.com/alluvia-dev/alluvia/internal/format/leftout"
	"github.com/alluvia-dev/alluvia/internal/habit"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// State is what the layers that read one file share. The members of an archive add to the same one.
type State struct {
	// File is the file's path under the source, for advice. A member of an archive has the archive's.
	File string
	// Member is the name of the archive's member that is being read.
	Member string
	// End is that of the Input. If it is not 0, the window counts in Lines those that end in the range.
	End, Lines int64
	// Known is how the stream's earlier files were written, and Found how this one is.
	Known, Found habit.Habits
	// Dialect describes how the records are written, and Packing continues it with what is around them, as in ", gzip".
	Dialect, Packing string
	// Commas says that they separate the fields, and so are no decimal marks.
	Commas  bool
	Margins leftout.Margins
	Unread  leftout.Unread
	Meter   compression.Meter

	// Cursor is set by a reader of lines before it gives a malformed record to the Builder.
	Cursor interface{ CurrentLine() int64 }

	malformations []Malformation
}

// Reset makes s ready for the next file, which may unpack to so many times its size.
func (s *State) Reset(unpackRatio int64) {
	s.Margins.Reset()
	*s = State{Margins: s.Margins, Meter: compression.Meter{Ratio: unpackRatio}}
}

// Advice returns the words that give an option a value for this file alone.
func (s *State) Advice(option *options.Spec, value string) string {
	return option.Advice(s.File, value)
}

// Report is what a Reader found out about a file.
type Report struct {
	Extent
	// Dialect describes how the file is written.
	Dialect string       `json:"dialect,omitempty"`
	Habits  habit.Habits `json:"habits,omitzero"`
	// Commas says that they separate its fields.
	Commas bool `json:"commas,omitempty"`
	// Margins is the text around its records, such as a title, comments and an envelope's
	// other members. MarginsCut says that there was more than the 4 KiB that it holds.
	Margins    string `json:"margins,omitempty"`
	MarginsCut bool   `json:"marginsCut,omitempty"`
	// Unread names its parts that have data and were not loaded, such as sheets or members.
	// Without it and MarginsCut, all of the file's content has gone to the Builder or is in Margins.
	Unread string `json:"unread,omitempty"`
	// Malformations describe its first malformed records.
	Malformations []Malformation `json:"malformations,omitempty"`
	// Lines is how many lines end in a range that is not its file's last.
	Lines int64 `json:"lines,omitempty"`
}

// Report returns what has been found out about the file.
func (s *State) Report(extent Extent) Report {
	report := Report{Extent: extent, Dialect: s.Dialect + s.Packing, Habits: s.Found, Commas: s.Commas, Unread: s.Unread.String()}
	report.Margins, report.MarginsCut = s.Margins.Result()
	report.Malformations = s.malformations
	report.Lines = s.Lines
	return report
}
