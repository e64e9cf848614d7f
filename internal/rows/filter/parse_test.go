package filter

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
)

func mustParse(t interface{ Fatalf(string, ...any) }, text string) *Filter {
	f, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return f
}

func withRegex(pattern string) string { return "ValueFilter(=, 'regexstring:" + pattern + "')" }

// refusals maps a filter to what its error must say.
var refusals = map[string]string{
	" ":                                "empty",
	"PageFilter(1) OR KeyOnlyFilter()": "only be joined by AND",
	"ColumnPaginationFilter(-1, 0)":    "whole number",
	"FuzzyRowFilter('a')":              "FuzzyRowFilter is not supported; the filters are ColumnCountGetFilter,",
	"prefixfilter('a')":                "write PrefixFilter",
	"SKIP WHILE PrefixFilter('a')":     "only be joined by AND",
	"NOT PrefixFilter('a')":            "no NOT",
	"KeyOnlyFilter() and Prefix('a')":  "write AND in capitals",
	"KeyOnlyFilter() AND":              "ends where a filter should follow",
	"KeyOnlyFilter() KeyOnlyFilter()":  "expected AND or OR",
	"KeyOnlyFilter":                    "needs parentheses",
	"(KeyOnlyFilter()":                 "never closed",
	"KeyOnlyFilter())":                 "closes nothing",
	"PrefixFilter('a'":                 "no closing )",
	"PrefixFilter('it's')":             "a quote within text as ''",
	"PrefixFilter('a)":                 "no closing '",
	"PrefixFilter(a)":                  "whole filter in double quotes",
	`PrefixFilter("a")`:                "straight single quotes",
	"PrefixFilter(‘a’)":                "straight single quotes",
	`"PrefixFilter('a')"`:              "not a quote",
	`PrefixFilter('a\b')`:              "bad escape",
	"PrefixFilter()":                   "takes 1 argument(s), not 0",
	"KeyOnlyFilter(yes)":               "true or false",
	"TimestampsFilter(-1)":             "whole number",
	"TimestampsFilter('1')":            "a number, without quotes",
	"RowFilter(==, 'binary:a')":        "operator is one of",
	"RowFilter(=, 'a')":                "'binary:a'",
	"RowFilter(=, 'long:1')":           `"long" is not supported`,
	"RowFilter(<, 'substring:a')":      "only with = and !=",
	`RowFilter(=, 'substring:\xFF')`:   "not UTF-8",
	"RowFilter(=, 'substring:Σ')":      "sigma",

	"MultipleColumnPrefixFilter('a', 'b', 'a')":              "twice",
	"SingleColumnValueFilter('f', 'q', =, 'binary:1', true)": "4 or 6 argument(s), not 5",

	withRegex(`(a)\2`):         "refers to no earlier group",
	withRegex(`(?i)(a)\1`):     "ignores letter case",
	withRegex(`a(?i)b`):        "neither at the start",
	withRegex(`(?U)a`):         "flag (?U)",
	withRegex(`(?#a)`):         "no known group",
	withRegex(`(?x)[a b]`):     "under the flag x",
	withRegex(`a{2}{3}`):       "repeats nothing, or a repetition",
	withRegex(`a{,3}`):         "repeats nothing",
	withRegex(`a{1001}`):       "repeat count",
	withRegex(`\v`):            `\v in a regular expression`,
	withRegex(`\p{L}`):         "other than the POSIX classes",
	withRegex(`(?i)\p{Lower}`): "under the flag i",
	withRegex(`[[:alpha:]]`):   "class within a class",
	withRegex(`[a-z&&[^b]]`):   "intersection",
	withRegex(`[]a]`):          "begins with ]",
	withRegex(`[z-a]`):         "backwards",
	withRegex(`[ -\uFFFF]`):    "surrogates",
	withRegex(`(^|a){2}`):      "repeated anchor",
	withRegex(`\xE9`):          "cannot be a byte",
	withRegex(`(a`):            "never closed",
	withRegex(`[a`):            "never closed",
	withRegex(`a)`):            "closes nothing",
}

func TestRefusals(t *testing.T) {
	refused := func(text, want string) {
		t.Helper()
		if _, err := Parse(text); !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want a usage error with %q", text, err, want)
		}
	}
	for text, want := range refusals {
		refused(text, want)
	}
	nested := func(n int) string { return strings.Repeat("(", n) + "KeyOnlyFilter()" + strings.Repeat(")", n) }
	mustParse(t, nested(maxNesting))
	refused(nested(maxNesting+1), "more than 32 deep")
	refused(strings.Repeat("SKIP ", 10_000), "more than 32 deep")
	refused(withRegex(strings.Repeat("(", 10_000)), "more than 32 deep")
	refused(withRegex(strings.Repeat(".{1000}", 200)), "repetitions are written out")
	refused(strings.Repeat(withRegex(".{1000}")+" OR ", 200), "repetitions are written out")
	refused("PrefixFilter('"+strings.Repeat("a", maxLength)+"')", "the most is 65536")
}

