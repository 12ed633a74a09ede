// Package topics is the source that loads Kafka's records. It holds a stream's offsets against the
// cluster's logs, finds what was lost, and cuts the rest into batches.
package topics

import (
	"cmp"
	"context"
	"time"

	"github.com/alluvia-dev/alluvia/internal/kafka"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/internal/report"
	"github.com/alluvia-dev/alluvia/internal/source"
	"github.com/alluvia-dev/alluvia/internal/stage"
)

// Config describes a Source.
type Config struct {
	Settings Settings
	Client   *kafka.Client
	Env      source.Env
}

// Source reads the topics of one cluster.
type Source struct {
	settings *Settings
	client   *kafka.Client
	env      source.Env
}

// New returns a Source. It does not reach the cluster.
func New(c Config) *Source { return &Source{settings: &c.Settings, client: c.Client, env: c.Env} }

// ErrNoTopics is the refusal of a location and options that name none.
var ErrNoTopics = options.Usagef("name the topics: as in kafka://HOST:PORT/TOPIC, or with -o subscribe, subscribePattern or assign")

// Open implements source.Source. The pass's first look at the cluster fixes its end.
func (s *Source) Open(ctx context.Context, summary *report.Summary) (source.Pass, error) {
	p, err := s.newPass(ctx, summary)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Follow implements source.Source. Each pass loads one batch.
func (s *Source) Follow(context.Context, time.Duration) (source.Follower, error) {
	if end := s.settings.End; end.Given {
		return nil, options.Usagef("%s is for a bounded load: leave it out, or --trigger", end.Option)
	}
	return source.Poller(func(ctx context.Context, summary *report.Summary) (source.Pass, error) {
		p, err := s.newPass(ctx, summary)
		if err != nil {
			return nil, err
		}
		p.oneBatch = true
		return p, nil
	}), nil
}

// previewRecords is about how many a preview reads.
const previewRecords = 2_000

// Sample implements source.Source.
func (s *Source) Sample(ctx context.Context, summary *report.Summary) (source.Sample, error) {
	p, err := s.newPass(ctx, summary)
	if err != nil {
		return nil, err
	}
	p.maxOffsets = previewRecords
	b := &batch{pass: p}
	return sample{b}, b.look(ctx, s.env.Session.Base())
}

type sample struct{ *batch }

// Describe implements source.Sample.
func (s sample) Describe(v *report.Preview) {
	countReads(s.pass.summary, s.jobs)
	v.ListedAll = true
	v.Provisional = s.pass.summary.Kafka.Total > countOffsets(s.ranges)
}

// publish tells the consumer group how far the stream is. A failure costs only a monitor's accuracy.
func (s *Source) publish(ctx context.Context, plan *offsetPlan) {
	if s.settings.GroupID == "" {
		return
	}
	next := map[kafka.Partition]int64{}
	for _, l := range plan.view.Logs {
		if position := plan.offsets().Find(l.Topic, l.Number); position != nil {
			next[l.Partition] = position.Offset
		}
	}
	if err := s.client.Publish(ctx, s.settings.GroupID, next); err != nil && ctx.Err() == nil {
		s.env.Notes.Once("the batch is committed, but %s did not take its offsets: %v", options.GroupID.Name, err)
	}
}

// countReads adds what some jobs have read to a summary.
func countReads(summary *report.Summary, jobs []*stage.Job) {
	k := summary.Kafka
	for _, j := range jobs {
		k.AddTimes(j.Result.Times.Waiting, j.Result.Times.Decoding, j.Result.Times.Writing)
		for _, r := range j.Result.Reads {
			summary.AddRows(r.Counts)
			summary.AddBreaches(r.Breaches)
			summary.BytesLoaded += r.Bytes
			k.Offsets += r.End - r.Start
			k.Records += r.Records()
			k.Tombstones += r.Tombstones
			k.Undecodable = cmp.Or(k.Undecodable, r.Fault, r.KeyFault)
		}
	}
}
