package avroformat

import (
	"github.com/alluvia-dev/alluvia/internal/format/message"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/logical"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// settings are the options of Avro.
type settings struct {
	limits reader.Limits
	rebase logical.Rebase
	// readerSchema is the schema in which values are wanted, if it is given.
	readerSchema      string
	readerSchemaGiven bool
	// A union's branches are matched by their types, after unionPrefix. With stableUnionNames their columns are named so too.
	stableUnionNames bool
	unionPrefix      string
	// connectTypes heeds the logical types of Kafka Connect.
	connectTypes bool
	// maxRecursion is how often a record is unrolled inside itself.
	maxRecursion int
}

func parseSettings(set options.Set) *settings {
	return &settings{
		limits:            reader.ParseLimits(set),
		rebase:            logical.DatetimeRebase(set),
		readerSchema:      options.AvroSchema.Get(set),
		readerSchemaGiven: options.AvroSchema.In(set),
		stableUnionNames:  options.StableUnionNames.Get(set),
		unionPrefix:       options.UnionPrefix.Get(set),
		maxRecursion:      options.RecursiveFieldMaxDepth.Get(set),
	}
}

func parseMessageSettings(c message.Config) *settings {
	s := parseSettings(c.Options)
	s.stableUnionNames = !c.NumbersBranches
	s.connectTypes = !c.IgnoresConnect
	return s
}
