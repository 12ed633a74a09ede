package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

const (
	propertyPrefix = "alluvia.stream."
	// InTable is the table's folder for ledgers. VACUUM passes over names that start with _.
	InTable = "_alluvia"
)

// Ledger is one stream's record in one table. It is not safe for concurrent use.
type Ledger struct {
	Table  *delta.Table
	Stream string
	// Open gives the store at a checkpoint location.
	Open func(location string) (storage.Store, error)
	// Checkpoint is the checkpoint location that was asked for, if any.
	Checkpoint storage.Store

	// Snapshot and Head are as Refresh last found them. Head is nil for a new stream.
	Snapshot *delta.Snapshot
	Head     *Manifest

	home   string // the value of the stream's table property
	store  storage.Store
	folder string
	// commit is the head's.
	commit Commit
	seen   Seen
	// settled is what the log shows up to its newest checkpoint, and history what all of it does.
	settled, history history
	// forgiven is the loss that the manifest in the making accounts for.
	forgiven *history
	// written is the last manifest that Write has made.
	written struct {
		parent Ref
		number int64
	}
}

// Of returns a stream's ledger in a table. It has read nothing yet.
func Of(table *delta.Snapshot, stream string, open func(location string) (storage.Store, error)) *Ledger {
	return &Ledger{Table: table.Table(), Stream: stream, Open: open, Snapshot: table}
}

// Sibling returns the ledger of one of the table's streams, read from the table's newest version.
func (l *Ledger) Sibling(ctx context.Context, stream string) (*Ledger, error) {
	other := Of(l.Snapshot, stream, l.Open)
	return other, other.Refresh(ctx, func() error { return nil })
}

// AmbiguousError says that the stored state does not show what has been loaded.
// Trying again does not help: someone must decide.
type AmbiguousError string

func (e AmbiguousError) Error() string { return string(e) }

func (l *Ledger) ambiguous(format string, args ...any) error {
	return AmbiguousError(fmt.Sprintf("stream %q of %s: %s", l.Stream, l.Table.Store.Location(""), fmt.Sprintf(format, args...)))
}

// startOver ends the advice of errors that leave no other way on.
const startOver = "or load every file again under a new --stream name"

