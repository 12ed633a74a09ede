package options

import (
	"math"
	"slices"
	"strings"
)

// The sections of the reference page.
const (
	finding  = "Finding files"
	batching = "Batches and state"
	typing   = "Schema"
	reading  = "Reading"
	csv      = "CSV"
	limits   = "Limits"
	pasted   = "Accepted from pasted jobs"
)

var (
	count     = number(1, math.MaxInt32)
	byteCount = size(1 << 60)
)

// The options, in the order of the reference page.
var (
	PathGlobFilter = declare(finding, glob, Spec{
		Name: "pathGlobFilter", Aliases: []string{"fileNamePattern"},
		Help: "Take only files whose name matches.",
	})
	Exclude = declare(finding, globs, Spec{
		Name: "exclude", Flag: "exclude",
		Help: "Pass over files and folders that match. A glob with no slash matches a name at any depth; one with a slash matches the path under the source. The flag can be repeated.",
	})
	ModifiedAfter = declare(finding, instant, Spec{
		Name: "modifiedAfter",
		Help: "Take only files modified after this time. With no zone, it is in `timeZone`.",
	})
	ModifiedBefore = declare(finding, instant, Spec{
		Name: "modifiedBefore",
		Help: "Take only files modified before this time.",
	})
	IncludeExistingFiles = declare(finding, boolean, Spec{
		Name: "cloudFiles.includeExistingFiles", Default: "true",
		Help: "With `false`, a stream's first run records the files that are there as skipped. Later runs do not look at it.",
	})
	AllowOverwrites = declare(finding, boolean, Spec{
		Name: "cloudFiles.allowOverwrites", Default: "false",
		Help: "Append a loaded file again, in full, when its content changes. Its earlier rows stay.",
	})
	IgnoreMissingFiles = declare(finding, boolean, Spec{
		Name: "ignoreMissingFiles", Default: "true",
		Help: "Record a file that vanishes between listing and reading as missing. With `false` the run fails.",
	})
	SettleTime = declare(finding, interval, Spec{
		Name: "settleTime", Default: "2s",
		Help: "How long a local file must have been unchanged. A scheduled run waits up to 2 seconds for that, once.",
	})

	MaxFilesPerTrigger = declare(batching, count, Spec{
		Name: "cloudFiles.maxFilesPerTrigger", Default: "100000",
		Help: "The most files in one commit.",
	})
	MaxBytesPerTrigger = declare(batching, byteCount, Spec{
		Name: "cloudFiles.maxBytesPerTrigger",
		Help: "End a batch with the file that reaches this many bytes. Without it, a batch is about 1 GiB of text for each core.",
	})
	CheckpointLocation = declare(batching, text, Spec{
		Name: "checkpointLocation",
		Help: "Keep the ledger here, in a folder for each stream, and not in the table's `_alluvia` folder. The table remembers it; another location is refused.",
	})
	MaxRescuedFraction = declare(batching, fraction, Spec{
		Name: "maxRescuedFraction", Default: "0.01",
		Help: "Exit 3 when more than this share of a run's rows are malformed or have a value that does not fit its column.",
	})
	ValidateOptions = declare(batching, boolean, Spec{
		Name: "cloudFiles.validateOptions", Default: "true",
		Help: "With `false`, an unknown option is a warning.",
	})

	Schema = declare(typing, text, Spec{
		Name: "schema", Flag: "schema", Reads: true,
		Help: "The columns, in Spark's DDL. Other fields are rescued.",
	})
	SchemaHints = declare(typing, text, Spec{
		Name: "cloudFiles.schemaHints", Reads: true,
		Help: "Types for some columns, such as `zip STRING, user.born DATE, tags.element INT`. The rest are inferred.",
	})
	InferColumnTypes = declare(typing, boolean, Spec{
		Name: "cloudFiles.inferColumnTypes", Aliases: []string{"inferSchema"}, Default: "true", Reads: true,
		Help: "With `false`, new columns are strings, and nested values are JSON text.",
	})
	SchemaEvolutionMode = declare(typing, oneOf("addNewColumns", "rescue"), Spec{
		Name: "cloudFiles.schemaEvolutionMode", Reads: true,
		Help: "What becomes of a field that the table lacks. The default is `addNewColumns`, or `rescue` with a given schema.",
	})
	PartitionColumns = declare(typing, list, Spec{
		Name: "cloudFiles.partitionColumns", Reads: true,
		Help: "The `key=value` folders that become columns, wherever they stand in the path. Empty for none. The default is the keys that all files share at the first load.",
	})
	SampleFiles = declare(typing, count, Spec{
		Name: "cloudFiles.schemaInference.sampleSize.numFiles", Default: "1000",
		Aliases: []string{"spark.databricks.cloudFiles.schemaInference.sampleSize.numFiles"},
		Help:    "Infer the first schema from this many of the newest files.",
	})
	SampleBytes = declare(typing, byteCount, Spec{
		Name: "cloudFiles.schemaInference.sampleSize.numBytes", Default: "50gb",
		Aliases: []string{"spark.databricks.cloudFiles.schemaInference.sampleSize.numBytes"},
		Help:    "End that sample with the file that reaches this many bytes.",
	})

	Format = declare(reading, oneOf("json", "csv"), Spec{
		Name: "cloudFiles.format", Flag: "format", Reads: true,
		Help: "The files' format. The default comes from their extensions, and is remembered.",
	})
	Encoding = declare(reading, charset, Spec{
		Name: "encoding", Aliases: []string{"charset"}, Default: "UTF-8", Reads: true,
		Help: "The encoding of files that have no byte-order mark.",
	})
	TimeZone = declare(reading, zone, Spec{
		Name: "timeZone", Default: "UTC", Reads: true,
		Help: "The zone of times that name none.",
	})
	IgnoreCorruptFiles = declare(reading, boolean, Spec{
		Name: "ignoreCorruptFiles", Default: "true",
		Help: "Quarantine a file that cannot be read, and load the others. With `false` the run fails.",
	})

	Sep = declare(csv, separator, Spec{
		Name: "sep", Aliases: []string{"delimiter"}, Reads: true,
		Help: "The separator. The default is found for each file: comma, semicolon, tab or bar.",
	})
	Header = declare(csv, boolean, Spec{
		Name: "header", Reads: true,
		Help: "Whether the first row holds names. By default it does, and a file whose first row is plainly data is quarantined. With `false`, fields go to the given schema's columns in order, or to `_c0`, `_c1` and so on.",
	})
	Quote = declare(csv, character, Spec{
		Name: "quote", Default: `"`, Reads: true,
		Help: "The quote character. Empty for none.",
	})
	Escape = declare(csv, character, Spec{
		Name: "escape", Reads: true,
		Help: "A character that escapes a quote inside quotes. A doubled quote always does.",
	})
	NullValue = declare(csv, text, Spec{
		Name: "nullValue", Reads: true,
		Help: "Text that stands for NULL. An empty field is NULL too, but once this is set, `\"\"` is the empty string.",
	})
	SkipRows = declare(csv, number(0, math.MaxInt32), Spec{
		Name: "skipRows", Default: "0", Reads: true,
		Help: "Lines to leave out before the header.",
	})

	MaxRecordBytes = declare(limits, size(1<<30), Spec{
		Name: "maxRecordBytes", Default: "64m", Reads: true,
		Help: "The largest record. It may hold one value for every 16 bytes of this. A file with a larger one is quarantined.",
	})
	MaxNestingDepth = declare(limits, number(1, 10000), Spec{
		Name: "maxNestingDepth", Default: "500", Reads: true,
		Help: "The deepest JSON nesting. A file with deeper nesting is quarantined.",
	})
	MaxColumns = declare(limits, number(1, 30000), Spec{
		Name: "maxColumns", Default: "20480", Reads: true,
		Help: "The most fields in the table, nested ones included. A file that alone brings more is quarantined. Once the table is full, new fields are rescued.",
	})

	SchemaLocation = declare(pasted, text, Spec{
		Name: "cloudFiles.schemaLocation",
		Help: "Not needed: the schema lives in the table. The run says so once.",
	})
	MaxFileAge = declare(pasted, interval, Spec{
		Name: "cloudFiles.maxFileAge",
		Help: "Not needed: no file is forgotten. The run says so once.",
	})
	_ = declare(pasted, boolean, Spec{Name: "multiLine", Help: "Not needed: records on one line and on several are both read."})
	_ = always("mergeSchema", "true", "New columns are added with their rows.")
	_ = always("recursiveFileLookup", "true", "Listing enters every folder.")
	_ = always("cloudFiles.useStrictGlobber", "true", "Globs are strict.")
	_ = always("cloudFiles.useNotifications", "false", "Files are found by listing.")
	_ = always("cloudFiles.useIncrementalListing", "false", "Every listing is a full one.")
	_ = always("cloudFiles.cleanSource", "OFF", "Source files are left alone.")
	_ = always("mode", "PERMISSIVE", "A malformed record is a row of NULLs with its text rescued.")
	_ = always("rescuedDataColumn", "_rescued_data", "Every table has this column.")
)

