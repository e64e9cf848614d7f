package sorter

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/storage"
)

// randomRecords draws keys from a small alphabet behind a shared prefix, so
// that equal keys, zero bytes and keys that are prefixes of others all occur.
func randomRecords(rng *rand.Rand) []Record {
	prefix := bytes.Repeat([]byte{0xFF}, []int{0, 3, 8, 70, 9000}[rng.IntN(5)])
	alphabet := []byte{0, 1, 0x7F, 0x80, 0xFF}[:2+rng.IntN(4)]
	maxKey, maxBody := 1+rng.IntN(24), []int{1, 40, 3000}[rng.IntN(3)]
	records := make([]Record, rng.IntN(4_000_000/(len(prefix)+maxBody+1000)))
	for i := range records {
		key := slices.Clone(prefix)
		for range 1 + rng.IntN(maxKey) {
			key = append(key, alphabet[rng.IntN(len(alphabet))])
		}
		body := bytes.Repeat([]byte{byte(i)}, rng.IntN(maxBody))
		if rng.IntN(1000) == 0 {
			body = make([]byte, 200_000)
		}
		records[i] = Record{key, fmt.Append(nil, rng.Uint64()), body, int64(1 + len(body))}
	}
	return records
}

func writeRun(tb testing.TB, path storage.Path, compress bool, fill func(*RunWriter) error) Run {
	tb.Helper()
	var file bytes.Buffer
	var w RunWriter
	w.Reset(&file, compress)
	err := fill(&w)
	stats, finishErr := w.Finish()
	if err := errors.Join(err, finishErr, path.WriteFile(tb.Context(), file.Bytes())); err != nil {
		tb.Fatal(err)
	}
	return Run{Path: path, Stats: stats}
}

func memoryPath() storage.Path { return storage.Path{FS: storage.NewMemory(), Name: "/run"} }

func spill(tb testing.TB, records []Record, bufferSize int, compress bool) (runs []Run) {
	b := NewBuffer(bufferSize)
	for i := range records {
		if !b.Add(&records[i]) {
			runs = append(runs, writeRun(tb, memoryPath(), compress, b.Drain))
			b.Add(&records[i])
		}
	}
	return append(runs, writeRun(tb, memoryPath(), compress, b.Drain))
}

// scatter makes several runs of records, with buckets that are often too small, and a sample that is often wrong.
func scatter(tb testing.TB, rng *rand.Rand, records []Record) (runs []Run, overflow []Record) {
	var sample [][]byte
	for _, r := range [][]Record{records, records, randomRecords(rng)}[rng.IntN(3)] {
		if rng.IntN(4) == 0 {
			sample = append(sample, r.Key[:1+rng.IntN(len(r.Key))], r.Key)
		}
	}
	buckets, arenas := NewBuckets(sample, 1+rng.IntN(200), 256<<rng.IntN(7), 50_000<<rng.IntN(8)), rng.IntN(12)
	reserve := func(int64) bool { arenas--; return arenas >= 0 }
	scatterers := []*Scatterer{NewScatterer(buckets, reserve), NewScatterer(buckets, reserve)}
	for len(records) > 0 {
		task, failure := records[:1+rng.IntN(len(records))], []error{nil, nil, errors.New("failed")}[rng.IntN(3)]
		var refused []Record
		run, err := scatterers[rng.IntN(2)].Scatter(func(emit func(*Record) error) (err error) {
			for i := range task {
				err = errors.Join(err, emit(&task[i]))
			}
			return errors.Join(err, failure)
		}, func(r *Record) error {
			refused = append(refused, clone(r))
			return nil
		})
		if !errors.Is(err, failure) {
			tb.Fatal(err)
		} else if err == nil { // or else the task runs again
			runs, overflow, records = append(runs, run), append(overflow, refused...), records[len(task):]
		}
	}
	return runs, overflow
}

func clone(r *Record) Record {
	return Record{slices.Clone(r.Key), slices.Clone(r.Tie), slices.Clone(r.Body), r.Weight}
}

func readAll(tb testing.TB, m *Merger, runs []Run, start, stop []byte) (records []Record, err error) {
	defer m.Close()
	if err := m.Open(tb.Context(), runs, start, stop); err != nil {
		return nil, err
	}
	for m.Next() {
		records = append(records, clone(m.Record()))
	}
	return records, m.Err()
}

func sameRecord(a, b Record) bool {
	return compare(&a, &b) == 0 && bytes.Equal(a.Body, b.Body) && a.Weight == b.Weight
}

func cut(tb testing.TB, runs []Run, start, stop []byte, ranges int) ([][]byte, error) {
	var c Cutter
	defer c.Close()
	if err := c.Open(tb.Context(), runs); err != nil {
		return nil, err
	}
	return c.Cut(start, stop, ranges)
}

