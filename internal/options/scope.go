package options

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// This file has the options for some files, which are written KEY[GLOB]=VALUE. In a Set the key is NAME[GLOB].

// scopedKey matches KEY[GLOB] at the start of a pair. The glob may have escapes, and brackets of its own.
var scopedKey = regexp.MustCompile(`(?s)^[^=\[]*\[(?:\\.|\[(?:\\.|[^\]\\])*\]|[^\[\]\\])*\]`)

// cutPair is strings.Cut at the = that ends a key, which is none of those in its glob.
func cutPair(pair string) (key, value string, found bool) {
	key = scopedKey.FindString(pair)
	rest, value, found := strings.Cut(pair[len(key):], "=")
	return key + rest, value, found
}

// cutScope splits a key into the option's name and its glob, which is empty if it has none.
func cutScope(key string) (name, glob string) {
	name, glob, _ = strings.Cut(key, "[")
	return name, strings.TrimSuffix(glob, "]")
}

func isScoped(key string) bool { return strings.Contains(key, "[") }

// parseScope returns the ending that a key has in a Set: its glob in brackets, or nothing.
func (o *Spec) parseScope(key string) (string, error) {
	if !isScoped(key) {
		return "", nil
	}
	_, pattern := cutScope(key)
	pattern = strings.TrimPrefix(pattern, "./")
	file, named := namedFile(pattern)
	switch {
	case !o.takesScope():
		return "", fmt.Errorf("option %s holds for the whole stream: "+
			"leave the [...] out, or load those files with another --stream", o.Name)
	case scopedKey.FindString(key) != key || pattern == "" || !doublestar.ValidatePattern(pattern):
		return "", fmt.Errorf(`option %.80q: write it as KEY[GLOB]=VALUE, with a \ before any of *?[]{}\ that is part of a name`, key)
	case named:
		return "[" + EscapeGlob(file) + "]", nil
	case !utf8.ValidString(pattern):
		return "", errors.New("an option's glob is not UTF-8: write ? for such a byte")
	}
	return "[" + pattern + "]", nil
}

// takesScope reports whether an option may differ between files. Those that describe the table's columns may not.
func (o *Spec) takesScope() bool {
	describesTable := o.section == transforming || o.section == merging || o.section == typing && o != Schema.Spec && o != ReaderCaseSensitive.Spec
	return o.Reads && !describesTable && !o.ofKafka()
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// EscapeGlob returns the glob that matches just one path.
func EscapeGlob(path string) string { return globEscaper.Replace(path) }

// namedFile returns the one path that a glob stands for, if it has no wildcard.
func namedFile(glob string) (path string, named bool) {
	var plain []byte
	for i := 0; i < len(glob); i++ {
		if strings.IndexByte("*?[{", glob[i]) >= 0 {
			return "", false
		}
		if glob[i] == '\\' && i+1 < len(glob) {
			i++
		}
		plain = append(plain, glob[i])
	}
	return string(plain), len(plain) > 0
}

// namesFile reports whether a key is for one named file. Such an option is the file's, and does not define the stream.
func namesFile(key string) bool {
	_, glob := cutScope(key)
	_, named := namedFile(glob)
	return named
}

// globKeys returns the keys, in order, under which any of some sets has an option for a glob.
func (o *Spec) globKeys(sets ...Set) (keys []string) {
	for _, s := range sets {
		for key := range s {
			if isScoped(key) && !namesFile(key) && lookup(key) == o {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Scoped is an option for some files.
type Scoped struct {
	// Key is NAME[GLOB].
	Key, Name, Value string
	// File is the one path under the source that it names. It is empty for a glob with a wildcard.
	File string

	glob string
}

// ScopedOf splits a key of a Set, or of an Unset. ok is false for one that is for all files.
func ScopedOf(key, value string) (_ Scoped, ok bool) {
	name, glob := cutScope(key)
	file, _ := namedFile(glob)
	return Scoped{Key: key, Name: name, Value: value, File: file, glob: glob}, glob != ""
}

// Matches reports whether it is for the file at a path under the source. A glob with a wildcard and no slash matches a name at any depth.
func (o Scoped) Matches(file string) bool {
	switch {
	case o.File != "":
		return file == o.File
	case !strings.Contains(o.glob, "/"):
		file = path.Base(file)
	}
	return doublestar.MatchUnvalidated(o.glob, file)
}

// Scoped returns the options of s that are for some files. Of two globs that match, the later one wins: it is the longer.
func (s Set) Scoped() (all []Scoped) {
	for key, value := range s {
		if o, ok := ScopedOf(key, value); ok {
			all = append(all, o)
		}
	}
	slices.SortFunc(all, func(a, b Scoped) int { return cmp.Or(len(a.glob)-len(b.glob), cmp.Compare(a.Key, b.Key)) })
	return all
}

// Unscoped returns the options of s that are for all files.
func (s Set) Unscoped() Set {
	out := maps.Clone(s)
	maps.DeleteFunc(out, func(key, _ string) bool { return isScoped(key) })
	return out
}

// Overlay returns s with the values of other in the place of its own. It may return s itself.
func (s Set) Overlay(other Set) Set {
	if len(other) == 0 {
		return s
	}
	out := Set{}
	maps.Copy(out, s)
	maps.Copy(out, other)
	return out
}

// Pairs returns the options as KEY=VALUE, in order.
func (s Set) Pairs() (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		pairs = append(pairs, key+"="+s[key])
	}
	return pairs
}
