package parquetread

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/schema"
)

// randomRuns returns numbers below a bound, with runs among them.
func randomRuns(r *rand.Rand, bound int) (numbers []int32) {
	for range r.IntN(300) {
		numbers = append(numbers, slices.Repeat([]int32{int32(r.IntN(bound))}, 1+r.IntN(8)/7*r.IntN(40))...)
	}
	return numbers
}

func TestRunsGiveWhatTheLibraryEncodedInAnySteps(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		width := 1 + r.IntN([]int{7, 31}[seed%2])
		bound := 1 + r.IntN(1<<width)
		want := randomRuns(r, bound)
		data, _ := (&rle.Encoding{BitWidth: width}).EncodeInt32(nil, want)
		data = slices.Grow(slices.Clip(slices.Clone(data)), r.IntN(2)*slack)
		read := func(bound int) (got []int32, err error) {
			in := runs{data: data, width: width, bound: bound}
			for len(got) < len(want) && err == nil {
				count := min(1+r.IntN(100), len(want)-len(got))
				var indexes []int32
				var levels []byte
				if seed%2 == 0 {
					levels, err = in.appendLevels(nil, count)
				} else {
					indexes, err = new(unpacker).readIndexes(&in, count)
				}
				got = append(got, indexes...)
				for _, level := range levels {
					got = append(got, int32(level))
				}
			}
			return got, errors.Join(err, in.finish())
		}
		if got, err := read(bound); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, %v, want %v", seed, got, err, want)
		}
		if len(want) == 0 {
			continue
		}
		if _, err := read(int(slices.Max(want))); !errors.Is(err, errRange) {
			t.Fatalf("seed %d: a number at the bound gave %v", seed, err)
		}
	}
}

func TestRunsThatDoNotAddUp(t *testing.T) {
	for name, data := range map[string]string{
		"too few": "\x06\x01", "too many": "\x0a\x01", "no value": "\x08", "a short group": "\x05\xff", "a broken run after them": "\x08\x01\x03",
	} {
		in := levelRuns([]byte(data), 1)
		_, err := in.appendLevels(nil, 4)
		if err = errors.Join(err, in.finish()); !errors.Is(err, errRuns) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLevelsOfTheOldBitPackedEncoding(t *testing.T) {
	// This is the example in the format's Encodings.md.
	in, rest, _ := cutLevels([]byte{0b00000101, 0b00111001, 0b01110111, 9}, 7, pq.BitPacked, 8)
	got, err := in.appendLevels(nil, 8)
	if err != nil || !bytes.Equal(got, []byte{0, 1, 2, 3, 4, 5, 6, 7}) || len(rest) != 1 {
		t.Errorf("got %v, %v, and then %v", got, err, rest)
	}
}

func TestSnappyWithExtensionsIsRefused(t *testing.T) {
	// Four literal bytes, a copy of them, and a copy whose offset of 0 means "as before" in S2.
	block := []byte("\x0c\x0cabcd\x01\x04\x01\x00")
	if _, err := new(unpacker).decompress(nil, block, pq.Snappy, 12); err == nil {
		t.Error("a block that only S2 reads was taken")
	}
}

func TestTheScanOfTextsFindsWhatItsStepsDo(t *testing.T) {
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 1))
		prefix := strings.Repeat("p", r.IntN(2)*r.IntN(36))
		var data []byte
		count := 1 + r.IntN(60)
		for range count {
			text := []byte(prefix[:len(prefix)-r.IntN(len(prefix)+1)*r.IntN(8)/7])
			for range r.IntN(5) {
				text = append(text, "\x00a\xff"[r.IntN(3)])
			}
			data = append(littleEndian.AppendUint32(data, uint32(len(text))), text...)
		}
		first, _ := cutText(data)
		if seed%5 == 0 {
			data[r.IntN(len(data))] = byte(r.IntN(256))
		}
		got := textScan{data: slices.Clip(data), left: count, low: first, high: first}
		want := got
		isWhole := true
		for isWhole && want.left > 0 {
			isWhole = want.step()
		}
		if got.run() != isWhole || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestUsualTimesAreAsAnyOthers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, unit := range []time.Duration{time.Millisecond, time.Nanosecond, 0} {
		quick := valueType{physical: pq.Int96, width: 12, add: addInt96, addUsual: addUsualInt96}
		if unit != 0 {
			quick = valueType{physical: pq.Int64, width: 8}
			quick.setTimestamp(unit, true)
		}
		quick.Kind = schema.Timestamp
		general := quick
		general.addUsual = nil
		var data []byte
		for range 20_000 {
			n := int64(r.Uint64()) >> r.IntN(64)
			data = littleEndian.AppendUint64(data, uint64(n-n%1000*r.Int64N(2)))
			if unit == 0 {
				data = littleEndian.AppendUint32(data, uint32(julian1970+int32(r.Uint32())>>r.IntN(32)))
			}
		}
		got, want := column.Vector{Type: quick.Type}, column.Vector{Type: quick.Type}
		if err := errors.Join(quick.convert(&got, data), general.convert(&want, data)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("times in units of %v differ, %v", unit, err)
		}
	}
}

