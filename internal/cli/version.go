package cli

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print hshift's version",
		Example:           "  hshift version --json",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              action(runVersion),
	}
}

func runVersion(_ context.Context, s streams, _ []string) error {
	result := struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	return s.print(result, func(w io.Writer) {
		fmt.Fprintf(w, "hshift %s (%s, %s)\n", result.Version, result.Go, result.Platform)
	})
}

// version returns what the go command recorded for this module: a tag, or the
// time and hash of a commit. The module need not be the program's main one.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/hshift/hshift" && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
