package render

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/hshift/hshift/internal/analyze"
	"github.com/hshift/hshift/internal/words"
)

const (
	textWidth     = 100
	halfBarWidth  = 14
	keyTextLength = 48
)

// An analysis is a result with the methods that the page's template calls.
type analysis struct{ *analyze.Result }

// Analysis ends with what matters most, since that stays on the screen.
func Analysis(w io.Writer, result *analyze.Result) {
	r := &analysis{result}
	Table(w, func(w io.Writer) {
		for _, f := range r.Facts() {
			fmt.Fprintf(w, "%s\t%s\n", f.Name, f.Text)
		}
	})
	if r.Rows > 0 {
		fmt.Fprintln(w)
		printRegions(w, r)
		fmt.Fprintln(w)
		printCandidates(w, r)
	}
	fmt.Fprintf(w, "\nVerdict: %s (%s confidence)\n", r.Verdict, r.Confidence)
	for _, sentence := range r.Evidence {
		wrapped(w, "  - ", sentence)
	}
	if r.InPlace != "" {
		fmt.Fprintf(w, "\nTo cure it in place, while the table stays in service:\n  %s\nOr with a copy, which needs a cut-over:\n  %s\n", r.InPlace, r.Command)
	} else if r.Command != "" {
		fmt.Fprintf(w, "\nTo cure it:\n  %s\n", r.Command)
	}
}

// A fact is a line of a summary. One without a name goes on from the one before.
type fact struct{ Name, Text string }

// Facts describes the table, for the terminal and the page.
func (r *analysis) Facts() []fact {
	about, read := "about ", fmt.Sprintf("%s drawn at random", words.Plural(r.Sample.Blocks, "block"))
	if r.Sample.Exact {
		about, read = "", "every cell"
	} else if r.BytesRead > 0 {
		read += fmt.Sprintf(", %s with the indexes; --exact reads every cell", words.Size(r.BytesRead))
	}
	facts := []fact{
		{"Table", fmt.Sprintf("%s: %s, %s, %s, %s%s", r.Table, words.Plural(len(r.Regions), "region"), words.Plural(r.Files, "file"), words.Size(r.StoredBytes), about, words.Plural(r.roundRows(r.Rows), "row"))},
		{"Read", read},
	}
	if r.Rows == 0 {
		return facts
	}
	length := words.Plural(r.Shape.MaxLength, "byte")
	if r.Shape.MinLength < r.Shape.MaxLength {
		length = fmt.Sprintf("%d to %s", r.Shape.MinLength, length)
	}
	facts = append(facts, fact{"Key", r.Shape.Description}, fact{"", fmt.Sprintf("%s, such as %s", length, shorten(r.Shape.Example, 64))},
		fact{"Newest writes", describeNewest(r.Newest)})
	name := "Heavy prefixes"
	for _, p := range r.Prefixes {
		text := fmt.Sprintf("%s has %s of the bytes", shorten(p.Prefix, keyTextLength), analyze.Percent(p.Share))
		if r.Today.Newest != nil {
			text += fmt.Sprintf(" and %s of the newest writes", analyze.Percent(p.NewestShare))
		}
		facts = append(facts, fact{name, text})
		name = ""
	}
	name = Either(r.Sample.Exact, "Widest rows", "Widest rows seen")
	for _, row := range r.WidestRows {
		facts = append(facts, fact{name, words.Size(row.CellBytes) + " in " + shorten(row.Row, keyTextLength)})
		name = ""
		if row.CellBytes < 1<<10 {
			break // the next are no more worth a line
		}
	}
	return facts
}

// roundRows keeps three digits of an estimate.
func (r *analysis) roundRows(rows int64) int64 {
	unit := int64(1)
	for !r.Sample.Exact && rows/unit >= 1000 {
		unit *= 10
	}
	return (rows + unit/2) / unit * unit
}

func describeNewest(n analyze.Newest) string {
	switch n.Basis {
	case analyze.ByTimestamp:
		return fmt.Sprintf("the last %s of the bytes, since %s", analyze.Percent(n.Share), stamp(n.Since))
	case analyze.ByKeyOrder:
		return fmt.Sprintf("taken to be the %s with the highest keys", analyze.Percent(n.Share))
	}
	return "unknown"
}

// A regionGroup is neighbouring regions on one line. StoredBytes is that of the
// largest, so that it cannot hide; the rest are sums.
type regionGroup struct {
	analyze.Region
	regions int
}

