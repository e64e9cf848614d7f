package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live/load"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/words"
)

// Staging says where files wait for the region servers, and who may use them there.
type Staging struct {
	// Dir is a URL, or a path on the cluster's file system. Empty is the cluster's hbase.fs.tmp.dir.
	Dir    string
	Access storage.Access
}

// A Target is a live table to load into.
type Target struct {
	*Table
	staging Staging
	rootDir storage.Path
	// Work holds all that hshift keeps for the table: a migration's files and
	// journals, the state of sync, and a directory for each unfinished load.
	Work       storage.Path
	others     OtherOutputs
	succession *Succession
}

// The names in a Target's work directory.
const (
	jobName  = "table"
	doneName = "done"
	// PrivateMarker is there while the directory is being made, which happens only with a file.
	PrivateMarker = "private"
	// LoadPrefix begins the name of each load's directory.
	LoadPrefix = "load"
	// SyncDir holds the state of sync. The table's attributes will not do, since each change of them reopens every region.
	SyncDir = "sync"
)

// Target finds the table's staging directory. It changes nothing.
func (t *Table) Target(ctx context.Context, staging Staging) (*Target, error) {
	if !t.Client.AtLeast(2, 0) {
		return nil, fault.Newf(fault.ErrUnsupported, "%s runs HBase %s, and hshift loads into 2.0 and later; "+
			"migrate to a directory with --layout bulkload, and load that with the cluster's own tool", t.URL.Cluster, t.Client.Version())
	}
	if err := hbase.RefuseSystem(t.URL.Table); err != nil {
		return nil, err
	}
	if err := t.Client.CheckNamespace(ctx, t.URL.Table.Namespace); err != nil && (!t.NamespaceToCome || !errors.Is(err, hbase.ErrNoNamespace)) {
		return nil, err
	}
	root, dir, err := t.stagingDir(ctx, staging)
	if err != nil {
		return nil, err
	}
	work := dir.Join(workPrefix + t.URL.Table.Namespace + "-" + t.URL.Table.Qualifier + t.workSuffix())
	return &Target{Table: t, staging: staging, rootDir: root, Work: work}, nil
}

// RehearsalPrefix begins the name of the table in which a load is tried.
const RehearsalPrefix = "hshift_rehearsal_"

// VerifyName is that of the snapshot in which the table is verified. Like the rehearsal's
// table it is named after the work directory, so that the next run finds what a killed one has left.
func (t *Target) VerifyName() string { return t.TemporaryName(ShortHash(t.Work.String())) }

func (t *Target) refreshName() string {
	return "hshift-before-refresh-" + t.URL.Table.Qualifier + "-" + ShortHash(t.Work.String())
}

// KeepBeforeRefresh takes a snapshot, unless a refresh that has failed has left one: that is the last verified copy.
func (t *Target) KeepBeforeRefresh(ctx context.Context) (name string, taken bool, err error) {
	if err = t.Client.CreateLastingSnapshot(ctx, t.URL.Table, t.refreshName()); errors.Is(err, hbase.ErrSnapshotExists) {
		return t.refreshName(), false, nil
	}
	return t.refreshName(), err == nil, err
}

func (t *Target) rehearsalName() snapshot.TableName {
	return snapshot.TableName{Namespace: t.URL.Table.Namespace, Qualifier: RehearsalPrefix + ShortHash(t.Work.String())}
}

// shape creates the table with regions at the splits or, if it is there and empty, splits it at them.
func (t *Target) shape(ctx context.Context, s status, schema *snapshot.Schema, splits [][]byte) error {
	if s.schema == nil {
		t.Notef("creating table %s with %s", t.URL.Table, words.Plural(len(splits)+1, "region"))
		return t.Client.CreateTable(ctx, schema, splits)
	}
	if !s.empty || len(splits) == 0 || slices.EqualFunc(Starts(s.regions), splits, bytes.Equal) {
		return nil
	}
	t.Notef("splitting the empty table %s into %d regions", t.URL.Table, len(splits)+1)
	return t.split(ctx, splits, ParallelRegions)
}

// split begins in the middle, so that the two halves can go on side by side.
func (t *Target) split(ctx context.Context, keys [][]byte, parallel int) error {
	if len(keys) == 0 {
		return nil
	}
	middle := len(keys) / 2
	if err := t.Client.Split(ctx, t.URL.Table, keys[middle]); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(parallel, 2))
	for _, half := range [][][]byte{keys[:middle], keys[middle+1:]} {
		group.Go(func() error { return t.split(ctx, half, max(parallel/2, 1)) })
	}
	return group.Wait()
}

// loadOptions returns the options of a load into the table.
func (t *Target) loadOptions(input, work storage.Path, move bool, workers int) load.Options {
	return load.Options{
		Cluster: t.Client, Table: t.URL.Table, Input: input, Move: move, Root: t.rootDir, Work: work,
		Access: t.staging.Access, Storage: t.Storage, Workers: workers, Progress: func(int64) {},
	}
}

