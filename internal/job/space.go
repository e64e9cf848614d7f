package job

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/words"
)

// Claims are the space that the tables which a command has checked, and not yet written, will take. The key is a target.
type Claims map[string]claim

type claim struct {
	volume string
	bytes  int64
}

// A need is what must fit on one volume.
type need struct {
	dir                    storage.Path
	free                   int64
	table, scratch, others int64
}

// scratchBytes returns the scratch space that the job needs with its present memory.
func (j *Job) scratchBytes() int64 {
	if j.worker.memory.holdsRuns {
		return 0
	}
	return j.plan.Estimate.ScratchBytes
}

// checkSpace refuses a job that plainly will not fit, warns of one that may not, and enters its table among the Claims.
func (j *Job) checkSpace(ctx context.Context) error {
	o, needs := j.options, map[string]*need{}
	on := func(dir storage.Path) (string, error) {
		space, err := dir.Free(ctx)
		if err == nil && needs[space.Volume] == nil {
			needs[space.Volume] = &need{dir: dir, free: space.Bytes}
		}
		return space.Volume, err
	}
	own, err := on(o.Target)
	if err != nil {
		return err
	}
	needs[own].table = j.plan.Estimate.TargetBytes
	for _, sorting := range j.sortingTogether() {
		volume, err := on(sorting.worker.scratch.Parent())
		if err != nil {
			return err
		}
		needs[volume].scratch += sorting.scratchBytes()
	}
	for target, other := range o.Claims {
		if n := needs[other.volume]; n != nil && target != o.Target.String() {
			n.others += other.bytes
		}
	}
	for _, volume := range slices.Sorted(maps.Keys(needs)) {
		if err := needs[volume].check(o.Observer); err != nil {
			return err
		}
	}
	if o.Claims != nil {
		o.Claims[o.Target.String()] = claim{own, needs[own].table}
	}
	return nil
}

// sortingTogether returns the job and those of its group that will write scratch files at the same time.
func (j *Job) sortingTogether() []*Job {
	jobs := []*Job{j}
	if g := j.options.Group; g != nil {
		jobs = slices.DeleteFunc(slices.Clone(g.jobs), func(j *Job) bool { return !j.state.journal.Empty() })
	}
	return slices.DeleteFunc(jobs, func(j *Job) bool { return j.scratchBytes() == 0 })
}

func (n *need) check(observer Observer) error {
	total := n.table + n.scratch + n.others
	if n.free >= total+total/4 {
		return nil
	}
	var parts []string
	remedy := "choose another target"
	if n.table > 0 {
		parts = append(parts, "the table")
	}
	if n.scratch > 0 {
		parts, remedy = append(parts, "scratch files"), "put the scratch files elsewhere with --scratch"
	}
	if n.others > 0 {
		parts = append(parts, "this command's other tables")
	}
	finding := fmt.Sprintf("%s has %s free, and needs about %s for %s", n.dir, words.Size(n.free), words.Size(total), strings.Join(parts, " and "))
	if n.free < total-total/4 {
		return fmt.Errorf("%s; free some space, or %s", finding, remedy)
	}
	observer.Note("space is tight: " + finding)
	return nil
}
