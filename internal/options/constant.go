package options

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file tells a constant of --column from an expression, which would otherwise be written into every row as text.

var (
	// builtInValue matches the values that are no constants.
	builtInValue = regexp.MustCompile(`(?i)^(_metadata\.\w+|current_\w+\(\)|path\(.*\))$`)
	// operators leaves out a bare - or /, which many names have.
	operators    = regexp.MustCompile("[*+%|&^<>=!()\\[\\]`\"]|::|\\s[-/]\\s")
	keyword      = regexp.MustCompile(`(?i)^null$|^case\s.*\send$|^(date|timestamp|interval)\s+'|^_metadata\b|^current_`)
	joinedQuotes = regexp.MustCompile(`^'.*'\s*(\|\||\+)\s*.*'$`)
	// fieldPath takes milliseconds to compile, and few runs need it.
	fieldPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\d_]*(\.[\pL_][\pL\d_]*)+$`) })
)

// Constant returns the text of a constant, and whether it was in quotes.
func Constant(value string) (text string, quoted bool) {
	if len(value) >= 2 && value[0] == '\'' && value[len(value)-1] == '\'' {
		return value[1 : len(value)-1], true
	}
	return value, false
}

// IsExpression reports whether the VALUE of a column's NAME [TYPE]=VALUE would pass for an expression in SQL.
// A constant of a type other than STRING is judged by whether it fits that type.
func IsExpression(column string) bool {
	value, isText := textConstant(column)
	if !isText {
		return false
	}
	if _, quoted := Constant(value); quoted {
		return joinedQuotes.MatchString(value)
	}
	return operators.MatchString(value) || fieldPath().MatchString(value) || keyword.MatchString(value)
}

// textConstant returns a column's VALUE, and whether that is a constant of text.
func textConstant(column string) (string, bool) {
	head, value, _ := strings.Cut(column, "=")
	value = strings.TrimSpace(value)
	words := strings.Fields(strings.ToUpper(head))
	isText := len(words) < 2 || words[1] == "STRING" || words[1] == "BINARY" || strings.Contains(words[1], "CHAR")
	return value, isText && !builtInValue.MatchString(value)
}

var word = regexp.MustCompile(`[\pL_][\pL\d_]*`)

// NamedColumn returns which of some names a column's constant has, by itself or among other words, if it has no quotes.
// SQL would take that column's values.
func NamedColumn(column string, names []string) string {
	value, isText := textConstant(column)
	if _, quoted := Constant(value); quoted || !isText {
		return ""
	}
	for _, candidate := range append(word.FindAllString(value, -1), value) {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, candidate) }) {
			return candidate
		}
	}
	return ""
}
