package column

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// In a template, # is any digit, and a letter from a to d is one up to 0, 1, 2 or 5.
var numberTemplates = []string{
	"#", "##", "###", "####", "-#", "-###", "0#", "0####", "+##", "#.#", "##.##", "#.###", "##.##0", "-#.##", ".##", "#.", "0.0##",
	"#,#", "#,##", "#,###", "###,##0", "#.###,##", "#,###.##", "# ###,#", "#.###.###", "#.b##.b##.b##", "#'###.#", " ## ", "#e#", "#.#e-#",
	"$#,###", "$#.##", "(#.##)", "#,## €", "#.### €", "##-", "#%", "cacdababb", "##########", "9007199254740###", "9###############",
	"92233720368547758##", "###################", "#.###############", "###.##############", "-0.0################", "#.##############00",
	"#.################e-0#", "-#.###############E-0b", "#.##e+0b", "#.#e-2#", "0.000#################", "0.00b#################", "b00000000000000000##.#", ".0###",
}

var dayTemplates = []string{
	"cacd-ab-ab", "cacd-a#-b#", "cacd-01-0bTc#:d#:d#Z", "cacd-01-01 c#:d#", "2026-03-29 0#:d#:d#.###", "2026-10-25T0#:d#:d#+0b:00", "2026-01-01T1#:d#:d#.#######",
	"0001-01-01T0#:d#:00+02:00", "9999-12-31T2c:d#:00-02:00", "b#.01.2026", "b#/b#/2026", "13/01/2026 c#:d#", "01/02/2026 b#:d#:d# PM", "01/02/2026 b#:d#-11:00",
	"01/02/2026 b#:d#:d#,###", "# Jan 2026 b#:d#:d# UTC", "2026/1/# b#:d#", "13/Jan/2026:b#:d#:d# +0100", "b#/01/8#", "17########", "2026010#", "1/13/2026 #:d#", "1/13/2026 #:d#:d# AM", "01/13/2026 bc:d#:d# AM", "01/13/2026 bc:d#pm", "13.01.2026 c#:d#:d#.##",
	"true", "FALSE", " true",
}

func fillTemplate(random *rand.Rand, template string) []byte {
	text := []byte(template)
	for i, c := range text {
		isWord := c == 'a' && strings.Contains(template, "Jan")
		if k := strings.IndexByte("abcd#", c); k >= 0 && !isWord {
			text[i] = '0' + byte(random.IntN([]int{1, 2, 3, 6, 10}[k]))
		}
	}
	return text
}

