// Command pubsub serves Google's fake of Pub/Sub at an address, until it is killed.
package main

import (
	"os"

	"cloud.google.com/go/pubsub/v2/pstest"
)

func main() {
	pstest.NewServerWithAddress(os.Args[1])
	select {}
}
