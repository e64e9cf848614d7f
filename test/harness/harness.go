// Package harness holds what all tests that drive the hshift binary share:
// building it, running it, and deciding which tests to leave out.
package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// Root returns the top directory of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// All reports whether slow scenarios are wanted, as under `make test-all`.
func All() bool {
	return os.Getenv("HSHIFT_TEST_ALL") == "1"
}

// Slow skips the test unless slow scenarios are wanted.
func Slow(t testing.TB) {
	t.Helper()
	if !All() {
		t.Skip("slow: `make test-all` runs it")
	}
}

var announced sync.Map

// Missing ends a test that needs something this machine lacks. It skips the
// test, or fails it in CI and under `make test`, where all must be in place.
func Missing(t testing.TB, what error) {
	t.Helper()
	if os.Getenv("CI") == "true" || os.Getenv("HSHIFT_TEST_STRICT") == "1" {
		t.Fatal(what)
	}
	// `go test ./...` hides all that a passing package prints.
	if _, again := announced.LoadOrStore(what.Error(), true); !again {
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			fmt.Fprintln(terminal, "skipping tests:", what)
			terminal.Close()
		}
	}
	t.Skip(what)
}
