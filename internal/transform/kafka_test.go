package transform_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/alluvia-dev/alluvia/internal/app/apptest"
)

func record(key, value, tenant string) *kgo.Record {
	return &kgo.Record{Key: []byte(key), Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "tenant", Value: []byte(tenant)}}}
}

func TestAKeyAndHeadersCanBeNamed(t *testing.T) {
	c := apptest.NewCluster(t, 1)
	c.Send(record("k1", `{"id":1}`, "a"), record("k2", `{"id":2}`, "test"))
	pairs := []string{"format=json", "select=id, string(_key) AS key", "where=string(map_from_entries(_headers)['tenant']) <> 'test'"}
	summary := c.Run(pairs...)
	c.Equal("records", []int64{summary.Kafka.Records, summary.RowsWritten, summary.RowsFiltered}, []int64{2, 1, 1})
	c.Send(record("k3", `{"id":3}`, "b"))
	c.Run(pairs...)
	c.Equal("columns", c.DDL(), "id BIGINT, key STRING, _topic STRING, _partition INT, _offset BIGINT")
	c.Shows("id key _offset", `[1,"k1",0]`, `[3,"k3",2]`)
}

func TestRawRowsAsSparkDecodesThem(t *testing.T) {
	c := apptest.NewCluster(t, 1)
	list := "select=CAST(key AS STRING) AS key, from_json(CAST(value AS STRING), 'id INT') AS v, timestamp"
	for _, value := range []string{`{"id":1}`, `{"id":2}`} {
		c.Send(record("k", value, "a"))
		c.Run(list)
	}
	c.Equal("columns", c.DDL(), "key STRING, v STRUCT<id: INT>, timestamp TIMESTAMP, topic STRING, partition INT, offset BIGINT")
	c.Shows("key v offset", `["k",{"id":1},0]`, `["k",{"id":2},1]`)
}

func TestFailUpdateStopsAStream(t *testing.T) {
	c := apptest.NewCluster(t, 1)
	pairs := []string{"format=json", "expect=small: id < 3 ON VIOLATION FAIL UPDATE"}
	c.SendValues(`{"id":1}`)
	c.Run(pairs...)
	c.SendValues(`{"id":1.5}`)
	c.Run(pairs...)
	c.SendValues(`{"id":2}`, `{"id":3}`)
	c.Refuses("offset 3 breaks the expectation small (id < 3)", pairs...)
	c.Shows("id", "[1]", "[1.5]")
}
