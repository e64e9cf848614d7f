package catchup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/catchup/delta"
	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/words"
)

// purgeTime is how long a compaction may wait for its turn, and how long a scanner may hold one up.
const purgeTime = 30 * time.Minute

// An obstacle is a hidden cell or a marker that only a major compaction of its region removes.
type obstacle struct {
	region hbase.Region
	cell   *cell.Cell
	what   string
}

// findObstacles asks find of each region, for which it returns a cell or nil.
func (s *syncer) findObstacles(ctx context.Context, what string, find func(context.Context, hbase.Region) (*cell.Cell, error)) (found []obstacle, err error) {
	var mu sync.Mutex
	err = s.eachRegion(ctx, func(ctx context.Context, region hbase.Region) error {
		c, err := find(ctx, region)
		mu.Lock()
		defer mu.Unlock()
		if c != nil {
			found = append(found, obstacle{region, c, fmt.Sprintf("row %s of table %s "+what, cell.Escape(c.Row), s.URL.Table, c)})
		}
		return err
	})
	slices.SortFunc(found, func(a, b obstacle) int { return cell.Compare(a.cell, b.cell) })
	return found, err
}

// purgeMarkers makes sure that no marker of an earlier round will hide a put of the delta. It returns how many regions had one.
func (s *syncer) purgeMarkers(ctx context.Context, d *delta.Delta) (int, error) {
	find := func(ctx context.Context) ([]obstacle, error) {
		const what = "gets back the cell %s, which an earlier round deleted and whose marker would hide it"
		return s.findObstacles(ctx, what, func(ctx context.Context, region hbase.Region) (*cell.Cell, error) {
			return d.FindHidden(ctx, s.markersDir(), s.state.Markers, region.Start, region.End, func(c *cell.Cell) (bool, error) {
				stored, err := storedVersion(ctx, s.Client, s.URL.Table, c)
				return stored == cell.Delete, err
			})
		})
	}
	found, err := find(ctx)
	if err != nil {
		return 0, err
	}
	return len(found), s.purge(ctx, found, find)
}

// storedVersion returns what a table stores for a put's column and timestamp: cell.Delete, else cell.Put, else 0.
func storedVersion(ctx context.Context, cluster *hbase.Client, table snapshot.TableName, put *cell.Cell) (cell.Type, error) {
	column := string(put.Family) + ":" + string(put.Qualifier)
	cells := cluster.Get(ctx, table, put.Row, hbase.ScanOptions{Raw: true, KeysOnly: true, Columns: []string{column}})
	defer cells.Close()
	for cells.Next() {
		if c := cells.Cell(); (c.Type == cell.Delete || c.Type == cell.Put) && delta.CompareVersions(c, put) == 0 {
			return c.Type, nil
		}
	}
	return 0, cells.Err()
}

// leftovers finds what others have left hidden in the table. The cells decide whether a
// compaction has done its work, since the number of files that it leaves depends on its policy.
type leftovers struct {
	*syncer
	asOf  int64
	clean *sync.Map // has the encoded names of the regions that hold none
}

func (l leftovers) find(ctx context.Context) (found []obstacle, err error) {
	table, release, err := l.ReadAs(ctx, l.VerifyName())
	if err == nil {
		found, err = l.in(ctx, table)
	}
	return found, errors.Join(err, release())
}

func (l leftovers) in(ctx context.Context, table *source.Table) ([]obstacle, error) {
	const what = "holds %s, which does not show now and could change what later rounds show"
	return l.findObstacles(ctx, what, func(ctx context.Context, region hbase.Region) (c *cell.Cell, err error) {
		if _, clean := l.clean.Load(region.EncodedName()); !clean {
			if c, err = delta.FindLeftover(ctx, table, region.Start, region.End, l.asOf); c == nil {
				l.clean.Store(region.EncodedName(), true)
			}
		}
		return c, err
	})
}

// purge major-compacts the regions of the obstacles until find finds no more. It changes nothing that the table shows.
func (s *syncer) purge(ctx context.Context, found []obstacle, find func(context.Context) ([]obstacle, error)) error {
	const scanner = "HBase keeps them for a scanner that was open on the table before they were written"
	var waited, pause time.Duration
	for attempt := 0; len(found) > 0; attempt++ {
		schema, err := s.Client.Schema(ctx, s.URL.Table)
		if err == nil {
			err = s.checkPurgeable(schema, found)
		}
		if err != nil {
			return err
		}
		switch {
		case attempt == 0:
			s.Notef("major-compacting %s, since %s", words.Plural(len(found), "region"), found[0].what)
		case attempt == 2: // the first may have been a minor compaction that was under way
			s.Note("major compactions leave markers or hidden cells: " + scanner + "; waiting for it to be closed")
		case waited > purgeTime:
			return fmt.Errorf("%s, and %s of major compactions have not changed that. %s; end that scan, and run the command again. "+
				"If there is none, see %s in the region servers' own configuration", found[0].what, purgeTime, scanner, timeToPurge)
		}
		if err := clock.Sleep(ctx, pause); err != nil {
			return err
		}
		began := time.Now()
		regions := make([]hbase.Region, len(found))
		for i, o := range found {
			regions[i] = o.region
		}
		if err := s.tend(ctx, regions, s.rewrite); err != nil {
			return err
		}
		// Nothing tells of a server's scanners, so each look costs a compaction. At least half of the time is left to others.
		waited, pause = waited+pause, max(min(2*pause, 4*time.Minute), time.Since(began), time.Second)
		if found, err = find(ctx); err != nil {
			return err
		}
	}
	return nil
}

