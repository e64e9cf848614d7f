package job

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/hshift/hshift/internal/job/record"
	"github.com/hshift/hshift/internal/job/sorter"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/target"
)

// A Worker runs the tasks of one job, as many at once as its Resources say.
type Worker struct {
	places
	plan       *Plan
	source     Input
	key        *expr.Expr
	chain      *transform.Chain
	families   []string
	collisions record.Collisions
	memory     *memory
	cores      *cores
	process    Process
	followers  *followerWorkers
	rows       func(start, stop []byte) *transform.Rekeyer // if set, stands in for scan
	advance    func(int64)
	// Differ answers Diff tasks, whose work lies above this package.
	Differ func(ctx context.Context, t Task, progress func(int64)) (answer any, err error)
}

// places is where a job writes.
type places struct {
	target  *target.Table
	scratch storage.Path
}

// A Process is what the workers of one process have in common.
type Process struct {
	// Storage reaches the targets of their jobs.
	Storage *storage.Client
	Resources
	Functions transform.Functions
}

func newWorker(plan *Plan, input Input, dir storage.Path, p Process) (_ *Worker, err error) {
	r := plan.share(p.Resources)
	w := &Worker{
		plan: plan, source: input, process: p, followers: &followerWorkers{byPlan: map[string]*Worker{}},
		memory: newMemory(r, plan.Estimate.SortBytes), cores: newCores(r.Workers), advance: func(int64) {},
	}
	if w.places, err = plan.places(dir, p.Storage); err != nil || !plan.writesTable() {
		return w, err
	}
	if w.key, err = expr.Compile(plan.Settings.targetKey()); err != nil {
		return nil, err
	}
	if w.chain, err = plan.Settings.chain(input, plan.AsOf, p.Functions); err != nil {
		return nil, err
	}
	if w.chain.ChangesCells() {
		// The first rows of a few ranges say little of how many will pass.
		w.memory = newMemory(r, max(plan.Estimate.SortBytes, min(plan.Estimate.SourceCells*64, residentBuffer)))
	}
	w.families, w.collisions = familyNames(w.target.Schema), plan.collisions(w.key)
	return w, nil
}

// OpenWorker returns a worker for a job that another process drives, and whose source reopen finds again.
func OpenWorker(ctx context.Context, planPath storage.Path, p Process, reopen func(context.Context, *Plan) (Input, error)) (*Worker, error) {
	plan, err := readPlan(ctx, planPath)
	if err == nil {
		err = plan.Settings.CheckProgram(p.Functions)
	}
	if err != nil {
		return nil, err
	}
	input, err := reopen(ctx, plan)
	if err != nil {
		return nil, err
	}
	return newWorker(plan, input, planPath.Parent().Parent(), p)
}

// PlanPath returns what OpenWorker needs to be told.
func (w *Worker) PlanPath() storage.Path { return planPath(w.target.Dir, w.plan.ID) }

// Resources returns what the worker may use.
func (w *Worker) Resources() Resources { return w.process.Resources }

// AtOnce returns how many tasks of a kind the worker may run at once.
func (w *Worker) AtOnce(kind Kind) int {
	if kind == Write {
		return w.process.Fit(w.target.WriterMemory(), len(w.families))
	}
	return w.process.Workers
}

// Run makes one attempt at a task.
func (w *Worker) Run(ctx context.Context, task Task) (*Result, error) {
	if err := w.plan.Settings.CheckProgram(w.process.Functions); err != nil {
		return nil, err
	}
	if len(task.With) > 0 {
		return w.runWithFollowers(ctx, task)
	}
	w.cores.busy.Add(1)
	defer w.cores.busy.Add(-1)
	a := &attempt{Worker: w, task: task, result: Result{Task: task.ID, Kind: task.Kind}}
	var err error
	switch task.Kind {
	case Read:
		err = a.readAndTally(ctx)
	case Merge, Reduce:
		err = a.merge(ctx)
	case Write:
		err = a.write(ctx)
	case Verify:
		err = a.verify(ctx)
	case VerifyLoaded:
		err = a.verifyLoaded(ctx)
	case Send, VerifySent:
		err = a.inSolr(ctx)
	case Digest, VerifyAppended, Diff:
		err = a.answer(ctx)
	default:
		err = fmt.Errorf("task %s is of the unknown kind %q", task.ID, task.Kind)
	}
	if err != nil {
		a.report(0) // the next attempt does it all again
		// No result will name these. What cannot be removed now goes with the scratch directory.
		for _, run := range a.result.Runs {
			_ = w.removeRun(context.WithoutCancel(ctx), run)
		}
		return nil, w.plan.explain(err)
	}
	return &a.result, nil
}

// An attempt is a task being run.
type attempt struct {
	*Worker
	task   Task
	result Result
}

// So many cells, or bytes of packed rows, pass between two reports of progress.
const (
	reportEvery = 1 << 13
	reportBytes = 512 << 10
)

// report says that the attempt has done so much in all.
func (a *attempt) report(done int64) {
	a.advance(done - a.result.Progress)
	a.result.Progress = done
}

// scan reads a range of the source through the transform.
func (w *Worker) scan(ctx context.Context, start, stop []byte) *transform.Rekeyer {
	if w.rows != nil {
		return w.rows(start, stop)
	}
	return w.chain.Scan(ctx, w.source, start, stop)
}

func (w *Worker) removeRun(ctx context.Context, r Run) error {
	w.memory.release(r)
	return w.runPath(r).Remove(ctx)
}

func (w *Worker) runPath(r Run) storage.Path {
	if r.InMemory {
		return w.memory.resident.Join(r.Name)
	}
	return w.scratch.Join(r.Name)
}

func (w *Worker) locate(runs []Run) []sorter.Run {
	located := make([]sorter.Run, len(runs))
	for i, r := range runs {
		located[i] = sorter.Run{Path: w.runPath(r), Stats: r.Stats, Piece: r.Piece}
		if scattered, ok := w.memory.scattered.Load(r.Name); ok {
			located[i].Scattered = scattered.(*sorter.Scattered)
		}
	}
	return located
}

func (a *attempt) runName() string { return a.task.ID + "-" + rand.Text() }

// writeRun adds a run to the attempt's result.
func (a *attempt) writeRun(ctx context.Context, inMemory bool, writer *sorter.RunWriter, fill func(*sorter.RunWriter) error) error {
	run := Run{Name: a.runName(), InMemory: inMemory}
	writer.Replicas = a.plan.ScratchReplicas
	written, err := writer.WriteFile(ctx, a.runPath(run), !inMemory, fill)
	run.Stats = written.Stats
	a.result.Runs = append(a.result.Runs, run) // also if it has failed, so that it is removed
	return err
}

// Scratch returns the directory of the job's runs. An engine may keep files
// there too, which go when the job ends.
func (w *Worker) Scratch() storage.Path { return w.scratch }

// StoredBytes returns the size of the job's source, by which an engine judges how long its tasks are.
func (w *Worker) StoredBytes() (sum int64) {
	for _, r := range w.plan.SourceRegions {
		sum += r.StoredBytes
	}
	return sum
}
