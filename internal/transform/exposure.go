package transform

import (
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/expr"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file says what a select list leaves out. It goes by the list's text alone, so it also holds for fields that have no column.

// Mask returns nil if nothing is left out.
func (s *Spec) Mask() column.Mask {
	if s.list == nil || s.isStored(nil) {
		return nil
	}
	return s.exposure
}

func (s *Spec) exposure(place schema.Trail) column.Exposure {
	isPartlyStored := func(item expr.Plain) bool {
		return place.Overlaps(item.Path) && !slices.ContainsFunc(item.Except, place.Within)
	}
	switch {
	case place[0].Added && isMetadata(place[0]), s.isStored(place):
		return column.Stored
	case slices.ContainsFunc(s.reads, place.Overlaps), slices.ContainsFunc(s.plain, isPartlyStored):
		return column.Concealed
	}
	return column.Unread
}

// isStored reports whether all of the value at a place is selected as it is.
func (s *Spec) isStored(place schema.Trail) bool {
	return s.list == nil || slices.ContainsFunc(s.plain, func(item expr.Plain) bool {
		return place.Within(item.Path) && !slices.ContainsFunc(item.Except, place.Overlaps)
	})
}

// selectable are the columns of a Kafka record that are the source's, although Alluvia fills them.
var selectable = slices.DeleteFunc(slices.Concat(schema.Envelope(true), schema.Envelope(false)), func(f schema.Field) bool {
	isAskedFor := f.Is(schema.MessageTime) || f.Is(schema.TimestampType)
	return isAskedFor || slices.Contains([]string{schema.Topic, schema.Partition, schema.Offset}, "_"+strings.TrimPrefix(f.Name, "_"))
})

// isMetadata reports whether a column is one of Alluvia's that a table has whatever is selected.
func isMetadata(f schema.Field) bool {
	return f.Own() && !slices.ContainsFunc(selectable, func(s schema.Field) bool { return s.Is(f.Name) && s.Type.Kind == f.Type.Kind })
}

// ExposureAt takes a path of some source columns, as a schema hint has it.
func (s *Spec) ExposureAt(source schema.Type, path string) column.Exposure {
	mask := s.Mask()
	if mask == nil {
		return column.Stored
	}
	return mask(trailOf(source, path))
}
