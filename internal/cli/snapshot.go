package cli

import "github.com/spf13/cobra"

func newSnapshotCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "snapshot", Short: "Export a snapshot to another root"}
	cmd.AddCommand(newSnapshotExportCommand())
	return cmd
}
