package hbase_test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// terminalWith returns a new pseudo-terminal at which text has been typed.
func terminalWith(t *testing.T, text string) *os.File {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	succeed(t, err)
	succeed(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	succeed(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	succeed(t, err)
	t.Cleanup(func() {
		succeed(t, terminal.Close())
		succeed(t, keyboard.Close())
	})
	_, err = keyboard.WriteString(text)
	succeed(t, err)
	return terminal
}

func TestDestructiveVerbsAskAtATerminal(t *testing.T) {
	sh := shell(t)
	table := cluster.Unique("t")
	sh.Create(table, cluster.Schema{Families: []string{"a"}})
	for _, typed := range []string{"\n", "no\n", "\x04", " YES \n"} {
		cmd := command(t, "table", "drop", served(table))
		cmd.Stdin = terminalWith(t, typed)
		r := harness.Run(t, cmd)
		holdsAll(t, "the question", r.Stderr, "drop table "+table, "[y/N]")
		if agreed := typed == " YES \n"; agreed != (r.Code == 0) || agreed == sh.Enabled(table)[table] {
			t.Fatalf("after %q the exit code is %d, and HBase has %v", typed, r.Code, sh.Enabled(table))
		}
	}
}
