// Package job runs a migration as a stored plan of tasks that share only storage.
//
// The driver (Job.Run) hands tasks to an Engine, a phase at a time: read source
// ranges into sorted runs, merge runs if there are too many, cut regions, write
// them, read them back. These rules make it safe to stop anywhere:
//
//   - An attempt writes under names of its own, and returns only once its files are durable.
//   - Only what the journal names counts, and it names one attempt of each task.
//   - A journal entry is created, never replaced, so of two drivers one fails.
//   - The target stays marked as unfinished until all that the journal names is there.
//
// docs/job-formats.md describes what is stored.
package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/table/target"
)

// An Engine runs tasks: with the driver's Worker, or with workers of its own
// that it opens from the driver's Worker.PlanPath.
type Engine interface {
	// Run returns when every task has had a result passed to done, or with the
	// error that prevents this. A task may run and be reported more than once.
	// Once it is reported its inputs may go, so the failure of a late attempt
	// means nothing. Done is safe for concurrent use.
	Run(ctx context.Context, driver *Worker, tasks []Task, done func(*Result)) error
	// InProcess reports whether all tasks run on the driver's Worker, and so can share its memory.
	InProcess() bool
}

// An Observer follows a job. Advance is called from many goroutines.
type Observer interface {
	// Phase begins a stretch of work, of which an earlier run may have done a part. An empty name only ends the last.
	Phase(name string, done, total int64)
	Advance(n int64)
	Note(text string)
}

// Resources is what a process may use. It can differ from one run of a job to the next.
type Resources struct {
	Memory  int64
	Workers int
}

// Options describe a job and the means to run it.
type Options struct {
	Settings
	Resources
	// Functions are those that Settings.Program names.
	Functions transform.Functions
	Source    Input
	// SourceGone says that Source only stands in for what a finished job has read.
	SourceGone bool
	Target     storage.Path
	// ScratchReplicas is for runs on HDFS. 0 leaves it to the cluster.
	ScratchReplicas int
	// Storage resolves Settings.Scratch.
	Storage *storage.Client
	// Conf is the configuration of the cluster that the table is for.
	Conf *hadoopconf.Conf
	// Into is set if the files are to be loaded into a live table.
	Into     *Into
	Engine   Engine
	Observer Observer
	// Claims, if not nil, are shared by the jobs that are checked together.
	Claims Claims
	// Group is set if the job shares its read of the source with others.
	Group  *Group
	leader *Job
}

// Into describes the live table that a job writes files for.
type Into struct {
	// Name stands for the target in messages.
	Name string
	// Schema, if the table exists, says how its families are stored.
	Schema *snapshot.Schema
	// Fixed says that the table's regions begin at Splits, and stay so.
	Fixed  bool
	Splits [][]byte
	// Hosts, if set, is called before files are written, with the first row of each
	// region. It returns the host that serves each, or nil.
	Hosts func(ctx context.Context, starts [][]byte) ([]string, error)
	// Declines is that of a transform.Sieve.
	Declines func(transform.Attribute) string
}

// A Job is a migration that is ready to run, or to go on.
type Job struct {
	options  Options
	state    *state
	worker   *Worker
	plan     *Plan
	finished bool
	ran      map[Kind]int // tasks, in this run
	recorded func() error // if set, called when results have been journalled
}

// Prepare plans the job, or finds the one that an earlier run left in the
// target. It writes nothing.
func Prepare(ctx context.Context, o Options) (*Job, error) {
	if err := checkPlaces(o); err != nil {
		return nil, err
	}
	if err := o.checkStorable(); err != nil && !o.Engine.InProcess() {
		return nil, err
	}
	o.leader = o.Group.leader()
	j := &Job{options: o}
	var err error
	if j.state, j.plan, j.finished, err = load(ctx, o.Target); err != nil {
		return nil, err
	}
	if o.SourceGone && !j.finished {
		return nil, errors.New("the first output is finished, and its scan of the source has been deleted; give this output a command of its own")
	}
	if j.plan == nil {
		if err := target.CheckEmpty(ctx, o.Target); err != nil {
			return nil, err
		}
	}
	survey, err := o.surveySource(ctx, j.plan)
	if err != nil {
		return nil, err
	}
	j.options = o
	if j.plan == nil {
		if j.plan, err = newPlan(ctx, o, survey); err == nil {
			err = j.plan.placeRejects(ctx, o)
		}
	} else {
		err = j.checkSame(survey)
	}
	if err != nil {
		return nil, err
	}
	if err := j.makeWorker(); err != nil {
		return nil, err
	}
	if err := o.Group.add(j); err != nil {
		return nil, err
	}
	if j.state.journal.Empty() {
		return j, j.checkSpace(ctx)
	}
	return j, nil
}

// surveySource settles how the source is read, and by how many workers. The plan is nil for a new job.
func (o *Options) surveySource(ctx context.Context, plan *Plan) (*source.Survey, error) {
	o.Source = o.input(plan)
	survey, err := o.Source.Survey(ctx)
	if err == nil && o.Engine.InProcess() {
		o.Workers = o.Fit(survey.ScanMemory, 1)
	}
	return survey, err
}

