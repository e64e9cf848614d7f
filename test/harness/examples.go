package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Script turns a Command into one that runs a script in examples/ with the same
// arguments and environment, and with hshift on its PATH.
func Script(t testing.TB, name string, cmd *exec.Cmd) *exec.Cmd {
	t.Helper()
	script := exec.CommandContext(t.Context(), filepath.Join(Root(), "examples", name), cmd.Args[1:]...)
	script.Env = append(cmd.Environ(), "PATH="+filepath.Dir(Binary(t))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return script
}

// Program builds the main package in dir, and returns the binary's path.
func Program(t testing.TB, dir string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", path, ".")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", dir, err, out)
	}
	return path
}

// Instead returns a Command changed to run another program that has hshift's commands.
func Instead(program string, cmd *exec.Cmd) *exec.Cmd {
	cmd.Path, cmd.Args[0] = program, program
	return cmd
}
