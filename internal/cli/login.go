package cli

import (
	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/kerberos"
)

// addLoginFlags gives every verb the flags that say who logs in to a secured cluster.
func addLoginFlags(root *cobra.Command) {
	var credentials kerberos.Credentials
	flags := root.PersistentFlags()
	flags.StringVar(&credentials.Keytab, "keytab", "", "the keytab `FILE` to log in to a secured cluster with (default kinit's ticket)")
	flags.StringVar(&credentials.Principal, "principal", "", "the `NAME` of the Kerberos principal to log in as")
	root.PersistentPreRun = func(*cobra.Command, []string) { kerberos.Use(credentials) }
}
