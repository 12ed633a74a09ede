package parquetformat

import (
	"cmp"
	"slices"

	"github.com/alluvia-dev/alluvia/internal/parquetfile/parquetread"
)

const (
	// wastePercent is how much larger a row group may be for having been copied.
	wastePercent = 7
	// usualGroupRows would share their dictionaries, had they been encoded anew.
	usualGroupRows = 100_000
)

// weight is the sum of the sizes of a field's chunks.
type weight struct {
	field                         int
	copied, fair, shared, decoded int64
}

func weigh(chunks []parquetread.Checked) (w weight) {
	for _, c := range chunks {
		w.copied += c.Meta.TotalCompressedSize
		w.fair += c.FairSize
		w.shared += c.SharedSize
		w.decoded += c.DecodedSize
	}
	return w
}

// wasteRate is what decoding the field would save for each byte of that work.
func (w weight) wasteRate() float64 { return float64(w.copied-w.fair) / float64(w.decoded+1) }

// wastefulFields returns which of the checked fields to decode, so that the row group stays near its fair size.
// otherFairSize is that of the fields that are decoded anyway.
func wastefulFields(checked [][]parquetread.Checked, rows, otherFairSize int64) (fields []int) {
	var weights []weight
	var waste int64
	fair := otherFairSize
	for field, chunks := range checked {
		if chunks == nil {
			continue
		}
		w := weigh(chunks)
		w.field = field
		weights = append(weights, w)
		fair += w.fair
		// Decoding one field does not mend this part, since the group stays as short.
		waste += w.shared * max(usualGroupRows-rows, 0) / usualGroupRows
		waste += w.copied - w.fair
	}
	slices.SortStableFunc(weights, func(a, b weight) int { return cmp.Compare(b.wasteRate(), a.wasteRate()) })
	for _, w := range weights {
		if waste <= fair*wastePercent/100 {
			break
		}
		fields = append(fields, w.field)
		waste -= max(w.copied-w.fair, 0)
	}
	return fields
}
