package cli

import "github.com/spf13/cobra"

func newSnapshotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Create, list, clone, delete or export snapshots",
		Example: `  hshift snapshot create hbase://zk/shop:orders orders-monday
  hshift snapshot export --snapshot orders-monday --copy-to s3://backups/hbase`,
	}
	cmd.AddCommand(newSnapshotCreateCommand(), newSnapshotListCommand(), newSnapshotCloneCommand(), newSnapshotDeleteCommand(), newSnapshotExportCommand())
	return cmd
}
