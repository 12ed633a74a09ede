package apptest

import "testing"

// Seeds returns how many of so many seeds a property test tries. With -short, as under the race detector, that is a tenth.
func Seeds(count uint64) uint64 {
	if testing.Short() {
		return max(count/10, 1)
	}
	return count
}
