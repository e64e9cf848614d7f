package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
)

type statusOptions struct{ target targetOptions }

func newStatusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status TARGET",
		Short: "Show how far a job has come",
		Long: `Show the plan of the job that writes TARGET, and which of its tasks are done.
The job may be running, interrupted or finished.`,
		Example: `  hshift status /out
  hshift status hbase://zk/shop:orders_v2`,
		Args: arguments("TARGET"),
		RunE: action(o.run),
	}
	o.target.addFlags(cmd)
	return cmd
}

func (o *statusOptions) run(ctx context.Context, s streams, args []string) error {
	place, err := o.target.resolve(ctx, s, s.storage(storage.Config{}), args[0])
	if err != nil {
		return err
	}
	result, err := place.status(ctx)
	if err != nil {
		return err
	}
	if result.Sync, err = place.syncStatus(ctx); err != nil {
		return err
	}
	if result.Sync != nil {
		return s.print(result, result.Sync.print)
	}
	if result.Report == nil {
		return fmt.Errorf("%s holds no job; name the TARGET of a migrate command", place.name)
	}
	return s.print(result, func(w io.Writer) {
		printPlan(w, result)
		if result.State == job.Done {
			fmt.Fprintln(w)
			printLedger(w, result.Ledger)
			return
		}
		fmt.Fprintf(w, "\nIf it is not running, the same migrate command goes on with it, and `hshift clean %s` removes it.\n", fault.Word(place.name))
	})
}
