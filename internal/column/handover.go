package column

import (
	"bytes"

	"github.com/parquet-go/bitpack/unsafecast"
)

// Bytes returns about how much memory the batch's values take.
func (b *Batch) Bytes() (size int) {
	b.root.walk(func(n *node) {
		size += 4*len(n.owners) + 8*len(n.ints) + len(n.bytes) + 4*len(n.ends)
		if n.key != nil {
			size += len(n.key.bytes)
		}
	})
	return size
}

// CopyTo gives b's rows to another Batch, in which they stay valid while the Builder goes on.
// The other is a zero Batch, or has only ever taken the same Builder's rows.
//
// To exchange buffers instead is slower. The Builder's small writes then wait for memory that another core has read.
func (b *Batch) CopyTo(other *Batch) {
	other.Rows = b.Rows
	other.Slots = b.Slots
	other.root = b.root.copyTo(other.root)
}

// copyTo returns the node that has n's values, which it makes if other is nil.
func (n *node) copyTo(other *node) *node {
	if other == nil {
		other = &node{typ: n.typ, children: make([]*node, len(n.children))}
	}
	other.owners = overwrite(other.owners, n.owners)
	other.ints = overwrite(other.ints, n.ints)
	other.bytes = overwrite(other.bytes, n.bytes)
	other.ends = overwrite(other.ends, n.ends)
	for i, child := range n.children {
		other.children[i] = child.copyTo(other.children[i])
	}
	if n.key != nil {
		other.key = n.key.copyTo(other.key)
	}
	if n.typ.Elem != nil {
		other.elem = n.elem.copyTo(other.elem)
	}
	return other
}

// overwrite returns a copy of src, in dst's buffer if that is large enough. Owners and Alluvia's own columns are
// mostly the same in each batch, and memory that is not written stays in both cores' caches.
func overwrite[T byte | int32 | uint32 | int64](dst, src []T) []T {
	if len(src) <= cap(dst) && bytes.Equal(unsafecast.Slice[byte](dst[:len(src)]), unsafecast.Slice[byte](src)) {
		return dst[:len(src)]
	}
	return append(dst[:0], src...)
}
