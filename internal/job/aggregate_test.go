package job_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/transform"
)

var everyAggregate = []string{
	`s:rows=count()`, `s:texts=fromint32(count(col("a:text")))`, `s:odd=count(toint64(col("b:long")) % 2 != 0)`,
	`s:sum=sum(col("a:price"))`, `s:min=min(col("a:price"))`, `s:max=max(col("a:price"))`,
	`s:longs=sum(toint64(col("b:long")))`, `s:most=fromint64(max(toint64(col("b:long"))))`,
	`t:first=first(col("a:text"))`, `t:last=last(key)`, `t:least=minbytes(col("a:text"))`, `t:greatest=maxbytes(col("a:text"))`,
	`t:list=collect(col("a:text"), "; ")`, `t:each=collectcolumns(col("a:text"))`,
}

// logTable has rows of so many groups, some of them hot, in which any column but a:group may be missing.
func logTable(tb testing.TB, rng *rand.Rand, rows, groups int) storage.Path {
	var cells []*cell.Cell
	for i := range rows {
		add := func(column, value string) {
			if column == "a:group" || rng.IntN(4) > 0 {
				cells = append(cells, put(fmt.Sprintf("%06d", i), column, now-rng.Int64N(1000), value))
			}
		}
		add("a:group", fmt.Sprintf("g\x00%d", rng.IntN(1+rng.IntN(groups))))
		add("a:price", fmt.Sprintf("%.2f", float64(rng.IntN(20000)-10000)/100))
		add("a:text", randomText(rng, rng.IntN(200)))
		add("b:long", string(binary.BigEndian.AppendUint64(nil, rng.Uint64())))
	}
	return writeTable(tb, schemaOf("a", "b"), []string{fmt.Sprintf("%06d", rows/5), fmt.Sprintf("%06d", rows/2+1)}, cells)
}

// modelAggregates is everyAggregate, with all rows in memory.
func modelAggregates(rows [][]*cell.Cell) (out []*cell.Cell) {
	groups := map[string][][]*cell.Cell{}
	for _, row := range rows {
		groups[string(row[0].Value)] = append(groups[string(row[0].Value)], row)
	}
	for key, rows := range groups {
		values, newest := map[string][]string{}, int64(0)
		for _, c := range slices.Concat(rows...) {
			values[columnOf(c)], newest = append(values[columnOf(c)], string(c.Value)), max(newest, c.Timestamp)
		}
		set := func(column string, value any) { out = append(out, put(key, column, newest, fmt.Sprint(value))) }
		set("s:rows", len(rows))
		set("t:last", string(rows[len(rows)-1][0].Row))
		texts := values["a:text"]
		if set("s:texts", string(binary.BigEndian.AppendUint32(nil, uint32(len(texts))))); len(texts) > 0 {
			set("t:first", texts[0])
			set("t:least", slices.Min(texts))
			set("t:greatest", slices.Max(texts))
			set("t:list", strings.Join(texts, "; "))
		}
		for i, text := range texts {
			set(fmt.Sprintf("t:each%012d", i), text)
		}
		var prices []*big.Rat
		total := new(big.Rat)
		for _, text := range values["a:price"] {
			price, _ := new(big.Rat).SetString(text)
			prices, total = append(prices, price), total.Add(total, price)
		}
		if len(prices) > 0 {
			set("s:sum", total.FloatString(2))
			set("s:min", slices.MinFunc(prices, (*big.Rat).Cmp).FloatString(2))
			set("s:max", slices.MaxFunc(prices, (*big.Rat).Cmp).FloatString(2))
		}
		odd, sum, most := 0, new(big.Int), int64(math.MinInt64)
		for _, stored := range values["b:long"] {
			n := int64(binary.BigEndian.Uint64([]byte(stored)))
			odd, sum, most = odd+int(n&1), sum.Add(sum, big.NewInt(n)), max(most, n)
		}
		if set("s:odd", odd); len(values["b:long"]) > 0 {
			set("s:longs", sum)
			set("s:most", string(binary.BigEndian.AppendUint64(nil, uint64(most))))
		}
	}
	slices.SortFunc(out, cell.Compare)
	return out
}

