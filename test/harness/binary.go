package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var binaryDir string

// Main runs the tests and then removes the binary, if one was built. Call it
// from TestMain; it returns the exit code.
func Main(m *testing.M) int {
	code := m.Run()
	_ = os.RemoveAll(binaryDir) // A leftover temporary directory fails no test.
	return code
}

var buildOnce = sync.OnceValues(func() (_ string, err error) {
	if binaryDir, err = os.MkdirTemp("", "hshift-bin-"); err != nil {
		return "", err
	}
	if err := statSources(); err != nil {
		return "", err
	}
	return Build(binaryDir)
})

// statSources looks at every Go file. `go test` cannot see into `go build`, but
// it drops a cached result when a file that the test looked at has changed.
func statSources() error {
	return filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != Root() && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go"):
			_, err = os.Stat(path)
		}
		return err
	})
}

// Build compiles hshift into dir and returns the binary's path.
func Build(dir string) (string, error) {
	build := exec.Command("go", "build", "-o", dir+string(filepath.Separator), "./cmd/hshift")
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build hshift: %w\n%s", err, out)
	}
	return exec.LookPath(filepath.Join(dir, "hshift"))
}

// Binary returns the path of hshift, which the first call builds.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Command returns a command that runs hshift and is killed when the test ends.
// It never sees the clusters that the developer's environment may name; append
// to its Env to give it one.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Binary(t), args...)
	cmd.Env = append(os.Environ(), "HBASE_CONF_DIR=", "HADOOP_CONF_DIR=")
	return cmd
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a command to its end, whatever its exit code.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Output runs a command that must succeed and returns its standard output.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	result := Run(t, cmd)
	if result.Code != 0 {
		t.Fatalf("hshift %q: exit code %d\n%s", cmd.Args[1:], result.Code, result.Stderr)
	}
	return result.Stdout
}
