package test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func TestExampleOfFunctionsOnSpark(t *testing.T) {
	harness.Slow(t)
	env := cluster.SparkEnv(t, "")
	program := harness.Program(t, filepath.Join(harness.Root(), "examples", "spending"))
	local, spark := newDir(t), newDir(t)
	harness.Output(t, harness.Instead(program, harness.Command(t, "migrate", exampleOrders(), local)))

	cmd := harness.Instead(program, harness.Command(t, "migrate", exampleOrders(), spark, "--regions", "3", "--memory", "64M", "--engine", "spark"))
	cmd.Env = append(cmd.Env, env...)
	r := harness.Run(t, cmd)
	if r.Code != 0 || !strings.Contains(r.Stderr, "the read tasks run as app") || !strings.Contains(r.Stderr, "the reduce tasks run as app") {
		t.Fatalf("%+v", r)
	}
	sameCells(t, spark, local)
}
