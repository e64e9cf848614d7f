package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hshift/hshift/internal/fault"
)

// parseJavaFlags parses the command line of one of HBase's tools, whose long flags may have a single dash.
func parseJavaFlags(cmd *cobra.Command, args []string) error {
	flags, args := cmd.Flags(), slices.Clone(args)
	for i := 0; i < len(args); i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if !strings.HasPrefix(args[i], "-") || len(name) < 2 || strings.HasPrefix(args[i], "-D") {
			continue
		}
		args[i] = "--" + strings.TrimLeft(args[i], "-")
		if flag := flags.Lookup(name); flag != nil && flag.NoOptDefVal == "" && !hasValue {
			i++ // its value
		}
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.Changed("help") {
		return pflag.ErrHelp
	}
	return nil
}

// readDefinitions returns the -D options as Hadoop properties, after offering
// each to the verb. It never prints a value, which may be a secret.
func readDefinitions(s streams, definitions []string, take func(name, value string) (known bool, err error)) (map[string]string, error) {
	properties := map[string]string{}
	for _, definition := range definitions {
		name, value, ok := strings.Cut(definition, "=")
		if !ok {
			return nil, fault.Newf(fault.ErrUsage, "-D needs NAME=VALUE")
		}
		name = strings.TrimSpace(name)
		known, err := take(name, value)
		if err != nil {
			return nil, fault.Newf(fault.ErrUsage, "-D%s: %w", name, err)
		}
		if family, _, _ := strings.Cut(name, "."); !known && family != "fs" && family != "dfs" {
			s.Notef("-D%s has no effect on hshift", name)
		}
		properties[name] = value
	}
	return properties, nil
}
