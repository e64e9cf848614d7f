package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/delta"
	"github.com/hshift/hshift/internal/hbase"
)

const (
	// purges is how often a region is compacted before its markers are taken to stay.
	purges = 3
	// queueTime is how long a compaction may wait for its turn.
	queueTime = 30 * time.Minute
)

// clearWay makes sure that no row of the delta collides, and that no marker of
// an earlier round will hide a put. It changes nothing that the table shows.
func (s *Sync) clearWay(ctx context.Context, d *delta.Delta, r *Round) error {
	err := s.eachRegion(ctx, func(ctx context.Context, region hbase.Region) error {
		return d.CheckCollisions(ctx, region.Start, region.End, func(row []byte) (bool, error) {
			cells := s.cluster.Get(ctx, s.URL.Table, row, hbase.ScanOptions{KeysOnly: true})
			defer cells.Close()
			return cells.Next(), cells.Err()
		})
	})
	for attempt, again := 0, true; again && err == nil; attempt++ {
		var compacted atomic.Int64
		err = s.eachRegion(ctx, func(ctx context.Context, region hbase.Region) error {
			hidden, err := d.FindHidden(ctx, s.markersDir(), s.state.Markers, region.Start, region.End,
				func(c *cell.Cell) (bool, error) { return s.hasMarker(ctx, c) })
			if err != nil || hidden == nil {
				return err
			}
			err = errors.New("major compactions do not remove the marker; see hbase.hstore.time.to.purge.deletes")
			compacted.Add(1)
			if attempt < purges {
				s.note(fmt.Sprintf("major-compacting region %s, where a marker of an earlier round would hide %s", region, hidden))
				_, err = s.purge(ctx, region)
			}
			if err != nil {
				return fmt.Errorf("row %s of table %s gets back the cell %s, which an earlier round deleted and whose marker would hide it: %w",
					cell.Escape(hidden.Row), s.URL.Table, hidden, err)
			}
			return nil
		})
		again = compacted.Load() > 0
		r.Compacted = max(r.Compacted, int(compacted.Load()))
	}
	return err
}

func (s *Sync) hasMarker(ctx context.Context, put *cell.Cell) (bool, error) {
	column := string(put.Family) + ":" + string(put.Qualifier)
	cells := s.cluster.Get(ctx, s.URL.Table, put.Row, hbase.ScanOptions{Raw: true, KeysOnly: true, Columns: []string{column}})
	defer cells.Close()
	for cells.Next() {
		if c := cells.Cell(); c.Type == cell.Delete && delta.CompareVersions(c, put) == 0 {
			return true, nil
		}
	}
	return false, cells.Err()
}

// purgeAll leaves the table without markers and hidden cells.
func (s *Sync) purgeAll(ctx context.Context) error {
	return s.eachRegion(ctx, func(ctx context.Context, region hbase.Region) error {
		for range purges {
			if whole, err := s.purge(ctx, region); whole || err != nil {
				return err
			}
		}
		return fmt.Errorf("region %s has split, or major compactions do not leave it with one file for each family; run the command again", region)
	})
}

// purge major-compacts a region. Whole says that each store ended as one new
// file, which proves that a single compaction has seen all of its cells.
func (s *Sync) purge(ctx context.Context, region hbase.Region) (whole bool, err error) {
	schema, err := s.cluster.Schema(ctx, s.URL.Table)
	if err != nil {
		return false, err
	}
	if strings.EqualFold(schema.Attributes["COMPACTION_ENABLED"], "false") {
		return false, fmt.Errorf("only a major compaction removes markers, and the table has compaction turned off; "+
			"run `hshift table alter %s --set COMPACTION_ENABLED=true` and then this command again", s.URL)
	}
	files, err := s.rewrite(ctx, region)
	if errors.Is(err, hbase.ErrRegionGone) {
		return false, nil
	}
	return fullestStore(files) <= 1, err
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

// rewrite asks for major compactions until none of the region's files is left, and returns the new ones.
func (s *Sync) rewrite(ctx context.Context, region hbase.Region) ([]string, error) {
	if err := s.cluster.FlushRegion(ctx, region); err != nil {
		return nil, err
	}
	old, err := s.cluster.StoreFiles(ctx, region)
	if err != nil {
		return nil, err
	}
	// HBase drops a request that meets another compaction, and does not show those that wait.
	var asked time.Time
	active, patience := time.Now(), time.Second
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 2*time.Second) {
		running, err := s.cluster.Compacting(ctx, region)
		files, alsoErr := s.cluster.StoreFiles(ctx, region)
		err = cmp.Or(err, alsoErr)
		switch {
		case err != nil || !slices.ContainsFunc(files, func(f string) bool { return slices.Contains(old, f) }):
			return files, err
		case running:
			active = time.Now()
		case time.Since(active) > queueTime:
			return nil, fmt.Errorf("%s has not begun to compact region %s in %s; see whether its compactions are switched off", region.Server, region, queueTime)
		case time.Since(asked) > patience:
			asked, patience = time.Now(), 2*patience
			if err := s.cluster.Compact(ctx, region, true); err != nil {
				return nil, err
			}
		}
		if err := clock.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}