func groupAnalyzed(regions []analyze.Region) (groups []regionGroup) {
	for chunk := range slices.Chunk(regions, (len(regions)+maxBars-1)/maxBars) {
		g := regionGroup{analyze.Region{Start: chunk[0].Start}, len(chunk)}
		for _, r := range chunk {
			g.Files += r.Files
			g.Rows += r.Rows
			g.NewestShare += r.NewestShare
			g.StoredBytes = max(g.StoredBytes, r.StoredBytes)
			if r.Requests != nil {
				sum := cmp.Or(g.Requests, new(analyze.Requests))
				g.Requests = &analyze.Requests{Reads: sum.Reads + r.Requests.Reads, Writes: sum.Writes + r.Requests.Writes}
			}
		}
		groups = append(groups, g)
	}
	return groups
}

func isLive(regions []analyze.Region) bool {
	return slices.ContainsFunc(regions, func(r analyze.Region) bool { return r.Requests != nil })
}

func printRegions(w io.Writer, r *analysis) {
	groups, live := groupAnalyzed(r.Regions), isLive(r.Regions)
	var largest int64
	var busiest float64
	for _, g := range groups {
		largest, busiest = max(largest, g.StoredBytes), max(busiest, g.NewestShare)
	}
	bar := func(size, full int64) string { return drawBar(size, full, halfBarWidth) }
	head := []string{"Region from", "Files", "Rows", "Size", "", "Newest", "", "Reads", "Writes"}
	if n := groups[0].regions; n > 1 {
		head[0], head[3] = words.Plural(n, "region")+" from", "Largest"
	}
	rows := [][]string{head}
	for _, g := range groups {
		const steps = 1000
		requests := cmp.Or(g.Requests, new(analyze.Requests))
		rows = append(rows, []string{
			shorten(cmp.Or(g.Start, "(start)"), labelWidth), words.Count(g.Files), words.Count(r.roundRows(g.Rows)),
			words.Size(g.StoredBytes), bar(g.StoredBytes, largest),
			analyze.Percent(g.NewestShare), bar(int64(steps*g.NewestShare), int64(steps*busiest)),
			words.Count(requests.Reads), words.Count(requests.Writes),
		})
	}
	align := []byte("lrrrlrlrr")
	if r.Today.Newest == nil {
		copy(align[5:], "--")
	}
	if !live {
		copy(align[7:], "--")
	}
	Columns(w, string(align), rows)
}

// A comparison is a candidate in the words of a table's cells.
type comparison struct {
	*analyze.Candidate
	Size, Writes, Added, Inverse, Collisions, Remark string
}

// Comparisons sets the candidates side by side, for the terminal and the page.
func (r *analysis) Comparisons() (rows []comparison) {
	for i := range r.Candidates {
		c := &r.Candidates[i]
		row := comparison{Candidate: c, Size: "?", Writes: "?", Added: "?", Inverse: "no", Collisions: "maybe", Remark: c.Note}
		if c.Effect != analyze.Fails {
			row.Size, row.Added = analyze.Times(c.StoredRatio)+"×", fmt.Sprintf("%+.3g B", math.Round(10*c.BytesAdded)/10)
		}
		if c.Newest != nil {
			row.Writes = analyze.Times(c.Newest.Ratio) + "×"
		}
		if c.Invertible {
			row.Inverse = "yes"
		}
		switch {
		case c.OneToOne:
			row.Collisions = "never"
		case c.Effect == analyze.Collides:
			row.Collisions = "YES"
		}
		switch c.Effect {
		case analyze.NoCure:
			row.Remark = cmp.Or(c.Note, "it cures nothing")
		case analyze.Fails:
			row.Remark = "it fails on " + c.Note
		}
		rows = append(rows, row)
	}
	return rows
}

func printCandidates(w io.Writer, r *analysis) {
	fmt.Fprintf(w, "Keys tried on %s. Size and Newest are the fullest region over the mean; 1× is even.\n", words.Plural(r.NewRegions, "new region"))
	rows := [][]string{{"", "", "Size", "Newest", "Adds", "Inverse", "Collides", "Get", "Prefix scan", "Range scan"}}
	comparisons := r.Comparisons()
	for i, c := range comparisons {
		rows = append(rows, []string{fmt.Sprint(Either(c.Recommended, "> ", "  "), i+1), c.Name, c.Size, c.Writes, c.Added, c.Inverse, c.Collisions, c.Get, c.Prefix, c.Range})
	}
	Columns(w, "llrrrlllll", rows)
	fmt.Fprintln(w)
	for i, c := range comparisons[1:] {
		number := fmt.Sprintf("  %d  ", i+2)
		fmt.Fprintln(w, number+c.Key)
		if c.Remark != "" {
			wrapped(w, strings.Repeat(" ", len(number)+2), c.Remark)
		}
	}
}
