package job

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/hshift/hshift/internal/storage"
)

func TestMergesEndWithinTheFanIn(t *testing.T) {
	for _, fanIn := range []int{2, 3, 8, 128} {
		for _, workers := range []int{1, 2, 64} {
			for n := range 600 {
				runs := make([]Run, n)
				for round := 0; len(runs) > fanIn; round++ {
					left := len(runs)
					for _, group := range mergeGroups(runs, fanIn, workers) {
						if left -= len(group) - 1; len(group) < 2 || len(group) > fanIn {
							t.Fatalf("%d runs, fan-in %d, %d workers: a group of %d", n, fanIn, workers, len(group))
						}
					}
					if left < fanIn || round > 10 {
						t.Fatalf("%d runs, fan-in %d, %d workers: round %d leaves %d", n, fanIn, workers, round, left)
					}
					runs = runs[:left]
				}
			}
		}
	}
}

func FuzzJournal(f *testing.F) {
	f.Add([]byte(`{"plan":"p","results":[{"task":"write-0000000","kind":"write","files":[{"name":"a"}]}],"cut":{"splits":["YQ=="]}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		dir := storage.Path{FS: storage.NewMemory(), Name: "/"}
		var fuzzed entry
		_ = unseal("journal", body, &fuzzed)
		// The same bytes behind a right checksum reach what lies beyond it.
		line := fmt.Appendf(nil, "hshift-journal 1 %08x %s\n", crc32.ChecksumIEEE(bytes.TrimSpace(body)), body)
		if err := newJournal(dir).path(1).WriteFile(t.Context(), line); err != nil {
			t.Fatal(err)
		}
		if j, err := readJournal(t.Context(), dir); err == nil {
			j.runs()
			j.regions()
			j.ledger()
		}
	})
}
