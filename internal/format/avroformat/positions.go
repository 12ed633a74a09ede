package avroformat

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// This file loads a union's branches under their numbers, for columns that do not say which type they are for.

// matchPositions takes the types that the table has at a union's places. A branch that has a column of its own stays there.
func (t *avroType) matchPositions(places []schema.Type) {
	var columns []schema.Field
	for _, place := range places {
		columns = append(columns, place.Fields...)
	}
	// JSON text has no metadata to say what a number stands for.
	wantsPositions := places[0].Kind == schema.String || slices.ContainsFunc(columns, schema.Field.TakesPosition)
	if wantsPositions && !slices.ContainsFunc(columns, schema.Field.KeepsBranch) {
		t.numbered = false
	}
	index := schema.NewIndex(columns, false)
	for i, branch := range t.parts {
		position := t.positionKey(branch)
		_, hasOwnColumn := index.Find(schema.Key{Name: string(t.members[i])})
		_, hasColumnByPosition := index.Find(position)
		if !t.numbered || hasColumnByPosition && !hasOwnColumn {
			t.members[i] = []byte(position.Name)
		}
	}
}

// positionKey returns the key that a union's branch has by its position. No column has that of null.
func (t *avroType) positionKey(branch *avroType) schema.Key {
	return schema.Key{Name: schema.BranchName(slices.Index(t.values(), branch))}
}
