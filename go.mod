module github.com/alluvia-dev/alluvia

go 1.26.8

require (
	github.com/agnivade/levenshtein v1.2.2
	github.com/bmatcuk/doublestar/v4 v4.10.7
	github.com/google/uuid v1.6.0
	golang.org/x/sys v0.50.0
	golang.org/x/text v0.44.0
)
