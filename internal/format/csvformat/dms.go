package csvformat

import (
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/dms"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/schema"
)

// nameAsDMS is for a given schema, which lacks Op. Whether a file has that, or a header, depends on the task's settings and on the file's kind.
func (c *fileReader) nameAsDMS(b reader.Builder) error {
	first, _, _, err := c.scanTop()
	if err != nil {
		return err
	}
	if c.isHeaderOfDMS(first) {
		return c.readHeader(b)
	}
	keys := c.positional
	if len(first) > len(keys) {
		keys = slices.Concat([]schema.Key{{Name: dms.Op}}, keys)
	}
	return c.nameAs(b, keys)
}

// isHeaderOfDMS takes a line for one if it starts with Op, or if it names most of the schema's columns.
func (c *fileReader) isHeaderOfDMS(first []string) bool {
	named := 0
	for _, key := range c.positional {
		if slices.ContainsFunc(first, func(field string) bool { return strings.EqualFold(field, key.Name) }) {
			named++
		}
	}
	return 2*named > len(c.positional) || first[0] == dms.Op && named > 0
}
