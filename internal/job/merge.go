package job

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hshift/hshift/internal/job/sorter"
	"github.com/hshift/hshift/internal/storage"
)

const (
	// maxPiece is the most weight that a Merge task takes: about a minute's work.
	maxPiece = 4 << 30
	// A round has at most so many tasks before they grow to that size, since each opens all of its runs.
	smallPieces = 1024
)

// A merge makes one run of several. Each key range between its splits is a
// task, which writes one piece of the new run. So no task is long, and a round
// opens files in proportion to its tasks.
type merge struct {
	ID     string   `json:"id"`
	Inputs []string `json:"inputs"` // the names of runs
	Splits [][]byte `json:"splits,omitempty"`
	// Reduces marks the last merge of a job that groups.
	Reduces bool `json:"reduces,omitempty"`
}

func (m *merge) kind() Kind {
	if m.Reduces {
		return Reduce
	}
	return Merge
}

// contentID returns an ID that only a merge of the same work shares.
func (m *merge) contentID() string {
	sum := sha256.Sum256(fmt.Append(nil, m.Inputs, m.Splits))
	return fmt.Sprintf("%s-%x", m.kind(), sum[:8])
}

func (m *merge) taskID(piece int) string { return fmt.Sprintf("%s-%05d", m.ID, piece) }

// run returns the name of the run that the file is, or is a piece of.
func (r Run) run() string {
	if r.Piece != nil {
		return r.Piece.Of
	}
	return r.Name
}

func weight(runs []Run) (sum int64) {
	for _, r := range runs {
		sum += r.Weight
	}
	return sum
}

func byRun(files []Run) map[string][]Run {
	runs := map[string][]Run{}
	for _, f := range files {
		runs[f.run()] = append(runs[f.run()], f)
	}
	return runs
}

// overlapping returns the files that may hold keys in [start, stop).
func overlapping(files []Run, start, stop []byte) (needed []Run) {
	for _, f := range files {
		if f.Piece.Overlaps(start, stop) {
			needed = append(needed, f)
		}
	}
	return needed
}

// pieces returns what a merge has written so far, in order, and whether that is all.
func (s *state) pieces(m *merge) (files []Run, whole bool) {
	for i := range len(m.Splits) + 1 {
		if r := s.results[m.taskID(i)]; r != nil {
			files = append(files, r.Runs...)
		}
	}
	return files, len(files) > len(m.Splits)
}

// openMerges returns the merges that lack a piece.
func (s *state) openMerges() []*merge {
	return slices.DeleteFunc(slices.Clone(s.merges), func(m *merge) bool {
		_, whole := s.pieces(m)
		return whole
	})
}

// mergeRuns merges, a round at a time, until a task can read all runs at once.
func (j *Job) mergeRuns(ctx context.Context) error {
	j.worker.memory.dropBuffers()
	sorted := 0
	for _, r := range j.state.of(Read) {
		sorted += len(r.Runs)
	}
	for {
		files := j.state.runs()
		// With the square root as fan-in, one round is enough.
		fanIn := j.worker.memory.fanIn(files, max(usualFanIn, int(math.Sqrt(float64(sorted)))+1))
		if err := j.planRound(ctx, files, fanIn); err != nil {
			return err
		}
		open := j.state.openMerges()
		if len(open) == 0 {
			return nil
		}
		if err := j.runRound(ctx, open, byRun(files)); err != nil {
			return err
		}
	}
}

// planRound journals the next merges, unless an earlier driver left some that this one has the memory for.
func (j *Job) planRound(ctx context.Context, files []Run, fanIn int) error {
	var e entry
	open := j.state.openMerges()
	if len(open) > 0 && !slices.ContainsFunc(open, func(m *merge) bool { return len(m.Inputs) > fanIn }) {
		return nil
	}
	for _, m := range open {
		e.Forget = append(e.Forget, m.ID)
	}
	runs := byRun(files)
	piece := min(max(2*j.options.Memory, weight(files)/smallPieces), maxPiece)
	for _, group := range sorter.MergeGroups(bundles(files), fanIn, j.options.Workers) {
		m := new(merge)
		for _, r := range group {
			m.Inputs = append(m.Inputs, r.Name)
		}
		var err error
		if m.Splits, err = j.cutRoughly(ctx, m.files(runs), piece); err != nil {
			return err
		}
		m.ID = m.contentID()
		e.Merges = append(e.Merges, m)
	}
	if len(e.Merges)+len(e.Forget) == 0 {
		return nil
	}
	return j.state.journal.Append(ctx, e)
}

