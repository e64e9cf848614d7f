package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/engine"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
)

func newTaskCommand() *cobra.Command {
	var target targetOptions
	var sourceConf string
	resources := job.Resources{Memory: defaultMemory, Workers: 1}
	cmd := &cobra.Command{
		Use:    "task PLAN",
		Short:  "Run tasks of a job for an engine",
		Long:   `Run the task on each line of stdin, and print each result as a line. Engines call this; people need not.`,
		Hidden: true,
		Args:   arguments("PLAN"),
	}
	cmd.RunE = action(func(ctx context.Context, s streams, args []string) error {
		resources, err := claimResources(resources)
		if err != nil {
			return err
		}
		return target.with(args[0], func(plan storage.Path, client *storage.Client) error {
			worker, err := job.OpenWorker(ctx, plan, client.WithConfDir(sourceConf), client, resources)
			if err != nil {
				return err
			}
			return engine.Serve(ctx, worker, cmd.InOrStdin(), s.out)
		})
	})
	sizeFlag(cmd, &resources.Memory, "memory", "the memory to sort in")
	confDirFlag(cmd, &sourceConf, "source-conf", "source")
	target.addFlags(cmd)
	return cmd
}
