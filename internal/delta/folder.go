package delta

import (
	"context"
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

var errForeign = errors.New("a foreign file")

// CheckFolder refuses to start a table among other files, which any engine's VACUUM would delete.
// Hidden ones do not count, and nor does what a first run that was killed has left.
func (s *Snapshot) CheckFolder(ctx context.Context) error {
	if s.Exists() {
		return nil
	}
	var found string
	enter := func(o storage.Object) bool {
		if path.Base(o.Path) == LogFolder && o.Path != LogFolder { // Another table's files may have our names.
			found = o.Path
		}
		return found == "" && !IsHidden(o.Path) && o.Path != "lost+found"
	}
	err := s.table.Store.List(ctx, storage.Query{Enter: enter}, func(o storage.Object) error {
		if IsOurs(o.Path) || IsHidden(o.Path) {
			return nil
		}
		found = o.Path
		return errForeign
	})
	switch {
	case found != "":
		advice := "check that SOURCE comes before TABLE, and choose a folder that is empty"
		if strings.HasSuffix(strings.ToLower(found), ".parquet") {
			advice += "; or have Spark CONVERT TO DELTA first"
		}
		return options.Usagef("%s has no Delta log and holds other files, such as %s, which a new table would hide and VACUUM would delete: %s",
			s.table.Store.Location(""), storage.Text(found), advice)
	case errors.Is(err, storage.ErrNotExist):
		return nil
	}
	return err
}

// IsHidden reports whether engines pass over a name in a table's folder.
func IsHidden(p string) bool {
	name := path.Base(p)
	return name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=")
}

// FilePrefix starts the names of Alluvia's data files.
const FilePrefix = "part-alluvia-"

var ourName = regexp.MustCompile(`(^|/)(` + FilePrefix + `[0-9a-f-]{36}(\.\w+)?\.parquet|\.alluvia-[0-9a-f-]{36}\.tmp)$`)

// IsOurs reports whether a path is that of one of Alluvia's data files, or of one that was never finished.
func IsOurs(p string) bool { return strings.Contains(p, "alluvia-") && ourName.MatchString(p) }
