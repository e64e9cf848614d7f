package secured_test

import (
	"bytes"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// beginLongJobs starts jobs with tickets of two minutes, and pauses them. What it returns
// waits until those tickets are over, lets the jobs go on, and checks that the jobs end well.
func (s *site) beginLongJobs(t *testing.T) (finish func(*testing.T)) {
	if !harness.All() {
		return func(t *testing.T) { harness.Slow(t) }
	}
	type job struct {
		*exec.Cmd
		table  string
		output bytes.Buffer
	}
	source := s.table(t, 2000)
	s.judge.Shell(t).Grant(cluster.Brief, "A", source)
	succeed(t, s.kdc.Admin("modprinc", "-maxrenewlife", "1h", "krbtgt/"+cluster.Realm))
	succeed(t, s.kdc.Admin("modprinc", "-maxrenewlife", "1h", cluster.Brief))
	keytab, jobs := []string{"--keytab", s.kdc.Keytab(cluster.Brief)}, map[string]*job{}
	throttle := func(t *testing.T, j *job, flags ...string) harness.Result {
		return harness.Run(t, s.stranger(t).command(slices.Concat([]string{"throttle", url(j.table)}, flags, keytab)...))
	}
	begin := func(name string, u user, flags ...string) {
		j := &job{table: s.newName()}
		j.Cmd = u.command(append([]string{"migrate", url(source), url(j.table), "--key", prefixed, "--bandwidth", "500K"}, flags...)...)
		j.Stdout, j.Stderr, jobs[name] = &j.output, &j.output, j
		succeed(t, j.Start())
		harness.Await(t, time.Minute, "the job "+name+" is paused", func() bool { return throttle(t, j, "--pause").Code == 0 })
	}
	begin("with a keytab", s.stranger(t), keytab...)
	begin("with a renewable ticket", s.kinit(t, cluster.Brief, "-r", "1h"))
	over := time.Now().Add(2*time.Minute + 5*time.Second)

	return func(t *testing.T) {
		time.Sleep(time.Until(over))
		for name, j := range jobs {
			lifted := throttle(t, j, "--resume", "--bandwidth", "0")
			if lifted.Code != 0 { // which also shows that it has not ended early
				_ = j.Process.Kill()
			}
			if err := j.Wait(); err != nil || lifted.Code != 0 {
				t.Fatalf("the job %s: %v\n%s%s", name, err, lifted.Stderr, &j.output)
			}
			s.sameButPrefixed(t, j.table, source)
		}
	}
}
