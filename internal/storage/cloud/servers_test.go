//go:build servers

package cloud

import (
	"flag"
	"strings"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/storage/storagetest"
)

var locations = flag.String("locations", "", "folders in buckets that exist, with commas between")

// TestConformanceOnServers takes its endpoints and credentials from the environment.
func TestConformanceOnServers(t *testing.T) {
	for location := range strings.SplitSeq(*locations, ",") {
		t.Run(location, func(t *testing.T) {
			storagetest.Run(t, func(t *testing.T) storage.Store { return unprobed(open(t, location)) })
		})
	}
}