func TestAFooterIsAsTheLibraryReadsIt(t *testing.T) {
	type row struct {
		N    int64
		Tags []string `parquet:"tags,list,dict"`
	}
	var file bytes.Buffer
	rows := slices.Repeat([]row{{1, []string{"a"}}}, 40)
	if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(2), parquet.KeyValueMetadata("k", "v")); err != nil {
		t.Fatal(err)
	}
	size := int64(file.Len())
	library, _ := parquet.OpenFile(bytes.NewReader(file.Bytes()), size)
	d := NewDecoder(Settings{MaxPageBytes: 1 << 20})
	for range 2 { // The second time its schema is known.
		if err := d.Open(File{Data: file.Bytes(), Size: size}, nil); err != nil {
			t.Fatal(err)
		}
		if value, _ := d.Lookup("k"); value != "v" || d.Rows() != 40 || d.Groups() != 20 {
			t.Fatalf("got %q, %d rows and %d groups", value, d.Rows(), d.Groups())
		}
		for i, group := range library.Metadata().RowGroups {
			m := group.Columns[1].MetaData
			want := chunk{nil, m.Type, m.Codec, m.DictionaryPageOffset, m.TotalCompressedSize, m.TotalUncompressedSize, m.NumValues}
			if got := d.footer.groups[i].chunks[1]; !reflect.DeepEqual(got, want) {
				t.Fatalf("group %d: got %v, want %v", i, got, want)
			}
		}
	}
	for cut := range len(d.footerBytes) {
		if new(footer).parse(d.footerBytes[:cut], nil) == nil {
			t.Fatalf("the first %d bytes of a footer were taken", cut)
		}
	}
}

func TestColumnsOfAFieldMustAgreeOnIt(t *testing.T) {
	// The field is an array of structs, with a number and with an array of its own.
	list, element := &column.Vector{}, &column.Vector{}
	shared := []step{{vector: list, def: 1, entry: 2, rep: 1}, {vector: element, def: 3}}
	leaves := []*leaf{
		{steps: append(slices.Clip(shared), step{vector: &column.Vector{}, def: 4})},
		{steps: append(slices.Clip(shared), step{vector: &column.Vector{}, def: 4, entry: 5, rep: 2}, step{vector: &column.Vector{}, def: 6})},
	}
	for name, c := range map[string]struct {
		def, rep []byte
		want     bool
	}{
		"they agree":            {[]byte{6, 5, 2, 4}, []byte{0, 2, 1, 0}, true},
		"another struct's null": {[]byte{6, 5, 4, 2}, []byte{0, 2, 1, 0}, false},
		"another row's entry":   {[]byte{6, 5, 2, 4}, []byte{0, 2, 0, 1}, false},
	} {
		var o outlines
		o.start(leaves, 0)
		o.add([]byte{4, 2, 3}, []byte{0, 1, 0}, false)
		o.start(leaves, 1)
		o.add(c.def, c.rep, false)
		if o.agree() != c.want {
			t.Errorf("%s: got %v", name, !c.want)
		}
	}
}

func TestOnlyUsedEntriesAreExtremesButAllMustBeText(t *testing.T) {
	for last, want := range map[string]string{"z": "bbc", "\xff": ""} {
		var e extremes
		e.start(&valueType{Type: schema.Type{Kind: schema.String}, physical: pq.ByteArray}, true)
		var d checkedDictionary
		_, loadErr := d.load(&e, appendTexts(nil, []byte("acbb"+last), []uint32{0, 1, 2, 4, 5}), 4)
		useErr := d.use(new(unpacker), &runs{data: []byte{2, 1, 2, 2}, width: 2, bound: 4}, 2)
		err := errors.Join(loadErr, useErr, d.addUsed(&e))
		v, _ := e.vector()
		if string(v.Bytes) != want || errors.Is(err, ErrDeclined) != (want == "") {
			t.Errorf("with %q unused, the extremes are %q, %v", last, v.Bytes, err)
		}
	}
}
