package schema

import (
	"regexp"
	"strconv"
)

// This file names the fields of a union as Spark does: member0, member1 and so on. Such a field's key is its
// branch's type, so a number stays with its branch wherever a later schema puts that.

// BranchName returns the name of the field for the branch at a position.
func BranchName(position int) string { return "member" + strconv.Itoa(position) }

var branchName = regexp.MustCompile(`^member\d+$`)

// TakesPosition reports whether f is fed by whichever branch has its number, since nothing says what type it is for.
func (f Field) TakesPosition() bool { return branchName.MatchString(f.Key().Name) }

// KeepsBranch reports whether f has a number for its name, and is fed by one type of branch at any position.
func (f Field) KeepsBranch() bool { return branchName.MatchString(f.Name) && !f.TakesPosition() }

// numberBranch names a new field after its branch's position, or after the next number that is free.
func numberBranch(f *Field, taken map[string]bool) {
	position := f.Branch - 1
	for taken[BranchName(position)] {
		position++
	}
	f.Name = BranchName(position)
	f.Branch = 0
	taken[f.Name] = true
}
