package files

import (
	"maps"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/discovery"
	"github.com/alluvia-dev/alluvia/internal/commit"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/ledger"
)

// This file settles which options a file has of its own. From the weakest to the strongest they
// are those for globs, those that its entry has kept, and those of this run that name it.

// scopes are a run's options for some files.
type scopes struct {
	all, globs []options.Scoped
	// named has the options for single files, and forgotten the names of those that are unset, by their paths.
	named     map[string]options.Set
	forgotten map[string][]string
	// overriding names the options that go before a file's own.
	overriding []string
}

func parseScopes(set options.Set) scopes {
	s := scopes{all: set.Scoped(), named: map[string]options.Set{}, forgotten: map[string][]string{}}
	for _, o := range s.all {
		if o.File == "" {
			s.globs = append(s.globs, o)
		} else {
			s.named[o.File] = s.named[o.File].Overlay(options.Set{o.Name: o.Value})
		}
	}
	return s
}

// Forget has files go on without some options that their entries have kept: those that are
// unset, and those that a reload overrides.
func (s *Settings) Forget(unset options.Unset, overriding []string) {
	s.scopes.overriding = overriding
	for _, setting := range unset {
		if o, _ := options.ScopedOf(setting.Key, ""); o.File != "" {
			s.scopes.forgotten[o.File] = append(s.scopes.forgotten[o.File], o.Name)
		}
	}
}

// ownOptions are those in which a file's reading differs from the stream's. Most files have none.
type ownOptions struct {
	all options.Set
	// kept are those that name the file, and go into its entry.
	kept options.Set
}

// own returns the options of a file whose entry has kept some, or none.
func (s *scopes) own(f discovery.File, kept ledger.KeptOptions) (own ownOptions) {
	if len(s.all) == 0 && kept == "" {
		return own
	}
	own.kept = kept.Set()
	paths := []string{f.Name(), string(f.Path)}
	for _, name := range slices.Concat(s.overriding, s.forgotten[paths[0]], s.forgotten[paths[1]]) {
		delete(own.kept, name)
	}
	own.kept = own.kept.Overlay(s.named[paths[0]]).Overlay(s.named[paths[1]])
	for _, o := range s.globs {
		if matches(o, f) && !slices.Contains(s.overriding, o.Name) {
			own.all = own.all.Overlay(options.Set{o.Name: o.Value})
		}
	}
	own.all = own.all.Overlay(own.kept)
	return own
}

// matches takes both of the paths that a file has if a link leads to it.
func matches(o options.Scoped, f discovery.File) bool {
	return o.Matches(string(f.Path)) || f.Via != "" && o.Matches(f.Via)
}

// givesFormat reports whether the run gives a file a format of its own.
func (s *scopes) givesFormat(f discovery.File) bool { return options.Format.In(s.own(f, "").all) }

// ownOptions returns those of a file that has an entry. A new file at the path of a cleaned one inherits none.
func (j *judge) ownOptions(f discovery.File, e ledger.Entry) ownOptions {
	isSuccessor := e.Archive.Time != 0 && e.State != ledger.Quarantined && !j.wasNeverCleaned(f, e)
	if isSuccessor {
		return j.settings.scopes.own(f, "")
	}
	return j.settings.scopes.own(f, e.Options)
}

// readWith returns a hash of the options that say how a file is read. See ledger.Entry.
func (s *Settings) readWith(own ownOptions) string {
	if len(own.all) == 0 {
		return s.readingHash
	}
	return fingerprint(s.reading.Overlay(own.all))
}

// groupByOptions splits items into those that are read alike, each in their order.
func groupByOptions(items []*item) (groups [][]*item) {
	if !slices.ContainsFunc(items, (*item).hasOwnOptions) {
		return [][]*item{items}
	}
	places := map[string]int{}
	for _, it := range items {
		key := fingerprint(it.own.all)
		if _, known := places[key]; !known {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], it)
	}
	return groups
}

func (it *item) hasOwnOptions() bool { return len(it.own.all) > 0 }

// unmatched has the run's options for some files that no file has matched yet.
type unmatched []options.Scoped

func (s *Source) newUnmatched() unmatched { return slices.Clone(s.settings.scopes.all) }

// see takes out those that a file matches, and reports whether there were any.
func (u *unmatched) see(f discovery.File) bool {
	before := len(*u)
	*u = slices.DeleteFunc(*u, func(o options.Scoped) bool { return matches(o, f) })
	return len(*u) < before
}

// noteUnmatched tells of options that are likely mistyped. Those that the stream has had before are not, since their files may be cleaned.
func (s *Source) noteUnmatched(u unmatched) error {
	base := s.env.Session.Base()
	for _, o := range u {
		known, err := hasHad(base, o)
		if err != nil {
			return err
		}
		if !known {
			s.env.Notes.Once("the option %s matches no file: give a path as it is under the source, or a glob", o.Key)
		}
	}
	return nil
}

// hasHad reports whether a stream has recorded an option.
func hasHad(base commit.Base, o options.Scoped) (had bool, err error) {
	if o.File != "" {
		e, err := base.Index.Get(storage.Path(o.File))
		_, had = e.Options.Set()[o.Name]
		return had, err
	}
	if base.Head != nil {
		_, had = base.Head.Options[o.Key]
	}
	return had, nil
}

// noteTooLate tells that options which name a file have no effect, since it is not read.
func (s *Source) noteTooLate(f discovery.File, e ledger.Entry) {
	scopes := &s.settings.scopes
	if len(scopes.named)+len(scopes.forgotten) == 0 || e.ReadWith != "" {
		return
	}
	if !maps.Equal(scopes.own(f, e.Options).kept, e.Options.Set()) {
		s.env.Notes.Once("%s is not read again, so its options stay as they were: give them to alluvia reload", storage.Text(f.Name()))
	}
}

// OwnOptions returns those of the stream's file that has a _source_file, as far as the ledger has them now.
func OwnOptions(base commit.Base, sourceFile string) (options.Set, error) {
	name, isOurs := strings.CutPrefix(sourceFile, base.Memory.Locate(ledger.Entry{}))
	if !isOurs || name == "" {
		return nil, nil
	}
	e, err := base.Index.Get(storage.Path(name))
	scopes := parseScopes(base.Head.Options)
	return scopes.own(discovery.File{Path: storage.Path(name)}, e.Options).all, err
}
