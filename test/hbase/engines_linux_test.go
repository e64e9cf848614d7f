package hbase_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
	"github.com/hshift/hshift/test/solr"
)

// engines is one job, and the real engines that can run it.
type engines struct {
	yarn   *cluster.YARN
	env    []string
	source string
	shape  []string // the flags that say what the job does
	want   string   // HBase's scan of the local engine's table
}

func TestEngines(t *testing.T) {
	shell(t)
	env := cluster.SparkEnv(t, "")
	yarn, err := live.StartYARN(t.TempDir())
	succeed(t, err)
	t.Cleanup(yarn.Stop)
	e := engines{yarn: yarn, env: append(env, "HADOOP_HOME="+yarn.Home), source: hdfsDir(t).String(), shape: []string{"--key", bitreverse, "--regions", "4"}}
	hshift(t, "gen", e.source, "--rows", "12000", "--families", "2", "--regions", "3")
	table := newName(t)
	harness.Output(t, e.migrate(t, "local", table))
	if e.want = shell(t).Scan(table, allVersions); strings.Count(e.want, "\n") < 12000 {
		t.Fatal("the local engine's table is short")
	}

	for _, engine := range []string{"yarn", "spark"} {
		t.Run(engine, func(t *testing.T) {
			table := newName(t)
			// Each phase is a job of its own, and takes a while to start.
			flags, phases := []string{"--no-verify"}, []string{"read", "write"}
			if harness.All() {
				flags, phases = nil, append(phases, "verify", "confirm")
			}
			events := t.TempDir()
			if engine == "spark" {
				for _, option := range []string{"executor.memoryOverhead=777m", "eventLog.enabled=true", "eventLog.dir=file://" + events} {
					flags = append(flags, "--engine-option", "spark."+option)
				}
			}
			r := harness.Run(t, e.migrate(t, engine, table, flags...))
			if r.Code != 0 {
				t.Fatal(r.Stderr)
			}
			if engine == "spark" {
				holdsAll(t, "Spark's settings", fileContents(t, events+"/app*")[0], `"spark.executor.memoryOverhead":"777m"`)
			}
			for _, phase := range phases {
				holdsAll(t, "the progress", r.Stderr, "the "+phase+" tasks run as app")
			}
			sameCells(t, "HBase's scan", shell(t).Scan(table, allVersions), e.want)
		})
		t.Run(engine+" loses a process", func(t *testing.T) { e.losesAProcess(t, engine) })
		t.Run(engine+" reports errors", func(t *testing.T) { e.reportsErrors(t, engine) })
	}
	copying := e // which has only one phase
	copying.shape, copying.want = nil, scan(t, e.source)
	t.Run("YARN speculates", copying.speculates)
	t.Run("a killed Spark task ends its child", copying.killedSparkTask)
	t.Run("a nameservice that YARN lacks", copying.otherNameservice)
	t.Run("Spark on YARN", copying.sparkOnYARN)
	t.Run("an index in Solr on YARN", e.indexesInSolr)
	t.Run("interrupted on both", e.interruptedOnBoth)
	t.Run("begun on YARN and finished here", e.finishedHere)
}

func (e engines) migrate(t *testing.T, engine, table string, flags ...string) *exec.Cmd {
	args := append([]string{"migrate", e.source, "hbase:///" + table, "--memory", "64M", "--engine", engine}, e.shape...)
	if engine == "yarn" {
		args = append(args, "--queue", cluster.Queue)
	}
	cmd := command(t, append(args, flags...)...)
	cmd.Env = append(cmd.Env, e.env...)
	return cmd
}

func (e engines) indexesInSolr(t *testing.T) {
	harness.Slow(t)
	server, table := solr.Start(t), evenTable(t, 200)
	collection := server.URL(server.Create(t, solr.Usual, 1))
	cmd := command(t, "index", "build", "hbase:///"+table, collection, "--column", "a:q", "--memory", "64M", "--no-verify",
		"--engine", "yarn", "--queue", cluster.Queue, "--scratch", hdfsDir(t).String())
	cmd.Env = append(cmd.Env, e.env...)
	r := harness.Run(t, cmd)
	holdsAll(t, "the build", r.Stderr+r.Stdout, "the send tasks run as app", "Sent 200 entries")
	holdsAll(t, "the check", hshift(t, "index", "verify", "hbase:///"+table, collection), "exact: 200 entries")
}

// A slowJob is a job under a cap at which it would take many minutes.
type slowJob struct {
	*exec.Cmd
	output bytes.Buffer
	ended  chan error
	// host is the container's or executor's JVM, followed by the processes below it. The last is a task's.
	host []cluster.Process
}

