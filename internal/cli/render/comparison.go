package render

import (
	"fmt"
	"io"
	"slices"

	"github.com/hshift/hshift/internal/analyze"
	"github.com/hshift/hshift/internal/words"
)

// BeforeAndAfter sets two analyses side by side.
func BeforeAndAfter(w io.Writer, c *analyze.Comparison) {
	rows := [][]string{{""}, {"Table"}, {"Key"}, {"Regions"}, {"Size"}, {"Largest region"}, {"Newest writes"}, {"Verdict"}}
	var servers []string
	for i, r := range []*analyze.Result{c.Before, c.Result} {
		newest := "unknown"
		if r.Today.Newest != nil {
			newest = analyze.Times(r.Today.Newest.Ratio) + "× in the busiest region"
		}
		for row, text := range []string{
			Either(i == 0, "Before", "After"), r.Table, shorten(r.Shape.Description, keyTextLength), words.Count(len(r.Regions)), words.Size(r.StoredBytes),
			analyze.Times(r.Today.StoredRatio) + "× the mean", newest, string(r.Verdict),
		} {
			rows[row] = append(rows[row], text)
		}
		for _, server := range r.Servers {
			servers = append(servers, server.Name)
		}
	}
	Columns(w, "lll", rows)
	if slices.Sort(servers); len(servers) > 0 {
		rows = [][]string{{"Server", "Regions before", "Reads", "Writes", "Regions after", "Reads", "Writes"}}
		for _, name := range slices.Compact(servers) {
			rows = append(rows, slices.Concat([]string{name}, requestsOf(c.Before, name), requestsOf(c.Result, name)))
		}
		fmt.Fprintln(w)
		Columns(w, "lrrrrrr", rows)
	}
	fmt.Fprintf(w, "\nOutcome: %s\n", c.Outcome)
	for _, sentence := range c.Findings {
		wrapped(w, "  - ", sentence)
	}
	if c.Command != "" {
		fmt.Fprintf(w, "\nTo cure what is left:\n  %s\n", c.Command)
	}
}

func requestsOf(r *analyze.Result, server string) []string {
	for _, s := range r.Servers {
		if s.Name == server {
			return []string{words.Count(s.Regions), words.Count(s.Reads), words.Count(s.Writes)}
		}
	}
	return []string{"-", "-", "-"}
}