func TestErrorsPointAtThePlace(t *testing.T) {
	_, err := Parse("PrefixFilter('é') AND\nRowFilter(==, 'binary:a')")
	const want = "\n    PrefixFilter('é') AND RowFilter(==, 'binary:a')\n                                    ^"
	if err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v, want at its end %s", err, want)
	}
}

func TestSpellingsOfOneFilter(t *testing.T) {
	want := mustParse(t, "KeyOnlyFilter(false) OR ((SKIP PrefixFilter('a')) AND RowFilter(=, 'binary:b'))").Marshal()
	for _, text := range []string{
		"KeyOnlyFilter() OR SKIP PrefixFilter('a') AND RowFilter(=, 'binary:b')",
		`(KeyOnlyFilter(FALSE)OR SKIP(PrefixFilter('\x61'))AND(RowFilter(= 'binary:b')))`,
		"\uFEFF KeyOnlyFilter ( )\r\n\tOR\u00A0SKIP PrefixFilter ('a')\r\n\tAND RowFilter(=,\n'binary:b')\r\n",
	} {
		if got := mustParse(t, text).Marshal(); !cmp.Equal(got, want) {
			t.Errorf("%q is read as %q", text, got)
		}
	}
}

func TestRowFiltersNarrowTheRange(t *testing.T) {
	for text, want := range map[string]string{
		"PrefixFilter('ab')":                                          "[ab,ac)",
		"InclusiveStopFilter('m')":                                    `[,m\x00)`,
		"RowFilter(=, 'binary:k')":                                    `[k,k\x00)`,
		"RowFilter(!=, 'binaryprefix:k')":                             "[,k)[l,)",
		"RowFilter(>, 'binary:c') AND RowFilter(<=,'binaryprefix:f')": `[c\x00,g)`,
		`RowFilter(=, 'regexstring:^user\.1+')`:                       "[user.,user/)",
		"PrefixFilter('x') OR PrefixFilter('a') AND KeyOnlyFilter()":  "[a,b)[x,y)",
		"PrefixFilter('a') AND PrefixFilter('b')":                     "",
		"PrefixFilter('a') OR KeyOnlyFilter()":                        "[,)",
		"RowFilter(=, 'regexstring:^a|b')":                            "[,)",
		"RowFilter(=, 'regexstring:(?i)^a')":                          "[,)",
		"SKIP RowFilter(=, 'binary:k')":                               "[,)",
	} {
		got := ""
		s := mustParse(t, text).Scan(cell.Range{}, 0, func(r cell.Range, _ bool) cell.Scanner {
			got += fmt.Sprintf("[%s,%s)", cell.Escape(r.Start), cell.Escape(r.Stop))
			return &sliceRows{}
		})
		if s.Next() || got != want {
			t.Errorf("%s reads %s, want %s", text, got, want)
		}
	}
}

// FuzzParse also demands that what parses gives one result, however it is read.
func FuzzParse(f *testing.F) {
	for text := range refusals {
		f.Add(text)
	}
	for _, text := range simpleFilters {
		f.Add("SKIP " + text + " OR (" + text + " AND RowFilter(=, 'regexstring:^a[b-c]*(.|$)'))")
	}
	var cells []cell.Cell
	for _, row := range names {
		for _, q := range names {
			cells = append(cells, cell.Cell{Row: []byte(row), Family: []byte("a"), Qualifier: []byte(q), Timestamp: 1, Type: cell.Put, Value: []byte(q + row)})
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			if !errors.Is(err, fault.ErrUsage) {
				t.Fatalf("%v is no usage error", err)
			}
			return
		}
		if parsed.SpansRows() {
			return
		}
		parsed.Marshal()
		checkScan(t, parsed, cells, 1, 300)
	})
}

func TestBacktrackingHasATimeLimit(t *testing.T) {
	f := mustParse(t, withRegex(`^(?=a)(a|aa|a?)+\1b`))
	f.root.test.regex.backtracking.MatchTimeout = time.Millisecond
	secret := strings.Repeat("a", 200) + "cb"
	_, err := f.Sift([]*cell.Cell{{Row: []byte("r"), Family: []byte("f"), Type: cell.Put, Value: []byte(secret)}})
	if !errors.Is(err, fault.ErrPermanent) || !strings.Contains(err.Error(), "a value of 202 bytes") || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v", err)
	}
}