// startSlowly returns once a task is at work.
func (e engines) startSlowly(t *testing.T, engine, table string, flags ...string) *slowJob {
	job := &slowJob{Cmd: e.migrate(t, engine, table, flags...), ended: make(chan error, 1)}
	job.Stdout, job.Stderr = &job.output, &job.output
	succeed(t, job.Start())
	go func() { job.ended <- job.Wait() }()
	root, class := job.Process.Pid, "CoarseGrainedExecutorBackend"
	if engine == "yarn" {
		root, class = e.yarn.NodeManager(), "YarnChild"
	}
	for throttled := false; ; time.Sleep(100 * time.Millisecond) {
		if len(job.ended) > 0 {
			t.Fatalf("the job ended too soon: %v\n%s", <-job.ended, &job.output)
		}
		if !throttled {
			throttled = harness.Run(t, command(t, "throttle", "hbase:///"+table, "--bandwidth", "2K")).Code == 0
		}
		for _, p := range cluster.Descendants(root) {
			below := cluster.Descendants(p.ID)
			program, _, _ := strings.Cut(p.Command, " ")
			if strings.HasSuffix(program, "/java") && strings.Contains(p.Command, class) && slices.ContainsFunc(below, isTask) {
				job.host = append([]cluster.Process{p}, below...)
				time.Sleep(3 * time.Second) // for it to get its share, and some way into its task
				return job
			}
		}
	}
}

func isTask(p cluster.Process) bool { return strings.Contains(p.Command, "hshift-task task --launch") }

func (e engines) losesAProcess(t *testing.T, engine string) {
	harness.Slow(t)
	table := newName(t)
	job := e.startSlowly(t, engine, table, "--no-verify") // HBase does that
	if status := hshift(t, "status", "hbase:///"+table); !strings.Contains(status, "read 0 of") {
		t.Fatalf("the cap did not hold the tasks back:\n%s", status)
	}
	for _, p := range job.host {
		p.Kill()
	}
	hshift(t, "throttle", "hbase:///"+table, "--bandwidth", "0")
	if err := <-job.ended; err != nil {
		t.Fatalf("%v\n%s", err, &job.output)
	}
	sameCells(t, "HBase's scan", shell(t).Scan(table, allVersions), e.want)
}

// interruptedOnBoth begins a job on YARN, goes on with it on Spark, and finishes it here.
func (e engines) interruptedOnBoth(t *testing.T) {
	harness.Slow(t)
	table := newName(t)
	for _, engine := range []string{"yarn", "spark"} {
		job := e.startSlowly(t, engine, table, "--workers", "1")
		succeed(t, job.Process.Signal(os.Interrupt))
		<-job.ended
		holdsAll(t, "the message", job.output.String(), "interrupted", "run the same command")
		if engine == "yarn" {
			state, err := e.yarn.Application(regexp.MustCompile(`application_\d+_\d+`).FindString(job.output.String()))
			succeed(t, err)
			holdsAll(t, "the ResourceManager's answer", state, `"state":"KILLED"`, cluster.Queue+`"`, "hshift read")
		}
		harness.Await(t, time.Minute, "the processes of "+engine+" have ended with the job", func() bool { return !slices.ContainsFunc(job.host, cluster.Process.Runs) })
	}
	harness.Output(t, e.migrate(t, "local", table))
	sameCells(t, "HBase's scan", shell(t).Scan(table, allVersions), e.want)
}

// finishedHere keeps what YARN's tasks have done.
func (e engines) finishedHere(t *testing.T) {
	harness.Slow(t)
	table := newName(t)
	job := e.migrate(t, "yarn", table)
	progress, err := job.StderrPipe()
	succeed(t, err)
	succeed(t, job.Start())
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if strings.Contains(lines.Text(), "the write tasks run as") {
			succeed(t, job.Process.Signal(os.Interrupt))
		}
	}
	if job.Wait() == nil {
		t.Fatal("the job was not interrupted")
	}
	var report struct{ Phases []struct{ Tasks, Kept int } }
	succeed(t, json.Unmarshal([]byte(harness.Output(t, e.migrate(t, "local", table, "--json"))), &report))
	if read := report.Phases[0]; read.Tasks == 0 || read.Kept != read.Tasks {
		t.Errorf("of the read tasks, %+v", read)
	}
	sameCells(t, "HBase's scan", shell(t).Scan(table, allVersions), e.want)
}

// reportsErrors damages a block that planning does not read, so that only a task can find it.
func (e engines) reportsErrors(t *testing.T, engine string) {
	harness.Slow(t)
	dir := hdfsDir(t)
	e.source = dir.String()
	hshift(t, "gen", e.source, "--rows", "10000", "--regions", "1")
	paths := tree(t, dir.Join("archive"))
	file := paths[len(paths)-1]
	data, err := file.ReadFile(t.Context(), 1<<30)
	succeed(t, err)
	data[len(data)*3/4] ^= 1
	succeed(t, file.Remove(t.Context()))
	succeed(t, file.WriteFile(t.Context(), data))

	once := map[string]string{"yarn": "mapreduce.map.maxattempts=1", "spark": "spark.task.maxFailures=1"}[engine]
	wrong := map[string][]string{"yarn": {"--queue", "nonesuch"}, "spark": {"--engine-option", "spark.master=nonesuch"}}[engine]
	table := cluster.Unique("failed")
	for want, flags := range map[string][]string{
		`hshift: task read-\d+ on .*` + file.Base() + `.*checksum`:      {"--engine-option", once},
		`(?s)hshift: \S+ failed.*(unknown queue: nonesuch|Master must)`: wrong,
	} {
		if r := harness.Run(t, e.migrate(t, engine, table, flags...)); r.Code != 1 || !regexp.MustCompile(want).MatchString(r.Stderr) {
			t.Errorf("with %q: exit code %d:\n%s", flags, r.Code, r.Stderr)
		} else {
			t.Log(r.Stderr)
		}
	}
	hshift(t, "clean", "hbase:///"+table)
}
