package hbase_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// TestDifferential gives a table a random history. After each step, hshift must
// find in its files what HBase's own scan returns.
func TestDifferential(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, r *rand.Rand) {
		h := newHistory(t, r, "")
		h.play(h.flush, h.flush, h.bulkLoad, h.bulkLoad, h.split, h.merge, h.clone, h.compact)
		h.checkExport()
	})
}

// Where puts with the empty qualifier lie among a family's markers, only HBase's
// scan of the whole table is a judge: see Workload.Interleave.
func TestEmptyQualifierAmongFamilyMarkers(t *testing.T) {
	eachSeed(t, 2, func(t *testing.T, r *rand.Rand) {
		// The switch to streaming reads seeks in every file, which changes what HBase overlooks.
		h := newHistory(t, r, " hbase.storescanner.pread.max.bytes=1000000000")
		h.work.Interleave, h.work.Deletes = true, 0.2
		steps := []func(){h.flush, h.bulkLoad}
		if harness.All() {
			steps = append(steps, h.flush, h.split, h.clone)
		}
		h.play(steps...)
	})
}

// HBase leaves the origin's MOB files out of a clone's snapshot. In the live root
// they can still be found; an export lacks them, and must not pass for whole.
func TestExportOfMOBClone(t *testing.T) {
	sh := shell(t)
	origin := create(t, cluster.Schema{Families: []string{"m IS_MOB=true MOB_THRESHOLD=4"}})
	sh.Mutate(origin, cluster.Cell{Row: "row", Column: "m:c", Timestamp: 1, Value: "above the threshold"})
	table := clone(t, snapshot(t, origin))
	sameCells(t, "hshift scan", scan(t, inRoot(snapshot(t, table))), notEmpty(t, sh.Scan(table, allVersions)))

	result := harness.Run(t, command(t, "migrate", exported(t, table), t.TempDir()))
	if result.Code != 1 || !strings.Contains(result.Stderr, "missing") {
		t.Errorf("migrate ended with code %d and did not name a missing file:\n%s", result.Code, result.Stderr)
	}
}

type history struct {
	t     *testing.T
	sh    cluster.Shell
	rand  *rand.Rand
	work  cluster.Workload
	table string
	// borrowsMOB is set while a clone's MOB values lie in the files of its origin.
	borrowsMOB bool
}

func newHistory(t *testing.T, r *rand.Rand, settings string) *history {
	// Under the TTLs below, a cell expired long ago or lives for another day.
	recent := time.Now().Add(-time.Hour).Truncate(time.Hour).UnixMilli()
	h := &history{t: t, sh: shell(t), rand: r, work: cluster.Workload{
		Rand:       r,
		Rows:       cluster.BinaryRows(r, 24),
		Families:   []string{"keep", "mob", "plain", "ttl"},
		Timestamps: []int64{0, past, past + 1, recent, recent + 1, recent + 2, recent + 3},
		TTLs:       []int64{0, 0, 0, 0, 1000, centuries},
		Deletes:    cluster.Pick(r, 0.05, 0.1, 0.2),
		Padding:    60,
	}}
	const ttl = " TTL=100000"
	families := []string{
		"keep KEEP_DELETED_CELLS=" + cluster.Pick(r, "TRUE", "TRUE"+ttl, "TTL MIN_VERSIONS=1"+ttl),
		"mob IS_MOB=true MOB_THRESHOLD=30",
		"plain",
		fmt.Sprint("ttl MIN_VERSIONS=", r.IntN(3), ttl),
	}
	for i := range families {
		format := format{cluster.Pick(r, codecs()...), cluster.Pick(r, encodings()...), cluster.Pick(r, blooms()...), cluster.Pick(r, plainTags, packedTags)}
		families[i] += fmt.Sprintf(" VERSIONS=%d %s", 2+r.IntN(3), format.settings())
	}
	t.Logf("families:\n%s", strings.Join(families, "\n"))
	h.table = create(t, cluster.Schema{
		Families: families,
		Settings: "hbase.store.file-tracker.impl=" + cluster.Pick(r, "DEFAULT", "DEFAULT", "FILE") + settings,
		Splits:   []string{h.work.Rows[8], h.work.Rows[16]},
	})
	return h
}

