package task

import (
	"regexp"
	"strings"
)

// This file keeps what a select list leaves out from being quoted. Readers put all text of a file in double quotes.

// quoteOrAdvice matches an option as a shell takes it, which may have a quote in it, or else quoted text, or else a stray quote.
var quoteOrAdvice = regexp.MustCompile(`-o (?:'[^']*'|\\'|[^\s'"])+|"(?:[^"\\]|\\.)*"|"`)

const concealed = `"…"`

// conceal returns a message without the text that it quotes. If its quotes do not pair up, it ends at the first.
func conceal(message string) string {
	isPaired := true
	result := quoteOrAdvice.ReplaceAllStringFunc(message, func(match string) string {
		isPaired = isPaired && match != `"`
		if match[0] == '"' {
			return concealed
		}
		return match
	})
	if !isPaired {
		before, _, _ := strings.Cut(message, `"`)
		return before + concealed
	}
	return result
}

// conceal takes the file's own text out of an outcome. A title or a total may show a column too, so the margins are withheld.
func (o *Outcome) conceal() {
	o.Reason = conceal(o.Reason)
	for i := range o.Malformations {
		o.Malformations[i].Cause = conceal(o.Malformations[i].Cause)
	}
	o.MarginsWithheld = o.Margins != ""
	o.Margins = ""
}
