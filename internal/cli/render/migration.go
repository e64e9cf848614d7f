package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/migrate"
	"github.com/hshift/hshift/internal/table/target"
	"github.com/hshift/hshift/internal/words"
)

// printPlan shows what a job is to do, and how far it has come.
func printPlan(w io.Writer, result migrate.Result) {
	r := result.Report
	Table(w, func(w io.Writer) {
		if r.State != job.Planned {
			fmt.Fprintf(w, "State\t%s, last active %s\n", r.State, words.Instant(r.Updated))
		}
		fmt.Fprintf(w, "Source\t%s: %s\n", cmp.Or(r.Live, r.Source), describeSource(r))
		if result.Load != nil {
			fmt.Fprintf(w, "Target\t%s\n", strings.TrimSuffix(r.Target+": "+result.Load.Table, ": "))
			fmt.Fprintf(w, "Staging\t%s\n", result.Load.Staging)
		} else {
			fmt.Fprintf(w, "Target\t%s: table %s, %s layout\n", r.Target, r.Table, r.Layout)
		}
		if r.Index != nil {
			fmt.Fprintf(w, "Index\t%s\n", r.Index)
			printExamples(w, r)
		} else if r.Sorts {
			fmt.Fprintf(w, "Key\t%s\n", r.Key)
			printExamples(w, r)
		} else {
			fmt.Fprintln(w, "Key\tunchanged, so nothing is sorted")
		}
		if flags := r.Stages.Flags(); flags != "" {
			fmt.Fprintf(w, "Stages\t%s\n", flags)
		}
		if r.Stages.Job != "" {
			fmt.Fprintf(w, "Functions\tof job %s\n", r.Stages.Job)
		}
		if r.Text != nil && r.Text.Timestamp != nil {
			fmt.Fprintf(w, "Timestamp\t%d\n", *r.Text.Timestamp)
		}
		fmt.Fprintf(w, "As of\t%s\n", words.Instant(r.AsOf))
		if r.Parquet != nil {
			printParquetPlan(w, r)
		} else {
			for _, f := range r.Families {
				fmt.Fprintf(w, "Family %s\t%s\n", f.Name, describeStorage(f))
			}
		}
		if kept := r.AttributeNames(true); len(kept) > 0 {
			fmt.Fprintf(w, "Kept\t%s\n", wrapList(kept, 80, "\n\t"))
		}
		for _, a := range r.Attributes {
			switch name := strings.TrimPrefix(a.Family+":"+a.Name, ":"); {
			case a.Why != "":
				fmt.Fprintf(w, "Dropped\t%s = %s (%s)\n", name, a.Value, a.Why)
			case !a.Kept:
				fmt.Fprintf(w, "Dropped\t%s = %s\n", name, a.Value)
			case a.Becomes != "":
				fmt.Fprintf(w, "Adjusted\t%s = %s for the new key, from %s\n", name, a.Becomes, a.Value)
			}
		}
		if result.Load != nil && result.Load.Peers != nil {
			fmt.Fprintf(w, "Peers\t%s\n", strings.Join(result.Load.Peers, ", "))
		}
		if r.State == job.Done {
			fmt.Fprintf(w, "Written\t%s\n", summarize(r.After))
		} else {
			fmt.Fprintf(w, "Expected\t%s, about %s\n", words.Plural(r.Estimate.Regions, "region"), words.Size(r.Estimate.TargetBytes))
			if splits := r.Estimate.Splits; len(splits) > 0 {
				fmt.Fprintf(w, "Splits\t%s\n", shorten(strings.Join(splits, ", "), 100))
			}
			fmt.Fprintf(w, "Scratch\t%s\n", describeScratch(r.Estimate.ScratchBytes))
		}
		var phases []string
		for _, p := range r.Phases {
			phases = append(phases, fmt.Sprintf("%s %s of %s", p.Name, words.Count(p.Done), words.Count(p.Tasks)))
		}
		fmt.Fprintf(w, "Tasks done\t%s\n", strings.Join(phases, ", "))
	})
	printLines(w, r.Text)
}

// wrapList joins items with commas, and begins a new line before one that would pass the width.
func wrapList(items []string, width int, newLine string) string {
	text, used := items[0], len(items[0])
	for _, item := range items[1:] {
		if used += len(", ") + len(item); used > width {
			text, used = text+","+newLine+item, len(item)
		} else {
			text += ", " + item
		}
	}
	return text
}

func printExamples(w io.Writer, r *job.Report) {
	for _, e := range r.Estimate.Examples {
		fmt.Fprintf(w, "\t%s -> %s\n", shorten(e.Old, 60), shorten(e.New, 60))
	}
}

func describeStorage(f job.FamilyReport) string {
	text := f.Compression
	if f.ZstdForm != "" {
		text += " (" + f.ZstdForm + " form)"
	}
	text = fmt.Sprintf("compression %s, encoding %s, bloom %s, blocks of %s", text, f.Encoding, f.Bloom, words.Size(int64(f.BlockSize)))
	if f.Raw {
		text += "; delete markers and deleted cells move too"
	}
	return text
}