// modelCut is Cut on a sorted slice.
func modelCut(sorted []Record, ranges int) (splits [][]byte) {
	var boundaries []boundary
	var total, floor int64
	for i, r := range sorted {
		if i > 0 && !bytes.Equal(r.Key, sorted[i-1].Key) {
			boundaries = append(boundaries, boundary{r.Key, total})
		}
		total += r.Weight
	}
	for left := int64(ranges); left > 1 && len(boundaries) > 0; left-- {
		target, best := floor+(total-floor)/left, 0
		distance := func(i int) int64 { return max(boundaries[i].before-target, target-boundaries[i].before) }
		for best+1 < len(boundaries) && distance(best+1) <= distance(best) {
			best++
		}
		splits, floor, boundaries = append(splits, boundaries[best].key), boundaries[best].before, boundaries[best+1:]
	}
	return splits
}

// mergeInPieces makes one run of several, in files that begin at some records' keys, or just after.
func mergeInPieces(tb testing.TB, rng *rand.Rand, m *Merger, runs []Run, records []Record, name string) (merged []Run) {
	var stops [][]byte
	for range rng.IntN(6) {
		stops = append(stops, append(slices.Clone(records[rng.IntN(len(records))].Key), make([]byte, rng.IntN(2))...))
	}
	slices.SortFunc(stops, bytes.Compare)
	var start []byte
	for _, stop := range append(slices.CompactFunc(stops, bytes.Equal), nil) {
		needed := slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return !r.Piece.Overlaps(start, stop) })
		piece := writeRun(tb, memoryPath(), true, func(w *RunWriter) error {
			defer m.Close()
			return errors.Join(m.Open(tb.Context(), needed, start, stop), w.Copy(m, func(int64) {}))
		})
		piece.Piece = &Piece{name, start, stop}
		merged, start = append(merged, piece), stop
	}
	return merged
}

func TestRoughCutKeepsItsToleranceAndReadsNoBlocks(t *testing.T) {
	const ranges, tolerance = 5, 0.1
	for _, heavy := range []int{0, 9000} {
		rng := rand.New(rand.NewPCG(uint64(heavy), 0))
		records := make([]Record, 20_000)
		for i := range records {
			records[i] = Record{fmt.Appendf(nil, "%016x", rng.Uint64()), fmt.Append(nil, i), make([]byte, 1000), 1}
			if i < heavy {
				records[i].Key = []byte("8")
			}
		}
		runs := spill(t, records, 8<<20, false)
		runs = append(runs[2:], mergeInPieces(t, rng, new(Merger), runs[:2], records, "long")...)
		var c Cutter
		err := c.Open(t.Context(), runs)
		c.Tolerance = tolerance
		splits, cutErr := c.Cut(nil, nil, ranges)
		if err := errors.Join(err, cutErr); err != nil || len(splits) != ranges-1 || c.placed != (heavy > 0) {
			t.Fatalf("%d splits, blocks read: %v, error %v", len(splits), c.placed, err)
		}
		var start []byte
		for _, stop := range append(splits, nil) {
			weight, err := c.Weight(start, stop)
			if mean := float64(len(records)) / ranges; err != nil || weight <= 0 || float64(weight) > float64(heavy)+mean*(1+2*tolerance) {
				t.Errorf("the range from %s has %d records; error %v", start, weight, err)
			}
			start = stop
		}
		c.Close()
	}
}

func TestAgainstSortedSlice(t *testing.T) {
	var m Merger // shared, since tasks reuse theirs
	var scattered int64
	for seed := range uint64(120) {
		rng := rand.New(rand.NewPCG(seed, 0))
		records := randomRecords(rng)
		runs, rest := []Run(nil), records
		if seed%2 == 1 {
			runs, rest = scatter(t, rng, records)
			scattered += int64(len(records) - len(rest))
		}
		runs = append(runs, spill(t, rest, 30_000<<rng.IntN(9), rng.IntN(2) == 0)...)
		rng.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
		for round := range 2 {
			if n := rng.IntN(len(runs) + 1); n > 1 && !runs[n%len(runs)].Piece.Continues(runs[n-1].Piece) {
				runs = append(runs[n:], mergeInPieces(t, rng, &m, runs[:n], records, fmt.Sprint(round))...)
			}
		}
		slices.SortFunc(records, func(a, b Record) int { return compare(&a, &b) })

		ranges := 1 + rng.IntN(30)
		if len(records) > 0 {
			from, to := rng.IntN(len(records)), rng.IntN(len(records))
			start, stop := records[min(from, to)].Key, records[max(from, to)].Key
			within := slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return bytes.Compare(r.Key, start) < 0 || bytes.Compare(r.Key, stop) >= 0 })
			if splits, err := cut(t, runs, start, stop, ranges); err != nil || !slices.EqualFunc(splits, modelCut(within, ranges), bytes.Equal) {
				t.Fatalf("seed %d: the splits of a range differ from the model's; error %v", seed, err)
			}
		}
		splits, err := cut(t, runs, nil, nil, ranges)
		if want := modelCut(records, ranges); err != nil || !slices.EqualFunc(splits, want, bytes.Equal) {
			t.Fatalf("seed %d: %d splits differ from the model's %d; error %v", seed, len(splits), len(want), err)
		}
		var got []Record
		var start []byte
		for _, stop := range append(splits, nil) {
			part, err := readAll(t, &m, runs, start, stop)
			if err != nil || len(records) > 0 && len(part) == 0 || start != nil && !bytes.Equal(part[0].Key, start) {
				t.Fatalf("seed %d: a range has %d records; error %v", seed, len(part), err)
			}
			got, start = append(got, part...), stop
		}
		if !slices.EqualFunc(got, records, sameRecord) {
			t.Fatalf("seed %d: the ranges hold %d records that differ from the %d sorted", seed, len(got), len(records))
		}
	}
	if scattered < 20_000 {
		t.Errorf("only %d records were scattered", scattered)
	}
}