// One Builder has its memo, and the other reads each value. Neither values nor evidence may differ.
func TestPrecedentsChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []schema.Type{
		{Kind: schema.Long},
		{Kind: schema.Short},
		{Kind: schema.Double},
		{Kind: schema.Double},
		{Kind: schema.Float},
		{Kind: schema.Decimal, Precision: 7, Scale: 2},
		{Kind: schema.Decimal, Precision: 38, Scale: 16},
	}
	days := []schema.Type{{Kind: schema.Date}, {Kind: schema.Timestamp}, {Kind: schema.Timestamp}, {Kind: schema.TimestampNTZ}, {Kind: schema.Boolean}}
	sets := []options.Set{
		nil, nil, nil,
		{"dateFormat": "yyyyMMdd"},
		{"dateFormat": "dd/MM/yy"},
		{"locale": "de-DE"},
		{"timestampFormat": "MM/dd/yyyy hh:mm:ss a"},
		{"timestampFormat": "dd.MM.yyyy HH:ss:mm.SS"},
		{"timestampFormat": "dd/MM/yyyy HH:mm"},
		{"timeZone": "Europe/Berlin"},
	}
	notations := []schema.Notation{0, 0, schema.DecimalComma | schema.Grouped, schema.DecimalPoint | schema.Grouped, schema.DayFirst, schema.MonthFirst}
	precedents := 0
	for range 6000 {
		types, templates := numbers, numberTemplates
		if random.IntN(3) == 0 {
			types, templates = days, dayTemplates
		}
		field := schema.Field{Name: "n", Type: pick(random, types), Inferred: random.IntN(3) > 0, Notation: pick(random, notations)}
		set := pick(random, sets)
		config, err := NewConfig(Layout{Schema: schema.StructOf(field), Frozen: random.IntN(2) == 0}, set)
		if err != nil {
			t.Fatal(err)
		}
		config.Exact = random.IntN(8) == 0
		quick, slow := NewBuilder(config), NewBuilder(config)
		q, s := quick.named(field.Key(), true), slow.named(field.Key(), true)
		kind := pick(random, []Kind{Text, Text, Text, Number, String})
		chosen := []string{pick(random, templates), pick(random, templates), pick(random, templates)}
		for i := range 90 {
			if i%45 == 44 {
				precedents += quick.precedents
				quick.resetSigns(nil)
				slow.resetSigns(nil)
			}
			text := fillTemplate(random, pick(random, chosen))
			sameFit := (quick.recall(q, kind, text) || quick.take(q, kind, text)) == slow.take(s, kind, text)
			sameValues := len(q.ints) == len(s.ints) && (len(q.ints) == 0 || q.ints[len(q.ints)-1] == s.ints[len(s.ints)-1]) && string(q.bytes) == string(s.bytes)
			sameSigns := q.shown == s.shown && q.doubts == s.doubts && q.numerals == s.numerals
			if !sameFit || !sameValues || !sameSigns || i%15 == 14 && !reflect.DeepEqual(q.shape, s.shape) {
				t.Fatalf("%q of kind %d for %+v with %v among %q:\n%+v\n%+v", text, kind, field, set, chosen, q.shape, s.shape)
			}
		}
	}
	if precedents < 10_000 {
		t.Fatalf("there were only %d precedents", precedents)
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func TestNearestDoubleAgreesWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	const tries = 300_000
	sureOf, alike := 0, 0
	for i := range tries {
		scale := random.IntN(len(powersOfTen))
		digits := 1e15 + random.Uint64N(pick(random, []uint64{1e3, 9e15, 1e17, 1e18}))
		if i%2 == 0 { // a double as it is printed, or a neighbour of that
			mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(math.Ldexp(1+random.Float64()*float64(i%100), random.IntN(60)-15), 'e', -1, 64), "e")
			mantissa = strings.Replace(mantissa, ".", "", 1)
			digits, _ = strconv.ParseUint(mantissa, 10, 64)
			digits += uint64(i / 2 % 4 / 3)
			scale, _ = strconv.Atoi(exponent)
			scale = len(mantissa) - 1 - scale
		}
		f, printsAlike, sure := nearestDouble(digits, scale)
		if !sure {
			continue
		}
		text := fmt.Sprintf("%de%d", digits, -scale)
		want, _ := strconv.ParseFloat(text, 64)
		printed, _, _ := strings.Cut(strconv.FormatFloat(want, 'e', -1, 64), "e")
		wantAlike := strings.Replace(printed, ".", "", 1) == strings.TrimRight(strconv.FormatUint(digits, 10), "0")
		if f != want || printsAlike != wantAlike {
			t.Fatalf("%s gave %v and %v", text, f, printsAlike)
		}
		sureOf++
		if printsAlike {
			alike++
		}
	}
	if sureOf < tries*8/10 || alike < tries/4 {
		t.Fatalf("it was sure of %d, and %d print alike", sureOf, alike)
	}
}

func TestMatchesAgreeWithThePortableWay(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	found := 0
	for range 300 {
		var m numberMemo
		var text []byte
		var cells []Span
		for range 200 {
			numeral := fillTemplate(random, pick(random, numberTemplates)+strings.Repeat(" ", random.IntN(2)*random.IntN(20)))
			cells = append(cells, SpanOf(len(text), len(text)+len(numeral)), Span{From: decoded, To: 1})
			text = append(text, numeral...)
			if len(numeral) < patternSize && len(m.precedents) < mostNumberPrecedents {
				var s splitText
				s.split(numeral)
				places := (&scalar{number: number{hasExponent: true}}).varyingPlaces(numeral, s.places)
				digits, _ := s.take(places)
				m.add(&s, numberPrecedent{places: places, least: digits / 2, span: digits})
			}
		}
		stride := 1 + random.IntN(2)
		got, want := make([]match, len(cells)/stride), make([]match, len(cells)/stride)
		m.matchAll(text, cells, stride, got)
		m.matchBytes(text, cells, stride, want)
		for i := range want {
			if got[i].precedent != want[i].precedent || want[i].precedent != 0 && got[i] != want[i] {
				t.Fatalf("cell %v of %q gave %v, not %v", cells[i*stride], text, got[i], want[i])
			}
			found += int(min(want[i].precedent, 1))
		}
	}
	if found < 20_000 {
		t.Fatalf("only %d had precedents", found)
	}
}
