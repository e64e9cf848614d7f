package hbase_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/rows/filter"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/test/cluster"
)

// filterTable makes a table of three regions and three files a store, with versions and deletes.
func filterTable(t *testing.T, r *rand.Rand) string {
	sh := shell(t)
	table := create(t, cluster.Schema{
		Families: []string{"f VERSIONS=3 BLOCKSIZE=1024", "g VERSIONS=1 BLOOMFILTER=ROWCOL", "keep VERSIONS=2 KEEP_DELETED_CELLS=TRUE"},
		Splits:   []string{"ab", "bb"},
	})
	for range 3 {
		var cells []cluster.Cell
		for _, row := range filterRows {
			for range cluster.Pick(r, 0, 1, 2, 6, 20) {
				family := cluster.Pick(r, filterFamilies...) + ":"
				c := cluster.Cell{Row: row, Column: family + cluster.Pick(r, filterQualifiers...), Timestamp: cluster.Pick(r, filterStamps...)}
				switch n := r.IntN(60); {
				case n < 5:
					c.Type = cluster.Pick(r, "Delete", "DeleteColumn")
				case n == 5:
					c.Type, c.Column = cluster.Pick(r, "DeleteFamily", "DeleteFamilyVersion"), family
				default:
					c.Value = cluster.Pick(r, filterValues...)
				}
				cells = append(cells, c)
			}
		}
		sh.Mutate(table, cells...)
		sh.Flush(table)
	}
	return table
}

// randomQuery returns a query with a filter, and the flags that mean the same.
func randomQuery(r *rand.Rand) (q cluster.Query, flags []string) {
	text := filterMaker{r}.filter()
	if _, err := filter.Parse(text); err != nil && strings.Contains(err.Error(), "the order in which it reads the families") {
		text = wrappable(text)
	}
	q = cluster.Query{Filter: inShell(text), Versions: cluster.Pick(r, 1, 1, 2, cluster.AllVersions)}
	flags = []string{"--filter", text, "--versions", strconv.Itoa(q.Versions)}
	if r.IntN(4) == 0 {
		q.Columns = cluster.Pick(r, []string{"f"}, []string{"g", "keep"}, []string{"f:c", "f:c2", "f:d", "g:c1", "keep"}, []string{"keep:c10", "keep:D", "g"})
		flags = append(flags, "--columns", strings.Join(q.Columns, ","))
	}
	if r.IntN(5) == 0 {
		q.From = cluster.Pick[int64](r, 20, 30)
		flags = append(flags, "--since", fmt.Sprint(q.From))
	}
	if r.IntN(4) == 0 {
		q.To = cluster.Pick[int64](r, 31, 40, 50)
		flags = append(flags, "--until", fmt.Sprint(q.To))
	}
	return q, flags
}

func countOf(cells string) string {
	var rows []string
	for line := range strings.Lines(cells) {
		rows = append(rows, line[:strings.IndexByte(line, '\t')])
	}
	return fmt.Sprintf("%d row(s), %d cell(s)\n", len(slices.Compact(slices.Clone(rows))), len(rows))
}

// TestFilters gives random filter strings to HBase's ParseFilter and to hshift.
func TestFilters(t *testing.T) {
	eachSeed(t, 5, func(t *testing.T, r *rand.Rand) {
		sh, table := shell(t), filterTable(t, r)
		files := inRoot(snapshot(t, table))
		const filters = 60
		telling := 0
		for i := range filters {
			q, flags := randomQuery(r)
			if q.Raw = r.IntN(8) == 0 && !strings.Contains(strings.Join(q.Columns, ""), ":"); q.Raw {
				flags = append(flags, "--raw")
			}
			// In rare filters, HBase's result for a row depends on the rows that the scan has
			// passed before, and its Gets differ from its scan. hshift may then agree with either.
			want := sh.Scan(table, q)
			check := func(of func(cells string) string, args ...string) {
				t.Helper()
				args = append(args, flags...)
				if got := hshift(t, args...); got != of(want) && (q.Raw || got != of(sh.Get(table, q, filterRows...))) {
					sameCells(t, fmt.Sprintf("%q", args), got, of(want))
				} else if got != of(want) {
					t.Logf("HBase's Gets differ from its scan: %q", args)
				}
			}
			check(strings.Clone, "scan", files, "--format", "tsv")
			check(strings.Clone, "scan", served(table), "--format", "tsv")
			switch source := cluster.Pick(r, files, served(table)); {
			case i%6 == 0:
				check(countOf, "count", files)
			case i%6 == 1:
				check(countOf, "count", served(table), "--via", "scan")
			case i%6 == 2 && !q.Raw:
				row := cluster.Pick(r, filterRows...)
				args := append([]string{"get", source, cell.Escape([]byte(row)), "--format", "tsv"}, flags...)
				sameCells(t, fmt.Sprintf("%q", args), hshift(t, args...), sh.Get(table, q, row))
			case i%6 == 3 && !q.Raw && (q.Columns == nil || !strings.Contains(q.Filter, "SingleColumn")):
				dir, _ := migrate(t, files, flags...)
				if got := scan(t, dir); got != sh.Get(table, q, filterRows...) {
					sameCells(t, fmt.Sprintf("migrate %q", flags), got, want)
				}
			}
			if q.Filter = ""; want != "" && want != sh.Scan(table, q) {
				telling++
			}
		}
		if t.Logf("%d of %d filters passed some cells but not all", telling, filters); telling < filters/3 {
			t.Error("that is too few to tell much")
		}
	})
}

