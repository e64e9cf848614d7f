package job_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/job/engine"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/table/target"
)

const (
	now      = 1_700_000_000_000
	reversed = "reverse(key)"
)

func memoryDir() storage.Path { return storage.Path{FS: storage.NewMemory(), Name: "/dir"} }

func must[T any](v T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		check(tb, err)
		return v
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			tb.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

// schemaOf takes families as "name ATTRIBUTE=value ...".
func schemaOf(families ...string) *snapshot.Schema {
	schema := &snapshot.Schema{Name: snapshot.TableName{Namespace: "default", Qualifier: "t"}}
	for _, spec := range families {
		words := strings.Fields(spec)
		f := snapshot.Family{Name: words[0], Attributes: map[string]string{}}
		for _, word := range words[1:] {
			name, value, _ := strings.Cut(word, "=")
			f.Attributes[name] = value
		}
		schema.Families = append(schema.Families, f)
	}
	return schema.Clone()
}

func put(row, column string, timestamp int64, value string) *cell.Cell {
	family, qualifier, _ := strings.Cut(column, ":")
	return &cell.Cell{Row: []byte(row), Family: []byte(family), Qualifier: []byte(qualifier), Timestamp: timestamp, Type: cell.Put, Value: []byte(value)}
}

// writeTable writes a snapshot with a file in each store for each flush that has cells for it.
func writeTable(tb testing.TB, schema *snapshot.Schema, splits []string, flushes ...[]*cell.Cell) storage.Path {
	tb.Helper()
	table := &target.Table{Dir: memoryDir(), Layout: target.Snapshot, Schema: schema, Created: now}
	table.Tags = slices.Repeat([]bool{true}, len(schema.Families))
	regions := make([]target.Region, len(splits)+1)
	for i := range regions {
		if i > 0 {
			regions[i].Start = []byte(splits[i-1])
		}
		for n, cells := range flushes {
			w := table.NewRegionWriter(tb.Context(), regions[i].Start)
			w.SequenceID = int64(n)
			for _, c := range slices.SortedStableFunc(slices.Values(cells), cell.Compare) {
				if bytes.Compare(c.Row, regions[i].Start) >= 0 && (i == len(splits) || string(c.Row) < splits[i]) {
					check(tb, w.Append(c))
				}
			}
			regions[i].Files = append(regions[i].Files, must(w.Finish())(tb)...)
		}
	}
	check(tb, table.Publish(tb.Context(), regions))
	return table.Dir
}

// plainRows returns rows of two families whose keys begin with a counter.
func plainRows(n, valueSize int) (cells []*cell.Cell) {
	rng := rand.New(rand.NewPCG(uint64(n), 0))
	for i := range n {
		row := fmt.Sprintf("%05d", i)
		cells = append(cells, put(row, "a:x", now, randomText(rng, valueSize)), put(row, "b:y", now+int64(i), row))
	}
	return cells
}

func plainTable(tb testing.TB, rows, valueSize int) storage.Path {
	return writeTable(tb, schemaOf("a", "b"), []string{fmt.Sprintf("%05d", rows/3)}, plainRows(rows, valueSize))
}

func randomText(rng *rand.Rand, size int) string {
	var text []byte
	for len(text) < size {
		text = fmt.Appendf(text, "%x", rng.Uint64())
	}
	return string(text[:size])
}

// randomTable has binary keys, versions, markers, TTLs, tags, overlapping files and a few wide rows.
func randomTable(tb testing.TB, rng *rand.Rand, keepDeleted bool) storage.Path {
	families := []string{"a VERSIONS=3 COMPRESSION=SNAPPY DATA_BLOCK_ENCODING=FAST_DIFF", "b VERSIONS=4 MIN_VERSIONS=1 TTL=5", "c BLOOMFILTER=ROWCOL"}
	if keepDeleted {
		families[2] += " KEEP_DELETED_CELLS=TRUE"
	}
	rows := make([]string, 1+rng.IntN(400))
	for i := range rows {
		for range 2 + rng.IntN(5) {
			rows[i] += string([]byte{[]byte{0, 1, 'k', 0x7F, 0x80, 0xFF}[rng.IntN(6)]})
		}
	}
	flushes := make([][]*cell.Cell, 1+rng.IntN(3))
	for i := range flushes {
		for range rng.IntN(2500) {
			column := []string{"a", "b", "c"}[rng.IntN(3)] + ":" + []string{"", "q", "q\x00", "q\x00\x00", "r"}[rng.IntN(5)]
			c := put(rows[rng.IntN(len(rows))], column, now-1000*rng.Int64N(10), randomText(rng, rng.IntN(30)))
			switch n := rng.IntN(100); {
			case n < 2:
				c.Type, c.Qualifier, c.Value = []cell.Type{cell.DeleteFamily, cell.DeleteFamilyVersion}[n], nil, nil
			case n < 4:
				c.Type, c.Value = []cell.Type{cell.Delete, cell.DeleteColumn}[n-2], nil
			case n < 10:
				c.Tags = binary.BigEndian.AppendUint64([]byte{0, 9, 8}, 4000) // a cell TTL
			case n < 12:
				c.Row, c.Qualifier, c.Value = []byte(rows[0]), fmt.Append(nil, rng.Int()), []byte(randomText(rng, 20_000))
			}
			flushes[i] = append(flushes[i], c)
		}
	}
	splits := slices.Compact(slices.Sorted(slices.Values(rows[:min(len(rows), rng.IntN(12))])))
	return writeTable(tb, schemaOf(families...), splits, flushes...)
}

func open(tb testing.TB, dir storage.Path) *source.Table {
	tb.Helper()
	return must(source.Open(tb.Context(), dir, source.Options{}))(tb)
}

func scan(tb testing.TB, dir storage.Path, raw bool) (cells []*cell.Cell) {
	tb.Helper()
	s := open(tb, dir).Scan(tb.Context(), source.ScanOptions{AsOf: now, History: true, Raw: raw})
	defer s.Close()
	for s.Next() {
		cells = append(cells, s.Cell().Clone())
	}
	check(tb, s.Err())
	return cells
}

// rekeyed is the model of a migration. Of cells that end up with one key, that of the greatest old row comes first.
func rekeyed(cells []*cell.Cell, key func([]byte) []byte) []*cell.Cell {
	var moved []*cell.Cell
	for _, c := range slices.Backward(cells) {
		c = c.Clone()
		c.Row = key(c.Row)
		moved = append(moved, c)
	}
	slices.SortStableFunc(moved, cell.Compare)
	return moved
}

func reverse(key []byte) []byte {
	slices.Reverse(key)
	return key
}

func sameCells(tb testing.TB, got, want []*cell.Cell) {
	tb.Helper()
	for i := range min(len(got), len(want)) {
		if cell.Compare(got[i], want[i]) != 0 || !bytes.Equal(got[i].Value, want[i].Value) || !bytes.Equal(got[i].Tags, want[i].Tags) {
			tb.Fatalf("cell %d is %s = %.20q, want %s = %.20q", i, got[i], got[i].Value, want[i], want[i].Value)
		}
	}
	if len(got) != len(want) {
		tb.Fatalf("got %d cells, want %d", len(got), len(want))
	}
}

type quiet struct{}

func (quiet) Phase(string, int64, int64) {}
func (quiet) Advance(int64)              {}
func (quiet) Note(string)                {}

// A run is one invocation of a job.
type run struct {
	from, to storage.Path
	job.Settings
	job.Resources
	engine    job.Engine
	conf      string
	claims    job.Claims
	functions transform.Functions
}

func (r run) options(ctx context.Context) (o job.Options, err error) {
	asOf := int64(now)
	o = job.Options{Settings: r.Settings, Functions: r.functions, Target: r.to, Observer: quiet{}, Engine: r.engine, Claims: r.claims, Storage: storage.NewClient(storage.Config{})}
	o.Key, o.Layout, o.AsOf = cmp.Or(o.Key, "key"), cmp.Or(o.Layout, target.Snapshot), &asOf
	o.Resources = job.Resources{Memory: cmp.Or(r.Memory, 64<<20), Workers: cmp.Or(r.Workers, 1)}
	if o.Engine == nil {
		o.Engine = engine.Local{}
	}
	o.Conf = new(hadoopconf.Conf)
	if r.conf != "" {
		if o.Conf, err = hadoopconf.Load(r.conf); err != nil {
			return o, err
		}
	}
	table, err := source.Open(ctx, r.from, source.Options{})
	o.Source = job.TableInput(table)
	return o, err
}

func (r run) do(ctx context.Context) (*job.Report, error) {
	o, err := r.options(ctx)
	if err != nil {
		return nil, err
	}
	j, err := job.Prepare(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := j.Run(ctx); err != nil {
		return nil, err
	}
	return j.Report()
}

// watchSource returns a function that fails the test if a file of the source has changed meanwhile.
func (r run) watchSource(tb testing.TB) func() {
	if reflect.TypeOf(r.from.FS) != reflect.TypeOf(memoryDir().FS) {
		return func() {} // the test counts reads, or fails them
	}
	contents := func() map[string]string {
		all := map[string]string{}
		for _, f := range files(tb, r.from) {
			all[f.Name] = string(must(f.ReadFile(tb.Context(), 1<<30))(tb))
		}
		return all
	}
	before := contents()
	return func() {
		if !maps.Equal(before, contents()) {
			tb.Error("the job has changed its source")
		}
	}
}

func (r run) must(tb testing.TB) *job.Report {
	tb.Helper()
	defer r.watchSource(tb)()
	return must(r.do(tb.Context()))(tb)
}

func (r run) fail(tb testing.TB, parts ...string) {
	tb.Helper()
	defer r.watchSource(tb)()
	_, err := r.do(tb.Context())
	wantError(tb, err, parts...)
}

func (r run) failAs(tb testing.TB, class error, parts ...string) {
	tb.Helper()
	defer r.watchSource(tb)()
	_, err := r.do(tb.Context())
	if wantError(tb, err, parts...); !errors.Is(err, class) {
		tb.Errorf("%v is not of the class %q", err, class)
	}
}

// A meddler is the local engine with a hook on each result, whose error ends the phase.
type meddler struct {
	engine.Local
	hook func(job.Task, *job.Result) error
}

func (m meddler) Run(ctx context.Context, w *job.Worker, tasks []job.Task, done func(*job.Result)) error {
	for _, task := range tasks {
		result, err := w.Run(ctx, task)
		if err == nil {
			err = m.hook(task, result)
		}
		if err != nil {
			return err
		}
		done(result)
	}
	return nil
}

// stopAt interrupts a job when it has run, but not reported, the nth task of a kind.
func stopAt(kind job.Kind, n int) job.Engine {
	return meddler{hook: func(task job.Task, _ *job.Result) error {
		if task.Kind == kind {
			if n--; n == 0 {
				return context.Canceled
			}
		}
		return nil
	}}
}

// files returns the files below dir.
func files(tb testing.TB, dir storage.Path) (all []storage.Path) {
	for _, e := range must(dir.List(tb.Context()))(tb) {
		if e.IsDir {
			all = append(all, files(tb, dir.Join(e.Name))...)
		} else {
			all = append(all, dir.Join(e.Name))
		}
	}
	return all
}

func edit(tb testing.TB, path storage.Path, change func([]byte) []byte) {
	tb.Helper()
	data := must(path.ReadFile(tb.Context(), 1<<30))(tb)
	check(tb, path.Remove(tb.Context()))
	check(tb, path.WriteFile(tb.Context(), change(data)))
}

func flip(at int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[at] ^= 1
		return data
	}
}

func notReadable(tb testing.TB, dir storage.Path) {
	tb.Helper()
	if _, err := source.Open(tb.Context(), dir, source.Options{}); err == nil {
		tb.Fatal("the target can be read")
	}
}
