package column

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alluvia-dev/alluvia/schema"
)

func randomNumeral(r *rand.Rand) string {
	digits := func(most int) string {
		var b strings.Builder
		for range 1 + r.IntN(most) {
			b.WriteByte("00123456789"[r.IntN(11)])
		}
		return b.String()
	}
	text := []string{"", "-"}[r.IntN(2)] + digits([]int{3, 20, 42}[r.IntN(3)])
	if r.IntN(2) == 0 {
		text += "." + digits([]int{3, 18}[r.IntN(2)])
	}
	if r.IntN(4) == 0 {
		text += fmt.Sprintf("e%+d", (r.IntN(41)-20)*[]int{1, 17}[r.IntN(2)])
	}
	return text
}

// TestNumbersAgreeWithExactArithmetic checks each conversion against math/big.
func TestNumbersAgreeWithExactArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	texts := strings.Fields("9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 " +
		"18446744073709551616 1e19 0e999 -0.0 5e-324 1.7976931348623157e308 0.30000000000000004 99999999999999.99")
	for range 50_000 {
		texts = append(texts, randomNumeral(r), strconv.FormatFloat(r.NormFloat64(), 'g', -1, 64))
	}
	for _, text := range texts {
		var n number
		exact, _ := new(big.Rat).SetString(text)
		if !n.parse([]byte(text)) {
			t.Fatalf("%s is no numeral", text)
		}
		fits := exact.IsInt() && exact.Num().IsInt64()
		if got, ok := n.int64(); ok != fits || ok && got != exact.Num().Int64() {
			t.Fatalf("%s as an integer: %d, %t", text, got, ok)
		}
		nearest, err := strconv.ParseFloat(text, 64)
		back, finite := new(big.Rat).SetString(strconv.FormatFloat(nearest, 'e', -1, 64))
		if got, ok := n.float(64); ok && got != nearest || n.survivesDouble() != (err == nil && finite && back.Cmp(exact) == 0) {
			t.Fatalf("%s as a double: %v, survives %t", text, got, n.survivesDouble())
		}
		decimal := schema.Type{Precision: 1 + r.IntN(38)}
		decimal.Scale = r.IntN(decimal.Precision + 1)
		unit, _ := new(big.Rat).SetString(fmt.Sprint("1e", decimal.Scale))
		scaled := unit.Mul(unit, exact)
		fits = scaled.IsInt() && len(strings.TrimPrefix(scaled.Num().String(), "-")) <= decimal.Precision
		if got, ok := n.appendDecimal(nil, &decimal); ok != fits || ok && FormatDecimal(got, decimal.Scale) != exact.FloatString(decimal.Scale) {
			t.Fatalf("%s as DECIMAL(%d,%d): %x, %t", text, decimal.Precision, decimal.Scale, got, ok)
		}
	}
}

func TestTimesAgreeWithTheCalendar(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	layouts := []string{time.RFC3339Nano, "2006-01-02 15:04:05.000000-0700", "2006-01-02T15:04:05.000000000 -07:00"}
	for range 50_000 {
		want := time.Unix(firstSecond+86400+r.Int64N(lastSecond-firstSecond-2*86400), r.Int64N(1e6)*1000)
		text := want.In(time.FixedZone("", (r.IntN(97)-48)*900)).Format(layouts[r.IntN(len(layouts))])
		var m moment
		if class := m.parse([]byte(text), time.UTC); class != schema.IsTimestamp || m.instant != want.UnixMicro() {
			t.Fatalf("%s: class %d, %s", text, class, time.UnixMicro(m.instant).UTC())
		}
	}
}

func TestClasses(t *testing.T) {
	for class, texts := range map[schema.Class]string{
		schema.IsText: "00501|+49151|12E3|5.|1e|-|.|0x10|1_000|1,5,6|1,23.4|00,5|yes|tRue|nan|13/13/2025|1/2/25|May 2025|12_10_1|2025-02-29|0000-01-01|2025-13-01|" +
			"2025-01-01T24:00:00|2025-01-01T10:00:60Z|2025-01-01T10|2025-01-01T10:00:00+25:00|2025-01-01x|0001-01-01T00:00:00+01:00",
		schema.IsInteger:                       "0|-0|9007199254740992",
		schema.IsLong:                          "9007199254740993|-9223372036854775808",
		schema.IsFraction:                      "1.0|.5|1e-05|1.5E3|0.30000000000000004",
		schema.IsDecimal:                       "9223372036854775808|99999999999999.99|1.0e999|1e-999",
		schema.IsBoolean:                       "true|False|TRUE",
		schema.IsDate:                          "2024-02-29|0001-01-01|9999-12-31",
		schema.IsTimestamp:                     "2025-01-01T00:00Z|2025-01-01 00:00:00 UTC|2025-01-01 00:00:00+02",
		schema.IsTimestamp | schema.IsZoneless: "2025-01-01 00:00|2025-01-01T00:00:00.5",
	} {
		for text := range strings.SplitSeq(texts, "|") {
			if got := Classify(text); got != class {
				t.Errorf("%q has class %b, want %b", text, got, class)
			}
		}
	}
}
