// Package dms has the conventions of the files that AWS Database Migration Service writes for a table.
package dms

import (
	"path"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/options"
)

// Op is the first column of a change file. A file of the full load may lack it.
const Op = "Op"

// These are conditions in SQL.
const (
	IsKnownOp = Op + " IN ('I', 'U', 'D')"
	isDelete  = Op + " = 'D'"
)

// IsSender reports whether a stream's files come from DMS.
func IsSender(set options.Set) bool { return options.CDC.Get(set) == options.DMS }

// IsFullLoad reports whether a file has the table's rows as they were at the start. The others are named by their time.
func IsFullLoad(location string) bool { return strings.HasPrefix(path.Base(location), "LOAD") }

// WithImplied returns a stream's options with those that DMS implies, and that a user has not given.
func WithImplied(set options.Set) options.Set {
	if !IsSender(set) {
		return set
	}
	if !options.DeleteWhen.In(set) {
		set = set.With(options.DeleteWhen.Spec, isDelete)
	}
	if !options.Select.In(set) {
		set = set.With(options.Select.Spec, "* EXCEPT ("+Op+")")
	}
	return set
}
