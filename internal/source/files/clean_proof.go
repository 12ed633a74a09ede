package files

import (
	"context"
	"slices"

	"github.com/alluvia-dev/alluvia/discovery"
	"github.com/alluvia-dev/alluvia/internal/commit"
	"github.com/alluvia-dev/alluvia/internal/datafile"
	"github.com/alluvia-dev/alluvia/internal/report"
	"github.com/alluvia-dev/alluvia/internal/stage"
	"github.com/alluvia-dev/alluvia/internal/task"
	"github.com/alluvia-dev/alluvia/ledger"
)

// This file settles what the ledger and the log cannot show by themselves, before a file is deleted.

// proveRowsAreThere counts each file's rows in the table, if the log cannot show that none were lost. It commits what it finds.
func (c *cleaner) proveRowsAreThere(ctx context.Context, summary *report.Summary) error {
	if !c.settings.NeedsProof {
		return nil
	}
	result, err := c.session.Update(ctx, commit.PrepareFunc(func(base commit.Base) (*commit.Proposal, error) {
		if !base.Ledger.Unproven() {
			return nil, nil
		}
		short, err := datafile.Unexplained(ctx, base.Ledger)
		if err != nil {
			return nil, err
		}
		m := base.NewManifest()
		for _, e := range short {
			if e.Loss == (ledger.Loss{}) {
				e.Loss = ledger.Loss{Cause: ledger.Unexplained, Version: base.Table.Version + 1}
				m.Files = append(m.Files, e)
			}
		}
		proposal := base.Propose(m)
		proposal.Counted = true
		proposal.Proves = true
		return proposal, nil
	}))
	summary.AddCompaction(result.Compaction)
	return err
}

// readAgain settles what the loads of format version 1 left out of some files. It reads each as a load would, and
// writes nothing. A file has to give as many rows as then, and no more of them may have values that lack a column.
func (c *cleaner) readAgain(ctx context.Context, base commit.Base, entries []ledger.Entry) error {
	var items []*item
	for _, e := range entries {
		if e.Load.Omitted.Unknown {
			f := discovery.File{Path: e.Path, Version: e.Version}
			items = append(items, &item{File: f, entry: e, own: c.source.settings.scopes.own(f, e.Options)})
		}
	}
	if len(items) == 0 || !c.settings.NeedsProof {
		return nil
	}
	slices.SortFunc(items, byPath)
	layout := stage.RememberedLayout(base.Memory)
	planner := planner{source: c.source, layout: layout, ingestedAt: c.source.env.Now()}
	jobs, err := c.source.config.Stager.Rehearse(ctx, base, c.source.settings.Columns, func(sizing stage.Sizing) ([]*stage.Job, error) {
		return planner.jobs(ctx, items, sizing, surveyObjects)
	})
	if err != nil {
		return err
	}
	takeOutcomes(items, jobs)
	for i := range entries {
		if it := find(items, entries[i].Path); it != nil {
			settleOmitted(&entries[i].Load, it.outcome)
		}
	}
	return nil
}

func settleOmitted(load *ledger.Load, o task.Outcome) {
	if o.Status == task.Missing || o.Status == task.Waiting {
		return
	}
	load.Margins = o.Margins
	load.Omitted.Unknown = false
	load.Omitted.Parts = load.Omitted.Parts || o.Unread != ""
	load.Omitted.Margins = o.MarginsCut
	load.Omitted.Withheld = o.MarginsWithheld
	load.Omitted.Fields = o.Ignored > 0
	load.Omitted.Otherwise = o.Rows != load.Rows || o.Rescued > load.Rescued
}
