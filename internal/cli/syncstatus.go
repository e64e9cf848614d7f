package cli

import (
	"context"
	"fmt"
	"io"
	"path"
)

// syncStatus is what status says of a table that sync has worked on.
type syncStatus struct {
	Rounds   int      `json:"rounds"`
	Key      string   `json:"key"`
	Snapshot string   `json:"snapshot"`
	Taken    int64    `json:"taken"`
	Indexes  []string `json:"indexes"`
	// Unfinished says that a round is running, or was interrupted.
	Unfinished bool `json:"unfinished"`
	CutOver    bool `json:"cut_over"`

	source string // the live one, if any
}

// syncStatus returns nil if there has been no sync.
func (p place) syncStatus(ctx context.Context) (*syncStatus, error) {
	if p.live == nil {
		return nil, nil
	}
	state, err := p.live.SyncState(ctx)
	if state == nil {
		return nil, err
	}
	return &syncStatus{
		Rounds: state.Rounds, Key: state.Settings.Key, Snapshot: state.Base.Snapshot, Taken: state.Base.Taken,
		Indexes: append([]string{}, state.Indexes...), Unfinished: state.Pending != nil, CutOver: state.CutOver != nil,
		source: state.Settings.Live,
	}, nil
}

func (s *syncStatus) print(w io.Writer) {
	fmt.Fprintf(w, "After %s of sync, the table reflects snapshot %s of %s, under the key %s.\n",
		plural(s.Rounds, "round"), path.Base(s.Snapshot), formatInstant(s.Taken), s.Key)
	for _, location := range s.Indexes {
		fmt.Fprintf(w, "Index %s follows.\n", location)
	}
	if s.Unfinished {
		fmt.Fprintln(w, "The next round is unfinished. If it is not running, `hshift sync` finishes it.")
	}
	if s.CutOver {
		fmt.Fprintln(w, "It has been cut over to.")
	}
}
