package compression

import (
	"errors"
	"fmt"
	"io"

	"github.com/alluvia-dev/alluvia/internal/options"
)

// allowance is what any file may unpack to, however small it is.
const allowance = 256 << 20

// ErrEndless says that a Meter's ratio has been passed.
var ErrEndless = errors.New("the file unpacks to far more than its size")

// Meter compares what a file has unpacked to with what has been read of it.
type Meter struct {
	// Ratio is the most bytes that each of the file's own may give, beyond an allowance.
	Ratio int64
	// Packed counts the file's own bytes.
	Packed   int64
	unpacked int64
}

// Add counts unpacked bytes. It returns ErrEndless once there are too many.
func (m *Meter) Add(unpacked int64) error {
	m.unpacked += unpacked
	overflowed := unpacked < 0 || m.unpacked < 0
	pastRatio := m.unpacked > allowance && (m.unpacked-allowance)/max(m.Packed, 1) >= m.Ratio
	if overflowed || pastRatio {
		cause := fmt.Errorf("%w, over %d MiB and %d bytes for each of its own", ErrEndless, allowance>>20, m.Ratio)
		return options.MaxUnpackRatio.Exceeded(cause)
	}
	return nil
}

// CountPacked returns a reader of a file's own bytes that adds them to Packed.
func (m *Meter) CountPacked(file io.Reader) io.Reader { return packedCounter{file, m} }

type packedCounter struct {
	from  io.Reader
	meter *Meter
}

func (c packedCounter) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	c.meter.Packed += int64(n)
	return n, err
}
