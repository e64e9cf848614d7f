package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
)

type cleanOptions struct {
	target     targetOptions
	sourceConf string
}

type cleanResult struct {
	Target   string `json:"target"`
	Removed  bool   `json:"removed"`
	Snapshot string `json:"deleted_snapshot,omitempty"`
	from     string // the table of that snapshot
}

func newCleanCommand() *cobra.Command {
	var o cleanOptions
	cmd := &cobra.Command{
		Use:   "clean TARGET",
		Short: "Remove what a job has left",
		Long: `Remove the files, the scratch files and the journal of the unfinished job in
TARGET, and the snapshot that a job has kept of a live source. If the job is
still running, it stops. A finished table is never removed, a live table keeps
what has been loaded into it, and nothing goes that hshift did not make.`,
		Example: `  hshift clean /out
  hshift clean hbase://zk/shop:orders_v2`,
		Args: arguments("TARGET"),
		RunE: action(o.run),
	}
	o.target.addFlags(cmd)
	confDirFlag(cmd, &o.sourceConf, "source-conf", "source")
	return cmd
}

func (o *cleanOptions) run(ctx context.Context, s streams, args []string) error {
	result, err := o.clean(ctx, s, args[0])
	if result == nil {
		return err
	}
	return errors.Join(err, s.print(result, func(w io.Writer) {
		if result.Removed {
			fmt.Fprintf(w, "Removed the job for %s.\n", result.Target)
		}
		if result.Snapshot != "" {
			fmt.Fprintf(w, "Deleted snapshot %s of %s.\n", result.Snapshot, result.from)
		} else if !result.Removed {
			fmt.Fprintf(w, "%s holds no unfinished job; nothing was removed.\n", result.Target)
		}
	}))
}

// clean returns a result once the target is clean, even if something is left in the source's cluster.
func (o *cleanOptions) clean(ctx context.Context, s streams, location string) (*cleanResult, error) {
	client := s.storage(storage.Config{})
	place, err := o.target.resolve(ctx, s, client, location)
	if err != nil {
		return nil, err
	}
	report, err := job.Status(ctx, place.dir)
	if err != nil {
		return nil, err
	}
	result := &cleanResult{Target: place.name}
	synced, _ := place.syncStatus(ctx) // a damaged state must not keep the target from being cleaned
	if synced != nil {
		result.from = synced.source
	}
	if place.live != nil {
		result.Removed, err = place.live.Clean(ctx)
	} else {
		result.Removed, err = job.Clean(ctx, place.dir, client.WithConfDir(o.target.confDir))
	}
	if err != nil {
		return nil, err
	}
	// A source that cannot be reached any more must not keep the target from being cleaned.
	if result.from != "" {
		if result.Snapshot, err = o.releaseRounds(ctx, s, client, place.dir, result.from); err != nil {
			err = fmt.Errorf("the snapshot %s is left: %w", synced.Snapshot, err)
		}
	} else if report != nil && report.Live != "" {
		result.from = report.Live
		if result.Snapshot, err = o.releaseSource(ctx, s, client, place.dir, report); err != nil {
			err = fmt.Errorf("the job's copy of its source, %s, is left: %w", report.Source, err)
		}
	}
	return result, err
}

// releaseSource returns the name of the snapshot that it deleted, if any.
func (o *cleanOptions) releaseSource(ctx context.Context, s streams, client *storage.Client, dir storage.Path, report *job.Report) (string, error) {
	table, err := connect(ctx, s, client, report.Live, o.sourceConf)
	if err != nil {
		return "", err
	}
	kept, err := client.WithConfDir(o.sourceConf).Path(report.Source)
	if err != nil {
		return "", err
	}
	if deleted, err := table.Release(ctx, dir, kept); !deleted {
		return "", err
	}
	return kept.Base(), nil
}

// releaseRounds deletes the source's snapshots that sync has taken, and returns the name of the last.
func (o *cleanOptions) releaseRounds(ctx context.Context, s streams, client *storage.Client, dir storage.Path, location string) (string, error) {
	table, err := connect(ctx, s, client, location, o.sourceConf)
	if err != nil {
		return "", err
	}
	names, err := table.ReleaseAll(ctx, dir)
	if len(names) == 0 {
		return "", err
	}
	return names[len(names)-1], err
}
