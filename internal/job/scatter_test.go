package job_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hshift/hshift/internal/job"
)

// The one wide row overfills its bucket, and the one large cell fits none, so some of either is sorted as usual.
func TestScatteredJobEqualsASpilledOne(t *testing.T) {
	rng, cells := rand.New(rand.NewPCG(1, 1)), plainRows(30_000, 500)
	for i := range 2000 {
		cells = append(cells, put("12345", fmt.Sprint("a:", i), now, randomText(rng, 10_000)))
	}
	cells = append(cells, put("20000", "b:large", now, randomText(rng, 300_000)))
	from := writeTable(t, schemaOf("a DATA_BLOCK_ENCODING=FAST_DIFF", "b"), []string{"00010", "00020", "20000"}, cells)
	for key, model := range map[string]func([]byte) []byte{
		reversed:    reverse,
		`"x" + key`: func(key []byte) []byte { return slices.Concat([]byte("x"), key) },
	} {
		var splits [2][]string
		for i, memory := range []int64{256 << 20, 8 << 20} {
			var scattered, sorted int64
			r := run{from: from, to: memoryDir(), engine: stopAt(job.Read, 3)}
			r.Key, r.Regions, r.Memory = key, 7, memory
			r.fail(t, "canceled")
			r.engine = meddler{hook: func(_ job.Task, result *job.Result) error {
				for _, run := range result.Runs {
					if run.LargestBlock == 0 {
						scattered += run.Size
					} else {
						sorted += run.Size
					}
				}
				return nil
			}}
			for _, region := range r.must(t).After {
				splits[i] = append(splits[i], fmt.Sprint(region.Start))
			}
			sameCells(t, scan(t, r.to, false), rekeyed(cells, model))
			if sorted < 3<<20 || scattered > 20<<20 != (i == 0) {
				t.Errorf("%s in %d bytes of memory: %d bytes were scattered and %d sorted", key, memory, scattered, sorted)
			}
		}
		if !slices.Equal(splits[0], splits[1]) {
			t.Errorf("%s: the split keys depend on the memory: %q", key, splits)
		}
	}
}