// TestManyFilters starts no process, and so reaches the rare ways in which filters meet.
func TestManyFilters(t *testing.T) {
	eachSeed(t, 5, func(t *testing.T, r *rand.Rand) {
		sh, table := shell(t), filterTable(t, r)
		path, err := storage.Local(exported(t, table))
		succeed(t, err)
		files, err := source.Open(t.Context(), path, source.Options{})
		succeed(t, err)
		for range 1000 {
			q, flags := randomQuery(r)
			parsed, err := filter.Parse(flags[1])
			succeed(t, err)
			cells := parsed.Scan(cell.Range{}, q.Versions, func(rows cell.Range, _ bool) cell.Scanner {
				return files.Scan(t.Context(), source.ScanOptions{Start: rows.Start, Stop: rows.Stop, Since: q.From, Until: q.To, Columns: q.Columns})
			})
			var got strings.Builder
			for cells.Next() {
				c := cells.Cell()
				fmt.Fprintf(&got, "%s\t%s:%s\t%d\t%s\t%s\n", cell.Escape(c.Row), c.Family, cell.Escape(c.Qualifier), c.Timestamp, c.Type, cell.Escape(c.Value))
			}
			cells.Close()
			succeed(t, cells.Err())
			if want := sh.Scan(table, q); got.String() != want {
				if got.String() != sh.Get(table, q, filterRows...) {
					sameCells(t, fmt.Sprintf("%q", flags), got.String(), want)
				}
				t.Logf("HBase's Gets differ from its scan: %q", flags)
			}
		}
	})
}

// Regular expressions and substrings meet line ends, odd letters and bytes that are no UTF-8.
func TestFiltersReadTextAsJavaDoes(t *testing.T) {
	eachSeed(t, 5, func(t *testing.T, r *rand.Rand) {
		sh, m := shell(t), filterMaker{r}
		table := create(t, cluster.Schema{Families: []string{"f"}})
		var cells []cluster.Cell
		for i := range 1500 {
			value := m.text()
			cells = append(cells, cluster.Cell{Row: fmt.Sprint(strings.Contains(value, "😀")), Column: fmt.Sprint("f:", i), Timestamp: 1, Value: value})
		}
		sh.Mutate(table, cells...)
		files := inRoot(snapshot(t, table))
		comparators := m.some(60, 60, func() string { return "regexstring:" + m.regex() })
		for range 60 { // Java also looks between the halves of a surrogate pair
			filter := "PrefixFilter('false') AND ValueFilter(=, " + quote("regexstring:"+m.backtracking()) + ")"
			sameCells(t, filter, scan(t, files, "--filter", filter), sh.Scan(table, cluster.Query{Filter: filter}))
		}
		comparators = append(comparators, "regexstringnocase:k")
		for _, fixed := range []string{`(.)\1`, `(?<one>\w)(.)\k<one>`, `(a)\11`, "(?x) a + # one\n k", "a((?i)k|s)a", `\bk\b`, "(?iu)[k-s]", `(?m)^$`, "^.$", "^..$", "^...$", `\r$`, "a.$", "(?i)k", "(?i)[^s]$", `^\uFFFD+$`} {
			comparators = append(comparators, "regexstring:"+fixed)
		}
		for name := range strings.FieldsSeq("Lower Upper Alpha Digit Alnum XDigit Punct Graph Print Blank Space Cntrl ASCII") {
			comparators = append(comparators, `regexstring:^\p{`+name+"}", `regexstring:[\P{`+name+"}a]$")
		}
		for _, needle := range []string{"k", "S", "İ", "i", "ia", "i\u0307", "É", "\uFFFD\uFFFD", "a\uFFFDa", "😀"} {
			comparators = append(comparators, "substring:"+needle)
		}
		for _, comparator := range comparators {
			filter := "ValueFilter(=, " + quote(comparator) + ")"
			sameCells(t, filter, scan(t, files, "--filter", filter), sh.Scan(table, cluster.Query{Filter: filter}))
		}
	})
}

