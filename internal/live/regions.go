package live

import (
	"bytes"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

// refusalPatience outlasts a snapshot or a move, and the two minutes for which a server keeps files that it has compacted.
const refusalPatience = 3 * time.Minute

// CheckReshapable refuses a table that HBase would not split, or whose split or merged regions it would never compact.
func (t *Table) CheckReshapable(ctx context.Context, splits, merges bool) (*snapshot.Schema, error) {
	if err := errors.Join(hbase.RefuseSystem(t.URL.Table), t.Client.CheckEnabled(ctx, t.URL.Table)); err != nil {
		return nil, err
	}
	schema, err := t.Client.Schema(ctx, t.URL.Table)
	if err != nil {
		return nil, err
	}
	var f findings
	for i, name := range []string{"COMPACTION_ENABLED", "SPLIT_ENABLED", "MERGE_ENABLED"} {
		if needed := []bool{true, splits, merges}[i]; needed && strings.EqualFold(schema.Attributes[name], "false") {
			f.addf("table %s has %s=false, so HBase would not do this; `hshift table alter %s --set %[2]s=true` turns it on", t.URL.Table, name, t.URL)
		}
	}
	if schema.ReadOnly() {
		f.addf("table %s is read-only, so HBase does not compact it; make it writable first", t.URL.Table)
	}
	return schema, f.err()
}

// A step is one split or merge.
type step struct {
	// Regions are merged, unless Key is set: then the one region is split there.
	Regions []hbase.Region
	Key     []byte
}

// nextSteps returns those that can begin now, on the way to regions that begin at just the keys.
func nextSteps(regions []hbase.Region, keys [][]byte, mostMerged int) (steps []step) {
	wanted := func(key []byte) bool {
		_, found := slices.BinarySearchFunc(keys, key, bytes.Compare)
		return found || len(key) == 0
	}
	var run []hbase.Region // from a wanted key on
	for _, r := range regions {
		first, _ := slices.BinarySearchFunc(keys, cell.RowRange(r.Start).Stop, bytes.Compare)
		last := len(keys)
		if len(r.End) > 0 {
			last, _ = slices.BinarySearchFunc(keys, r.End, bytes.Compare)
		}
		switch {
		case first < last: // in the middle, so that a byte is rewritten as seldom as can be
			steps, run = append(steps, step{[]hbase.Region{r}, keys[(first+last)/2]}), nil
		case wanted(r.Start):
			run = []hbase.Region{r}
		case run != nil:
			run = append(run, r)
		}
		if len(run) > 1 && wanted(r.End) {
			for chunk := range slices.Chunk(run, mostMerged) {
				if len(chunk) > 1 {
					steps = append(steps, step{Regions: chunk})
				}
			}
		}
	}
	return steps
}

// Reshape splits and merges until the table's regions begin at just the keys, and returns how many steps that took.
// Each step leaves a compaction to be done, and a server gets no further one until it has worked those off.
func (t *Table) Reshape(ctx context.Context, keys func(now []hbase.Region) [][]byte) (done int, err error) {
	mostMerged := 2
	if t.Client.AtLeast(2, 2) {
		mostMerged = 64
	}
	r := &reshaper{Table: t, compacted: map[string]bool{}, due: map[string]time.Time{}}
	for {
		regions, err := t.Client.Regions(ctx, t.URL.Table)
		if err != nil {
			return r.done, err
		}
		steps := nextSteps(regions, keys(regions), mostMerged)
		if len(steps) == 0 {
			return r.done, nil
		}
		if err := r.advance(ctx, regions, steps); err != nil {
			return r.done, err
		}
	}
}

type reshaper struct {
	*Table
	compacted map[string]bool      // the regions that refer to no parent's files, which they never do again
	due       map[string]time.Time // when to ask for a compaction
	done      int
	refused   time.Time // since when no step has succeeded
	noted     time.Time
}

// advance takes at most one step on each server, or else waits a moment.
func (r *reshaper) advance(ctx context.Context, regions []hbase.Region, steps []step) error {
	busy, err := r.busyServers(ctx, regions)
	if err != nil {
		return err
	}
	before := r.done
	for _, step := range steps {
		if ready, err := r.isReady(ctx, step, busy); err != nil {
			return err
		} else if !ready {
			continue
		}
		if err := r.take(ctx, step); err != nil {
			return err
		}
		for _, region := range step.Regions {
			busy[region.Server] = true
		}
	}
	if r.done > before {
		return nil
	}
	if time.Since(r.noted) > time.Minute {
		r.Notef("waiting for HBase to compact the new regions and to release their parents' files, which it does every two minutes")
		r.noted = time.Now()
	}
	return clock.Sleep(ctx, 500*time.Millisecond+time.Duration(len(regions))*time.Millisecond)
}

func (r *reshaper) isReady(ctx context.Context, step step, busy map[string]bool) (bool, error) {
	for _, region := range step.Regions {
		if busy[region.Server] {
			return false, nil
		}
		if ready, err := r.Client.Splittable(ctx, region); errors.Is(err, hbase.ErrRegionGone) {
			return false, nil
		} else if !ready {
			return false, err
		}
	}
	return true, nil
}

func (r *reshaper) take(ctx context.Context, step step) (err error) {
	if step.Key != nil {
		err = r.split(ctx, step.Key)
	} else if err = r.Client.Merge(ctx, step.Regions); err == nil {
		r.Notef(`merged %d regions from "%s" on`, len(step.Regions), cell.Escape(step.Regions[0].Start))
	}
	switch {
	case err == nil:
		r.done, r.refused = r.done+1, time.Time{}
		return nil
	case ctx.Err() != nil || errors.Is(err, hbase.ErrDenied) || errors.Is(err, fault.ErrUnsupported) || errors.Is(err, fault.ErrUsage):
		return err
	case r.refused.IsZero():
		r.refused = time.Now()
		r.Notef("%v; trying again for %s", err, refusalPatience)
	case time.Since(r.refused) > refusalPatience:
		return err
	}
	if step.Key == nil {
		_ = r.Client.RunCatalogJanitor(ctx) // which needs ADMIN, and else runs every five minutes
	}
	return clock.Sleep(ctx, min(time.Second+time.Since(r.refused)/4, 15*time.Second))
}

func (r *reshaper) split(ctx context.Context, key []byte) error {
	if err := r.Client.Split(ctx, r.URL.Table, key); err != nil {
		return err
	}
	regions, err := r.Client.Regions(ctx, r.URL.Table)
	if err == nil && !slices.ContainsFunc(regions, func(region hbase.Region) bool { return bytes.Equal(region.Start, key) }) {
		return fault.Newf(fault.ErrUsage, `HBase has split %s at another key than "%s"; choose keys that its split restriction allows`, r.URL.Table, cell.Escape(key))
	}
	r.Notef(`split at "%s"`, cell.Escape(key))
	return err
}

// referencePattern matches the name of a file that stands for half of a parent's.
var referencePattern = regexp.MustCompile(`\.[0-9a-f]{32}$`)

// busyServers returns those on which a region waits for the compaction that follows a split or a merge.
func (r *reshaper) busyServers(ctx context.Context, regions []hbase.Region) (map[string]bool, error) {
	busy := map[string]bool{}
	for _, region := range regions {
		name := region.EncodedName()
		if r.compacted[name] || busy[region.Server] {
			continue
		}
		files, err := r.Client.StoreFiles(ctx, region)
		r.compacted[name] = err == nil && !slices.ContainsFunc(files, func(f string) bool { return referencePattern.MatchString(path.Base(f)) })
		if !r.compacted[name] && err == nil {
			err = r.hurry(ctx, region)
		}
		if err != nil && !errors.Is(err, hbase.ErrRegionGone) {
			return nil, err
		}
		if !r.compacted[name] {
			busy[region.Server] = true
		}
	}
	return busy, nil
}

// hurry asks for a compaction that is overdue. HBase queues one when it opens the region, but may choose only some of the files.
func (r *reshaper) hurry(ctx context.Context, region hbase.Region) error {
	name := region.EncodedName()
	if r.due[name].IsZero() {
		r.due[name] = time.Now().Add(5 * time.Second)
	}
	if time.Now().Before(r.due[name]) {
		return nil
	}
	if compacting, err := r.Client.Compacting(ctx, region); err != nil || compacting {
		return err
	}
	r.due[name] = time.Now().Add(10 * time.Minute) // the request may wait in a queue
	return r.Client.Compact(ctx, region, true)
}

// Starts returns the keys at which regions begin, but for the first.
func Starts(regions []hbase.Region) (keys [][]byte) {
	for _, r := range regions[1:] {
		keys = append(keys, r.Start)
	}
	return keys
}
