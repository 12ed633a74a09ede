package column

import (
	"slices"

	"github.com/alluvia-dev/alluvia/schema"
)

// LastSourceFile returns that of the last row which has one, or nil.
func (b *Batch) LastSourceFile() []byte {
	for i, f := range slices.Backward(b.root.typ.Fields) {
		n := b.root.children[i]
		if f.Is(schema.SourceFile) && f.Type.Kind == schema.String && len(n.ends) > 0 {
			texts := Column{Bytes: n.bytes, Ends: n.ends}
			return texts.Entry(int32(len(n.ends) - 1))
		}
	}
	return nil
}
