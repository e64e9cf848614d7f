package catchup

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/words"
)

const (
	blockingFiles = "hbase.hstore.blockingStoreFiles"
	// queueTime is for how long a store that is nearly full holds the rounds up while no compaction of it runs.
	queueTime = time.Minute
)

// blockingCount returns at how many files in a store of the family HBase holds up flushes, and so writes. It is 0 if it never does.
func blockingCount(t *live.Table, schema *snapshot.Schema, family string) int {
	f := schema.Family(family)
	if f == nil || strings.EqualFold(schema.Attributes["COMPACTION_ENABLED"], "false") {
		return 0
	}
	if n, err := strconv.Atoi(cmp.Or(f.Attributes[blockingFiles], f.Configuration[blockingFiles], schema.Attributes[blockingFiles], schema.Configuration[blockingFiles])); err == nil {
		return n
	}
	if !t.Client.AtLeast(2, 0) {
		return 10
	}
	return 16
}

// spare keeps the stores of a table from filling up with the files that snapshots flush, after which HBase starts no compaction.
// It asks for a minor one at half of the blocking count, and waits for it at three quarters. A cut-over
// asks only then, since a compaction adds to what the next round reads. A failure costs no more than a note.
func (s *syncer) spare(ctx context.Context, t *live.Table, taken *source.Table) {
	if s.isDown() || taken.Schema.ReadOnly() {
		return
	}
	crowded := map[string]bool{}
	for _, r := range taken.Regions {
		for _, store := range r.Stores {
			most, n := blockingCount(t, taken.Schema, store.Family), len(store.Files)
			if most > 0 && (4*n >= 3*most || 2*n >= most && !s.spec.Final) {
				crowded[r.EncodedName()] = true
			}
		}
	}
	if len(crowded) == 0 {
		return
	}
	regions, err := t.Client.Regions(ctx, t.URL.Table)
	if regions = slices.DeleteFunc(regions, func(r hbase.Region) bool { return !crowded[r.EncodedName()] }); err == nil && len(regions) > 0 {
		s.Notef("asking for a minor compaction of %s of table %s, since each snapshot adds a file", words.Plural(len(regions), "region"), t.URL.Table)
		err = s.tend(ctx, regions, func(ctx context.Context, region hbase.Region) error { return s.thin(ctx, t, taken.Schema, region) })
	}
	if err != nil && ctx.Err() == nil {
		s.Note(err.Error())
	}
}

// thin asks for a minor compaction of a region, and returns once none of its stores is nearly full.
func (s *syncer) thin(ctx context.Context, t *live.Table, schema *snapshot.Schema, region hbase.Region) error {
	if err := t.Client.Compact(ctx, region, false); err != nil {
		return err
	}
	began, active := time.Now(), time.Now()
	for pause := (clock.Backoff{Next: 50 * time.Millisecond, Most: 2 * time.Second}); ; {
		files, err := t.Client.StoreFiles(ctx, region)
		if err != nil {
			return err
		}
		full := slices.IndexFunc(schema.Families, func(f snapshot.Family) bool { return 4*filesOf(files, f.Name) >= 3*blockingCount(t, schema, f.Name) })
		if full < 0 {
			return nil
		}
		if running, err := t.Client.Compacting(ctx, region); err != nil {
			return err
		} else if running {
			active = time.Now()
		}
		if family := schema.Families[full]; time.Since(active) > queueTime || time.Since(began) > purgeTime {
			s.Notef("family %s of region %s still has %d files, and HBase holds up writes above %d; see the compaction queue of %s, or run rounds less often",
				family, region, filesOf(files, family.Name), blockingCount(t, schema, family.Name), region.Server)
			return nil
		}
		if err := pause.Sleep(ctx); err != nil {
			return err
		}
	}
}

// filesOf counts a family's among the paths of a region's files.
func filesOf(paths []string, family string) (n int) {
	for _, p := range paths {
		if path.Base(path.Dir(p)) == family {
			n++
		}
	}
	return n
}
