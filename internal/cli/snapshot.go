package cli

import "github.com/spf13/cobra"

func newSnapshotCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "snapshot", Short: "Create, list, clone, delete or export snapshots"}
	cmd.AddCommand(newSnapshotCreateCommand(), newSnapshotListCommand(), newSnapshotCloneCommand(), newSnapshotDeleteCommand(), newSnapshotExportCommand())
	return cmd
}