const timeToPurge = "hbase.hstore.time.to.purge.deletes"

// checkPurgeable names a setting under which no compaction would remove an obstacle.
func (s *syncer) checkPurgeable(schema *snapshot.Schema, found []obstacle) error {
	for _, o := range found {
		if why := whyNoPurge(s.Table, schema, string(o.cell.Family), time.Now().UnixMilli()-o.cell.Timestamp); why != "" {
			return fmt.Errorf("%s. Only a major compaction removes that, and %s, and then run this command again", o.what, why)
		}
	}
	return nil
}

// whyNoPurge says what keeps a family from dropping a marker whose timestamp is so many milliseconds old, and how to alter that.
func whyNoPurge(t *live.Table, schema *snapshot.Schema, family string, age int64) string {
	f := schema.Family(family)
	if f == nil {
		return ""
	}
	var cause, name, cure string
	setting := func(key string) string {
		name = key
		return cmp.Or(f.Attributes[key], f.Configuration[key], schema.Attributes[key], schema.Configuration[key])
	}
	const classes = "org.apache.hadoop.hbase.regionserver."
	switch kept, _ := strconv.ParseInt(setting(timeToPurge), 10, 64); {
	case kept > max(age, 0):
		cause, cure = "keeps its markers for "+(time.Duration(kept)*time.Millisecond).String(), "0"
	case strings.EqualFold(setting("COMPACTION_ENABLED"), "false"):
		cause, cure = "has compaction turned off", "true"
	case strings.HasSuffix(setting("hbase.hstore.engine.class"), ".StripeStoreEngine"):
		cause, cure = "has stripe compaction, which ignores a request for one", classes+"DefaultStoreEngine"
	case strings.HasSuffix(setting("hbase.hstore.defaultengine.compactionpolicy.class"), ".FIFOCompactionPolicy"):
		cause, cure = "has FIFO compaction, which rewrites no file", classes+"compactions.ExploringCompactionPolicy"
	default:
		return ""
	}
	change := "--set " + name + "=" + cure
	if f.Attributes[name] != "" || f.Configuration[name] != "" {
		change = "--family " + fault.Word(f.String()+" "+name+"="+cure)
	}
	return fmt.Sprintf("family %s %s; alter that with `hshift table alter %s %s`", f, cause, t.URL, change)
}

// fullestStore returns how many of a region's files the store with the most has.
func fullestStore(files []string) (most int) {
	stores := map[string]int{}
	for _, file := range files {
		stores[path.Dir(file)]++
		most = max(most, stores[path.Dir(file)])
	}
	return most
}

// rewrite asks for major compactions until none of the region's files is left.
func (s *syncer) rewrite(ctx context.Context, region hbase.Region) error {
	if err := s.Client.FlushRegion(ctx, region); err != nil {
		return err
	}
	old, err := s.Client.StoreFiles(ctx, region)
	if err != nil {
		return err
	}
	// HBase drops a request that meets another compaction, and does not show those that wait.
	var asked time.Time
	active, patience := time.Now(), time.Second
	for pause := (clock.Backoff{Next: 20 * time.Millisecond, Most: 2 * time.Second}); ; {
		running, err := s.Client.Compacting(ctx, region)
		files, alsoErr := s.Client.StoreFiles(ctx, region)
		err = cmp.Or(err, alsoErr)
		switch {
		case err != nil || !slices.ContainsFunc(files, func(f string) bool { return slices.Contains(old, f) }):
			return err
		case running:
			active = time.Now()
		case time.Since(active) > purgeTime:
			return fmt.Errorf("%s has not begun to compact region %s in %s; see whether its compactions are switched off", region.Server, region, purgeTime)
		case time.Since(asked) > patience:
			asked, patience = time.Now(), 2*patience
			if err := s.Client.Compact(ctx, region, true); err != nil {
				return err
			}
		}
		if err := pause.Sleep(ctx); err != nil {
			return err
		}
	}
}
