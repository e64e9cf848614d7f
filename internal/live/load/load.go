// Package load bulk-loads HFiles into a live table, each exactly once.
//
// A server loads a file by renaming it: from where we staged it into the
// token's directory, and from there into the store. So where a file lies tells
// what became of it when the reply does not, and no file can be loaded twice.
//
//	   crosses regions, must be rewritten, or is not ours to move
//	pending ──────────────────────────────────────────► replaced by staged pieces
//	  │  ▲
//	  ▼  │ still in its place, or taken back from the token's directory
//	 sent ────────────────────────────────────────────► loaded
//	          the server says so, or the file is in neither place
//
// The FILE store file tracker needs more care: see tracker.go.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/storage"
)

const (
	// parallelCalls is how many files are examined, or regions loaded, at once. The work is waiting.
	parallelCalls = 16
	// maxRefusals bounds the rounds in a row in which the servers take nothing.
	maxRefusals = 6
	firstPause  = 200 * time.Millisecond
	silentPause = 2 * time.Second
)

// StagedDir is where in its work directory a load keeps copies and pieces of files.
const StagedDir = "files"

// ErrRefused means that the servers keep turning down files that fit their regions.
var ErrRefused = errors.New("the region servers refuse the files")

// ErrUntraced means that the load has ended, and only the table's cells can show whether all files arrived.
var ErrUntraced = errors.New("it is not known whether the table has all files")

// Options describe a load.
type Options struct {
	Cluster *hbase.Client
	Table   snapshot.TableName
	// Input holds FAMILY/FILE. With Move, its files are gone once they are loaded.
	Input storage.Path
	Move  bool
	// Root is the cluster's root directory.
	Root storage.Path
	// Work is a directory of the load's own on the cluster's file system.
	Work storage.Path
	// Access is given to the files that the servers are to move, and their directories.
	Access storage.Access
	// Storage resolves the tokens' directories.
	Storage *storage.Client
	// Workers is how many files are copied or cut at once.
	Workers int
	// Progress is told, from many goroutines, of cells that have been loaded.
	Progress func(cells int64)
}

type loader struct {
	Options
	mu    sync.Mutex // guards state
	state *State
	// answers are those that wait for their turn at the journal.
	answers   []answer
	answersMu sync.Mutex
	// delegation lets the servers act as us during one round, on a secured HDFS.
	delegation *storage.Token
	// tracked says that a store serves only the files in its list. Blind says that we cannot follow
	// a file into the stores, so the servers copy it, and it is sent until one answers.
	tracked, blind bool
}

// Run loads the files, which List found in the input, or goes on with the load
// that state has begun. After an error it can be run again.
func Run(ctx context.Context, o Options, state *State, files []File) error {
	l := &loader{Options: o, state: state}
	first := entry{}
	if !state.Begun() {
		first.Dir, first.Input = o.Input.String(), files
		if err := state.journal.Remove(ctx); err != nil {
			return err
		}
	}
	if err := l.takeOver(ctx, first); err != nil {
		return err
	}
	if len(state.pending) > 0 {
		if err := l.loadAll(ctx); err != nil {
			return err
		}
	}
	if len(state.untraced) > 0 {
		return errors.Join(l.errUntraced(), l.releaseTokens(ctx))
	}
	if o.Move {
		// Files that were cut or copied go only now, so that giving up loses nothing.
		for _, f := range state.Input {
			if err := l.path(f).Remove(ctx); err != nil {
				return err
			}
		}
	}
	return l.releaseTokens(ctx)
}

// takeOver fences off any earlier run with a first entry, and settles what that has sent.
func (l *loader) takeOver(ctx context.Context, first entry) error {
	if err := l.record(ctx, first); err != nil {
		return err
	}
	if err := l.learnTracker(ctx); err != nil {
		return err
	}
	l.Progress(Cells(l.state.Input) - Cells(l.state.pendingFiles()))
	return l.settle(ctx, l.state.pendingFiles())
}

func (l *loader) record(ctx context.Context, e entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.journal.Append(ctx, e)
}

// An answer is a server's word that a region has taken files.
type answer struct {
	region hbase.Region
	files  []File
}

// recordAnswer makes one entry of all answers that have come while the last was
// written, since an entry takes longer than a region's load. If that fails, the writer reports it.
func (l *loader) recordAnswer(ctx context.Context, a answer) error {
	l.answersMu.Lock()
	l.answers = append(l.answers, a)
	l.answersMu.Unlock()

	l.mu.Lock()
	defer l.mu.Unlock()
	l.answersMu.Lock()
	answers := l.answers
	l.answers = nil
	l.answersMu.Unlock()
	if answers == nil {
		return nil
	}
	var loaded, regions []string
	for _, a := range answers {
		loaded, regions = append(loaded, ids(a.files)...), append(regions, a.region.EncodedName())
	}
	return l.state.journal.Append(ctx, entry{Loaded: loaded, Region: strings.Join(regions, ",")})
}

