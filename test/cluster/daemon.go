package cluster

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// startTimeout is generous because several JVMs start at once on few cores.
const startTimeout = 5 * time.Minute

// A Daemon is a child process that does not outlive this one (on Linux, not
// even when this one is killed).
type Daemon struct {
	// Log is the path of the file that takes the process's output.
	Log string

	cmd    *exec.Cmd
	exited chan struct{}
}

// StartDaemon starts cmd, which may be any program. Its standard error, and its
// standard output unless cmd has one, replace the file at log.
func StartDaemon(cmd *exec.Cmd, log string) (*Daemon, error) {
	file, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	cmd.Stderr = file
	if cmd.Stdout == nil {
		cmd.Stdout = file
	}
	dieWithParent(cmd)

	d := &Daemon{Log: log, cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// To the kernel the parent is the thread that forked, so keep it alive.
		runtime.LockOSThread()
		defer close(d.exited)
		started <- cmd.Start()
		_ = cmd.Wait() // ProcessState has the outcome.
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return d, nil
}

// WaitFor returns once the log contains text. It fails if the process ends
// first or takes minutes.
func (d *Daemon) WaitFor(text string) error {
	timeout := time.After(startTimeout)
	for !bytes.Contains(d.readLog(), []byte(text)) {
		select {
		case <-d.exited:
			return d.failure(fmt.Sprintf("ended (%s) before it said %q", d.cmd.ProcessState, text))
		case <-timeout:
			return d.failure(fmt.Sprintf("did not say %q within %s", text, startTimeout))
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

// Wait returns when the process has ended, with an error unless it succeeded.
func (d *Daemon) Wait() error {
	<-d.exited
	if !d.cmd.ProcessState.Success() {
		return d.failure("ended with " + d.cmd.ProcessState.String())
	}
	return nil
}

// Exited is closed when the process has ended.
func (d *Daemon) Exited() <-chan struct{} { return d.exited }

// Kill ends the process as kill -9 does, and returns when it is gone.
func (d *Daemon) Kill() {
	_ = d.cmd.Process.Kill() // It may have ended already.
	<-d.exited
}

func (d *Daemon) readLog() []byte {
	log, _ := os.ReadFile(d.Log) // A log that is gone says nothing.
	return log
}

func (d *Daemon) failure(what string) error {
	log := d.readLog()
	return fmt.Errorf("the process that writes %s %s; its last words:\n%s", d.Log, what, log[max(0, len(log)-2000):])
}
