package render

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hshift/hshift/internal/analyze"
	"github.com/hshift/hshift/internal/catchup"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/many"
	"github.com/hshift/hshift/internal/migrate"
	"github.com/hshift/hshift/internal/words"
)

// printTables shows a line for each table: its name, and the columns that describe gives, of which the first is its state.
// For a failure it may give none.
func printTables[R any](w io.Writer, outcomes []many.Outcome[R], align string, header []string, describe func(o many.Outcome[R]) []string) {
	rows := [][]string{header}
	for _, o := range outcomes {
		var columns []string
		if o.Result != nil {
			columns = describe(o)
		}
		if columns == nil {
			columns = []string{Either(errors.Is(o.Err, many.ErrNotBegun), "not begun", "FAILED")}
		}
		rows = append(rows, append([]string{cmp.Or(o.Target, o.Source)}, columns...))
	}
	Columns(w, align, rows)
}

// Migrations sums up those of many tables.
func Migrations(w io.Writer, outcomes []many.Outcome[migrate.Result], dryRun bool) {
	printTables(w, outcomes, "llrrrr", []string{"TARGET", "RESULT", "ROWS", "REGIONS", "SIZE", "TIME"}, func(o many.Outcome[migrate.Result]) []string {
		r := o.Result
		switch {
		case o.Err != nil:
			return nil
		case r.Report == nil: // a round of sync, or an index in Solr
			return []string{Either(dryRun, "ready", Either(r.Refreshed, "refreshed", "done"))}
		case dryRun && r.State != job.Done:
			return []string{"ready", "", words.Count(r.Estimate.Regions), words.Size(r.Estimate.TargetBytes)}
		}
		var size int64
		for _, region := range r.After {
			size += region.StoredBytes
		}
		state := Either(r.AlreadyDone, "already done", Either(r.Verified, "verified", "not verified"))
		return []string{state, Either(r.UnreadFiles > 0, "", words.Count(r.Rows)), words.Count(len(r.After)), words.Size(size), fmt.Sprintf("%.1f s", r.Seconds)}
	})
	if dryRun {
		fmt.Fprintln(w, "\nDry run: nothing was changed.")
	}
}

// Comparisons sums up what verify found of many tables.
func Comparisons(w io.Writer, outcomes []many.Outcome[[]migrate.Verdict]) {
	printTables(w, outcomes, "llrr", []string{"TARGET", "RESULT", "ROWS", "DIFFERING"}, func(o many.Outcome[[]migrate.Verdict]) []string {
		c := (*o.Result)[0].Table
		return []string{Either(o.Err == nil, "equal", "DIFFERS"), words.Count(c.Target.Rows), words.Count(c.DifferingRows)}
	})
}

// Syncs sums up the rounds or the cut-overs of many tables.
func Syncs(w io.Writer, outcomes []many.Outcome[catchup.Result]) {
	printTables(w, outcomes, "llrr", []string{"TARGET", "RESULT", "ROWS CHANGED", "DOWNTIME"}, func(o many.Outcome[catchup.Result]) []string {
		r := o.Result
		if o.Err != nil && r.Verdict != catchup.NoGo {
			return nil
		}
		if r.AlreadyCutOver {
			return []string{"cut over earlier"}
		}
		var rows int64
		for _, round := range r.Rounds {
			rows += round.Rows
		}
		columns := []string{cmp.Or(strings.ToUpper(r.Verdict), Either(r.Verified, "verified", "synced")), words.Count(rows)}
		if d := r.Downtime; d != nil && d.Seconds > 0 {
			columns = append(columns, fmt.Sprintf("%.1f s%s", d.Seconds, Either(d.Ended, "", " so far")))
		}
		return columns
	})
}

// Analyses ranks tables.
func Analyses(w io.Writer, outcomes []many.Outcome[analyze.Result]) {
	printTables(w, outcomes, "lllrrr", []string{"TABLE", "VERDICT", "CONFIDENCE", "SKEW", "REGIONS", "SIZE"}, func(o many.Outcome[analyze.Result]) []string {
		r := o.Result
		return []string{string(r.Verdict), string(r.Confidence), analyze.Times(r.Skew()), words.Count(len(r.Regions)), words.Size(r.StoredBytes)}
	})
	lead := "\nTo cure them, in this order:\n"
	for _, o := range outcomes {
		if o.Result != nil && o.Result.Command != "" {
			fmt.Fprintf(w, "%s  %s\n", lead, cmp.Or(o.Result.InPlace, o.Result.Command))
			lead = ""
		}
	}
}

// Cleanings sums up what has been removed of many jobs.
func Cleanings(w io.Writer, outcomes []many.Outcome[migrate.Cleaned]) {
	if len(outcomes) == 0 {
		fmt.Fprintln(w, "No job has such a target; nothing was removed.")
		return
	}
	printTables(w, outcomes, "lll", []string{"TARGET", "RESULT", "DELETED SNAPSHOT"}, func(o many.Outcome[migrate.Cleaned]) []string {
		if o.Err != nil {
			return nil
		}
		return []string{Either(o.Result.Removed || o.Result.Snapshot != "", "cleaned", "nothing to remove"), o.Result.Snapshot}
	})
}

// Jobs lists those of a cluster, with what they hold.
func Jobs(w io.Writer, outcomes []many.Outcome[many.Job], others []many.Snapshot) {
	snapshots := [][]string{{"SNAPSHOT", "OF TABLE", "TAKEN", "HOLDS", "FOR"}}
	list := func(all []many.Snapshot, target string) {
		for _, s := range all {
			held := "unknown"
			if s.HeldBytes != nil {
				held = words.Size(*s.HeldBytes)
			}
			snapshots = append(snapshots, []string{s.Name, s.Table, words.Instant(s.Created), held, target})
		}
	}
	if len(outcomes) == 0 {
		fmt.Fprintln(w, "No job has a target here. Jobs of other users, or with another --staging, are not seen.")
	} else {
		printTables(w, outcomes, "lllrrr", []string{"TARGET", "STATE", "RUNNING ON", "LAG", "STAGED", "HELD BY SNAPSHOTS"}, func(o many.Outcome[many.Job]) []string {
			j, host, lag := o.Result, "-", "-"
			if j.Running != nil {
				host = j.Running.Host
			}
			if j.LagSeconds > 0 {
				lag = describeLag(j.LagSeconds).String()
			}
			list(j.Snapshots, o.Target)
			return []string{describeState(j.Result), host, lag, words.Size(j.StagedBytes), words.Size(j.HeldBytes)}
		})
	}
	if list(others, "a target elsewhere"); len(snapshots) > 1 {
		fmt.Fprintln(w)
		Columns(w, "lllrl", snapshots)
	}
}

func describeState(r *migrate.Result) string {
	switch {
	case r.Sync != nil && r.Sync.CutOver:
		return "cut over at " + words.Instant(r.Sync.CutOverAt)
	case r.Sync != nil:
		return "synced, " + words.Plural(r.Sync.Rounds, "round")
	case r.Report == nil:
		return "leftover files"
	case r.State == job.Done:
		return "migrated"
	}
	return "unfinished"
}