// useTempTarget gives a job that publishes no table a directory of its own in the scratch directory.
func (o *Options) useTempTarget() error {
	scratch, err := o.Storage.Path(o.Scratch)
	if err == nil {
		o.Target, o.Scratch = scratch.Join("hshift-"+rand.Text()), ""
	}
	return err
}

func (j *Job) makeWorker() (err error) {
	o := j.options
	if !o.Engine.InProcess() {
		o.Workers = 1 // each task has a process, and all the memory
	}
	if j.worker, err = newWorker(j.plan, o.Source, o.Target, Process{o.Storage, o.Resources, o.Functions}); err != nil {
		return err
	}
	j.ran, j.worker.advance = map[Kind]int{}, o.Observer.Advance
	if o.Engine.InProcess() {
		j.worker.memory.keepRunsIfTheyFit(j.plan.Estimate.SortBytes)
	}
	return nil
}

// load reads the job in dir. The plan is nil if there is none.
func load(ctx context.Context, dir storage.Path) (s *state, plan *Plan, finished bool, err error) {
	none := newState(dir)
	if entry, err := dir.Stat(ctx); err == nil && !entry.IsDir {
		return none, nil, false, nil
	}
	s = newState(dir)
	if err := s.journal.Replay(ctx); err != nil || s.journal.Empty() {
		return none, nil, false, err
	}
	unfinished, err := target.Unfinished(ctx, dir)
	if err != nil {
		return nil, nil, false, err
	}
	if !unfinished {
		// `rm -r DIR/*` leaves the hidden state of a table that is gone.
		if entries, err := dir.List(ctx); err != nil || len(entries) == 1 {
			return none, nil, false, err
		}
	}
	if plan, err = readPlan(ctx, planPath(dir, s.planID)); err == nil && plan.RejectFile == target.Successor(dir).Join(defaultRejects).String() {
		plan.RejectFile = dir.Join(defaultRejects).String() // a refresh has moved it
	}
	return s, plan, !unfinished, err
}

// checkPlaces keeps all writing away from the source.
func checkPlaces(o Options) error {
	if o.Scratch != "" {
		scratch, err := o.Storage.Path(o.Scratch)
		if err != nil {
			return err
		}
		if o.Target.Contains(scratch) {
			return fault.Newf(fault.ErrUsage, "scratch directory %s lies in the target; leave --scratch out to keep scratch files there", scratch)
		}
		if err := source.CheckOutside(o.Source.Dirs(), "scratch directory", scratch); err != nil {
			return err
		}
	}
	return source.CheckOutside(o.Source.Dirs(), "target", o.Target)
}

// checkSame refuses to go on with a job that is not the one now asked for.
func (j *Job) checkSame(survey *source.Survey) error {
	dir, state, remedy := j.options.Target.String(), "an unfinished", "name another target, or remove this one"
	if into := j.options.Into; into != nil {
		dir, state, remedy = into.Name, "a", fmt.Sprintf("`hshift clean %s` removes the job, and leaves the table as it is", into.Name)
	} else if j.finished {
		state = "a finished"
		if slices.ContainsFunc(j.options.Source.Dirs(), j.options.Target.Contains) {
			remedy = "name another target, since the source lies in this one"
		}
	} else {
		remedy = fmt.Sprintf("`hshift clean %s` removes it", fault.Word(dir))
	}
	if changes := j.plan.Settings.changes(j.options.Settings); changes != "" {
		return fmt.Errorf("%s holds %s job with other settings: %s; %s", dir, state, changes, remedy)
	}
	if survey.Fingerprint != j.plan.Fingerprint && !j.options.SourceGone {
		return fmt.Errorf("%s holds %s job whose source %s has changed since: its schema, regions or files are not the same; %s",
			dir, state, j.plan.Settings.Source, remedy)
	}
	return nil
}

// Run carries the job to its end. After an error the same job can be prepared
// and run again, unless the key itself is at fault: then Run removes what it made.
func (j *Job) Run(ctx context.Context) error {
	if j.finished {
		if leader := j.newLeader(); leader != nil && j.options.Into != nil { // the load is still to be throttled
			if err := j.state.journal.Append(ctx, entry{Leader: leader}); err != nil {
				return err
			}
		}
		return j.verifyFilesExist(ctx)
	}
	err := j.drive(ctx)
	if errors.Is(err, fault.ErrPermanent) {
		return errors.Join(err, discard(ctx, j.state, j.plan, j.worker.places), j.discardFollowers(ctx))
	}
	j.finished = err == nil
	return err
}

// Table returns the table that the job writes.
func (j *Job) Table() *target.Table { return j.worker.target }

// Splits returns the keys at which the table's regions begin, once they are cut.
func (j *Job) Splits() [][]byte { return j.state.cut.Splits }
