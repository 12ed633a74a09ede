package apptest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/parquet-go/parquet-go"
)

// IDs returns a JSON file with a record for each id.
func IDs(from, to int) string {
	var b strings.Builder
	for id := from; id <= to; id++ {
		fmt.Fprintf(&b, "{\"id\":%d}\n", id)
	}
	return b.String()
}

// IDRows returns the rows that those records give.
func IDRows(from, to int) (rows []string) {
	for id := from; id <= to; id++ {
		rows = append(rows, fmt.Sprintf("[%d]", id))
	}
	return rows
}

// Events lands a file. Each event is an id, a key and a time.
func (w *World) Events(events ...string) {
	var text strings.Builder
	for _, e := range events {
		f := strings.Fields(e)
		if !strings.Contains(f[2], "T") {
			f[2] = "2026-01-01T" + f[2]
		}
		fmt.Fprintf(&text, `{"id":%s,"user":{"key":%s},"day":"x","at":"%s:00Z","list":[{"a":[%[1]s]},null]}`+"\n", f[0], f[1], f[2])
	}
	w.Put(fmt.Sprint(len(w.List("in")), ".json"), text.String())
}

// Gzipped compresses text.
func Gzipped(text string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, _ = z.Write([]byte(text))
	_ = z.Close()
	return b.String()
}

// ZipOf takes names and contents in turn.
func ZipOf(pairs ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(pairs); i += 2 {
		Must(io.WriteString(Must(w.Create(pairs[i])), pairs[i+1]))
	}
	Must(0, w.Close())
	return out.String()
}

// ParquetOf returns a file that has some rows.
func ParquetOf[Row any](rows []Row, settings ...parquet.WriterOption) string {
	var out bytes.Buffer
	Must(0, parquet.Write(&out, rows, settings...))
	return out.String()
}

// TarOf takes names and contents in turn. A content such as ->a makes a link.
func TarOf(pairs ...string) string {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for i := 0; i < len(pairs); i += 2 {
		header := &tar.Header{Name: pairs[i], Size: int64(len(pairs[i+1]))}
		if target, ok := strings.CutPrefix(pairs[i+1], "->"); ok {
			header = &tar.Header{Name: pairs[i], Typeflag: tar.TypeLink, Linkname: target}
		}
		Must(0, archive.WriteHeader(header))
		Must(archive.Write([]byte(pairs[i+1])[:header.Size]))
	}
	Must(0, archive.Close())
	return out.String()
}