func aggregating(from storage.Path, aggregates ...string) run {
	r := run{from: from, to: memoryDir()}
	r.Key, r.Aggregate = `col("a:group")`, aggregates
	return r
}

func TestAggregatesEqualTheModel(t *testing.T) {
	var merged, divided bool
	rapid.Check(t, func(rt *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 3))
		r := aggregating(logTable(t, rng, 5+rng.IntN(1<<(4+rng.IntN(9))), 1<<rng.IntN(12)), everyAggregate...)
		r.Memory, r.Workers, r.Regions = 1<<(14+rng.IntN(12)), 1+rng.IntN(3), rng.IntN(6)
		report := r.must(t)
		want := modelAggregates(visibleRows(t, r.from))
		sameCells(t, scan(t, r.to, true), want)
		if l := report.Ledger; l != (job.Ledger{Read: l.Read, Merged: l.Read, Made: int64(len(want)), Written: int64(len(want))}) {
			rt.Fatalf("the ledger is %+v, for %d cells", l, len(want))
		}
		for _, p := range report.Phases {
			merged, divided = merged || p.Name == job.Merge, divided || p.Name == job.Reduce && p.Tasks > 1
		}
		if r.Memory = 1 << (16 + rng.IntN(10)); rng.IntN(4) == 0 {
			if equal, differences := r.compare(t); !equal {
				rt.Fatalf("verify finds %s", differences)
			}
		}
	})
	if !merged || !divided {
		t.Errorf("the cases were too small: some merged runs = %v, some had several Reduce tasks = %v", merged, divided)
	}
}

func TestVerifyNamesAWrongAggregate(t *testing.T) {
	cells := []*cell.Cell{put("1", "a:group", now, "u"), put("1", "a:n", now, "5"), put("2", "a:group", now, "u"), put("2", "a:n", now, "7")}
	r := aggregating(writeTable(t, schemaOf("a"), nil, cells), `s:n=sum(col("a:n"))`)
	r.must(t)
	r.from = writeTable(t, schemaOf("a"), nil, append(cells[:3:3], put("2", "a:n", now, "8")))
	if equal, differences := r.compare(t); equal || !strings.Contains(differences, `value "13" in the source and "12" in the target`) {
		t.Errorf("verify finds %s", differences)
	}
}

func TestAggregatesAreCombinedAndCutByTheirResults(t *testing.T) {
	r := aggregating(logTable(t, rand.New(rand.NewPCG(1, 1)), 20_000, 1000), `s:rows=fromint64(count())`)
	var sorted int64
	r.Regions, r.engine = 10, meddler{hook: func(task job.Task, result *job.Result) error {
		for _, run := range result.Runs {
			if task.Kind == job.Read {
				sorted += run.Size
			}
		}
		return nil
	}}
	report := r.must(t)
	if len(report.After) != 10 || sorted > 20_000*8 {
		t.Fatalf("%d bytes were sorted into %d regions", sorted, len(report.After))
	}
	for _, region := range report.After {
		if math.Abs(float64(region.Rows*10)/float64(report.Rows)-1) > 0.06 {
			t.Errorf("a region has %d of %d rows", region.Rows, report.Rows)
		}
	}
}

func TestAggregatesResume(t *testing.T) {
	from := logTable(t, rand.New(rand.NewPCG(2, 2)), 5000, 500)
	want := modelAggregates(visibleRows(t, from))
	for _, memory := range []int64{1 << 20, 64 << 20} {
		for _, kind := range []job.Kind{job.Read, job.Reduce, job.Write} {
			r := aggregating(from, everyAggregate...)
			r.Memory, r.Regions, r.engine = memory, 3, stopAt(kind, 2)
			r.fail(t, "canceled")
			r.engine = nil
			r.must(t)
			sameCells(t, scan(t, r.to, true), want)
		}
	}
}