// bundles returns the names and sizes of runs, with those of one Read task together.
func bundles(files []Run) (all [][]Run) {
	task := func(r Run) string { return r.Name[:strings.LastIndexByte(r.Name, '-')+1] }
	for i, f := range files {
		run, n := Run{Name: f.run(), Stats: f.Stats}, len(all)-1
		switch {
		case i > 0 && f.Piece.Continues(files[i-1].Piece):
			all[n][0].Size += f.Size
		case i > 0 && f.Piece == nil && task(f) == task(files[i-1]):
			all[n] = append(all[n], run)
		default:
			all = append(all, []Run{run})
		}
	}
	return all
}

func (m *merge) files(runs map[string][]Run) (files []Run) {
	for _, name := range m.Inputs {
		files = append(files, runs[name]...)
	}
	return files
}

// cutRoughly returns the keys that divide runs into ranges of about the given weight, or less.
func (j *Job) cutRoughly(ctx context.Context, files []Run, size int64) ([][]byte, error) {
	ranges := int((weight(files) + size - 1) / size)
	if ranges < 2 {
		return nil, nil
	}
	var cutter sorter.Cutter
	defer cutter.Close()
	if err := cutter.Open(ctx, j.worker.locate(files)); err != nil {
		return nil, err
	}
	cutter.Tolerance = 0.25
	return cutter.Cut(nil, nil, ranges)
}

// runRound removes the inputs of each merge as soon as it is whole, so that scratch space does not double.
func (j *Job) runRound(ctx context.Context, merges []*merge, runs map[string][]Run) error {
	var tasks []Task
	var total int64
	inputs := map[*merge][]Run{}
	for _, m := range merges {
		inputs[m] = m.files(runs)
		total += weight(inputs[m])
		for i, rows := range rangesBetween(m.Splits) {
			tasks = append(tasks, Task{ID: m.taskID(i), Kind: m.kind(), Range: rows, Runs: inputs[m], Into: m.ID})
		}
	}
	defer func() { j.recorded = nil }()
	j.recorded = func() error {
		for m, files := range inputs {
			if _, whole := j.state.pieces(m); !whole {
				continue
			}
			if err := j.worker.removeRuns(ctx, files); err != nil {
				return err
			}
			delete(inputs, m)
		}
		return nil
	}
	return j.phase(ctx, string(merges[0].kind()), j.plan.cellsIn(total), tasks)
}

// removeRuns is removeRun for many, which an object store takes in one request.
func (w *Worker) removeRuns(ctx context.Context, runs []Run) error {
	paths := make([]storage.Path, len(runs))
	for i, r := range runs {
		paths[i] = w.runPath(r)
		w.memory.release(r)
	}
	return storage.RemoveFiles(ctx, paths)
}

// merge writes the task's key range of its runs as one piece.
func (a *attempt) merge(ctx context.Context) error {
	merger, giveBack := a.memory.merger()
	defer giveBack()
	defer merger.Close()
	t := a.task
	if err := merger.Open(ctx, a.locate(t.Runs), t.Start, t.Stop); err != nil {
		return err
	}
	// Nothing says how much a Reduce task will make, so no room can be kept for it.
	inMemory := t.IsAll() && t.Kind == Merge
	var size int64
	for _, r := range t.Runs {
		inMemory = inMemory && r.InMemory
		size += r.Size
	}
	err := a.writeRun(ctx, inMemory && a.memory.reserve(size), new(sorter.RunWriter), func(w *sorter.RunWriter) error {
		if t.Kind == Reduce {
			return a.reduceInto(ctx, w, merger)
		}
		return w.Copy(merger, func(weight int64) { a.report(a.plan.cellsIn(weight)) })
	})
	if err == nil {
		a.result.Runs[0].Piece = &sorter.Piece{Of: t.Into, Start: t.Start, Stop: t.Stop}
	}
	return err
}
