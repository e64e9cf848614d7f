package cluster

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestWaitForReportsAnEarlyEnd(t *testing.T) {
	d, err := StartDaemon(exec.Command("sh", "-c", "echo port in use; exit 7"), filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	if err := d.WaitFor("ready"); err == nil || !strings.Contains(err.Error(), "port in use") {
		t.Errorf("got %v, want an error with the end of the log", err)
	}
}

// The test runs itself as a parent that starts a daemon, and kills that parent.
func TestDaemonDiesWithItsParent(t *testing.T) {
	const variable = "HSHIFT_TEST_DAEMON_LOG"
	if log := os.Getenv(variable); log != "" {
		child := exec.Command("sleep", "60")
		child.Stdout = os.Stdout
		d, err := StartDaemon(child, log)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(os.Stderr, "started")
		t.Fatal(d.Wait())
	}

	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	dir := t.TempDir()
	cmd := exec.Command(os.Args[0], "-test.run="+t.Name())
	cmd.Env, cmd.Stdout = append(os.Environ(), variable+"="+filepath.Join(dir, "child")), w
	parent, err := StartDaemon(cmd, filepath.Join(dir, "parent"))
	w.Close()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.WaitFor("started"); err != nil {
		t.Fatal(err)
	}
	parent.Kill()

	// The pipe ends when the last process that can write to it has.
	if err := r.SetReadDeadline(time.Now().Add(30 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(r); err != nil {
		t.Error("the daemon outlived its parent:", err)
	}
}
