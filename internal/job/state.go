package job

import (
	"maps"
	"slices"

	"github.com/hshift/hshift/internal/journal"
	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/target"
)

// An entry is one step in a job's journal. An empty one announces a new driver.
type entry struct {
	Plan    string   `json:"plan,omitempty"`
	Forget  []string `json:"forget,omitempty"` // tasks whose files are gone
	Results []Result `json:"results,omitempty"`
	Cut     *cut     `json:"cut,omitempty"`
}

type cut struct {
	Splits [][]byte `json:"splits"`
}

// state is what a job's journal says has happened.
type state struct {
	journal *journal.Journal[entry]
	planID  string
	results map[string]*Result // the winner of each task
	cut     *cut
}

func newState(target storage.Path) *state {
	s := &state{results: map[string]*Result{}}
	s.journal = journal.New(target.Join(source.JobDir, "journal"), s.apply)
	return s
}

func (s *state) apply(e *entry) {
	if e.Plan != "" {
		s.planID = e.Plan
	}
	for _, id := range e.Forget {
		delete(s.results, id)
	}
	for _, r := range e.Results {
		if s.results[r.Task] == nil {
			s.results[r.Task] = &r
		}
	}
	if e.Cut != nil {
		s.cut = e.Cut
	}
}

// of returns the results of one kind of task, in the order of the tasks.
func (s *state) of(kind Kind) []*Result {
	var results []*Result
	for _, id := range slices.Sorted(maps.Keys(s.results)) {
		if r := s.results[id]; r.Kind == kind {
			results = append(results, r)
		}
	}
	return results
}

// runs returns the runs that hold every record once: those made and not merged since.
func (s *state) runs() []Run {
	var runs []Run
	merged := map[string]bool{}
	for _, r := range slices.Concat(s.of(Read), s.of(Merge)) {
		runs = append(runs, r.Runs...)
		for _, name := range r.Merged {
			merged[name] = true
		}
	}
	return slices.DeleteFunc(runs, func(r Run) bool { return merged[r.Name] })
}

// regions returns the target's regions, with the files written so far.
func (s *state) regions() []target.Region {
	if s.cut == nil {
		return nil
	}
	regions := make([]target.Region, len(s.cut.Splits)+1)
	for i := range regions {
		if i > 0 {
			regions[i].Start = s.cut.Splits[i-1]
		}
		if r := s.results[taskID(Write, i)]; r != nil {
			regions[i].Files = r.Files
		}
	}
	return regions
}

func (s *state) ledger() (l Ledger) {
	for _, r := range s.results {
		l.add(r.Ledger)
	}
	return l
}
