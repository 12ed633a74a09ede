package files

import (
	"context"
	"errors"
	"time"

	"github.com/alluvia-dev/alluvia/discovery"
	"github.com/alluvia-dev/alluvia/internal/report"
	"github.com/alluvia-dev/alluvia/internal/source"
	"github.com/alluvia-dev/alluvia/internal/stage"
	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/task"
	"github.com/alluvia-dev/alluvia/ledger"
	"github.com/alluvia-dev/alluvia/schema"
)

// A preview lists until it has this many new files, or has some and has taken
// this long. It reads this many of them, and this many rows in all.
const (
	previewListed  = 10_000
	previewListing = 500 * time.Millisecond
	previewFiles   = 20
	previewRows    = 20_000
)

var errListedEnough = errors.New("enough files")

// sample is the batch of a preview.
type sample struct {
	*batch
	listedAll  bool
	filesNew   int
	filesKnown int64
	passedOver []ledger.Sighting
}

// Sample implements source.Source. Its files are spread over the new ones.
func (s *Source) Sample(ctx context.Context, summary *report.Summary) (source.Sample, error) {
	p, err := s.newPass(ctx, summary)
	if err != nil {
		return nil, err
	}
	defer p.release()
	p.settler = s.impatientSettler(discovery.SettleTimes{})
	listedAll, err := p.listSome(ctx)
	if err != nil {
		return nil, err
	}
	found := p.queue.Len()
	var files []discovery.File
	spread := 0
	unseen := s.newUnmatched()
	for i := range found {
		f, err := p.queue.Take()
		if err != nil {
			return nil, err
		}
		// The sample shows what each option for some files does.
		showsOption := unseen.see(f)
		isDue := i*previewFiles >= spread*found
		if isDue {
			spread++
		}
		if isDue || showsOption {
			files = append(files, f)
		}
	}
	b := p.newBatch(files, source.Limit{}).batch
	b.maxRows = int64(previewRows / max(len(files), 1))
	b.census.sampleShape = &schema.Shape{} // No other file is read.
	return &sample{batch: b, listedAll: listedAll, filesNew: found, filesKnown: p.seen.known, passedOver: p.seen.passedOver}, nil
}

// Record implements source.Batch. A preview's table has no rows but its own, so none are replaced.
func (s *sample) Record(_ context.Context, out *stage.Output) (source.Tally, error) {
	return s.recordItems(out)
}

// listSome lists as much as a preview needs, and reports whether that was all.
func (p *pass) listSome(ctx context.Context) (all bool, err error) {
	folder := p.source.folder
	p.startListing(listing{folder: folder})
	calls, err := folder.List(ctx, p.filter, "", func(f discovery.File) error {
		found := p.queue.Len()
		if found >= previewListed || found > 0 && p.source.env.Now().Sub(p.started) > previewListing {
			return errListedEnough
		}
		return p.seeListed(f)
	}, p.passOver)
	all = !errors.Is(err, errListedEnough)
	if !all {
		err = nil
		p.unmatched = nil
	}
	if err := p.endListing(calls, err); err != nil {
		return false, err
	}
	return all, p.endLook(ctx, leaveUnsettled)
}

// Describe implements source.Sample.
func (s *sample) Describe(v *report.Preview) {
	s.count()
	v.ListedAll = s.listedAll
	v.FilesNew = s.filesNew
	v.FilesKnown = s.filesKnown
	v.Provisional = !s.listedAll || s.filesNew > previewFiles
	for _, it := range s.items {
		v.Files = append(v.Files, it.preview())
		if it.outcome.Records() >= s.maxRows {
			v.Provisional = true
		}
	}
	for _, seen := range s.passedOver[:min(len(s.passedOver), previewFiles)] {
		v.PassedOver = append(v.PassedOver, report.PreviewFile{Path: storage.Text(string(seen.Path)), Size: seen.Version.Size, Reason: seen.Reason})
	}
}

func (it *item) preview() report.PreviewFile {
	o := it.outcome
	f := report.PreviewFile{Path: storage.Text(it.Name()), Size: it.Size, Dialect: o.Dialect, Rows: o.Rows, Reason: it.entry.Reason, LeftOut: o.Margins}
	switch {
	case o.Status == task.Waiting:
		f.State = "wait"
		f.Reason = o.Reason
	case it.entry.State == ledger.Quarantined:
		f.State = "quarantine"
	case it.isDue():
		f.State = "load"
	default:
		f.State = "skip"
	}
	return f
}
