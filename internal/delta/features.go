package delta

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/schema"
)

const timestampNTZ = "timestampNtz"

// honoured lists the features that a table may name. Those that a property or a
// column's metadata switches on are refused below when they are on.
var honoured = []string{
	"appendOnly", "changeDataFeed", "checkConstraints", "checkpointProtection", "columnMapping", "generatedColumns",
	"identityColumns", "allowColumnDefaults", "invariants", timestampNTZ, "vacuumProtocolCheck",
}

// columnFeatures maps the start of a column's metadata key to its feature.
var columnFeatures = map[string]string{
	"delta.invariants":           "invariants",
	"delta.generationExpression": "generatedColumns",
	"delta.identity.":            "identityColumns",
	"CURRENT_DEFAULT":            "allowColumnDefaults",
}

// ErrUnsupported says that a table has a feature that Alluvia cannot honour.
var ErrUnsupported = errors.New("which Alluvia does not support")

func (s *Snapshot) unsupported(features ...string) error {
	return fmt.Errorf("the table at %s uses %s, %w: load a table without it",
		s.table.Store.Location(""), strings.Join(slices.Compact(slices.Sorted(slices.Values(features))), ", "), ErrUnsupported)
}

func unknown(features []string) []string {
	return slices.DeleteFunc(slices.Clone(features), func(f string) bool { return slices.Contains(honoured, f) })
}

func (s *Snapshot) checkReadable() error {
	p := s.Protocol
	refused := unknown(p.ReaderFeatures)
	if mode := s.Metadata.Configuration["delta.columnMapping.mode"]; mode != "" && mode != "none" {
		refused = append(refused, "columnMapping")
	}
	if p.MinReaderVersion > 3 {
		refused = append(refused, fmt.Sprintf("reader version %d", p.MinReaderVersion))
	}
	if len(s.Metadata.PartitionColumns) > 0 {
		refused = append(refused, "partitionColumns")
	}
	if len(refused) > 0 {
		return s.unsupported(append(refused, unknown(p.WriterFeatures)...)...)
	}
	if p.MinReaderVersion == 0 || s.Metadata.ID == "" {
		return fmt.Errorf("the log of %s has no protocol or no metaData: put back its first commit or its checkpoint", s.table.Store.Location(""))
	}
	return nil
}

// CheckWritable refuses a table that an append with this schema would wrong.
func (s *Snapshot) CheckWritable(next schema.Type) error {
	p := s.Protocol
	refused := unknown(p.WriterFeatures)
	if p.MinWriterVersion > 7 {
		refused = append(refused, fmt.Sprintf("writer version %d", p.MinWriterVersion))
	}
	for key := range s.Metadata.Configuration {
		if strings.HasPrefix(key, "delta.constraints.") {
			refused = append(refused, "checkConstraints")
		}
	}
	s.Schema.Walk(func(_ string, f schema.Field) {
		for key := range maps.Keys(f.Metadata) {
			for prefix, feature := range columnFeatures {
				if strings.HasPrefix(key, prefix) {
					refused = append(refused, feature)
				}
			}
		}
	})
	if s.Schema.Contains(schema.None) && s.Exists() {
		refused = append(refused, "a void column")
	}
	if len(refused) > 0 {
		return s.unsupported(refused...)
	}
	if s.Exists() && next.Contains(schema.TimestampNTZ) && !slices.Contains(p.WriterFeatures, timestampNTZ) {
		return fmt.Errorf("a TIMESTAMP_NTZ column needs the feature %s, which the table at %s lacks: use TIMESTAMP, or add the feature with another engine",
			timestampNTZ, s.table.Store.Location(""))
	}
	return nil
}

// protocolFor returns the lowest protocol that a new table with this schema can have.
func protocolFor(t schema.Type) *Protocol {
	if t.Contains(schema.TimestampNTZ) {
		return &Protocol{3, 7, []string{timestampNTZ}, []string{"appendOnly", "invariants", timestampNTZ}}
	}
	return &Protocol{MinReaderVersion: 1, MinWriterVersion: 2}
}

// ReservedNames returns the column names that the table's features keep for themselves.
func (s *Snapshot) ReservedNames() []string {
	if strings.EqualFold(s.Metadata.Configuration["delta.enableChangeDataFeed"], "true") {
		return []string{"_change_type", "_commit_version", "_commit_timestamp"}
	}
	return nil
}