func describeScratch(size int64) string {
	if size == 0 {
		return "none"
	}
	return "about " + words.Size(size)
}

// printResult shows a finished job.
func printResult(w io.Writer, r migrate.Result) {
	before, after := groupRegions(r.Before), groupRegions(r.After)
	if r.Text != nil {
		before = nil
	}
	largest := slices.MaxFunc(slices.Concat(before, after), func(a, b bar) int { return cmp.Compare(a.size, b.size) }).size
	fmt.Fprintf(w, "Before: %s\n", describeSource(r.Report))
	printBars(w, before, largest)
	if r.Parquet == nil { // which has files, and no regions
		fmt.Fprintf(w, "\nAfter: %s\n", summarize(r.After))
		printBars(w, after, largest)
	}
	fmt.Fprintln(w)
	printLedger(w, r.Ledger)
	printLines(w, r.Text)

	proof := describeProof(r.Report)
	if r.CopiedFiles > 0 {
		proof = words.Plural(r.CopiedFiles, "file") + " copied whole, " + proof
	}
	amount := words.Plural(r.Rows, "row")
	if r.UnreadFiles > 0 {
		amount = words.Plural(r.Ledger.Written, "cell")
	}
	fmt.Fprintf(w, "\nDone in %.1f s: %s, %s.\n", r.Seconds, amount, proof)
}

// printAlreadyDone shows a job that an earlier run finished.
func printAlreadyDone(w io.Writer, r migrate.Result) {
	fmt.Fprintf(w, "Already done, as of %s: nothing was copied to %s, and it was not compared with the source again.\n", words.Instant(r.AsOf), r.Target)
	switch {
	case r.Load == nil:
		printNextStep(w, r)
	case r.Live != "" && r.Index == nil:
		fmt.Fprintln(w, "`hshift sync` carries the source's later changes over, and `hshift verify` compares the tables.")
	}
}

func describeProof(r *job.Report) string {
	return Either(r.Verified, "read back and verified", "not verified")
}

func printNextStep(w io.Writer, r migrate.Result) {
	if r.Load != nil {
		Load(w, r.Target, r.Load)
		return
	}
	if r.Parquet != nil {
		printParquet(w, r.Report)
		return
	}
	if r.Layout == target.Snapshot {
		fmt.Fprintf(w, "%s holds snapshot %s. Export it to the cluster, then: clone_snapshot '%[2]s', '%s'\n", r.Target, r.Snapshot, r.Table)
		return
	}
	fmt.Fprintf(w, "Create the table with %s/%s, then: hbase completebulkload %s %s\n", r.Target, target.CreateFile, fault.Word(r.Target), r.Table)
}

func printLedger(w io.Writer, l job.Ledger) {
	fmt.Fprintf(w, "Cells: read %s + made %s = written %s + hidden %s + filtered %s + merged %s + rejected %s\n",
		words.Count(l.Read), words.Count(l.Made), words.Count(l.Written), words.Count(l.Hidden),
		words.Count(l.Filtered), words.Count(l.Merged), words.Count(l.Rejected))
}

func summarize(regions []job.RegionReport) string {
	var total, largest int64
	for _, r := range regions {
		total += r.StoredBytes
		largest = max(largest, r.StoredBytes)
	}
	text := words.Plural(len(regions), "region") + ", " + words.Size(total)
	if len(regions) > 1 && total > 0 {
		text += fmt.Sprintf(", the largest %.2f times the mean", float64(largest)*float64(len(regions))/float64(total))
	}
	return text
}

func describeSource(r *job.Report) string {
	if r.Text == nil {
		return summarize(r.Before)
	}
	return fmt.Sprintf("%s, %s, %s", words.Plural(r.Text.Files, "file"), words.Plural(r.Text.Lines, r.Text.Unit), words.Size(r.Before[0].StoredBytes))
}

// printLines tells of the lines that did not simply become rows.
func printLines(w io.Writer, t *job.TextReport) {
	if t == nil {
		return
	}
	if t.Repeated > 0 {
		fmt.Fprintf(w, "Repeated: %s had the key of an earlier one; in each column the later %s won.\n", words.Plural(t.Repeated, t.Unit), t.Unit)
	}
	if t.Valueless > 0 {
		fmt.Fprintf(w, "Empty: %s had no value to store, and made no row.\n", words.Plural(t.Valueless, t.Unit))
	}
	if t.RejectFile != "" {
		fmt.Fprintf(w, "Rejected: %s, kept in %s. The first: %s\n", words.Plural(t.Rejected, t.Unit), t.RejectFile, t.FirstRejected)
	} else if t.Rejected > 0 {
		fmt.Fprintf(w, "Bad: %s. The first: %s\n", words.Plural(t.Rejected, t.Unit), t.FirstRejected)
	}
}

