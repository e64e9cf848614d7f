package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/cli/jobfile"
	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/cli/render"
	"github.com/hshift/hshift/internal/many"
	"github.com/hshift/hshift/internal/migrate"
	"github.com/hshift/hshift/internal/rows/transform"
)

func newVerifyCommand(functions transform.Functions) *cobra.Command {
	var targetSnapshot string
	j := &jobLine{Job: jobfile.New()}
	j.Spec.Functions = functions
	cmd := &cobra.Command{
		Use:   "verify SOURCE TARGET",
		Short: "Check that two tables are equal across a key change",
		Long: paragraphs(`Read both tables as HBase would show them, give SOURCE's rows their new keys,
and compare every version of every cell: key, timestamp, value and tags. Give the
flags with which migrate selected, reshaped and re-keyed. TARGET may be of any kind
that SOURCE may. If the tables differ, the rows are named and the exit code is 3.`, patternHelp, keyHelp, stagesHelp, jobFileHelp, sourceHelp, textHelp, sizeHelp, instantHelp),
		Example: `  hshift verify /backup/orders /out --key 'bitreverse(key[0:4]) + key[4:]'
  hshift verify hdfs://old/hbase hdfs://new/hbase --snapshot orders --target-snapshot orders`,
		Args: j.arguments,
	}
	cmd.RunE = action(func(ctx context.Context, s streams, _ []string) error {
		job, err := j.load(&s)
		if err != nil {
			return err
		}
		if many.ArePatterns(job.Spec.Source.Location, job.Spec.Outputs[0].Target) {
			outcomes, err := many.Verify(ctx, s.Session, job.Spec, targetSnapshot)
			return printTables(s, outcomes, err, render.Comparisons)
		}
		verdicts, err := migrate.Verify(ctx, s.Session, job.Spec, targetSnapshot)
		if verdicts == nil {
			return err
		}
		return errors.Join(err, s.print(render.VerdictsJSON(verdicts), func(w io.Writer) { render.Verdicts(w, verdicts) }))
	})
	cmd.Flags().SortFlags = false
	j.addFileFlag(cmd)
	addFlags(cmd, append(j.RowOptions(), j.RunOptions()...)...)
	addFlags(cmd, option.Engine(&j.Spec.Resources)...)
	addFlags(cmd, option.Text(&targetSnapshot, "target-snapshot", "the `NAME` of the snapshot to compare with, where the target has several"))
	addMetricsFlags(cmd)
	return cmd
}
