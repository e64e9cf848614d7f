// Package hshift reshapes HBase tables. It reads a table from its files, gives
// the rows new keys, cuts balanced regions, writes HFiles and proves that
// nothing was lost.
//
// A [Job] adds map and reduce functions of your own to its commands.
package hshift

import (
	"os"

	"github.com/hshift/hshift/internal/cli"
)

// Main runs the hshift command line with the process's arguments, streams and
// signals. It does not return, but exits with 0 (done), 1 (failed), 2 (wrong
// usage) or 3 (the data differs).
func Main() { os.Exit(cli.Main()) }