// always declares an option of which one value describes what Alluvia does.
// Its other values are refused.
func always(name, value, help string) *Spec { //nolint:unparam // a declaration needs a value
	return declare(pasted, oneOf(value), Spec{Name: name, Default: value, Help: help}).Spec
}

// unsupported lists the options of Auto Loader and Spark that are refused by
// name. A final * stands for any ending.
var unsupported = strings.Fields(`
	allowBackslashEscapingAnyCharacter allowComments allowNonNumericNumbers allowNumericLeadingZeros
	allowSingleQuotes allowUnquotedControlChars allowUnquotedFieldNames attributePrefix avroSchema
	badRecordsPath charToEscapeQuoteEscaping columnNameOfCorruptRecord comment dataAddress
	databricks.serviceCredential dateFormat datetimeRebaseMode delta.* dropFieldIfAllNull emptyValue
	enforceSchema excludeAttribute failOnUnknownFields failOnWidenedFields headerRows
	ignoreLeadingWhiteSpace ignoreNamespace ignoreSurroundingSpaces ignoreTrailingWhiteSpace
	ignoredPathSegmentRegex inferTimestamp int96RebaseMode kafka.* lineSep locale maxCharsPerColumn
	maxNumLen maxStringLen metadataColumns nanValue negativeInf parserCaseSensitive positiveInf preferDate
	prefersDecimal primitivesAsString readerCaseSensitive rowTag rowValidationXSDPath samplingRatio
	singleVariantColumn timestampFormat timestampNTZFormat unescapedQuoteHandling valueTag wholeText
	cloudFiles.awsAccessKey cloudFiles.awsSecretKey cloudFiles.backfillInterval cloudFiles.cleanSource.*
	cloudFiles.client cloudFiles.clientEmail cloudFiles.clientId cloudFiles.clientSecret
	cloudFiles.connectionString cloudFiles.fetchParallelism cloudFiles.listOnStart cloudFiles.pathRewrites
	cloudFiles.privateKey cloudFiles.privateKeyId cloudFiles.projectId cloudFiles.queueName
	cloudFiles.queueUrl cloudFiles.region cloudFiles.resourceGroup cloudFiles.resourceTag.*
	cloudFiles.restrictNotificationSetupToSameAWSAccountId cloudFiles.roleArn cloudFiles.roleExternalId
	cloudFiles.roleSessionName cloudFiles.stsEndpoint cloudFiles.subscription cloudFiles.subscriptionId
	cloudFiles.tenantId cloudFiles.useManagedFileEvents`)

func isUnsupported(key string) bool {
	return slices.ContainsFunc(unsupported, func(name string) bool {
		prefix, open := strings.CutSuffix(fold(name), "*")
		return fold(key) == prefix || open && strings.HasPrefix(fold(key), prefix)
	})
}
