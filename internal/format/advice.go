package format

import (
	"errors"
	"io"

	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/terminal"
)

// This file adds advice to the errors whose readers cannot give it: they know no other
// format, and the code that meets a limit also serves Kafka, and so knows no file.

// Refused is a file that a Reader could not read with some options.
type Refused struct {
	// Name is its path under the source.
	Name    string
	Content io.ReaderAt
	Size    int64
	Options options.Set
}

// Explain returns the text of a Reader's error, with the words to paste if other options would load the file.
func (f Refused) Explain(err error) string {
	text := err.Error()
	if errors.As(err, new(content.MismatchError)) {
		return text + ": " + f.formatAdvice()
	}
	if words := f.limitAdvice(err); words != "" {
		return text + ", as with " + words
	}
	return text
}

func (f Refused) formatAdvice() string {
	exclude := "leave it out with --exclude " + terminal.Quote("./"+options.EscapeGlob(f.Name))
	name := Sniff(f.Content, f.Size)
	if name == "" {
		name = f.textFormatByName()
	}
	lacksSheets := name != Excel && len(options.ColumnsOf(f.Options, options.SheetName)) > 0
	if name == "" || name == options.Format.Get(f.Options) || lacksSheets {
		return exclude
	}
	words := options.Format.Advice(f.Name, name)
	if name == XML {
		tag := LikelyRowTag(f.Content, f.Size)
		if tag == "" {
			return exclude
		}
		words += " " + options.RowTag.Advice(f.Name, tag)
	}
	return "load it with " + words + " or " + exclude
}

// textFormatByName returns the format that the file's extension names, if that is one whose content need not show it.
func (f Refused) textFormatByName() string {
	ext, _ := content.Extension(f.Name)
	name := OfExtension(ext)
	start, _ := sample(f.Content, f.Size)
	switch kind := content.Describe(start); {
	case name == CSV && kind == content.Text, name == XML && kind == content.Markup, name == Excel && kind == content.Office:
		return name
	}
	return ""
}

// largestLimits are the largest values that the limits take. What a file needs is not known until it has been read.
var largestLimits = map[*options.Spec]string{
	options.MaxRecordBytes.Spec:  "1g",
	options.MaxNestingDepth.Spec: "10000",
	options.MaxColumns.Spec:      "30000",
	options.MaxUnpackRatio.Spec:  "2147483647",
}

// limitAdvice returns the words that raise the limit which an error has met, if any can.
func (f Refused) limitAdvice(err error) string {
	limit, isLimit := errors.AsType[options.LimitError](err)
	if !isLimit {
		return ""
	}
	largest := largestLimits[limit.Option]
	if f.Options[limit.Option.Name] == largest {
		return ""
	}
	return limit.Option.Advice(f.Name, largest)
}
