package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/export"
	"github.com/hshift/hshift/internal/words"
)

const (
	defaultMappers = 8
	maxMappers     = 64 // a cluster's worth of mappers would not fit in one process
)

type exportOptions struct {
	export                 export.Options
	from, to               string
	sourceConf, targetConf string
	definitions            []string
	mappers                int
	bandwidth              int64
}

type exportResult struct {
	Snapshot    string `json:"snapshot"`
	Location    string `json:"location"`
	Files       int    `json:"files"`
	Bytes       int64  `json:"bytes"`
	CopiedFiles int    `json:"copied_files"`
	CopiedBytes int64  `json:"copied_bytes"`
}

func newSnapshotExportCommand() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export --snapshot NAME --copy-to ROOT",
		Short: "Copy a snapshot to another root, as ExportSnapshot does",
		Long: `Copy a snapshot and its files to another HBase root or any directory, with no
MapReduce. The flags are those of HBase's ExportSnapshot, with one dash or two.

Every file is checked as it is read, and read back once written. The snapshot
appears at the target only when it is whole. After an interruption, the same
command keeps what has arrived and copies the rest. MOB files that HBase leaves
out of a clone's snapshot are exported too.`,
		Example: `  hshift snapshot export -snapshot orders -copy-to hdfs://backup/hbase -mappers 16
  hshift snapshot export --snapshot orders --copy-from s3://backups/hbase --copy-to file:///data/orders`,
		DisableFlagParsing: true,
		Args:               parseExportFlags,
		RunE:               action(o.run),
	}
	flags, e := cmd.Flags(), &o.export
	flags.SortFlags = false
	flags.StringVar(&e.Snapshot, "snapshot", "", "the `NAME` of the snapshot")
	flags.StringVar(&o.to, "copy-to", "", "the `ROOT` to copy to")
	flags.StringVar(&o.from, "copy-from", "", "the `ROOT` to copy from (default hbase.rootdir)")
	flags.StringVar(&e.Name, "target", "", "the snapshot's `NAME` at the target")
	flags.BoolVar(&e.Overwrite, "overwrite", false, "replace a different snapshot or file of that name")
	flags.BoolVar(&e.ResetTTL, "reset-ttl", false, "drop the snapshot's time to live")
	addFlags(cmd, option.Count(&o.mappers, "mappers", 0, 1<<20, fmt.Sprintf("files to copy at once (default %d; at most %d are used)", defaultMappers, maxMappers)))
	addFlags(cmd, option.Parsed(&o.bandwidth, "bandwidth", "MB", "MiB per second for the whole export, or a size with a unit", parseMegabytes))
	flags.StringVar(&e.Access.User, "chuser", "", "the `USER` to own the files")
	flags.StringVar(&e.Access.Group, "chgroup", "", "the `GROUP` to own the files")
	addFlags(cmd, option.Parsed(&e.Access.Mode, "chmod", "MODE", "the files' permissions, in octal", option.ParseMode))
	flags.BoolVar(&e.NoChecksums, "no-checksum-verify", false, "trust a file's name and size")
	flags.BoolVar(&e.NoSourceCheck, "no-source-verify", false, "accept an expired or incomplete snapshot, and files of another size than recorded")
	flags.BoolVar(&e.NoTargetCheck, "no-target-verify", false, "skip the last look at whether all files are there")
	flags.StringArrayVarP(&o.definitions, "define", "D", nil, "set a Hadoop property, `NAME=VALUE`")
	addFlags(cmd, option.ConfDir(&o.sourceConf, "source-conf", "source"))
	addFlags(cmd, option.ConfDir(&o.targetConf, "target-conf", "target"))
	return cmd
}

func parseExportFlags(cmd *cobra.Command, args []string) error {
	if err := parseJavaFlags(cmd, args); err != nil {
		return err
	}
	flags := cmd.Flags()
	for _, name := range []string{"snapshot", "copy-to"} {
		if flags.Lookup(name).Value.String() == "" {
			return fmt.Errorf("%s needs --%s", cmd.Name(), name)
		}
	}
	return arguments()(cmd, flags.Args())
}

// parseMegabytes reads a size whose unit, if it has none, is ExportSnapshot's.
func parseMegabytes(text string) (int64, error) {
	if _, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
		text += "M"
	}
	return option.ParseSize(text)
}

func (o *exportOptions) run(ctx context.Context, s streams, _ []string) error {
	properties, err := readDefinitions(s, o.definitions, func(name, _ string) (bool, error) {
		return name == "hbase.rootdir" || name == export.ZstdCodecProperty, nil
	})
	if err != nil {
		return err
	}
	client := s.WithStorage(storage.Config{Bandwidth: o.bandwidth, Properties: properties}).Storage
	if o.export.From, err = endpoint.RootDir(client.WithConfDir(o.sourceConf), o.from); err != nil {
		return err
	}
	if o.export.To, err = endpoint.RootDir(client.WithConfDir(o.targetConf), o.to); err != nil {
		return err
	}
	if err := client.CheckZone(ctx, []storage.Path{o.export.From}, "the target", o.export.To); err != nil {
		return err
	}
	if o.export.Cluster, err = o.targetCluster(client.WithConfDir(o.targetConf)); err != nil {
		return err
	}
	o.export.Bandwidth, o.export.Note = o.bandwidth, s.Observer.Note
	o.export.Workers = min(cmp.Or(o.mappers, defaultMappers), maxMappers)
	if o.mappers > 1 && o.bandwidth > 0 {
		s.Notef("--bandwidth caps the whole export at %s/s; ExportSnapshot allows that much to each mapper", words.Size(o.bandwidth))
	}
	o.export.Progress = exportProgress(s.err)
	r, err := export.Run(ctx, o.export)
	if err != nil {
		return err
	}
	if r.AccessIgnored {
		s.Notef("%s has no owners or permissions, so --chuser, --chgroup and --chmod had no effect", o.export.To)
	}
	return s.print(exportResult{r.Dir.Base(), r.Dir.String(), r.Files, r.Bytes, r.CopiedFiles, r.CopiedBytes}, func(w io.Writer) {
		fmt.Fprintf(w, "Exported %s: %s, %s", r.Dir, words.Plural(r.Files, "file"), words.Size(r.Bytes))
		if r.CopiedFiles < r.Files {
			fmt.Fprintf(w, " (%s already there)", words.Plural(r.Files-r.CopiedFiles, "file"))
		}
		fmt.Fprintln(w)
	})
}

// targetCluster returns the configuration of the cluster that the export is for, or nil
// if the target may be any directory. The environment's is often the source's.
func (o *exportOptions) targetCluster(client *storage.Client) (*hadoopconf.Conf, error) {
	conf, err := client.Conf()
	if err != nil || o.targetConf != "" {
		return conf, err
	}
	if root, err := endpoint.RootDir(client, ""); err == nil && root.Contains(o.export.To) && o.export.To.Contains(root) {
		return conf, nil
	}
	return nil, nil //nolint:nilnil // as documented
}

// exportProgress returns a function that prints a line every ten seconds.
func exportProgress(w io.Writer) func(done, total int64) {
	start := time.Now()
	var printed atomic.Int64
	return func(done, total int64) {
		due := int64(time.Since(start) / (10 * time.Second))
		if last := printed.Load(); due > last && printed.CompareAndSwap(last, due) {
			fmt.Fprintf(w, "exported %s of %s\n", words.Size(done), words.Size(total))
		}
	}
}
