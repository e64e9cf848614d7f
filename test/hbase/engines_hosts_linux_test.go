package hbase_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// hang stops the process of a job's task, as a sick disk would, and returns it with its parent.
func hang(t *testing.T, job *slowJob) (task, parent cluster.Process) {
	task = job.host[slices.IndexFunc(job.host, isTask)]
	for _, p := range job.host { // parents come first
		if slices.Contains(cluster.Descendants(p.ID), task) {
			parent = p
		}
	}
	succeed(t, syscall.Kill(task.ID, syscall.SIGSTOP))
	t.Cleanup(func() {
		if task.Runs() {
			task.Kill()
		}
	})
	return task, parent
}

// finish lifts the cap, and has HBase judge the table.
func (e engines) finish(t *testing.T, job *slowJob, table string) {
	t.Helper()
	hshift(t, "throttle", "hbase:///"+table, "--bandwidth", "0")
	select {
	case err := <-job.ended:
		if err != nil {
			t.Fatalf("%v\n%s", err, &job.output)
		}
	case <-time.After(8 * time.Minute): // Hadoop's own timeout is 10
		t.Fatal("the job does not end")
	}
	sameCells(t, "HBase's scan", shell(t).Scan(table, allVersions), e.want)
}

func (e engines) speculates(t *testing.T) {
	harness.Slow(t)
	table := newName(t)
	job := e.startSlowly(t, "yarn", table, "--no-verify")
	hang(t, job)
	e.finish(t, job, table)
	id := regexp.MustCompile(`application_\d+_\d+`).FindString(job.output.String())
	holdsAll(t, "the application master's log", strings.Join(fileContents(t, e.yarn.Home+"/containers/"+id+"/*_000001/s*"), ""), "We launched 1 speculations")
}

// Spark kills a task by killing its Python worker.
func (e engines) killedSparkTask(t *testing.T) {
	harness.Slow(t)
	table := newName(t)
	job := e.startSlowly(t, "spark", table, "--no-verify")
	task, worker := hang(t, job)
	worker.Kill()
	harness.Await(t, time.Minute, fmt.Sprintf("%s has ended with %s", task.Command, worker.Command), func() bool { return !task.Runs() })
	e.finish(t, job, table)
}

func (e engines) sparkOnYARN(t *testing.T) {
	harness.Slow(t)
	table := newName(t)
	flags, variable := e.yarn.SparkOptions()
	e.env = append(slices.Clip(e.env), variable)
	r := harness.Run(t, e.migrate(t, "spark", table, append(flags, "--no-verify", "--workers", "1")...))
	if r.Code != 0 {
		t.Fatal(r.Stderr)
	}
	state, err := e.yarn.Application(regexp.MustCompile(`application_\d+_\d+`).FindString(r.Stderr))
	succeed(t, err)
	holdsAll(t, "the ResourceManager's answer", state, `"applicationType":"SPARK"`, `"finalStatus":"SUCCEEDED"`, "hshift write")
	sameCells(t, "HBase's scan", shell(t).Scan(table, allVersions), e.want)
}

// The target and the scratch directory lie in a nameservice that only --target-conf has.
func (e engines) otherNameservice(t *testing.T) {
	harness.Slow(t)
	conf := siteWith(t, cluster.Properties{
		"dfs.nameservices": "far", "dfs.ha.namenodes.far": "one", "dfs.namenode.rpc-address.far.one": strings.TrimPrefix(live.HDFS, "hdfs://"), "dfs.replication": "1",
	})
	dir := hdfsDir(t)
	cmd := command(t, "migrate", e.source, "hdfs://far"+dir.Name, "--target-conf", conf, "--no-verify", "--memory", "64M", "--engine", "yarn", "--queue", cluster.Queue, "--workers", "1")
	cmd.Env = append(cmd.Env, e.env...)
	harness.Output(t, cmd)
	sameCells(t, "the copy", scan(t, dir.String()), e.want)
}