func (l *loader) loadAll(ctx context.Context) error {
	token, err := l.Cluster.PrepareBulkLoad(ctx, l.Table)
	if err != nil {
		return err
	}
	if l.Cluster.Secured() {
		// Whoever knows the name of the token's directory can write there.
		if err := l.Work.FS.SetAccess(ctx, l.Work.Join("journal").Name, storage.Access{Mode: 0o700}); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	if err := l.record(ctx, entry{Token: token}); err != nil {
		return err
	}
	for refusals, progress := 0, time.Now(); ; {
		before := l.state.Loaded
		refusal, err := l.round(ctx, token)
		wait := firstPause
		switch {
		case err != nil || len(l.state.pending) == 0:
			return err
		case l.state.Loaded > before:
			refusals, progress = 0, time.Now()
		case errors.Is(refusal, hbase.ErrUncertain):
			// No server has answered. HBase takes a while to see that one is dead.
			if wait = silentPause; time.Since(progress) > l.Cluster.Patience() {
				return fmt.Errorf("no load was answered for %s (hbase.client.operation.timeout), so check the cluster's health: %w", l.Cluster.Patience(), refusal)
			}
		case refusals+1 == maxRefusals:
			return fmt.Errorf("%w, such as %s: %w", ErrRefused, l.path(l.state.pendingFiles()[0]), refusal)
		default:
			refusals++
			wait <<= refusals
		}
		if err := clock.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// round offers every pending file once, to the regions as they are now. Refusal says why some are left.
func (l *loader) round(ctx context.Context, token string) (refusal, err error) {
	regions, err := l.Cluster.Regions(ctx, l.Table)
	if err != nil {
		return nil, err
	}
	if err := l.stage(ctx, regions); err != nil {
		return nil, err
	}
	var cancel func()
	if l.delegation, cancel, err = l.Storage.Delegate(ctx, l.Work.String(), ""); err != nil {
		return nil, err
	}
	defer cancel()
	pending := l.state.pendingFiles()
	sent, byRegion := entry{Sent: ids(pending)}, make([][]File, len(regions))
	for _, f := range pending {
		i, _ := f.span(regions)
		byRegion[i], sent.To = append(byRegion[i], f), append(sent.To, regions[i].EncodedName())
	}
	if err := errors.Join(l.grantAccess(ctx, pending), l.record(ctx, sent)); err != nil {
		return nil, err
	}
	refusals := make([]error, len(regions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, files := range byRegion {
		if len(files) > 0 {
			group.Go(func() (err error) {
				refusals[i], err = l.offer(ctx, token, regions[i], files)
				return err
			})
		}
	}
	err = group.Wait()
	return cmp.Or(refusals...), err
}

// offer sends all of a region's files in one request, so that its families appear together.
func (l *loader) offer(ctx context.Context, token string, region hbase.Region, files []File) (refusal, err error) {
	request := make([]hbase.BulkFile, len(files))
	for i, f := range files {
		request[i] = hbase.BulkFile{Family: string(f.Family), Path: forServers(l.path(f), token)}
	}
	loaded, err := l.Cluster.BulkLoadAs(ctx, l.delegation, region, token, request, l.blind)
	switch {
	case loaded:
		l.Progress(Cells(files))
		return nil, l.recordAnswer(ctx, answer{region, files})
	case err == nil:
		err = fmt.Errorf("%s gives the cause only in its log", region.Server)
	case !errors.Is(err, hbase.ErrUncertain) && !errors.Is(err, hbase.ErrRegionGone):
		return nil, err
	}
	return err, l.settle(ctx, files)
}

// forServers spells an S3 URL with the scheme of the cluster's own, which is s3a or s3.
func forServers(file storage.Path, token string) string {
	if scheme, _, _ := strings.Cut(token, "://"); file.OnS3() {
		return scheme + strings.TrimPrefix(file.String(), "s3")
	}
	return file.String()
}

func (l *loader) path(f File) storage.Path {
	if f.Staged {
		return l.Work.Join(StagedDir, string(f.Family), f.Name)
	}
	return l.Input.Join(string(f.Family), f.Name)
}

// grantAccess opens the files and their directories up as far as the user asked, and no further.
func (l *loader) grantAccess(ctx context.Context, files []File) error {
	if l.Access == (storage.Access{}) {
		return nil
	}
	forDirs := l.Access
	if forDirs.Mode != 0 {
		forDirs.Mode |= forDirs.Mode&0o444>>2 | 0o700 // who may read may also enter, and we must be able to tidy up
	}
	granted := map[string]bool{}
	for _, f := range files {
		path := l.path(f)
		if err := path.FS.SetAccess(ctx, path.Name, l.Access); err != nil {
			return err
		}
		if dir := path.Parent(); !granted[dir.Name] {
			granted[dir.Name] = true
			if err := dir.FS.SetAccess(ctx, dir.Name, forDirs); err != nil {
				return err
			}
		}
	}
	return nil
}
