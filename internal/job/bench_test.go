package job_test

import (
	"runtime"
	"testing"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/gen"
)

const (
	bitReversal  = "bitreverse(key[0:4]) + key[4:]"
	profiledRows = 5_000_000
)

// standardJob returns the benchmark's main job on a new table.
func standardJob(tb testing.TB, rows int64) run { return rekeying(tb, gen.Standard(rows)) }

func rekeying(tb testing.TB, table gen.Options) run {
	from := must(storage.Local(tb.TempDir()))(tb)
	must(gen.Write(tb.Context(), from, table))(tb)
	return run{from: from, Settings: job.Settings{Key: bitReversal, Regions: 20}}
}

// again runs the job into a new directory.
func (r run) again(tb testing.TB) {
	r.to = must(storage.Local(tb.TempDir()))(tb)
	must(r.do(tb.Context()))(tb)
}

// BenchmarkRekey is for profiles. `make bench` has the figures.
func BenchmarkRekey(b *testing.B) {
	r := standardJob(b, profiledRows)
	r.Workers = runtime.GOMAXPROCS(0)
	for _, c := range []struct {
		name     string
		memory   int64
		noVerify bool
	}{{"resident", 2 << 30, true}, {"verified", 2 << 30, false}, {"spilled", 128 << 20, true}} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for r.Memory, r.NoVerify = c.memory, c.noVerify; b.Loop(); {
				r.again(b)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/profiledRows/float64(b.N), "ns/row")
		})
	}
}

// BenchmarkShapes is for profiles of the benchmark's other tables and keys.
func BenchmarkShapes(b *testing.B) {
	for name, shape := range map[string]struct {
		key    string
		change func(*gen.Options)
	}{
		"none":    {bitReversal, func(o *gen.Options) { o.Encoding = "NONE" }},
		"salt":    {"salt(key, 16) + key", func(*gen.Options) {}},
		"narrow":  {bitReversal, func(o *gen.Options) { o.Rows, o.Columns = 3*o.Rows, 1 }},
		"wide":    {bitReversal, func(o *gen.Options) { o.Rows, o.Columns = o.Rows/2000, 10_000 }},
		"overlap": {bitReversal, func(o *gen.Options) { o.Rows, o.Files, o.Versions, o.Deleted = o.Rows/3, 5, 3, 10 }},
	} {
		b.Run(name, func(b *testing.B) {
			table := gen.Standard(profiledRows)
			shape.change(&table)
			r := rekeying(b, table)
			for r.Key, r.Memory, r.Workers, r.NoVerify = shape.key, 2<<30, runtime.GOMAXPROCS(0), true; b.Loop(); {
				r.again(b)
			}
		})
	}
}

// A block of hundreds of rows may allocate, as for its entry in an index. A row may not.
func TestRowsAllocateNothing(t *testing.T) {
	const rows = 100_000
	allocations := func(rows int64) float64 {
		r := standardJob(t, rows)
		r.Memory = 16 << 20
		return testing.AllocsPerRun(1, func() { r.again(t) })
	}
	if more := allocations(2*rows) - allocations(rows); more > rows/20 {
		t.Errorf("%d more rows make %.0f more allocations", rows, more)
	} else {
		t.Log(more)
	}
}
