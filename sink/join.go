package sink

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/alluvia-dev/alluvia/internal/delta"
	"github.com/alluvia-dev/alluvia/internal/storage"
)

// MinFileSize is the size below which data files are worth joining.
const MinFileSize = 50_000_000

// Groups sorts files into those to leave, and groups that reach the given size
// when joined. Tasks each write their own file, so on many cores a batch that
// would fill a few good files comes as many small ones.
func Groups(files []delta.DataFile, size int64) (leave []delta.DataFile, groups [][]delta.DataFile) {
	var open []delta.DataFile
	var total int64
	for _, f := range files {
		if f.Size >= size {
			leave = append(leave, f)
		} else if open, total = append(open, f), total+f.Size; total >= size+size/50 { // joining drops footers
			groups, open, total = append(groups, open), nil, 0
		}
	}
	if len(groups) == 0 {
		return files, nil
	}
	groups[len(groups)-1] = append(groups[len(groups)-1], open...)
	return leave, groups
}

// Join writes one file with the rows of small ones that have the Writer's schema.
// Their pages are copied as they are, where their encodings agree.
func (w *Writer) Join(ctx context.Context, parts []delta.DataFile) error {
	var stats tree
	for _, part := range parts {
		data, err := storage.Read(ctx, w.store, part.Path)
		if err == nil {
			err = w.copy(ctx, data)
		}
		if err == nil {
			stats, err = mergeStatistics(stats, part.Stats)
		}
		if err != nil {
			return fmt.Errorf("join %s: %w", w.store.Location(part.Path), err)
		}
		w.open.rows += part.Rows
	}
	text, _ := json.Marshal(stats) // it came from JSON
	return w.finish(string(text))
}

func (w *Writer) copy(ctx context.Context, data []byte) error {
	from, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	if w.open == nil {
		var repetitive []bool
		for _, chunk := range from.Metadata().RowGroups[0].Columns {
			repetitive = append(repetitive, chunk.MetaData.DictionaryPageOffset != 0)
		}
		if w.open, err = w.create(ctx, repetitive); err != nil {
			return err
		}
	}
	for _, group := range from.RowGroups() {
		if _, err := w.open.parquet.WriteRowGroup(group); err != nil {
			return err
		}
	}
	return nil
}

// mergeStatistics adds one more file's statistics to those of the others, if any.
func mergeStatistics(all tree, text string) (tree, error) {
	var more tree
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&more); err != nil || all == nil {
		return more, err
	}
	sum := func(a, b any) any { return json.Number(new(big.Rat).Add(exact(a), exact(b)).RatString()) }
	outer := func(sign int) func(a, b any) any {
		return func(a, b any) any {
			if compareBounds(b, a) == sign {
				return b
			}
			return a
		}
	}
	for key, pick := range map[string]func(a, b any) any{"numRecords": sum, "nullCount": sum, "minValues": outer(-1), "maxValues": outer(1)} {
		if all[key] == nil || more[key] == nil { // one file had values that no bounds describe
			delete(all, key)
		} else {
			all[key] = mergeTrees(all[key], more[key], pick)
		}
	}
	return all, nil
}

func mergeTrees(a, b any, pick func(a, b any) any) any {
	fields, nested := b.(tree)
	switch {
	case a == nil:
		return b
	case !nested:
		return pick(a, b)
	}
	for name, value := range fields {
		a.(tree)[name] = mergeTrees(a.(tree)[name], value, pick)
	}
	return a
}

// compareBounds orders numbers exactly, and strings, dates and times as text.
func compareBounds(a, b any) int {
	if text, ok := a.(string); ok {
		return strings.Compare(text, b.(string))
	}
	return exact(a).Cmp(exact(b))
}

func exact(number any) *big.Rat {
	r, _ := new(big.Rat).SetString(string(number.(json.Number)))
	return r
}
