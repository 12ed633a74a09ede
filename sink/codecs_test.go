package sink

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/parquetfile"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

func TestRowGroupsOfOtherCodecsAndEncodingsAreReadBack(t *testing.T) {
	const rows = 3 * 4096
	text := func(row int) string {
		if row/4096 != 1 {
			return fmt.Sprint("repeats shrink under Snappy ", row)
		}
		return fmt.Sprintf("%x", sha256.Sum256([]byte(fmt.Sprint(row))))
	}
	var records strings.Builder
	for row := range rows {
		fmt.Fprintf(&records, `{"id":%d,"s":%q}`, row, text(row))
	}
	store := storage.NewMemory()
	settings := delta.Settings{Properties: map[string]string{"alluvia.created": "true"}}
	data := write(t, store, "id BIGINT, s STRING", records.String(), settings, func(w *Writer) {
		w.groupSize = 1
		w.Confine(nil) // It starts the series anew, with this size.
	})[0]

	file, err := parquetfile.Open(ctx, store, data.Path, data.Size)
	if err != nil {
		t.Fatal(err)
	}
	var codecs []string
	for _, group := range file.Metadata().RowGroups {
		codecs = append(codecs, group.Columns[1].MetaData.Codec.String())
	}
	if got := strings.Join(codecs, " "); got != "SNAPPY ZSTD SNAPPY" {
		t.Errorf("the codecs are %s", got)
	}

	row := 0
	object := storage.Object{Path: data.Path, Version: storage.Version{Size: data.Size}}
	err = parquetfile.NewScanner(false).Scan(ctx, store, object, nil, func(v *column.Vector, count int) error {
		for i := range count {
			from, to := v.Fields[1].Span(i)
			if v.Fields[0].Ints[i] != int64(row) || string(v.Fields[1].Bytes[from:to]) != text(row) {
				return fmt.Errorf("row %d is wrong", row)
			}
			row++
		}
		return nil
	})
	if err != nil || row != rows {
		t.Fatal(row, err)
	}
}

func TestOnlyATableOfOursThatAsksForNothingGetsOtherCodecsAndEncodings(t *testing.T) {
	var records strings.Builder
	for row := range 2000 {
		fmt.Fprintf(&records, `{"id":%d,"s":"%x"}`, row, sha256.Sum256([]byte(fmt.Sprint(row))))
	}
	const adapted, usual = "[PLAIN RLE DELTA_BINARY_PACKED] ZSTD", "[PLAIN RLE] SNAPPY"
	for _, c := range []struct {
		properties map[string]string
		want       string
	}{
		{map[string]string{"alluvia.created": "true"}, adapted},
		{map[string]string{"alluvia.created": "true", "delta.parquet.format.version": "2.12.0"}, adapted},
		{map[string]string{"alluvia.created": "true", "delta.parquet.format.version": "1.0.0"}, usual},
		{map[string]string{"alluvia.created": "true", delta.Codec: "snappy"}, usual},
		{nil, usual},
	} {
		store := storage.NewMemory()
		data := write(t, store, "id BIGINT, s STRING", records.String(), delta.Settings{Properties: c.properties}, nil)[0]
		file, err := parquetfile.Open(ctx, store, data.Path, data.Size)
		if err != nil {
			t.Fatal(err)
		}
		chunks := file.Metadata().RowGroups[0].Columns
		if got := fmt.Sprint(chunks[0].MetaData.Encoding, chunks[1].MetaData.Codec); got != c.want {
			t.Errorf("%v: got %s, want %s", c.properties, got, c.want)
		}
	}
}
