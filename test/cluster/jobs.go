package cluster

import (
	"fmt"
	"strings"
)

// CopyTable runs HBase's tool of that name with a command line.
func (s Shell) CopyTable(args ...string) {
	s.t.Helper()
	s.do(strings.Join(args, "\n")+"\n", "copy-table")
}

// RowCounter runs HBase's tool of that name with a command line.
func (s Shell) RowCounter(args ...string) (exitCode, rows int) {
	s.t.Helper()
	answer := s.do(strings.Join(args, "\n")+"\n", "row-counter")
	if _, err := fmt.Sscan(answer, &exitCode, &rows); err != nil {
		s.t.Fatalf("RowCounter's answer %q: %v", answer, err)
	}
	return exitCode, rows
}