// runLoad succeeds only if the servers list every file. A caller that goes on to
// look for every cell in the table may pass over load.ErrUntraced.
func (t *Target) runLoad(ctx context.Context, o load.Options, state *load.State, files []load.File, observer job.Observer) error {
	if state.Begun() {
		files = state.Input
	}
	observer.Phase("load", 0, load.Cells(files))
	defer observer.Phase("", 0, 0)
	o.Progress = observer.Advance
	defer t.protectLoaded(ctx, t.loadedFiles(ctx))
	return t.explain(load.Run(ctx, o, state, files))
}

// MoveIn loads the files in input, which hshift has written, by moving them.
func (t *Target) MoveIn(ctx context.Context, input, work storage.Path, workers int, observer job.Observer) error {
	files, err := load.List(ctx, input, nil)
	if err != nil {
		return err
	}
	state, err := load.ReadState(ctx, work)
	if err != nil {
		return err
	}
	return t.runLoad(ctx, t.loadOptions(input, work, true, workers), state, files, observer)
}

// explain adds the usual cause of a load that the servers refuse.
func (t *Target) explain(err error) error {
	if errors.Is(err, hbase.ErrSpaceQuota) && t.Client.Secured() {
		return fmt.Errorf("%w; to measure the files, the servers' own user must be able to enter %s: see --chgrp and --chmod", err, t.Work)
	}
	if !errors.Is(err, load.ErrRefused) {
		return err
	}
	return fmt.Errorf("%w; most often they cannot read or move the files, which they do as user %s: "+
		"see --staging, --chgrp and --chmod", err, t.Client.User())
}

// Clean removes all that hshift keeps for the table, and reports whether there
// was anything. The table keeps what has been loaded, and gets back what sync has held back.
func (t *Target) Clean(ctx context.Context) (bool, error) {
	entries, err := t.Work.List(ctx)
	if err != nil {
		return false, err
	}
	record, _ := t.Record(ctx) // a damaged one must not stand in the way
	if err := t.CleanCopies(ctx, record.Peers); err != nil {
		return false, err
	}
	if err := errors.Join(t.undoSync(ctx), t.dropIfUnused(ctx)); err != nil {
		return false, err
	}
	for _, e := range entries {
		if strings.HasPrefix(e.Name, LoadPrefix) {
			if err := t.AbandonLoad(ctx, t.Work.Join(e.Name)); err != nil {
				return false, err
			}
		}
	}
	if _, err := job.Clean(ctx, t.JobDir(), t.Storage); err != nil {
		return false, err
	}
	if _, err := t.ReleaseAll(ctx, t.JobDir()); err != nil { // those of cut-overs
		return false, err
	}
	for _, name := range []string{t.VerifyName(), t.refreshName()} {
		if _, err := t.DeleteSnapshot(ctx, name); err != nil {
			return false, err
		}
	}
	return len(entries) > 0, errors.Join(t.endRehearsal(ctx), t.Work.Remove(ctx))
}

// CleanFormer removes what is kept under a name that the table has had, unless another has that now.
func (t *Target) CleanFormer(ctx context.Context, former string) error {
	name, err := snapshot.ParseTableName(former)
	if err == nil {
		t, err = t.Sibling(ctx, name)
	}
	if err != nil {
		return err
	}
	if exists, err := t.Exists(ctx); err != nil || exists {
		return err
	}
	_, err = t.Clean(ctx)
	return err
}

// undoSync gives a table that sync has worked on what it had before.
func (t *Target) undoSync(ctx context.Context) error {
	if !t.Synced(ctx) {
		return nil
	}
	schema, err := t.Client.Schema(ctx, t.URL.Table)
	if errors.Is(err, hbase.ErrNoTable) || err == nil && slices.Equal(schema.Marshal(), schema.Released().Marshal()) {
		return nil
	}
	if err == nil {
		err = t.Route(ctx, nil)
	}
	if err != nil {
		return err
	}
	return t.EndHolding(ctx, func(*snapshot.Schema) {})
}

// AbandonLoad settles and gives up the load whose directory is work.
func (t *Target) AbandonLoad(ctx context.Context, work storage.Path) error {
	state, err := load.ReadState(ctx, work)
	if err != nil || !state.Begun() {
		return err
	}
	input, err := t.Storage.Path(state.Dir)
	if err != nil {
		return err
	}
	return load.Abandon(ctx, t.loadOptions(input, work, false, 1), state)
}

// tidy removes names from the work directory, and that too if it is then empty.
func (t *Target) tidy(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := t.Work.Join(name).Remove(ctx); err != nil {
			return err
		}
	}
	return t.Work.RemoveIfEmpty(ctx)
}
