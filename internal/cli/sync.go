package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/catchup"
	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/cli/render"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/many"
	"github.com/hshift/hshift/internal/rows/transform"
)

func newSyncCommand(functions transform.Functions) *cobra.Command {
	spec := catchup.Spec{Functions: functions}
	var jsonLines bool
	cmd := &cobra.Command{
		Use:   "sync SOURCE TARGET",
		Short: "Carry a table's later changes into its migrated copy",
		Long: paragraphs(`Compare the snapshot that TARGET was built from with a newer one, and send the
difference through the job's key and stages: puts, deletes and back-dated cells.
SOURCE is the live table, or a newer snapshot of it. TARGET is the live table that
migrate filled, and nothing else may write to it. If a round is interrupted, the
same command finishes it.`,
			`--final cuts over. It compares the whole tables, unless a round with --verify all
has done so. Then it makes SOURCE read-only, runs the last round, compares what has
changed since in either table, and says GO (exit code 0) or NO-GO. To roll back
after a GO, run this command with the two tables swapped.`, patternHelp, sizeHelp),
		Example: `  hshift sync hbase://zk/orders hbase://zk/orders_v2 --every 5m
  hshift sync hbase://zk/orders hbase://zk/orders_v2 --final
  hshift sync hbase://zk/orders_v2 hbase://zk/orders --final`,
		Args: arguments("SOURCE", "TARGET"),
	}
	cmd.RunE = action(func(ctx context.Context, s streams, args []string) error {
		rounds := []*catchup.Round{}
		spec.Source.Location, spec.Target = endpoint.Parse(args[0]), endpoint.Parse(args[1])
		pattern := many.ArePatterns(spec.Source.Location, spec.Target)
		s.json, s.oneLine = s.json || jsonLines, jsonLines
		spec.OnRound = func(r *catchup.Round) {
			s.metrics.Round(r)
			switch s.Observer.Phase("", 0, 0); {
			case jsonLines:
				_ = s.print(r, nil) // a Round has nothing that JSON cannot hold
			case s.json && !pattern:
				rounds = append(rounds, r)
			case !s.json && pattern:
				fmt.Fprintf(s.out, "%s: ", r.Target)
				fallthrough
			case !s.json:
				render.Round(s.out, r)
			}
		}
		if spec.LimitProcess(); pattern {
			outcomes, err := many.Sync(ctx, s.Session, spec)
			return printTables(s, outcomes, err, render.Syncs)
		}
		result, err := catchup.Run(ctx, s.Session, spec)
		if result == nil {
			return err
		}
		result.Rounds = rounds
		return errors.Join(err, s.print(result, func(w io.Writer) { render.Sync(w, result, args[0]) }))
	})
	server := func(text string) (string, error) { return endpoint.Parse(text).Server() }
	cmd.Flags().SortFlags = false
	addFlags(cmd,
		option.Parsed(&spec.Every, "every", "DURATION", "begin a round this often, until interrupted", parseInterval),
		option.Count(&spec.Rounds, "rounds", 1, math.MaxInt32, "with --every, stop after this many"),
		option.Switch(&jsonLines, jsonLinesFlag, "print a line of JSON for each round as it ends, and the result as the last line"),
		option.Switch(&spec.Final, "final", "cut over: compare, make the source read-only, run the last round, compare again"),
		option.Parsed(&spec.MaxDowntime, "max-downtime", "DURATION", "with --final, refuse writes for no longer than this, or else say NO-GO", parseInterval),
		option.Choice(&spec.Way, "read", "how to read the changed rows (default the cheaper way in each region)", "seek", "stream"),
		option.Choice(&spec.Verify, "verify", "what to read back after a round (default sample)", string(catchup.VerifySample), string(catchup.VerifyChanges), string(catchup.VerifyAll)),
		option.Repeated(&spec.Indexes, "index", "INDEX", "also update this index of the target, from now on", server),
		option.Repeated(&spec.Forget, "forget-index", "INDEX", "stop updating this index", server),
		option.Text(&spec.Base, "base", "the `SNAPSHOT` that the target is a copy of, if migrate did not load it"),
		option.Text(&spec.Key, "key", "the `EXPR` that gives the target's keys, for a rollback and --base (default derived)"),
		option.Switch(&spec.SourceReplaced, "source-replaced", "follow a source that was truncated, recreated or restored, and delete from the target what it lacks"))
	addFlags(cmd, option.Handover(&spec.Handover, &spec.TargetOptions)...)
	addFlags(cmd, append(option.Running(&spec.Resources, &spec.Source, &spec.TargetOptions), option.Loading(&spec.Source, &spec.TargetOptions)...)...)
	addFlags(cmd, option.Engine(&spec.Resources)...)
	addMetricsFlags(cmd)
	_ = cmd.Flags().MarkHidden("via") // fails only for a flag that is absent
	cmd.MarkFlagsMutuallyExclusive("every", "final")
	return cmd
}

func parseInterval(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("write a time with its unit, such as 30s, 5m or 1h")
	}
	return d, nil
}
