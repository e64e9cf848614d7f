package hbase_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

const (
	past      = 1_700_000_000_000  // a timestamp in 2023
	centuries = 10_000_000_000_000 // a TTL
)

var (
	allVersions = cluster.Query{Versions: cluster.AllVersions}
	withTags    = cluster.Query{Versions: cluster.AllVersions, Tags: true}
	backwards   = cluster.Query{Versions: cluster.AllVersions, Reversed: true}
	raw         = cluster.Query{Versions: cluster.AllVersions, Raw: true}
)

// eachSeed runs a subtest for seed 1, or with slow scenarios for seeds 1 to
// many. HSHIFT_TEST_SEED=N runs that seed alone.
func eachSeed(t *testing.T, many uint64, test func(*testing.T, *rand.Rand)) {
	if !harness.All() {
		many = 1
	}
	for seed := seedOr(t, 1); seed <= seedOr(t, many); seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { test(t, seeded(seed)) })
	}
}

// seedOr returns the seed that the environment names, if it does.
func seedOr(t *testing.T, usual uint64) uint64 {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("HSHIFT_TEST_SEED"), fmt.Sprint(usual)), 10, 64)
	if err != nil {
		t.Fatal("HSHIFT_TEST_SEED:", err)
	}
	return seed
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// snapshot takes a snapshot and returns its name.
func snapshot(t *testing.T, table string) string {
	t.Helper()
	name := cluster.Unique("s")
	shell(t).Snapshot(table, name)
	return name
}

// inRoot returns the URL of a snapshot in the cluster's root.
func inRoot(snapshot string) string { return live.Root() + "/.hbase-snapshot/" + snapshot }

// exported takes a snapshot and returns the local directory that it is exported to.
func exported(t *testing.T, table string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "export")
	shell(t).Export(snapshot(t, table), dir)
	return dir
}

// migrate runs the main job and returns the target directory and the name of
// the table in it.
func migrate(t *testing.T, source string, flags ...string) (dir, name string) {
	t.Helper()
	dir, name = filepath.Join(t.TempDir(), "target"), cluster.Unique("m")
	hshift(t, append([]string{"migrate", source, dir, "--table", name}, flags...)...)
	return dir, name
}

// migrateAndClone runs the main job and returns HBase's clone of the result.
func migrateAndClone(t *testing.T, source string, flags ...string) string {
	t.Helper()
	dir, name := migrate(t, source, flags...)
	shell(t).Import(name, dir)
	return clone(t, name)
}

// A migration is a pair of live tables that must hold the same cells, but for
// the change of key.
type migration struct {
	source, target string
	key            string   // an expression that the judge knows too
	rows           []string // old keys to get, whether the source has them or not
}

// checkScans runs each query on both tables.
func (m migration) checkScans(t *testing.T, queries ...cluster.Query) {
	t.Helper()
	sh := shell(t)
	for _, q := range queries {
		want := sh.MapKeys(m.key, notEmpty(t, sh.Scan(m.source, q)), q.Reversed)
		sameCells(t, fmt.Sprintf("HBase's scan %+v of the target", q), sh.Scan(m.target, q), want)
	}
}

// checkGets runs each query on both tables. Only Gets reveal a bad bloom filter.
func (m migration) checkGets(t *testing.T, queries ...cluster.Query) {
	t.Helper()
	sh := shell(t)
	var oldKeys strings.Builder
	for _, row := range m.rows {
		fmt.Fprintln(&oldKeys, cell.Escape([]byte(row)))
	}
	newKeys := unescapeLines(t, sh.MapKeys(m.key, oldKeys.String(), false))
	for _, q := range queries {
		want := sh.MapKeys(m.key, notEmpty(t, sh.Get(m.source, q, m.rows...)), false)
		sameCells(t, fmt.Sprintf("HBase's gets %+v of the target", q), sh.Get(m.target, q, newKeys...), want)
	}
}

// notEmpty guards against two reads that agree because both found nothing.
func notEmpty(t *testing.T, cells string) string {
	t.Helper()
	if cells == "" {
		t.Fatal("the test reads no cells")
	}
	return cells
}

func unescapeLines(t *testing.T, text string) []string {
	t.Helper()
	var keys []string
	for line := range strings.Lines(text) {
		key, err := cell.Unescape(strings.TrimSuffix(line, "\n"))
		if err != nil {
			t.Fatal(err)
		}
		keys = append(keys, string(key))
	}
	return keys
}

// oneColumn returns a query for one qualifier in each family, as makes HBase ask
// a ROWCOL bloom filter.
func oneColumn(qualifier string, families ...string) cluster.Query {
	q := allVersions
	for _, family := range families {
		q.Columns = append(q.Columns, family+":"+qualifier)
	}
	return q
}
