package sink

import (
	"cmp"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// floatType is FLOAT or DOUBLE with NaN above every number, as engines order it.
// parquet-go's own bounds pass over NaN, so a filter would skip its rows. Given
// a maximum of NaN, readers do not skip.
type floatType struct{ parquet.Type }

func (t floatType) Compare(a, b parquet.Value) int {
	if t.Kind() == parquet.Float {
		return cmp.Compare(-b.Float(), -a.Float()) // cmp puts NaN first
	}
	return cmp.Compare(-b.Double(), -a.Double())
}

func (t floatType) NewColumnBuffer(index, size int) parquet.ColumnBuffer {
	return floatBuffer{t.Type.NewColumnBuffer(index, size)}
}

type floatBuffer struct{ parquet.ColumnBuffer }

func (b floatBuffer) Page() parquet.Page { return floatPage{b.ColumnBuffer.Page()} }

type floatPage struct{ parquet.Page }

func (p floatPage) Bounds() (low, high parquet.Value, ok bool) {
	low, high, ok = p.Page.Bounds()
	switch data := p.Data(); {
	case p.Type().Kind() == parquet.Double && slices.ContainsFunc(data.Double(), math.IsNaN):
		high = parquet.DoubleValue(math.NaN())
	case p.Type().Kind() == parquet.Float && slices.ContainsFunc(data.Float(), func(f float32) bool { return math.IsNaN(float64(f)) }):
		high = parquet.FloatValue(float32(math.NaN()))
	}
	return low, high, ok
}
