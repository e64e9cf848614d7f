package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/analyze"
	"github.com/hshift/hshift/internal/cli/jobfile"
	"github.com/hshift/hshift/internal/cli/render"
	"github.com/hshift/hshift/internal/many"
	"github.com/hshift/hshift/internal/migrate"
	"github.com/hshift/hshift/internal/rows/transform"
)

func newMigrateCommand(functions transform.Functions) *cobra.Command {
	j := &jobLine{Job: jobfile.New()}
	j.Spec.Functions = functions
	cmd := &cobra.Command{
		Use:   "migrate SOURCE TARGET",
		Short: "Rewrite a table with new keys and even regions",
		Long: paragraphs(`Read a table as HBase would show it, give its rows new keys, cut regions of
equal size, write them to TARGET and read them back. If the job is interrupted,
run the same command again to resume it.`,
			`A TARGET directory must be new or empty, and is not readable until the job ends.
A live TARGET, hbase://ZK/TABLE, is created pre-split and then bulk-loaded. If the
table exists and is empty, it is split first. If it has data, pass --append.`,
			`Without --key, the rows keep their keys and the regions keep their boundaries.
With --key, each region gets half of the table's maximum file size. To choose the
regions yourself, use --regions, --region-size or --splits.`, patternHelp, keyHelp, stagesHelp, jobFileHelp, sourceHelp, textHelp, sizeHelp, instantHelp, engineHelp),
		Example: `  hshift migrate /backup/orders /out --key 'bitreverse(key[0:4]) + key[4:]' --regions 20
  hshift migrate /backup/orders /out --key 'salt(key, 16) + key' --region-size 2G --dry-run
  hshift migrate hdfs://old/hbase s3://new/orders --snapshot orders --layout bulkload
  hshift migrate users.csv hbase://zk/users --family cf --key 'col("id")'
  hshift migrate hbase://zk/users /out --layout parquet --type key=string,cf:age=long
  hshift migrate hbase://zk/shop:orders hbase://zk/shop:orders_v2 --key 'reverse(key)'
  hshift migrate 'hbase://old/shop:*' 'hbase://new/shop:*' --create-namespace
  hshift migrate -f job.yaml`,
		Args: j.arguments,
	}
	cmd.RunE = action(j.migrate)
	cmd.Flags().SortFlags = false
	j.addFileFlag(cmd)
	addFlags(cmd, j.MigrateOptions()...)
	addMetricsFlags(cmd)
	return cmd
}

func (j *jobLine) migrate(ctx context.Context, s streams, _ []string) error {
	job, err := j.load(&s)
	if err != nil {
		return err
	}
	if many.ArePatterns(job.Spec.Source.Location, job.Spec.Outputs[0].Target) {
		outcomes, err := many.Migrate(ctx, s.Session, job.Spec)
		return printTables(s, outcomes, err, func(w io.Writer, all []many.Outcome[migrate.Result]) { render.Migrations(w, all, job.Spec.DryRun) })
	}
	result, err := migrate.Run(ctx, s.Session, job.Spec)
	if err != nil {
		return err
	}
	for i := 0; result.Round != nil && i < len(result.Round.Rounds); i++ {
		s.metrics.Round(result.Round.Rounds[i])
	}
	if err := printMigration(s, result, job.Spec.DryRun); err != nil || job.Page == "" || result.Report == nil {
		return err
	}
	analysis, err := analyze.OfJob(ctx, result.SourceTable, result.Report)
	if err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return writePage(s, job.Page, analysis, result, true)
}

func printMigration(s streams, result *migrate.Result, dryRun bool) error {
	text := func(w io.Writer) { render.Migration(w, result, dryRun) }
	if result.Solr != nil {
		return s.print(result.Solr, text)
	}
	return s.print(result, text)
}

// writePage does nothing unless --html has given a name.
func writePage(s streams, name string, analysis *analyze.Result, job *migrate.Result, jobOnly bool) (err error) {
	if name == "" {
		return nil
	}
	if err = render.WritePage(name, analysis, job, jobOnly); err == nil {
		s.Notef("wrote %s", name)
	}
	return err
}
