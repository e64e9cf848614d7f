package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
)

// targetOptions say how to reach the directory of a job.
type targetOptions struct{ confDir string }

func (o *targetOptions) addFlags(cmd *cobra.Command) {
	confDirFlag(cmd, &o.confDir, "target-conf", "target")
}

// with resolves a target for as long as use runs.
func (o *targetOptions) with(location string, use func(storage.Path, *storage.Client) error) error {
	client := storage.NewClient(storage.Config{ConfDir: o.confDir})
	defer client.Close()
	dir, err := client.Path(location)
	if err != nil {
		return err
	}
	return use(dir, client)
}

func newStatusCommand() *cobra.Command {
	var o targetOptions
	cmd := &cobra.Command{
		Use:   "status TARGET",
		Short: "Show how far a job has come",
		Long: `Show the plan of the job that writes TARGET, and which of its tasks are done.
The job may be running, interrupted or finished.`,
		Example: `  hshift status /out`,
		Args:    arguments("TARGET"),
		RunE: action(func(ctx context.Context, s streams, args []string) error {
			return o.with(args[0], func(dir storage.Path, _ *storage.Client) error { return status(ctx, s, dir) })
		}),
	}
	o.addFlags(cmd)
	return cmd
}

func status(ctx context.Context, s streams, dir storage.Path) error {
	report, err := job.Status(ctx, dir)
	if err != nil {
		return err
	}
	if report == nil {
		return fmt.Errorf("%s holds no job; name the TARGET of a migrate command", dir)
	}
	return s.print(report, func(w io.Writer) {
		printPlan(w, report)
		if report.State == job.Done {
			fmt.Fprintln(w)
			printLedger(w, report.Ledger)
			return
		}
		fmt.Fprintf(w, "\nIf it is not running, the same migrate command goes on with it, and `hshift clean %s` removes it.\n", dir)
	})
}