// ValidName reports whether a stream may have this name.
var ValidName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$`).MatchString

// Streams returns the names of a table's streams.
func Streams(s *delta.Snapshot) []string {
	var names []string
	for _, key := range slices.Concat(slices.Collect(maps.Keys(s.Txns)), slices.Collect(maps.Keys(s.Metadata.Configuration))) {
		for _, prefix := range []string{delta.AppPrefix, propertyPrefix} {
			if name, ok := strings.CutPrefix(key, prefix); ok && ValidName(name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// AppID is the stream's appId in the table's txn actions.
func (l *Ledger) AppID() string { return delta.AppPrefix + l.Stream }

// Properties are the table properties that the stream's commits set. They tell
// an expired txn from a new stream, and say where the ledger is.
func (l *Ledger) Properties() map[string]string {
	return map[string]string{propertyPrefix + l.Stream: l.home}
}

// Location returns where the ledger is, once Refresh has found out.
func (l *Ledger) Location() string { return l.store.Location(l.folder) }

// Home returns the folder that holds the ledger and those of the table's other streams.
func (l *Ledger) Home() string {
	return l.store.Location(strings.TrimSuffix(strings.TrimSuffix(l.folder, l.Stream), "/"))
}

// HeadRef names the head.
func (l *Ledger) HeadRef() Ref {
	if l.Head == nil {
		return Ref{}
	}
	return l.Head.Ref
}

// locate finds the ledger's folder.
func (l *Ledger) locate() (err error) {
	recorded, known := l.Snapshot.Metadata.Configuration[propertyPrefix+l.Stream]
	l.home = recorded
	switch {
	case l.Checkpoint != nil:
		l.home, l.store, l.folder = l.Checkpoint.Location(""), l.Checkpoint, l.Stream
	case !known || recorded == InTable:
		l.home, l.store, l.folder = InTable, l.Table.Store, path.Join(InTable, l.Stream)
	case l.store == nil || l.store.Location("") != recorded:
		l.folder = l.Stream
		l.store, err = l.Open(recorded)
	}
	if known && l.home != recorded {
		return l.ambiguous("its checkpoint location is %s, not %s: leave checkpointLocation out, %s", recorded, l.home, startOver)
	}
	return err
}

func (l *Ledger) manifestPath(number int64) string {
	return fmt.Sprintf("%s/%020d.json", l.folder, number)
}

func (l *Ledger) snapshotPath(r Ref) string {
	return fmt.Sprintf("%s/%020d.%s.snapshot.parquet", l.folder, r.Number, r.ID)
}

var objectName = regexp.MustCompile(`^(\d{20})\.(?:json|([0-9a-f-]+)\.snapshot\.parquet)$`)

// object is a manifest or a snapshot in the ledger's folder. Only a snapshot's name has an ID.
type object struct {
	storage.Object
	Ref
}

// objects lists the ledger's folder, by number.
func (l *Ledger) objects(ctx context.Context) ([]object, error) {
	files, err := storage.ListFiles(ctx, l.store, l.folder, "")
	var objects []object
	for _, f := range files {
		if m := objectName.FindStringSubmatch(path.Base(f.Path)); m != nil {
			number, _ := strconv.ParseInt(m[1], 10, 64)
			objects = append(objects, object{f, Ref{number, m[2]}})
		}
	}
	slices.SortFunc(objects, func(a, b object) int { return strings.Compare(a.Path, b.Path) })
	return objects, err
}

// longManifest is the size from which a manifest's entries are decoded only if they are needed.
const longManifest = 1 << 20

// read returns a manifest, which may be without its entries unless whole is set. One that is not there is a gap.
func (l *Ledger) read(ctx context.Context, number int64, whole bool) (*Manifest, error) {
	location := l.store.Location(l.manifestPath(number))
	data, err := storage.Read(ctx, l.store, l.manifestPath(number))
	if errors.Is(err, storage.ErrNotExist) {
		return nil, l.ambiguous("the manifest %s is missing, so what has been loaded is not known: put it back, %s", location, startOver)
	}
	if err != nil {
		return nil, err
	}
	var m Manifest
	err = m.decode(data, !whole && len(data) >= longManifest)
	if m.FormatVersion > FormatVersion {
		return nil, l.tooNew(location, m.FormatVersion)
	}
	if err != nil || m.Number != number || m.Parent.Number >= number || m.FormatVersion < 1 {
		return nil, l.ambiguous("the manifest %s is damaged: put back a good copy, %s", location, startOver)
	}
	if m.FormatVersion == 1 {
		m.upgrade()
	}
	return &m, nil
}

func (l *Ledger) tooNew(location string, version int) error {
	return l.ambiguous("%s has format version %d, and this Alluvia reads up to %d: upgrade Alluvia", location, version, FormatVersion)
}

// Write makes m durable as a child of the head, under the first free number. It
// counts for nothing until a commit names that number.
func (l *Ledger) Write(ctx context.Context, m *Manifest) error {
	m.Checked = l.checked()
	return l.write(ctx, m)
}

// WriteProof is Write for a manifest that has marked each file whose rows are not all in the table. That ends Unproven.
func (l *Ledger) WriteProof(ctx context.Context, m *Manifest) error {
	m.Checked = l.checked()
	m.Checked.Unproven = false
	return l.write(ctx, m)
}

func (l *Ledger) write(ctx context.Context, m *Manifest) error {
	m.FormatVersion, m.ID, m.Parent, m.ParentCommit = FormatVersion, uuid.NewString(), l.HeadRef(), l.commit
	m.Table, m.ReadVersion = storage.Path(l.Table.Store.Location("")), l.Snapshot.Version
	first := m.Parent.Number + 1
	if l.written.parent == m.Parent { // The numbers up to that of the last attempt are taken.
		first = max(first, l.written.number+1)
	}
	for m.Number = first; ; m.Number++ {
		data, err := m.encode()
		if err == nil {
			err = storage.WriteBytes(ctx, l.store, l.manifestPath(m.Number), data)
		}
		if err == nil && m.Parent.Number > 0 {
			l.written.parent = m.Parent
			l.written.number = m.Number
		}
		if !errors.Is(err, storage.ErrExist) {
			return err
		}
	}
}