func TestAggregatesThatDoNotSuitTheRows(t *testing.T) {
	var cells []*cell.Cell
	for i := range 12 {
		row := fmt.Sprint(i)
		cells = append(cells, put(row, "a:group", now, "u"), put(row, "a:n", now, "100.5"), put(row, "a:text", now, "x,y"),
			put(row, "a:big", now, strings.Repeat("x", 1<<20)))
	}
	from := writeTable(t, schemaOf("a"), nil, cells)
	for aggregate, message := range map[string]string{
		`s:x=sum(col("a:text"))`:            `row 0 has no value for --aggregate s:x: "x,y" is no decimal number`,
		`s:x=sum(tofloat64(col("a:n")))`:    `"100.5" has 5 bytes, not 8`,
		`s:x=collect(col("a:text"))`:        `holds the separator ","`,
		`s:x=fromint8(sum(col("a:n")))`:     `group u has no value for --aggregate s:x: fromint8 cannot store 1206.0`,
		`s:x=fromint64(max(col("a:n")))`:    `fromint64 cannot store 100.5`,
		`s:x=collect(col("a:big"), "\x00")`: `the list is longer than the 10 MiB`,
	} {
		r := aggregating(from, aggregate)
		r.failAs(t, fault.ErrKey, message)
		notReadable(t, r.to)
	}
}

// withFunctions returns the run and the context of a program with the functions.
func withFunctions(tb testing.TB, from storage.Path, f transform.Functions) (run, context.Context) {
	f.Name = cmp.Or(f.Name, "test")
	r := run{from: from, to: memoryDir()}
	r.Program = f.Program()
	return r, transform.WithFunctions(tb.Context(), f)
}

func TestFunctionsEqualTheModel(t *testing.T) {
	from := randomTable(t, rand.New(rand.NewPCG(5, 5)), true)
	// Each cell goes to the row named by its value's length; that row lists where its cells came from.
	mapped := func(c *cell.Cell) *cell.Cell {
		return put(fmt.Sprint(len(c.Value)), "tmp:"+string(c.Family), c.Timestamp, string(c.Row)+string(c.Qualifier))
	}
	groups := map[string][]*cell.Cell{}
	for _, c := range slices.Concat(visibleRows(t, from)...) {
		groups[string(mapped(c).Row)] = append(groups[string(mapped(c).Row)], mapped(c))
	}
	var want []*cell.Cell
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		slices.SortStableFunc(groups[key], cell.Compare)
		list, newest := "", int64(0)
		for _, c := range groups[key] {
			list, newest = list+string(c.Value), max(newest, c.Timestamp)
		}
		want = append(want, put(key, "n:list", newest, list))
	}
	for _, memory := range []int64{16 << 10, 1 << 20, 64 << 20} {
		r, ctx := withFunctions(t, from, transform.Functions{
			Families: []string{"n"},
			Map: func(row *transform.Row, out *transform.Output) error {
				for c := range row.Cells() {
					out.Add(mapped(c))
				}
				return nil
			},
			Reduce: func(group *transform.Row, out *transform.Output) error {
				var list []byte
				for c := range group.Cells() {
					list = append(list, c.Value...)
				}
				out.Put(group.Key(), "n:list", list)
				return nil
			},
		})
		r.Memory, r.Workers, r.Regions = memory, 2, 3
		must(r.do(ctx))(t)
		sameCells(t, scan(t, r.to, true), want)
	}
}

