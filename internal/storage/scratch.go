package storage

import (
	"errors"
	"os"
)

// Scratch returns a file with no name, which is gone once it is closed. It lies
// in the given folder, or the system's temporary one, or, where neither can be
// written to, in memory.
func Scratch(folder string) (f *os.File, err error) {
	for _, dir := range []string{folder, os.TempDir()} {
		if f, err = os.CreateTemp(dir, "alluvia-*"); err == nil {
			_ = os.Remove(f.Name()) // someone else may have been quicker
			return f, nil
		}
	}
	f, memoryErr := memoryFile()
	if memoryErr != nil {
		return nil, errors.Join(advise(err), memoryErr)
	}
	return f, nil
}
