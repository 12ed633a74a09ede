package parquetread

import (
	"bytes"
	"fmt"
	"io"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// A file ends in a trailer: its footer's length, and the magic.
	trailerSize = int64(4 + len(magic))
	minFileSize = int64(len(magic)) + trailerSize
)

func (d *Decoder) readFooter() error {
	size := d.size
	trailer, err := d.whole.View(max(size-trailerSize, 0), size)
	if err != nil {
		return err
	}
	if !bytes.HasSuffix(trailer, []byte(magic)) || size < minFileSize {
		return explainStart(d.whole, size)
	}
	length := int64(littleEndian.Uint32(trailer))
	if length > min(size-minFileSize, int64(d.settings.MaxPageBytes)) {
		return damaged("the Parquet footer", fmt.Errorf("it claims %d bytes", length))
	}
	data, err := d.whole.View(size-trailerSize-length, size-trailerSize)
	if err != nil {
		return err
	}
	d.footerBytes = append(d.footerBytes[:0], data...)
	err = d.footer.parse(d.footerBytes, d.schema)
	switch {
	case d.footer.encrypted:
		return ErrEncrypted
	case err != nil:
		return damaged("the Parquet footer", err)
	}
	// There may be more rows in the groups, since some writers leave the file's own count at zero.
	if missing := d.footer.rows - d.Rows(); missing > 0 {
		return damaged("the Parquet footer", fmt.Errorf("%d of its rows are in no row group", missing))
	}
	return nil
}

// explainStart returns the error for a file that has no trailer.
func explainStart(source io.ReaderAt, size int64) error {
	start := make([]byte, min(size, int64(len(magic))))
	if _, err := source.ReadAt(start, 0); err != nil {
		return err
	}
	switch string(start) {
	case encryptedMagic:
		return ErrEncrypted
	case magic[:len(start)]:
		return ErrCutShort
	}
	return ErrNotParquet
}
