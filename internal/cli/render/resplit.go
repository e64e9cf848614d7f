package render

import (
	"fmt"
	"io"

	"github.com/hshift/hshift/internal/analyze"
	"github.com/hshift/hshift/internal/regions"
	"github.com/hshift/hshift/internal/words"
)

// ResplitPlan shows the steps to even regions.
func ResplitPlan(w io.Writer, r *regions.Resplit) {
	fmt.Fprintf(w, "Table %s has %s in %s, which differ from their mean by up to %s.\n",
		r.Table, words.Size(r.StoredBytes), words.Plural(r.RegionsBefore, "region"), analyze.Percent(r.DeviationBefore))
	printKeys(w, "split at", r.Splits)
	printKeys(w, "merge across", r.Merges)
	fmt.Fprintf(w, "That gives %s, within %s of their mean. HBase rewrites a region's files after each of its splits and merges.\n",
		words.Plural(r.Regions, "region"), analyze.Percent(r.Deviation))
}

func printKeys(w io.Writer, step string, keys []string) {
	const most = 50
	for _, key := range keys[:min(len(keys), most)] {
		fmt.Fprintf(w, "  %s %s\n", step, shorten(key, keyTextLength))
	}
	if len(keys) > most {
		fmt.Fprintf(w, "  %s %s more\n", step, words.Count(len(keys)-most))
	}
}

// Resplit shows how even a table's regions are.
func Resplit(w io.Writer, r *regions.Resplit) {
	lead := "Nothing to do"
	if r.Applied {
		lead = "Done in " + words.Plural(r.Steps, "step")
	}
	fmt.Fprintf(w, "%s: table %s has %s, within %s of their mean.\n", lead, r.Table, words.Plural(r.Regions, "region"), analyze.Percent(r.Deviation))
}
