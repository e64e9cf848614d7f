package load

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/storage"
)

// A server that has a file in the token's directory gets this long to go on with it.
const (
	patience     = 3 * time.Second
	pollInterval = 200 * time.Millisecond
)

// A fate is what became of a file that was sent.
type fate int

const (
	atHome fate = iota
	inTable
	untraced
)

// settle finds out what became of files that were sent without being reported
// loaded. Afterwards each is recorded as loaded, or lies in its own place.
func (l *loader) settle(ctx context.Context, files []File) error {
	l.mu.Lock()
	tokens := l.state.tokens
	var sent []File
	var sentTo []string
	for _, f := range files {
		if l.state.sent[f.id()] {
			sent, sentTo = append(sent, f), append(sentTo, l.state.sentTo[f.id()])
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
	fates := make([]fate, len(sent))
	group, searching := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, f := range sent {
		region := sentTo[i]
		if region == "" && len(regions) > 0 {
			region = regions[RegionOf(regions, f.First)].EncodedName()
		}
		group.Go(func() (err error) {
			fates[i], err = l.trace(searching, f, tokens, region)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var e entry
	for i, f := range sent {
		if fates[i] != atHome {
			e.Loaded = append(e.Loaded, f.id())
			l.Progress(f.Cells)
		}
		if fates[i] == untraced {
			e.Untraced = append(e.Untraced, f.id())
		}
	}
	if len(e.Loaded) == 0 {
		return nil
	}
	return l.record(ctx, e)
}

// trace returns a file to its place, unless the table has it.
func (l *loader) trace(ctx context.Context, f File, tokens []string, region string) (fate, error) {
	var stops []storage.Path
	for _, token := range tokens {
		dir, err := l.Storage.Path(token)
		if err != nil {
			return atHome, err
		}
		stops = append(stops, dir.Join(string(f.Family), f.Name))
	}
	if l.tracked && !l.blind {
		stops = append(stops, l.storeDir(l.Root, region, f).Join(f.Name))
	}
	switch gone, err := l.takeBack(ctx, f, stops); {
	case err != nil || !gone:
		return atHome, err
	case l.tracked:
		return l.traceInStore(ctx, f, region)
	}
	return inTable, nil
}

// takeBack returns a file to its place from the stops on its way, or reports that it is past them all.
func (l *loader) takeBack(ctx context.Context, f File, stops []storage.Path) (gone bool, err error) {
	home := l.path(f)
	// The file's own place comes last too, since a server that fails moves it back there.
	places := slices.Concat([]storage.Path{home}, stops, []storage.Path{home})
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
			if err := clock.Sleep(ctx, pollInterval); err != nil {
				return false, err
			}
		}
	}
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
	if err := l.takeOver(ctx, entry{}); err != nil {
		return err
	}
	if exists, err := o.Cluster.Exists(ctx, o.Table); err != nil || !exists {
		return err
	}
	return l.releaseTokens(ctx)
}