// Migration shows a finished job and its further outputs, or the plan of a dry run.
func Migration(w io.Writer, r *migrate.Result, dryRun bool) {
	printOutput(w, *r, dryRun, printResult)
	for _, other := range r.Outputs {
		fmt.Fprintln(w)
		printOutput(w, other, dryRun, printBriefResult)
	}
	if dryRun {
		fmt.Fprintln(w, "\nDry run: nothing was changed.")
	}
}

// printOutput shows one output, with printDone if this run has written it.
func printOutput(w io.Writer, r migrate.Result, dryRun bool, printDone func(io.Writer, migrate.Result)) {
	switch {
	case r.Solr != nil:
		printSolr(w, r.Solr)
	case r.Round != nil:
		printRefreshed(w, r.Round, dryRun)
	case dryRun:
		printPlan(w, r)
	case r.AlreadyDone:
		printAlreadyDone(w, r)
	default:
		if printDone(w, r); r.Refreshed {
			fmt.Fprintln(w, "The new copy has replaced the old one.")
		}
		printNextStep(w, r)
	}
}

// printBriefResult is printResult for an output after the first.
func printBriefResult(w io.Writer, r migrate.Result) {
	what := "Table " + r.Table
	if r.Index != nil {
		what = fmt.Sprintf("Index %s on %s", r.Table, r.Index)
	}
	fmt.Fprintf(w, "%s: %s in %s; %s.\n", what, words.Plural(r.Rows, "row"), summarize(r.After), describeProof(r.Report))
	printLedger(w, r.Ledger)
}

// Demo shows the job of `hshift demo`.
func Demo(w io.Writer, r *migrate.Result) {
	printResult(w, *r)
	fmt.Fprintln(w, "\nA counter sends every new row to the last region. With its bits reversed, neighbours land far apart:")
	Table(w, func(w io.Writer) { printExamples(w, r.Report) })
}

// Status shows how far a job has come, or what sync has done since.
func Status(w io.Writer, r *migrate.Result) {
	defer printStanding(w, r.Standing)
	if r.Standing != nil && r.Standing.Rename != nil {
		return
	}
	if r.Sync != nil {
		printSyncStatus(w, r.Sync)
	} else {
		printPlan(w, *r)
		fmt.Fprintln(w)
	}
	switch d := r.Running; {
	case d != nil:
		fmt.Fprintf(w, "Running: hshift %s on %s (process %d), since %s.\n", d.Command, d.Host, d.PID, words.Instant(d.Started))
	case r.Sync == nil && r.State != job.Done:
		fmt.Fprintf(w, "Not running. The same migrate command resumes the job, and `hshift clean %s` removes it.\n", fault.Word(r.Target))
	case r.Sync != nil && !r.Sync.CutOver:
		fmt.Fprintln(w, Either(r.Sync.Unfinished, "Not running. A round was interrupted, and `hshift sync` finishes it.", "Not running."))
	}
	if r.Sync == nil && r.State == job.Done {
		printLedger(w, r.Ledger)
	}
	if r.LagSeconds > 0 {
		fmt.Fprintf(w, "Lag: the target is %s behind its source.\n", describeLag(r.LagSeconds))
	}
}

func describeLag(seconds float64) time.Duration { return time.Duration(seconds+0.5) * time.Second }

func printSolr(w io.Writer, b *endpoint.SolrBuild) {
	if b.Planned != nil {
		fmt.Fprintf(w, "%s can take the index on %s.\n", b.Target, b.Planned)
		return
	}
	fmt.Fprintf(w, "Sent %s to %s, and %s.\n", words.Entries(b.Entries), b.Target, Either(b.Verified, "verified them", "did not read them back"))
}

// Load shows what a bulk load did.
func Load(w io.Writer, table string, o *live.Outcome) {
	fmt.Fprintf(w, "Loaded %s into %s of %s", words.Plural(o.Files, "file"), words.Plural(o.Regions, "region"), table)
	if o.CutFiles > 0 {
		fmt.Fprintf(w, ", after cutting %s at region boundaries", words.Plural(o.CutFiles, "file"))
	}
	fmt.Fprintln(w, ".")
	switch {
	case o.Verified && o.Gets > 0:
		fmt.Fprintf(w, "Verified through a snapshot of the table, and by %s.\n", words.Plural(o.Gets, "Get"))
	case o.Gets > 0:
		fmt.Fprintf(w, "The servers answer %s; the cells were not verified.\n", words.Plural(o.Gets, "Get"))
	}
	if o.Locality != nil {
		fmt.Fprintf(w, "Locality is %.2f: that share of the bytes lies on the hosts of their regions.\n", *o.Locality)
	}
	for _, peer := range o.Peers {
		fmt.Fprintf(w, "Peer %s has the table too, %s, and HBase replicates to it.\n", peer, Either(o.Verified, "verified", "not verified"))
	}
	if o.Superseded > 0 {
		fmt.Fprintf(w, "The table does not show %s of the load, since it has versions as new or newer.\n", words.Plural(o.Superseded, "cell"))
	}
}
