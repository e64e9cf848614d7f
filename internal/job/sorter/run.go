package sorter

import (
	"bytes"
	"sort"

	"github.com/hshift/hshift/internal/storage"
)

// A Run is a file that a RunWriter wrote, with the Stats that it returned.
type Run struct {
	Path storage.Path
	Stats
	// Piece is nil if the file is a whole run.
	Piece *Piece
	// Scattered, if set, holds the records in place of a file. All such runs that are read together share their Buckets.
	Scattered *Scattered
}

// A Piece says which part of a long run a file holds. In a list of files, the
// pieces of a run stand together and in order. They are read one after the
// other, and so count as one open file.
type Piece struct {
	Of    string `json:"of"` // names the run
	Start []byte `json:"start,omitempty"`
	Stop  []byte `json:"stop,omitempty"`
}

// Overlaps reports whether the file may hold keys in [start, stop). An empty stop is no bound.
func (p *Piece) Overlaps(start, stop []byte) bool {
	return p == nil || below(p.Start, stop) && below(start, p.Stop)
}

// Continues reports whether p belongs to the same run as the file before it.
func (p *Piece) Continues(before *Piece) bool { return p != nil && before != nil && p.Of == before.Of }

func below(key, stop []byte) bool { return len(stop) == 0 || bytes.Compare(key, stop) < 0 }

// pieces is the files of one run.
type pieces []Run

// byRun takes all scattered runs as one.
func byRun(files []Run) (runs []pieces) {
	all := Run{Scattered: new(Scattered)}
	start := 0
	for i, file := range files {
		if file.Scattered != nil {
			all.Scattered.join(file.Scattered)
			all.Weight, start = all.Weight+file.Weight, i+1
		} else if i+1 == len(files) || !files[i+1].Piece.Continues(file.Piece) {
			runs, start = append(runs, files[start:i+1]), i+1
		}
	}
	if all.Scattered.buckets != nil {
		runs = append(runs, pieces{all})
	}
	return runs
}

// holding returns the file in which key belongs.
func (p pieces) holding(key []byte) int {
	return sort.Search(len(p)-1, func(i int) bool { return bytes.Compare(p[i+1].Piece.Start, key) > 0 })
}

func (p pieces) weight() (sum int64) {
	for _, file := range p {
		sum += file.Weight
	}
	return sum
}

// An index is the marks of one file. Its memory serves one file after another.
type index struct {
	keys  []byte
	marks []mark
}

// firstFrom returns the number of the first mark at or after key.
func (x *index) firstFrom(key []byte) int {
	return sort.Search(len(x.marks), func(i int) bool { return bytes.Compare(x.marks[i].key, key) >= 0 })
}
