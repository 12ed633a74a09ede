package stream

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/alluvia-dev/alluvia/internal/storage"
	"github.com/alluvia-dev/alluvia/internal/task"
)

// awaitMarkers sets waiting the items that would be read and have no readyMarker yet.
// A marker is looked for after its file's version was taken, and a file that has
// changed since is not read, so what is loaded is never older than the marker.
func (p *pass) awaitMarkers(ctx context.Context, items []*item) error {
	if p.filter.Ready == "" {
		return nil
	}
	looks := map[string]func() error{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.fanOut())
	for _, it := range items {
		if it.verdict != load && it.verdict != compare {
			continue
		}
		markers := p.filter.Ready.Markers(it.Name())
		own := make([]func() error, len(markers))
		for i, marker := range markers {
			if looks[marker] == nil {
				looks[marker] = sync.OnceValue(func() error {
					_, err := p.Source.Store.Stat(ctx, marker)
					return err
				})
			}
			own[i] = looks[marker]
		}
		group.Go(func() error {
			for _, look := range own {
				if err := look(); !errors.Is(err, storage.ErrNotExist) {
					return err
				}
			}
			it.outcome = task.Outcome{Status: task.Waiting, Reason: "its marker " + storage.Text(path.Base(markers[0])) + " is not there yet"}
			return nil
		})
	}
	return group.Wait()
}

// released returns the watched files that any of these paths would be a marker for.
func (p *pass) released(paths []string) (files []string) {
	arrived := map[string]bool{}
	for _, name := range paths {
		if p.filter.Ready != "" && p.filter.Ready.IsMarker(path.Base(name)) {
			arrived[name] = true
		}
	}
	if len(arrived) == 0 {
		return nil
	}
	for name := range p.watchlist {
		if slices.ContainsFunc(p.filter.Ready.Markers(name), func(marker string) bool { return arrived[marker] }) {
			files = append(files, name)
		}
	}
	return files
}
