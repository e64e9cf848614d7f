package job

import "context"

// needsRuns reports whether the cut or a region is still to be made from runs.
func (j *Job) needsRuns(lost []string) bool {
	s := j.state
	return s.cut == nil || j.plan.Sorts && (len(s.of(Write)) < len(s.parts()) || len(lost) > 0)
}

// sort ends with few enough runs to read at once, and with the regions' boundaries.
func (j *Job) sort(ctx context.Context) error {
	if !j.needsRuns(nil) {
		return nil
	}
	tasks := make([]Task, len(j.plan.Ranges))
	for i, r := range j.plan.Ranges {
		tasks[i] = Task{ID: taskID(Read, i), Kind: Read, Range: r}
	}
	if len(j.state.of(Read)) < len(tasks) {
		if err := j.prepareBuckets(ctx); err != nil {
			return err
		}
	}
	if err := j.phase(ctx, "read", j.plan.Estimate.SourceCells, tasks); err != nil {
		return err
	}
	if err := j.checkRejects(); err != nil {
		return err
	}
	if err := j.mergeRuns(ctx); err != nil {
		return err
	}
	if err := j.reduce(ctx); err != nil || j.state.cut != nil {
		return err
	}
	splits, err := j.splits(ctx)
	if err != nil {
		return err
	}
	parts, err := j.divide(ctx, splits)
	if err != nil {
		return err
	}
	return j.state.journal.Append(ctx, entry{Cut: &cut{splits}, Parts: parts})
}
