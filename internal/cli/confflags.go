package cli

import (
	"cmp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// confDirFlag adds a flag that names the configuration of a cluster with the given role.
func confDirFlag(cmd *cobra.Command, target *string, name, role string) {
	cmd.Flags().StringVar(target, name, "", "`DIR` with the "+role+" cluster's *-site.xml (default $HBASE_CONF_DIR and $HADOOP_CONF_DIR)")
	_ = cmd.MarkFlagDirname(name) // fails only for a flag that is absent
}

// acceptConf lets each verb that has one side only call its configuration --conf, as the shell's verbs do.
func acceptConf(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		acceptConf(child)
	}
	from, to := cmd.Flags().Lookup("source-conf"), cmd.Flags().Lookup("target-conf")
	if (from == nil) == (to == nil) {
		return
	}
	only := cmp.Or(from, to)
	only.Usage += "; also --conf"
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "conf" {
			name = only.Name
		}
		return pflag.NormalizedName(name)
	})
}