func TestIndexStaysSmall(t *testing.T) {
	records := make([]Record, 600)
	for i := range records {
		records[i] = Record{Key: fmt.Appendf(nil, "%030000d", i), Weight: 1}
	}
	runs := spill(t, records, 64<<20, true)
	var c cursor
	c.reset(t.Context(), runs, new(index))
	if err := c.load(0); err != nil {
		t.Fatal(err)
	}
	if n := len(c.index.marks); n < 2 || n*30_000 > maxIndexSize {
		t.Errorf("the index has %d marks", n)
	}
	splits, err := cut(t, runs, nil, nil, 2)
	if err != nil || len(splits) != 1 || !bytes.Equal(splits[0], records[300].Key) {
		t.Errorf("the cut missed the middle; error %v", err)
	}
}

func smallRun(tb testing.TB, compress bool) ([]byte, Stats) {
	records := make([]Record, 20)
	for i := range records {
		records[i] = Record{fmt.Appendf(nil, "row%02d", i), []byte{0}, bytes.Repeat([]byte("v"), 20), 30}
	}
	run := spill(tb, records, 1<<20, compress)[0]
	data, err := run.Path.ReadFile(tb.Context(), run.Size)
	if err != nil {
		tb.Fatal(err)
	}
	return data, run.Stats
}

func readBytes(tb testing.TB, data []byte, stats Stats) error {
	path := memoryPath()
	if err := path.WriteFile(tb.Context(), data); err != nil {
		tb.Fatal(err)
	}
	_, err := readAll(tb, new(Merger), []Run{{Path: path, Stats: stats}}, nil, nil)
	return err
}

func TestDamageIsNoticed(t *testing.T) {
	for _, compress := range []bool{false, true} {
		data, stats := smallRun(t, compress)
		for i := range data {
			flipped := slices.Clone(data)
			flipped[i] ^= 0x10
			if err := readBytes(t, flipped, stats); !errors.Is(err, fault.ErrCorrupt) {
				t.Errorf("byte %d flipped: got %v", i, err)
			}
			if err := readBytes(t, data[:i], stats); !errors.Is(err, fault.ErrCorrupt) {
				t.Errorf("cut to %d bytes: got %v", i, err)
			}
		}
	}
}

func FuzzRun(f *testing.F) {
	for _, compress := range []bool{false, true} {
		data, _ := smallRun(f, compress)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := readBytes(t, data, Stats{Size: int64(len(data))}); err != nil && !errors.Is(err, fault.ErrCorrupt) {
			t.Fatal(err)
		}
		var r, again Record
		if r.decode(data) > 0 && (again.decode(r.appendTo(nil)) == 0 || !sameRecord(r, again)) {
			t.Fatal("a record changed on its way through the encoding")
		}
	})
}

func BenchmarkSortAndMerge(b *testing.B) {
	for _, prefix := range []int{0, 60} {
		b.Run(fmt.Sprint("prefix=", prefix), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 1))
			records := make([]Record, 500_000)
			for i := range records {
				records[i] = Record{fmt.Appendf(make([]byte, prefix), "%016x", rng.Uint64()), []byte{0, 0}, make([]byte, 120), 300}
			}
			var m Merger
			for b.Loop() {
				if err := m.Open(b.Context(), spill(b, records, 4<<20, false), nil, nil); err != nil {
					b.Fatal(err)
				}
				for m.Next() {
				}
				m.Close()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(records)), "ns/record")
		})
	}
}