// play takes the steps in a random order, with writes before and checks after each.
func (h *history) play(steps ...func()) {
	h.rand.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	h.flush()
	for _, step := range steps {
		h.sh.Mutate(h.table, h.cells(h.rand.IntN(400))...)
		step()
		h.checkInPlace()
	}
}

// cells returns about n cells, with no column marker on the empty qualifier.
// HBase leaves that column by seeking the same key with the next lower type. If
// the cell that it leaves is a marker, such a key can exist, and the seek then
// never ends.
func (h *history) cells(n int) []cluster.Cell {
	return slices.DeleteFunc(h.work.Cells(n), func(c cluster.Cell) bool {
		return strings.HasSuffix(c.Column, ":") && (c.Type == "Delete" || c.Type == "DeleteColumn")
	})
}

func (h *history) flush() {
	h.t.Log("flush")
	h.sh.Mutate(h.table, h.cells(600)...)
	h.sh.Flush(h.table)
}

func (h *history) bulkLoad() {
	h.t.Log("bulk load")
	h.sh.BulkLoad(h.table, h.cells(400)...)
}

func (h *history) split() {
	h.dropReferences()
	splits := h.sh.Splits(h.table)
	row := cluster.Pick(h.rand, slices.DeleteFunc(slices.Clone(h.work.Rows), func(row string) bool {
		return slices.Contains(splits, row)
	})...)
	h.t.Logf("split at %q", row)
	h.sh.Split(h.table, row)
}

func (h *history) merge() {
	h.dropReferences()
	region := h.rand.IntN(len(h.sh.Splits(h.table)))
	h.t.Log("merge region", region)
	h.sh.Merge(h.table, region)
}

// dropReferences compacts if HBase would otherwise refuse to split or merge,
// and then gives each store a second file again.
func (h *history) dropReferences() {
	if slices.ContainsFunc(h.sh.StoreFiles(h.table), func(f cluster.StoreFile) bool { return strings.Contains(f.Name, ".") }) {
		h.compact()
		h.flush()
	}
}

func (h *history) clone() {
	h.table = clone(h.t, snapshot(h.t, h.table))
	h.borrowsMOB = true
	h.t.Log("go on with the clone", h.table)
}

func (h *history) compact() {
	h.t.Log("compact")
	h.sh.Compact(h.table)
	h.borrowsMOB = false
}

// checkInPlace reads a snapshot in the live root, and the table's own directory.
func (h *history) checkInPlace() {
	h.t.Helper()
	h.check(inRoot(snapshot(h.t, h.table)), live.Root()+"/data/default/"+h.table)
}

// checkExport reads an exported snapshot, and has HBase judge its migration.
func (h *history) checkExport() {
	h.t.Helper()
	if h.borrowsMOB { // See TestExportOfMOBClone.
		h.compact()
		h.flush()
	}
	source := exported(h.t, h.table)
	h.check(source)
	key := cluster.Pick(h.rand, bitreverse, "reverse(key)", "salt(key, 16) + key")
	m := migration{h.table, migrateAndClone(h.t, source, "--key", key, "--regions", "3", "--compression", "lz4"), key, h.work.Rows}
	m.checkScans(h.t, allVersions, backwards)
	m.checkGets(h.t, allVersions)
}

func (h *history) check(sources ...string) {
	h.t.Helper()
	for _, read := range []struct {
		flags []string
		query cluster.Query
	}{
		{[]string{"--versions", "1"}, cluster.Query{}},
		{[]string{"--versions", "all"}, allVersions},
		{[]string{"--versions", "all", "--raw"}, raw},
	} {
		want := notEmpty(h.t, h.sh.Scan(h.table, read.query))
		for _, source := range sources {
			args := append([]string{"scan", source, "--format", "tsv"}, read.flags...)
			sameCells(h.t, strings.Join(args, " "), hshift(h.t, args...), want)
		}
	}
}
