package load

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/storage/journal"
)

// An entry is one step in a load's journal. Files are named by their ids.
type entry struct {
	Dir   string `json:"dir,omitempty"`
	Input []File `json:"input,omitempty"`
	// Token is a directory that the servers may hold files of ours in.
	Token string `json:"token,omitempty"`
	// Pieces stand in for the file Replaced.
	Replaced string `json:"replaced,omitempty"`
	Pieces   []File `json:"pieces,omitempty"`
	// Sent files may be offered to a server from now on. To has the region of each.
	Sent []string `json:"sent,omitempty"`
	To   []string `json:"to,omitempty"`
	// Loaded files are in the table. Region names their regions, between commas, if the replies came.
	Loaded []string `json:"loaded,omitempty"`
	Region string   `json:"region,omitempty"`
	// Untraced files are among the loaded ones, for want of any sign of them.
	Untraced []string `json:"untraced,omitempty"`
}

// A State is what a load's journal says has happened.
type State struct {
	// Input is what the load began with, in Dir.
	Dir   string
	Input []File
	// Cut counts the files that crossed a region's boundary.
	Cut int
	// Loaded counts the files that are in the table.
	Loaded int

	journal  *journal.Journal[entry]
	tokens   []string
	pending  map[string]File
	sent     map[string]bool
	sentTo   map[string]string
	untraced []string
}

// ReadState reads the journal of the load that works in dir.
func ReadState(ctx context.Context, dir storage.Path) (*State, error) {
	s := &State{pending: map[string]File{}, sent: map[string]bool{}, sentTo: map[string]string{}}
	s.journal = journal.New(dir.Join("journal"), s.apply)
	return s, s.journal.Replay(ctx)
}

func (s *State) apply(e *entry) {
	s.Dir = cmp.Or(s.Dir, e.Dir)
	s.Input = append(s.Input, e.Input...)
	if e.Token != "" {
		s.tokens = append(s.tokens, e.Token)
	}
	delete(s.pending, e.Replaced)
	if len(e.Pieces) > 1 {
		s.Cut++
	}
	for _, f := range slices.Concat(e.Input, e.Pieces) {
		s.pending[f.id()] = f
	}
	for i, id := range e.Sent {
		s.sent[id] = true
		if i < len(e.To) {
			s.sentTo[id] = e.To[i]
		}
	}
	for _, id := range e.Loaded {
		delete(s.pending, id)
	}
	s.Loaded += len(e.Loaded)
	s.untraced = append(s.untraced, e.Untraced...)
}

// Begun reports whether a load has begun, so that the table may hold some of it.
func (s *State) Begun() bool { return !s.journal.Empty() }

// pendingFiles returns the files that are not known to be in the table.
func (s *State) pendingFiles() []File {
	return slices.SortedFunc(maps.Values(s.pending), func(a, b File) int { return cmp.Compare(a.id(), b.id()) })
}

func ids(files []File) (ids []string) {
	for _, f := range files {
		ids = append(ids, f.id())
	}
	return ids
}

// Cells returns how many the files hold.
func Cells(files []File) (sum int64) {
	for _, f := range files {
		sum += f.Cells
	}
	return sum
}
