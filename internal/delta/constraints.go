package delta

import "strings"

// Constraints returns the conditions of the table's CHECK constraints, by their names.
func (t Settings) Constraints() map[string]string {
	const prefix = "delta.constraints."
	constraints := map[string]string{}
	for key, condition := range t.Properties {
		if len(key) > len(prefix) && strings.EqualFold(key[:len(prefix)], prefix) {
			constraints[key[len(prefix):]] = condition
		}
	}
	return constraints
}
