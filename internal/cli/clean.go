package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
)

func newCleanCommand() *cobra.Command {
	var o targetOptions
	cmd := &cobra.Command{
		Use:   "clean TARGET",
		Short: "Remove what an unfinished job has made",
		Long: `Remove the files, the scratch files and the journal of the unfinished job in
TARGET. If the job is still running, it stops. A finished table is never removed,
and neither is anything that hshift did not make.`,
		Example: `  hshift clean /out`,
		Args:    arguments("TARGET"),
		RunE: action(func(ctx context.Context, s streams, args []string) error {
			return o.with(args[0], func(dir storage.Path, client *storage.Client) error { return clean(ctx, s, dir, client) })
		}),
	}
	o.addFlags(cmd)
	return cmd
}

func clean(ctx context.Context, s streams, dir storage.Path, client *storage.Client) error {
	removed, err := job.Clean(ctx, dir, client)
	if err != nil {
		return err
	}
	result := struct {
		Target  string `json:"target"`
		Removed bool   `json:"removed"`
	}{dir.String(), removed}
	return s.print(result, func(w io.Writer) {
		if removed {
			fmt.Fprintf(w, "Removed the unfinished job in %s.\n", dir)
		} else {
			fmt.Fprintf(w, "%s holds no unfinished job; nothing was removed.\n", dir)
		}
	})
}
