package cli

import "github.com/spf13/cobra"

func newTableCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "table", Short: "Create, list, describe, alter, enable, disable, truncate or drop live tables"}
	cmd.AddCommand(
		newTableCreateCommand(), newTableListCommand(), newTableDescribeCommand(), newTableAlterCommand(),
		newTableEnableCommand(), newTableDisableCommand(), newTableTruncateCommand(), newTableDropCommand())
	return cmd
}
