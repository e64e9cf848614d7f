package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/cli/render"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/many"
	"github.com/hshift/hshift/internal/migrate"
)

func newCleanCommand() *cobra.Command {
	var target endpoint.TargetOptions
	var sourceConf string
	cmd := &cobra.Command{
		Use:   "clean TARGET",
		Short: "Remove what a job has left",
		Long: `Remove the files, the scratch files and the journal of the unfinished job in
TARGET, and the snapshot that a job has kept of a live source. If the job is
still running, it stops. A finished table is never removed, a live table keeps
what has been loaded into it, and files that hshift did not write stay.
A pattern, such as 'hbase://zk/shop:*' or '/backup/*', cleans every job whose
target matches.`,
		Example: `  hshift clean /out
  hshift clean hbase://zk/shop:orders_v2`,
		Args: arguments("TARGET"),
	}
	cmd.RunE = action(func(ctx context.Context, s streams, args []string) error {
		if at := endpoint.Parse(args[0]); many.IsTargets(at) {
			outcomes, err := many.Clean(ctx, s.Session, at, target, sourceConf)
			return printTables(s, outcomes, err, render.Cleanings)
		}
		result, err := migrate.Clean(ctx, s.Session, endpoint.Parse(args[0]), target, sourceConf)
		if result == nil {
			return err
		}
		return errors.Join(err, s.print(result, func(w io.Writer) {
			if result.Removed {
				fmt.Fprintf(w, "Removed the job for %s.\n", result.Target)
			}
			if result.Snapshot != "" {
				fmt.Fprintf(w, "Deleted snapshot %s of %s.\n", result.Snapshot, result.Source)
			} else if !result.Removed {
				fmt.Fprintf(w, "%s holds no unfinished job; nothing was removed.\n", result.Target)
			}
		}))
	})
	addFlags(cmd, append(option.Target(&target), option.ConfDir(&sourceConf, "source-conf", "source"))...)
	return cmd
}