// A server would show its filter the reference in place of a MOB value, and every column of a raw scan.
func TestFiltersThatServersCannotApply(t *testing.T) {
	sh := shell(t)
	table := create(t, cluster.Schema{Families: []string{"m IS_MOB=true MOB_THRESHOLD=4"}})
	sh.Mutate(table,
		cluster.Cell{Row: "r", Column: "m:a", Timestamp: 1, Value: "something else"},
		cluster.Cell{Row: "r", Column: "m:b", Timestamp: 1, Value: "above the threshold"})
	const want = "r\tm:b\t1\tPut\tabove the threshold\n"
	for _, source := range []string{inRoot(snapshot(t, table)), served(table)} {
		sameCells(t, source, scan(t, source, "--filter", "ValueFilter(=, 'binaryprefix:above')"), want)
	}
	sameCells(t, "raw", scan(t, served(table), "--filter", "FirstKeyOnlyFilter()", "--raw", "--columns", "m:b"), want)
}

// In one region, HBase's scan with PageFilter and WHILE does not depend on how it is cut.
func TestFiltersThatSpanRows(t *testing.T) {
	eachSeed(t, 5, func(t *testing.T, r *rand.Rand) {
		sh, m, table := shell(t), filterMaker{r}, filterTable(t, r)
		whole := newName(t)
		hshift(t, "migrate", inRoot(snapshot(t, table)), served(whole), "--regions", "1", "--no-verify")
		hshift(t, "clean", served(whole))
		files, telling := inRoot(snapshot(t, table)), 0
		for range 60 {
			parts := []string{m.pick("WHILE "+wrappable(m.simple()), "WHILE RowFilter("+m.comparison(filterRows)+")", fmt.Sprintf("PageFilter(%d)", r.IntN(9)))}
			parts = append(parts, m.some(0, 1, m.simple)...)
			r.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
			filter := strings.Join(parts, " AND ")
			want := sh.Scan(whole, cluster.Query{Filter: inShell(filter), Versions: cluster.AllVersions})
			sameCells(t, filter, scan(t, cluster.Pick(r, files, served(table)), "--filter", filter), want)
			if want != "" {
				telling++
			}
		}
		if telling < 15 {
			t.Errorf("only %d filters passed a cell", telling)
		}
		// A scan with HBase's own ends a region at its first long row.
		const first = "ColumnCountGetFilter(2)"
		for _, source := range []string{files, served(table)} {
			sameCells(t, first, scan(t, source, "--filter", first), notEmpty(t, sh.Get(table, cluster.Query{Filter: first, Versions: cluster.AllVersions}, filterRows...)))
		}
		refused(t, 2, []string{"count", files, "--filter", "PageFilter(3)"}, "only `hshift scan`")
	})
}

func TestReversedScans(t *testing.T) {
	eachSeed(t, 5, func(t *testing.T, r *rand.Rand) {
		sh, m, table := shell(t), filterMaker{r}, filterTable(t, r)
		files := inRoot(snapshot(t, table))
		for range 25 {
			q := cluster.Query{Reversed: true, Versions: cluster.AllVersions}
			start, stop, flags := m.pick(append(filterRows, "", "", "ab\x00")...), m.pick(append(filterRows, "", "", "", "", "")...), []string{"--reversed"}
			if start != "" && stop >= start {
				start, stop = stop+"\x00", start
			}
			if filter := m.simple(); r.IntN(2) == 0 && !strings.Contains(filter, "InclusiveStop") {
				q.Filter, flags = inShell(filter), append(flags, "--filter", filter)
			}
			var want strings.Builder
			for line := range strings.Lines(sh.Scan(table, q)) {
				if row := unescapeLines(t, line[:strings.IndexByte(line, '\t')])[0]; row > stop && (start == "" || row <= start) {
					want.WriteString(line)
				}
			}
			flags = append(flags, "--start="+cell.Escape([]byte(start)), "--stop="+cell.Escape([]byte(stop)))
			for _, source := range []string{files, served(table)} {
				sameCells(t, fmt.Sprintf("%s %q", source, flags), scan(t, source, flags...), want.String())
			}
		}
	})
}
