package cluster

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Latest is the Timestamp that the server replaces with its own time.
const Latest = math.MaxInt64

// A Write is a mutation for each cell: one call, a batch, or a RowMutations.
type Write struct {
	// Cells may also have the Type Increment, with a value of eight bytes, or Append.
	Cells  []Cell
	Atomic bool
	// If is FAMILY:QUALIFIER=VALUE, and makes it a check-and-mutate.
	If         string
	Durability string
	Priority   int
	// Timeout is for how long the client tries; 0 is two minutes.
	Timeout time.Duration
}

// Write returns the client's exception, if any.
func (s Shell) Write(table string, w Write) error {
	_, err := s.judge.call([]string{
		"write", table, fmt.Sprint("atomic=", w.Atomic), "if=" + w.If, "durability=" + cmp.Or(w.Durability, "USE_DEFAULT"),
		fmt.Sprint("priority=", w.Priority), fmt.Sprint("timeout=", cmp.Or(w.Timeout, 2*time.Minute).Milliseconds()),
	}, cellLines(w.Cells))
	return err
}

// Writers are threads that put, delete, increment and append in the rows r0, r1
// and so on, singly and in batches. They write cf:age, which is a long that is
// at first below Values, and cf:name and cf:other. A write that fails, fails the test.
type Writers struct {
	Seed                  uint64
	Threads, Rows, Values int
	Pause                 time.Duration // after each write

	shell  Shell
	number string
}

// Start sets the writers going, while the shell takes other commands.
func (w *Writers) Start(s Shell, table string) {
	s.t.Helper()
	w.shell = s
	w.number = strings.TrimSpace(s.do("", "start-writers", table, fmt.Sprint("seed=", int64(w.Seed)), fmt.Sprint("threads=", w.Threads),
		fmt.Sprint("rows=", w.Rows), fmt.Sprint("values=", w.Values), fmt.Sprint("pause=", w.Pause.Milliseconds())))
}

// Await returns after so many more writes.
func (w *Writers) Await(writes int) {
	w.shell.t.Helper()
	w.shell.do("", "await-writers", w.number, strconv.Itoa(writes))
}

// Stop returns the number of writes, or 0 if it is called again.
func (w *Writers) Stop() int {
	w.shell.t.Helper()
	writes, _ := strconv.Atoi(strings.TrimSpace(w.shell.do("", "stop-writers", w.number)))
	return writes
}
