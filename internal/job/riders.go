package job

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/transform"
)

// A Rider is another job's Read task, for the same range as the task that carries it.
type Rider struct {
	Plan string `json:"plan"` // the path of that job's
	Task string `json:"task"`
}

// A crew holds the workers of the jobs that ride with a worker's own.
type crew struct {
	client    *storage.Client // reaches their targets
	resources Resources       // of the whole process

	mu      sync.Mutex
	workers map[string]*Worker // by the path of the plan
}

// share returns the part of a process's resources that is this job's.
func (p *Plan) share(r Resources) Resources {
	if p.Share > 0 {
		r.Memory = int64(float64(r.Memory) * p.Share)
	}
	return r
}

func (c *crew) add(w *Worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.workers[w.PlanPath().String()] = w
}

// worker returns a rider's worker, which a process other than the driver's must first open.
func (c *crew) worker(ctx context.Context, planPath string, input Input) (*Worker, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.workers[planPath]; w != nil {
		return w, nil
	}
	path, err := c.client.Path(planPath)
	if err != nil {
		return nil, err
	}
	plan, err := readPlan(ctx, path)
	if err != nil {
		return nil, err
	}
	w, err := newWorker(plan, input, path.Parent().Parent(), c.client, c.resources)
	if err == nil {
		c.workers[planPath] = w
	}
	return w, err
}

// runWithRiders runs a task and its riders on one scan.
func (w *Worker) runWithRiders(ctx context.Context, task Task) (*Result, error) {
	made := map[*Worker]*Result{}
	reader := func(worker *Worker, task Task) transform.Reader {
		return func(open func(source.ScanOptions) transform.Cursor) (err error) {
			on := *worker
			if on.source = (sharedInput{worker.source, open}); worker != w {
				on.advance = func(int64) {} // the leader shows the progress
			}
			made[worker], err = on.Run(ctx, task)
			return err
		}
	}
	var riders []*Worker
	var readers []transform.Reader
	for _, r := range task.With {
		rider, err := w.crew.worker(ctx, r.Plan, w.source)
		if err != nil {
			return nil, err
		}
		riders, readers = append(riders, rider), append(readers, reader(rider, Task{ID: r.Task, Kind: Read, Start: task.Start, Stop: task.Stop}))
	}
	own := task
	own.With = nil
	err := transform.Tee(func(o source.ScanOptions) transform.Cursor { return w.source.Scan(ctx, o) }, reader(w, own), readers...)
	if err != nil {
		for worker, result := range made {
			if result == nil {
				continue
			}
			for _, run := range result.Runs {
				err = errors.Join(err, worker.removeRun(context.WithoutCancel(ctx), run))
			}
		}
		return nil, err
	}
	result := made[w]
	result.With = map[string]*Result{}
	for i, r := range task.With {
		result.With[r.Plan] = made[riders[i]]
	}
	return result, nil
}

// A sharedInput is an input whose scans go through a transform.Tee.
type sharedInput struct {
	Input
	open func(source.ScanOptions) transform.Cursor
}

func (s sharedInput) Scan(_ context.Context, options source.ScanOptions) transform.Cursor {
	// Where no family has a history, scans that differ only in asking for it can be one.
	options.History = options.History && slices.ContainsFunc(s.Schema().Families, func(f snapshot.Family) bool {
		settings, err := f.Settings()
		return err != nil || settings.KeepsDeleted()
	})
	return s.open(options)
}
