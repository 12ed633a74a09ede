package discovery

import (
	"path"
	"slices"
	"strings"
)

// Ready is the value of readyMarker: NAME and an ending, or the name of a file
// that speaks for its folder. It may be empty.
type Ready string

// markerEndings are those of files that say something about a delivery and are no part of it.
var markerEndings = []string{".done", ".ok", ".ready", ".success", ".md5", ".md5sum", ".sha1", ".sha256", ".sha256sum", ".sha512", ".crc", ".cksum"}

var markerNames = []string{"_success", "md5sums", "sha1sums", "sha256sums", "sha512sums"}

// IsMarker reports whether a file's name is that of a marker or a checksum.
func (r Ready) IsMarker(name string) bool {
	lower := strings.ToLower(name)
	ending, each := strings.CutPrefix(string(r), "NAME")
	return each && strings.HasSuffix(name, ending) || name == string(r) || slices.Contains(markerEndings, path.Ext(lower)) || slices.Contains(markerNames, lower)
}

// Markers returns the paths of which any one shows that a file is ready. A folder's
// marker may stand above key=value folders, where Spark puts it.
func (r Ready) Markers(file string) []string {
	if ending, each := strings.CutPrefix(string(r), "NAME"); each {
		return slices.Compact([]string{file + ending, strings.TrimSuffix(file, path.Ext(file)) + ending})
	}
	var paths []string
	for folder := path.Dir(file); ; folder = path.Dir(folder) {
		if paths = append(paths, path.Join(folder, string(r))); !strings.Contains(path.Base(folder), "=") {
			return paths
		}
	}
}