func TestAMapFunctionMakesSeveralRows(t *testing.T) {
	value := "v"
	r, ctx := withFunctions(t, plainTable(t, 2, 1), transform.Functions{Map: func(row *transform.Row, out *transform.Output) error {
		out.Put(append(row.Key(), 'z'), "b:2", row.Value("b:y"))
		out.Put(append(row.Key(), 'y'), "b:1", nil)
		out.Put(append(row.Key(), 'z'), "b:1", []byte(value))
		return nil
	}})
	r.Key, r.Rename, r.Prefix = reversed, []string{"b=c"}, "00001"
	report := must(r.do(ctx))(t)
	sameCells(t, scan(t, r.to, true), []*cell.Cell{put("y10000", "c:1", now+1, ""), put("z10000", "c:1", now+1, "v"), put("z10000", "c:2", now+1, "00001")})
	if report.Ledger != (job.Ledger{Read: 2, Filtered: 2, Made: 3, Written: 3}) {
		t.Errorf("the ledger is %+v", report.Ledger)
	}
	value = "w"
	c := must(job.Compare(ctx, must(r.options(ctx))(t), open(t, r.to)))(t)
	if got := fmt.Sprint(c.Differences); !strings.Contains(got, `source row 00001, target row z10000: c:1 at 1700000000001 has value "w" in the source`) {
		t.Errorf("verify finds %s", got)
	}
}

func TestAFailingFunctionNamesTheRow(t *testing.T) {
	errOwn := errors.New("my own")
	from := plainTable(t, 20, 1)
	for message, fail := range map[string]transform.Function{
		"my own":                         func(*transform.Row, *transform.Output) error { return errOwn },
		"panic: runtime error: index":    func(row *transform.Row, _ *transform.Output) error { return fmt.Errorf("%c", row.Key()[9]) },
		"aggregate_test.go":              func(*transform.Row, *transform.Output) error { panic(nil) }, //nolint:govet // users may
		`whose family is none of ["a"`:   func(row *transform.Row, out *transform.Output) error { out.Put(row.Key(), "z:q", nil); return nil },
		`"q", which is not FAMILY:QUALI`: func(row *transform.Row, out *transform.Output) error { out.Put(row.Key(), "q", nil); return nil },
		"whose key has 0 bytes":          func(_ *transform.Row, out *transform.Output) error { out.Put(nil, "a:q", nil); return nil },
		"whose tags are malformed": func(row *transform.Row, out *transform.Output) error {
			out.Add(&cell.Cell{Row: row.Key(), Family: []byte("a"), Tags: []byte{0, 9, 1}})
			return nil
		},
	} {
		f := func(row *transform.Row, out *transform.Output) error {
			if bytes.Equal(row.Key(), []byte("00013")) {
				return fail(row, out)
			}
			return nil
		}
		for role, functions := range map[string]transform.Functions{"map": {Map: f}, "reduce": {Reduce: f}} {
			r, ctx := withFunctions(t, from, functions)
			_, err := r.do(ctx)
			wantError(t, err, role+" failed on row 00013: ", message)
			if notReadable(t, r.to); errors.Is(err, errOwn) != (message == "my own") {
				t.Errorf("%v does not wrap the function's error", err)
			}
		}
	}
}

func TestFunctionsMayNotLoseCells(t *testing.T) {
	from := plainTable(t, 3, 1)
	for message, functions := range map[string]transform.Functions{
		"collision: rows 00000 and 00001": {Map: func(_ *transform.Row, out *transform.Output) error {
			out.Put([]byte("one"), "a:q", nil)
			return nil
		}},
		"another has its column and timestamp": {Reduce: func(row *transform.Row, out *transform.Output) error {
			out.Put(row.Key(), "a:q", []byte("1"))
			out.Put(row.Key(), "a:q", []byte("2"))
			return nil
		}},
		"may only write the row that it was given": {Reduce: func(_ *transform.Row, out *transform.Output) error {
			out.Put([]byte("other"), "a:q", nil)
			return nil
		}},
	} {
		r, ctx := withFunctions(t, from, functions)
		_, err := r.do(ctx)
		wantError(t, err, message)
	}
}
