package load

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/storage"
)

// A server that has a file in the token's directory gets this long to go on with it.
const (
	patience = 3 * time.Second
	glance   = 200 * time.Millisecond
)

// settle finds out what became of files that were sent without being reported
// loaded. Afterwards each is recorded as loaded, or lies in its own place.
func (l *loader) settle(ctx context.Context, files []File) error {
	l.mu.Lock()
	tokens := l.state.tokens
	var sent []File
	for _, f := range files {
		if l.state.sent[f.id()] {
			sent = append(sent, f)
		}
	}
	l.mu.Unlock()

	if len(sent) == 0 {
		return nil
	}
	regions, err := l.Cluster.Regions(ctx, l.Table)
	if err != nil && !errors.Is(err, hbase.ErrNoTable) {
		return err
	}
	gone := make([]bool, len(sent))
	group, searching := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, f := range sent {
		group.Go(func() (err error) {
			gone[i], err = l.takeBack(searching, f, tokens, regions)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var loaded []File
	for i, f := range sent {
		if gone[i] {
			loaded = append(loaded, f)
		}
	}
	if len(loaded) == 0 {
		return nil
	}
	l.Progress(cells(loaded))
	return l.record(ctx, entry{Loaded: ids(loaded)})
}

// takeBack returns a file to its place, or reports that a store has it.
func (l *loader) takeBack(ctx context.Context, f File, tokens []string, regions []hbase.Region) (loaded bool, err error) {
	home := l.path(f)
	// The file's own place comes last too, since a server that fails moves it back there.
	places := []storage.Path{home}
	var dir storage.Path
	for _, token := range tokens {
		if dir, err = l.Storage.Path(token); err != nil {
			return false, err
		}
		places = append(places, dir.Join(string(f.Family), f.Name))
	}
	if len(tokens) > 0 && len(regions) > 0 {
		stranded, err := l.strandedInStore(ctx, f, dir.Parent().Parent(), regions)
		if err != nil {
			return false, err
		}
		places = append(places, stranded...)
	}
	places = append(places, home)

	var failed error
	for deadline := time.Now().Add(patience); ; {
		at, err := find(ctx, places)
		switch {
		case err != nil || at < 0 || places[at] == home:
			return at < 0, err
		case failed != nil: // and not because the server was quicker
			return false, failed
		case time.Now().After(deadline):
			failed = home.FS.Rename(ctx, places[at].Name, home.Name)
		default:
			if err := clock.Sleep(ctx, glance); err != nil {
				return false, err
			}
		}
	}
}

// strandedInStore returns the place in the store's directory where the file may lie
// unserved. Under the FILE tracker a server moves it there at once, and lists it later.
func (l *loader) strandedInStore(ctx context.Context, f File, root storage.Path, regions []hbase.Region) ([]storage.Path, error) {
	i, _ := f.span(regions)
	place := root.Join(snapshot.DataDir, l.Table.Namespace, l.Table.Qualifier, regions[i].EncodedName(), string(f.Family), f.Name)
	switch there, err := place.Exists(ctx); {
	case errors.Is(err, fs.ErrPermission):
		return nil, nil
	case err != nil || !there:
		return []storage.Path{place}, err
	}
	served, err := l.Cluster.StoreFiles(ctx, regions[i])
	if err != nil || slices.ContainsFunc(served, func(url string) bool { return strings.HasSuffix(url, place.Name) }) {
		return nil, err
	}
	return []storage.Path{place}, nil
}

// find returns the index of the first of the places that exists, or -1.
func find(ctx context.Context, places []storage.Path) (int, error) {
	for i, p := range places {
		if there, err := p.Exists(ctx); there || err != nil {
			return i, err
		}
	}
	return -1, nil
}

// releaseTokens has the servers delete their directories, with all that is in
// them. So it must come after settle.
func (l *loader) releaseTokens(ctx context.Context) error {
	for _, token := range l.state.tokens {
		if err := l.Cluster.CleanupBulkLoad(ctx, l.Table, token); err != nil {
			return err
		}
	}
	return nil
}

// Abandon ends a load that will not go on. Its pending files are in their places afterwards.
func Abandon(ctx context.Context, o Options, state *State) error {
	l := &loader{Options: o, state: state}
	if err := l.record(ctx, entry{}); err != nil {
		return err
	}
	if err := l.settle(ctx, state.pendingFiles()); err != nil {
		return err
	}
	if exists, err := o.Cluster.Exists(ctx, o.Table); err != nil || !exists {
		return err
	}
	return l.releaseTokens(ctx)
}
