package catchup

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/hshift/hshift/internal/catchup/delta"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/storage/journal"
)

// A State says what a table reflects of its source.
type State struct {
	// Job is the id of the table's job when the state was made, if it had one.
	Job      string       `json:"job,omitempty"`
	Settings job.Settings `json:"settings"`
	ZstdForm string       `json:"zstd_form,omitempty"`
	// Table names the source. Root is that of its cluster, once that is known.
	Table   string   `json:"table"`
	Root    string   `json:"root,omitempty"`
	Indexes []string `json:"indexes,omitempty"`

	// Shared says that other tables were built from the job's snapshot too, so that it must stay.
	Shared bool `json:"shared,omitempty"`

	Rounds int    `json:"rounds"`
	Base   Moment `json:"base"`
	// Pending is where a round leads that has passed its checks, and may have changed the table in part.
	Pending *Moment `json:"pending,omitempty"`
	// GivenUp is where earlier rounds led that were refused half way. Pending puts right what they changed.
	GivenUp []Moment `json:"given_up,omitempty"`
	// Markers includes those that unfinished rounds may have sent.
	Markers delta.Markers `json:"markers,omitempty"`
	// Doubtful says that a row of the source has been met which may change with its neighbours: see source.Table.Doubtful.
	Doubtful bool `json:"doubtful,omitempty"`
	// Baseline is the last comparison, if it found the tables equal.
	Baseline *Baseline `json:"baseline,omitempty"`

	// CutOver is the table's own snapshot at the go, from which the way back begins.
	CutOver *Moment `json:"cut_over,omitempty"`
	// Reverses is the snapshot of the source's cut-over, if this is the way back from that.
	Reverses string `json:"reverses,omitempty"`
	// Inverts is the expression that made the source's keys, if the key of Settings undoes it.
	Inverts string `json:"inverts,omitempty"`

	// Epoch is new whenever the table has had to prove equal to its base. Its copies on peers must then do so too.
	Epoch string `json:"epoch,omitempty"`
	// Holds says that every region of the table has been reopened without its coprocessors.
	Holds bool `json:"holds,omitempty"`
	// Chosen names the settings and groups in which the migration was to differ from its source,
	// and Allowed has the keys of the differences that the user has allowed since.
	Chosen  []string `json:"chosen,omitempty"`
	Allowed []string `json:"allowed,omitempty"`
	// Rename is the change of names that is under way, or has done away with the table.
	Rename *Rename `json:"rename,omitempty"`
	// Former is the name that the table had before it took its source's. Restores is the source's Former, on the way back.
	Former   string `json:"former,omitempty"`
	Restores string `json:"restores,omitempty"`
}

// choose fills in what the user has chosen, which a state of an earlier version lacks. The plan may be nil.
func (s *State) choose(plan *job.Plan) (err error) {
	if plan != nil && s.Chosen == nil && s.Reverses == "" && plan.Schema != nil {
		s.Chosen, err = plan.Chosen()
	}
	return err
}

// isGone reports whether a change of names has done away with the table. Another may have been given its name since.
func (s *State) isGone() bool { return s.Rename != nil && s.Rename.Done }

// A Baseline is a snapshot of each table, which were equal as of the source's
// instant. They are kept, so that the next comparison need read only what has changed.
type Baseline struct {
	Source Moment `json:"source"`
	Target Moment `json:"target"`
	// Whole is the comparison of the whole tables on which this one rests.
	Whole Comparison `json:"whole"`
}

// needs reports whether the state names a snapshot, of either table.
func (s *State) needs(name string) bool {
	moments := append([]Moment{s.Base}, s.GivenUp...)
	for _, m := range []*Moment{s.Pending, s.CutOver} {
		if m != nil {
			moments = append(moments, *m)
		}
	}
	if s.Baseline != nil {
		moments = append(moments, s.Baseline.Source, s.Baseline.Target)
	}
	if r := s.Rename; r != nil && !r.Done && (name == r.Sites[0].Old.Snapshot || name == r.Sites[0].New.Snapshot) {
		return true
	}
	return slices.ContainsFunc(moments, func(m Moment) bool { return m.name() == name })
}

// A Moment is a snapshot as of an instant.
type Moment struct {
	Snapshot string `json:"snapshot"`
	// Fingerprint is empty for a round's own snapshot, whose name nothing else ever gets.
	Fingerprint string `json:"fingerprint,omitempty"`
	Taken       int64  `json:"taken"`
	AsOf        int64  `json:"as_of"`
	Expires     int64  `json:"expires,omitempty"` // see delta.Delta
}

func (m Moment) name() string { return path.Base(m.Snapshot) }

func stateFile(t *live.Target) *journal.Latest[State] {
	return &journal.Latest[State]{Dir: t.SyncStateDir(), Kind: "sync"}
}

// lease is for how long a look at the state entitles a process to send. Whoever
// takes an unfinished round over waits for longer than that.
const lease = 2 * time.Second

// guard returns nil if the state was ours a moment ago, also to a process that is suspended while it looks.
func (s *syncer) guard(ctx context.Context) error {
	for range 10 {
		began := time.Now()
		// Only the wall clock goes on while the machine sleeps.
		if err := s.file.CheckOwner(ctx); err != nil || max(time.Since(began), time.Since(began.Round(0))) < lease {
			return err
		}
	}
	return fmt.Errorf("listing %s keeps taking more than %s, so a second sync could go unnoticed; check the file system's health", s.file.Dir, lease)
}

// A Status is what is shown of a table that sync has worked on. Its JSON fields are promised.
type Status struct {
	Rounds   int      `json:"rounds"`
	Key      string   `json:"key"`
	Snapshot string   `json:"snapshot"`
	Taken    int64    `json:"taken"`
	Indexes  []string `json:"indexes"`
	// Unfinished says that a round is running, or was interrupted.
	Unfinished bool `json:"unfinished"`
	CutOver    bool `json:"cut_over"`
	// CutOverAt is when the table was last compared, inside the downtime.
	CutOverAt int64 `json:"cut_over_at,omitempty"`
	// Source is the live one, if any.
	Source string `json:"source,omitempty"`
	// Former is the name that the table had before it took its source's.
	Former string `json:"former_name,omitempty"`
}

// IndexesOf lists those that the next round will keep up to date.
func IndexesOf(ctx context.Context, t *live.Target) ([]string, error) {
	switch synced, err := StatusOf(ctx, t); {
	case err != nil:
		return nil, err
	case synced != nil:
		return synced.Indexes, nil
	}
	others, err := t.ReadOtherOutputs(ctx)
	return others.Indexes, err
}

// StatusOf returns nil if there has been no sync, as for a table that is nil.
func StatusOf(ctx context.Context, t *live.Target) (*Status, error) {
	if t == nil {
		return nil, nil
	}
	state, err := stateFile(t).Read(ctx)
	if state == nil || state.isGone() {
		return nil, err
	}
	var cutOverAt int64
	if state.CutOver != nil {
		cutOverAt = state.CutOver.Taken
	}
	return &Status{
		Rounds: state.Rounds, Key: state.Settings.Key, Snapshot: state.Base.Snapshot, Taken: state.Base.Taken,
		Indexes: append([]string{}, state.Indexes...), Unfinished: state.Pending != nil, CutOver: state.CutOver != nil, Source: state.Settings.Live,
		Former: state.Former, CutOverAt: cutOverAt,
	}, nil
}
