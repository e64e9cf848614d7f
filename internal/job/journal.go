package job

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"
	"time"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
)

// ErrFenced means that another process has taken the job over, or removed it.
var ErrFenced = errors.New("another hshift has taken over or removed this job, so this one stops")

// An entry is one file of the journal. One with nothing but its link and time
// announces a new driver.
type entry struct {
	// Prev is the last entry that the writer knew. Any between the two were
	// incomplete when it looked, and never count.
	Prev link  `json:"prev"`
	Time int64 `json:"time"`

	Plan    string    `json:"plan,omitempty"`
	Forget  []string  `json:"forget,omitempty"` // tasks whose files are gone
	Results []*Result `json:"results,omitempty"`
	Cut     *cut      `json:"cut,omitempty"`
	Publish bool      `json:"publish,omitempty"`
}

type link struct {
	Number   int    `json:"number"`
	Checksum uint32 `json:"checksum"`
}

type cut struct {
	Splits [][]byte `json:"splits"`
}

// A journal is a chain of numbered files, and the state that they add up to.
// It needs no append, rename or listing, so it works on any file system.
type journal struct {
	dir  storage.Path
	last link
	next int
	state
}

func newJournal(target storage.Path) *journal {
	return &journal{dir: target.Join(source.JobDir, "journal"), next: 1, state: state{results: map[string]*Result{}}}
}

func (j *journal) path(number int) storage.Path { return j.dir.Join(fmt.Sprintf("%08d", number)) }

func (j *journal) empty() bool { return j.planID == "" }

func readJournal(ctx context.Context, target storage.Path) (*journal, error) {
	j := newJournal(target)
	entries := map[link]*entry{}
	for ; ; j.next++ {
		line, err := j.path(j.next).ReadFile(ctx, MaxLineSize)
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		e := new(entry)
		if err := unseal("journal", line, e); errors.Is(err, fault.ErrCorrupt) {
			continue // a crash cut it short, unless a later entry links to it
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", j.path(j.next), err)
		}
		j.last = link{j.next, crc32.ChecksumIEEE(line)}
		entries[j.last] = e
	}
	var chain []*entry
	for at := j.last; at.Number > 0; at = chain[len(chain)-1].Prev {
		e := entries[at]
		if e == nil || e.Prev.Number >= at.Number || slices.Contains(e.Results, nil) {
			return nil, fault.Newf(fault.ErrCorrupt, "the job's journal is damaged at %s; remove %s and start again", j.path(at.Number), target)
		}
		chain = append(chain, e)
	}
	for _, e := range slices.Backward(chain) {
		j.apply(e)
	}
	return j, nil
}

// append stores e and applies it, or returns ErrFenced.
func (j *journal) append(ctx context.Context, e entry) error {
	if err := j.checkStillThere(ctx); err != nil {
		return err
	}
	e.Prev, e.Time = j.last, time.Now().UnixMilli()
	line := seal("journal", e)
	if err := j.path(j.next).WriteFile(ctx, line); errors.Is(err, fs.ErrExist) {
		return ErrFenced
	} else if err != nil {
		return err
	}
	j.last = link{j.next, crc32.ChecksumIEEE(line)}
	j.next++
	j.apply(&e)
	return nil
}

// checkStillThere notices a job that was cleaned away, which frees the next number.
func (j *journal) checkStillThere(ctx context.Context) error {
	if j.last.Number == 0 {
		return nil
	}
	line, err := j.path(j.last.Number).ReadFile(ctx, MaxLineSize)
	if errors.Is(err, fs.ErrNotExist) || err == nil && crc32.ChecksumIEEE(line) != j.last.Checksum {
		return ErrFenced
	}
	return err
}

// fenced reports whether the journal is known to have passed into other hands.
func (j *journal) fenced(ctx context.Context) bool {
	taken, _ := j.path(j.next).Exists(ctx)
	return taken || errors.Is(j.checkStillThere(ctx), ErrFenced)
}

// clear removes entries that add up to no job, so that a new one can begin.
func (j *journal) clear(ctx context.Context) error {
	if entries, err := j.dir.List(ctx); err != nil || len(entries) == 0 {
		return err
	}
	return j.dir.Remove(ctx)
}
