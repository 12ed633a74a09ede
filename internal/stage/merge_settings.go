package stage

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/alluvia-dev/alluvia/internal/commit"
	"github.com/alluvia-dev/alluvia/internal/datafile"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/terminal"
	"github.com/alluvia-dev/alluvia/ledger"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file holds the options of a merge against each other, the stream and the table.

// MergeSettings say how events are merged.
type MergeSettings struct {
	Key, Sequence []string
	// Sender is the option cdc, or empty.
	Sender string
	// Retention is how long a delete is remembered. Zero is for ever.
	Retention time.Duration
}

func parseMerge(set options.Set) (*MergeSettings, error) {
	s := &MergeSettings{
		Key:       options.MergeKey.Get(set),
		Sequence:  options.SequenceBy.Get(set),
		Sender:    options.CDC.Get(set),
		Retention: options.TombstoneRetention.Get(set),
	}
	needsKey := options.SequenceBy.In(set) || options.DeleteWhen.In(set) || options.TombstoneRetention.In(set)
	switch {
	case len(s.Key) == 0 && (needsKey || options.MergeKey.In(set)):
		return nil, options.Usagef("a merge needs the columns that name a row: add --%s COLUMNS", options.MergeKey.Flag)
	case len(s.Key) == 0:
		return nil, nil
	case options.TombstoneRetention.In(set) && s.Retention <= 0:
		return nil, options.Usagef("%s must be above zero: leave it out to remember every delete", options.TombstoneRetention.Name)
	case options.Dedupe.In(set):
		return nil, options.Usagef("a merge keeps one row for each key anyway: leave out --%s", options.Dedupe.Flag)
	case options.SkipCopies.Get(set) && len(s.Sequence) == 0:
		return nil, options.Usagef("a later copy of a file changes rows back, so %s needs --%s", options.SkipCopies.Name, options.SequenceBy.Flag)
	case options.MetadataColumns.In(set):
		return nil, options.Usagef("a merge needs the columns that say where a row came from: leave out %s", options.MetadataColumns.Name)
	case options.OnChange.Get(set) == "replace":
		return nil, options.Usagef("%s=replace does not go with a merge: -o %s=true merges a changed file again", options.OnChange.Name, options.AllowOverwrites.Name)
	}
	return s, nil
}

// CheckMerging refuses a run that would wrong a table which is kept by key.
func (s *Settings) CheckMerging(base commit.Base) error {
	table, state := base.Table, base.Memory.Merge
	switch owner := table.Metadata.Configuration[delta.MergedBy]; {
	case s.IsPreview:
	case owner != "" && owner != base.Ledger.Stream:
		return options.Usagef("the stream %q merges into the table, and another could repeat its keys: load another table", owner)
	case state != nil && !s.Merge.continues(state, table.Schema):
		return refuseOtherColumns(state)
	case s.Merge != nil && table.Exists():
		return table.CheckMergeable()
	}
	return nil
}

// continues reports whether a stream would merge as it has. s may be nil.
func (s *MergeSettings) continues(state *ledger.Merge, table schema.Type) bool {
	if s == nil {
		return false
	}
	now := s.state(table)
	return slices.Equal(now.Key, state.Key) && slices.Equal(now.Sequence, state.Sequence) && now.Sender == state.Sender
}

// state returns that of a stream which is yet to merge. It spells the columns as a table does.
func (s *MergeSettings) state(table schema.Type) ledger.Merge {
	spelled := func(names []string) (paths []string) {
		for _, name := range names {
			paths = append(paths, table.TrailOf(options.SplitPath(name)).String())
		}
		return paths
	}
	key := slices.Compact(slices.Sorted(slices.Values(spelled(s.Key))))
	return ledger.Merge{Key: key, Sequence: spelled(s.Sequence), Sender: s.Sender, Seed: rand.Uint64()}
}

// mergeState holds the options against the table's columns, and returns the state that the batch starts from. old may be nil.
func (t *target) mergeState(old *ledger.Merge) (ledger.Merge, error) {
	settings := t.settings.Merge
	if err := t.checkOrdered(options.MergeKey.Spec, settings.Key); err != nil {
		return ledger.Merge{}, err
	}
	if err := t.checkOrdered(options.SequenceBy.Spec, settings.Sequence); err != nil {
		return ledger.Merge{}, err
	}
	if old != nil {
		return *old, nil
	}
	return settings.state(t.schema), t.checkTextIsMeant(settings.Sequence)
}

// checkTextIsMeant refuses a sequence that is text only by inference, as numbers are with one n/a among them, or times with nanoseconds.
func (t *target) checkTextIsMeant(sequence []string) error {
	for _, name := range sequence {
		steps := options.SplitPath(name)
		positions, f := t.schema.Find(steps)
		isChosen := !f.Inferred || t.schema.Fields[positions[0]].Computed || t.rules.Declared.At(steps).Kind == schema.String
		if f.Type.Kind == schema.String && !isChosen {
			return options.Usagef("--%s: %s is text, in which 9 comes after 10, and times may be out of order: give it a type with -o %s=%s or with a CAST in --select; "+
				"the hint STRING accepts the order of its bytes", options.SequenceBy.Flag, name, options.SchemaHints.Name, terminal.Quote(name+" TYPE"))
		}
	}
	return nil
}

func refuseOtherColumns(state *ledger.Merge) error {
	flags := "--" + options.MergeKey.Flag + " " + strings.Join(state.Key, ",")
	if state.Sender != "" {
		flags = "--" + options.CDC.Flag + " " + state.Sender + " " + flags
	}
	if len(state.Sequence) > 0 {
		flags += " --" + options.SequenceBy.Flag + " " + strings.Join(state.Sequence, ",")
	}
	return options.Usagef("the stream has merged with %s, and its rows and deletes rest on that: give the same, or load a new table", flags)
}

// checkOrdered refuses the columns that the rows lack, or whose values cannot be compared.
func (t *target) checkOrdered(option *options.Spec, names []string) error {
	for _, name := range names {
		positions, f := t.schema.Find(options.SplitPath(name))
		if positions == nil || !t.plan.Fills(positions[0]) {
			return options.Usagef("--%s: no record has a value in %s: check the name, and that --select keeps it", option.Flag, name)
		}
		isPartition := t.files.IsPartition(t.schema.Fields[positions[0]])
		if err := datafile.CheckOrdered(f.Type, option == options.MergeKey.Spec, isPartition); err != nil {
			return options.Usagef("--%s: %s will not do, since %w", option.Flag, name, err)
		}
	}
	return nil
}
