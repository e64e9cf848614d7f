package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/table/target"
	"github.com/hshift/hshift/internal/words"
)

// printParquetPlan adds its lines to the table of a plan.
func printParquetPlan(w io.Writer, r *job.Report) {
	fmt.Fprintf(w, "Compression\t%s\n", r.Parquet.Compression)
	if columns := r.Parquet.Columns; len(columns) > 0 {
		fmt.Fprintf(w, "Columns\t%s%s\n", shorten("key, "+strings.Join(columns, ", "), 200), Either(r.State == job.Done, "", " (in a sample of the rows)"))
	}
}

// printParquet says what a finished target holds, and what it does not.
func printParquet(w io.Writer, r *job.Report) {
	p, files := r.Parquet, words.Plural(r.Parquet.Files, "Parquet file")
	if r.Layout == target.ParquetCells {
		fmt.Fprintf(w, "%s holds %s with a row for each cell. `hshift migrate %s TARGET` makes a table of them again.\n", r.Target, files, fault.Word(r.Target))
		return
	}
	fmt.Fprintf(w, "%s holds %s with the key and %s.\n", r.Target, files, words.Plural(len(p.Columns), "column"))
	if len(p.Maps) > 0 {
		fmt.Fprintf(w, "Maps: %s, since the qualifiers are too many or too alike to be columns.\n", strings.Join(p.Maps, ", "))
	}
	if len(p.Unseen) > 0 {
		fmt.Fprintf(w, "Always null: %s, which --type names and no row has.\n", strings.Join(p.Unseen, ", "))
	}
	if p.OlderVersions > 0 {
		fmt.Fprintf(w, "Left out: %s; --layout %s keeps those.\n", words.Plural(p.OlderVersions, "older version"), target.ParquetCells)
	}
}
