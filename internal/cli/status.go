package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/cli/render"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/many"
	"github.com/hshift/hshift/internal/migrate"
)

func newStatusCommand() *cobra.Command {
	var target endpoint.TargetOptions
	var sourceConf string
	cmd := &cobra.Command{
		Use:   "status TARGET",
		Short: "Show how far a job has come",
		Long: paragraphs(`Show the plan of the job that writes TARGET, which of its tasks are done, and
whether it is running and on which host. For a live table it also shows the lag
behind the source, the time of a cut-over, and the settings that differ.`,
			`With a cluster or a pattern in place of TARGET, it lists all jobs, with the
snapshots and the space that they hold.`),
		Example: `  hshift status /out
  hshift status hbase://zk/shop:orders_v2
  hshift status hbase://zk`,
		Args: arguments("TARGET"),
	}
	cmd.RunE = action(func(ctx context.Context, s streams, args []string) error {
		if at := endpoint.Parse(args[0]); many.IsJobs(at) {
			outcomes, others, err := many.Status(ctx, s.Session, at, target, sourceConf)
			if outcomes == nil {
				return err
			}
			document := tablesJSON(outcomes)
			document["other_snapshots"] = others
			return errors.Join(err, s.print(document, func(w io.Writer) { render.Jobs(w, outcomes, others) }))
		}
		result, err := migrate.Status(ctx, s.Session, endpoint.Parse(args[0]), target, sourceConf)
		if err != nil {
			return err
		}
		return s.print(result, func(w io.Writer) { render.Status(w, result) })
	})
	addFlags(cmd, append(option.Target(&target), option.ConfDir(&sourceConf, "source-conf", "source"))...)
	return cmd
}
