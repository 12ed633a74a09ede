package repair

import (
	"slices"

	"github.com/alluvia-dev/alluvia/internal/transform"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file asks the expressions of a table's streams what a change of schema means for them.

// expressions returns nil if the stream has none. Wrong ones are its own to report.
func (s streamState) expressions() *transform.Spec {
	spec, err := transform.Parse(s.options)
	if err != nil || spec.IsEmpty() {
		return nil
	}
	return spec
}

// readsAny reports whether some stream's expressions depend on one of the paths.
func readsAny(streams []streamState, table schema.Type, paths []string) bool {
	return slices.ContainsFunc(streams, func(s streamState) bool {
		spec := s.expressions()
		return spec != nil && slices.ContainsFunc(paths, func(path string) bool { return spec.Reads(table, path) })
	})
}

// keepsResults reports whether all streams' expressions would make the same of the same values under a wider column.
func keepsResults(streams []streamState, table schema.Type, path string, wider schema.Type) bool {
	return !slices.ContainsFunc(streams, func(s streamState) bool {
		spec := s.expressions()
		if spec == nil || s.isSuperseded {
			return false
		}
		return !spec.KeepsResults(s.memory.ColumnsRead(table, s.options), table, path, wider)
	})
}
