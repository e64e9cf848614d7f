package job

import (
	"cmp"
	"context"
	"slices"
)

// needsRuns reports whether the cut or a region is still to be made from runs.
func (j *Job) needsRuns(lost []string) bool {
	s := j.state
	return s.cut == nil || j.plan.Sorts && (len(s.of(Write)) <= len(s.cut.Splits) || len(lost) > 0)
}

// sort ends with few enough runs to read at once, and with the regions' boundaries.
func (j *Job) sort(ctx context.Context) error {
	if !j.needsRuns(nil) {
		return nil
	}
	tasks := make([]Task, len(j.plan.Ranges))
	for i, r := range j.plan.Ranges {
		tasks[i] = Task{ID: taskID(Read, i), Kind: Read, Start: r.Start, Stop: r.Stop}
	}
	if err := j.phase(ctx, "read", j.plan.Estimate.SourceCells, tasks); err != nil {
		return err
	}
	if err := j.mergeRuns(ctx); err != nil || j.state.cut != nil {
		return err
	}
	splits, err := j.splits(ctx)
	if err != nil {
		return err
	}
	return j.state.journal.Append(ctx, entry{Cut: &cut{splits}})
}

func weight(runs []Run) (sum int64) {
	for _, r := range runs {
		sum += r.Weight
	}
	return sum
}

func (j *Job) mergeRuns(ctx context.Context) error {
	for {
		runs := j.state.runs()
		var tasks []Task
		var merged []Run
		for _, group := range mergeGroups(runs, j.worker.memory.fanIn(runs), j.options.Workers) {
			// Named for its inputs, since a job that resumes may group the rest differently.
			tasks = append(tasks, Task{ID: mergeID(group), Kind: Merge, Runs: group})
			merged = append(merged, group...)
		}
		if len(tasks) == 0 {
			return nil
		}
		if err := j.phase(ctx, "merge", j.plan.cellsIn(weight(merged)), tasks); err != nil {
			return err
		}
		for _, r := range merged {
			if err := j.worker.removeRun(ctx, r); err != nil {
				return err
			}
		}
	}
}

// mergeGroups picks the smallest runs, and no more of them than must be merged
// to leave fanIn. With very many runs that takes several rounds.
func mergeGroups(runs []Run, fanIn, workers int) (groups [][]Run) {
	slices.SortStableFunc(runs, func(a, b Run) int { return cmp.Compare(a.Size, b.Size) })
	excess := len(runs) - fanIn
	if excess <= 0 {
		return nil
	}
	// Merging n runs leaves n-1 fewer.
	count := max((excess+fanIn-2)/(fanIn-1), min(workers, excess, fanIn))
	runs = runs[:min(excess+count, len(runs))]
	count = min(count, (len(runs)+1)/2, max((len(runs)+fanIn-1)/fanIn, workers))
	groups = make([][]Run, count)
	for i, r := range runs {
		groups[i%count] = append(groups[i%count], r)
	}
	return slices.DeleteFunc(groups, func(group []Run) bool { return len(group) < 2 })
}
