package cloud

import (
	"context"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

type pageQuery struct {
	prefix string
	// after may be ignored. Only the log's listings use it, since some stores list
	// folders out of order and would then leave files out.
	after string
	// shallow gives the folders under prefix in place of what is in them.
	shallow bool
	token   string
}

type page struct {
	objects []storage.Object
	folders []string // each ends in a slash
	next    string   // empty on the last page
}

const (
	// A listing goes down folder by folder until it has this many to list side by side.
	branches = 16
	// A level with more folders than this is listed flat: a request for each of
	// many small folders would cost more than the pages.
	maxFolders = 200
)

// List implements storage.Store. Requests run in parallel; the callbacks do not.
func (s *Store) List(ctx context.Context, q storage.Query, visit func(storage.Object) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type result struct {
		query pageQuery
		page  page
		err   error
	}
	first := pageQuery{prefix: s.Sub(q.Folder).(*Store).root + q.Start, shallow: true}
	// Stores differ on whether a folder is listed when the start lies inside it.
	if name, ok := strings.CutPrefix(s.root+q.After, first.prefix); ok && name != "" && !strings.Contains(name, "/") {
		first.after = s.root + q.After
	}
	l := lister{store: s, gate: storage.Gate{Query: q}, queue: []pageQuery{first}, folders: map[string]bool{}}
	results := make(chan result, branches)
	for running := 0; running > 0 || len(l.queue) > 0; running-- {
		for ; running < branches && len(l.queue) > 0; running, l.queue = running+1, l.queue[1:] {
			go func(r result) {
				r.err = s.do(ctx, opList, q.Folder, func() (err error) {
					r.page, err = s.page(ctx, r.query)
					return err
				})
				results <- r
			}(result{query: l.queue[0]})
		}
		r := <-results
		if q.Called != nil {
			q.Called()
		}
		if r.err == nil {
			r.err = l.take(r.query, r.page, visit)
		}
		if r.err != nil {
			return r.err
		}
	}
	return nil
}

type lister struct {
	store   *Store
	gate    storage.Gate
	queue   []pageQuery
	folders map[string]bool // queued so far; some stores repeat one on the next page
}

// take visits a page's files, and queues the requests that it leads to.
func (l *lister) take(q pageQuery, p page, visit func(storage.Object) error) error {
	if q.token == "" && len(p.folders) > maxFolders {
		q.shallow = false
		l.queue = append(l.queue, q)
		return nil
	}
	for _, o := range p.objects {
		marker := o.Kind == storage.Folder || storage.IsMarker(o.Path)
		if o.Path = strings.TrimPrefix(o.Path, l.store.root); !marker && l.gate.Admits(o.Path) {
			if err := visit(o); err != nil {
				return err
			}
		}
	}
	var entered []string
	for _, folder := range p.folders {
		if !l.folders[folder] && l.gate.Enters(strings.TrimSuffix(strings.TrimPrefix(folder, l.store.root), "/")) {
			entered, l.folders[folder] = append(entered, folder), true
		}
	}
	for _, folder := range entered {
		l.queue = append(l.queue, pageQuery{prefix: folder, shallow: len(l.folders) < branches})
	}
	if q.token = p.next; q.token != "" {
		l.queue = append(l.queue, q)
	}
	return nil
}
