package catchup

import (
	"context"
	"fmt"

	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
)

// A Standing says how far a live table could stand in for its source, its cells aside. Its JSON fields are promised.
type Standing struct {
	// Compared says that the source's settings could be read, and Differences lists those that the table does not share.
	Compared    bool              `json:"compared"`
	Differences []live.Difference `json:"differences"`
	// Held says what the table gets only at the cut-over.
	Held  string   `json:"held,omitempty"`
	Peers []string `json:"peers,omitempty"`
	// Rename is set while the table takes part in a change of names, and once it has given its own up.
	Rename *RenameStatus `json:"rename,omitempty"`
}

// A RenameStatus says where two tables' cells are. Its JSON fields are promised.
type RenameStatus struct {
	Name string `json:"name"`
	Done bool   `json:"done"`
	// Old and New each list tables and snapshots, any of which has all cells.
	Old []Place `json:"old"`
	New []Place `json:"new"`
	// Remedy says how to finish it.
	Remedy string `json:"-"`
}

// A Place is a table or a snapshot, on a peer if that is not empty.
type Place struct {
	Peer     string `json:"peer,omitempty"`
	Table    string `json:"table,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
}

// StandingOf returns nil for a table that is nil, or has no live source. It changes nothing.
func StandingOf(ctx context.Context, session *endpoint.Session, t *live.Target, sourceConf string) (*Standing, error) {
	if t == nil {
		return nil, nil
	}
	standing := &Standing{Differences: []live.Difference{}}
	if state, heir, err := renameOf(ctx, t); err != nil {
		return nil, err
	} else if state != nil {
		standing.Rename, err = describeRename(ctx, state.Rename, heir)
		return standing, err
	}
	state, err := stateToCompare(ctx, t)
	if err != nil || state == nil || state.Settings.Live == "" {
		return nil, err
	}
	// A table or a cluster that is gone must not hide the rest of the status.
	if err := standing.compare(ctx, session, t, state, sourceConf); err != nil && ctx.Err() == nil {
		t.Notef("the settings are not compared with the source's: %v", err)
	}
	return standing, ctx.Err()
}

// stateToCompare returns the table's state, or the one that its first sync would have.
func stateToCompare(ctx context.Context, t *live.Target) (*State, error) {
	plan, err := job.PlanIn(ctx, t.JobDir())
	if err != nil {
		return nil, err
	}
	state, err := stateFile(t).Read(ctx)
	if err != nil || plan == nil {
		if state != nil && state.isGone() {
			return nil, err
		}
		return state, err
	}
	if done, err := t.Migrated(ctx); err != nil || !done || plan.Settings.Index != nil || plan.Settings.Groups() {
		return nil, err
	}
	if state == nil || state.Job != plan.ID {
		state = &State{Settings: plan.Settings}
	}
	return state, state.choose(plan)
}

func (s *Standing) compare(ctx context.Context, session *endpoint.Session, t *live.Target, state *State, sourceConf string) error {
	schema, err := t.Client.Schema(ctx, t.URL.Table)
	if err != nil {
		return err
	}
	s.Held = live.Withheld(schema.Released(), schema)
	record, err := t.Record(ctx)
	if err != nil {
		return err
	}
	from, err := session.Live(ctx, endpoint.Parse(state.Settings.Live), sourceConf)
	if err != nil {
		return err
	}
	pairs := []pair{{old: from, new: t, named: record.Peers}}
	for _, p := range record.Peers {
		if s.Peers = append(s.Peers, p.ID); p.ConfDir != live.NoCluster {
			there, err := t.At(ctx, p)
			if err != nil {
				return err
			}
			pairs = append(pairs, pair{peer: p.ID, old: there.Named(from.URL.Table), new: there})
		}
	}
	for i := range pairs {
		pairs[i].takesName, pairs[i].oldHasNoName = state.Restores != "", state.Former != ""
	}
	found, err := state.differences(ctx, pairs)
	s.Differences, s.Compared = append(s.Differences, found...), err == nil
	return err
}

func describeRename(ctx context.Context, r *Rename, heir *live.Target) (*RenameStatus, error) {
	status := &RenameStatus{Name: r.Name, Done: r.Done}
	if r.Done {
		status.Old, status.New = []Place{{Table: r.Kept}}, []Place{{Table: r.Name}}
		return status, nil
	}
	status.Remedy = errUnfinishedRename(r, heir).Error()
	name, err := snapshot.ParseTableName(r.Name)
	if err != nil {
		return nil, fmt.Errorf("the state of sync names no table: %w", err)
	}
	here, holder := renamer{pair: pair{old: heir.Named(name), new: heir}, Site: &r.Sites[0]}, theNew
	if !here.Named {
		holder, _ = here.lookAtName(ctx) // the snapshots are there whatever has the name
	}
	switch holder {
	case theOld:
		status.Old = append(status.Old, Place{Table: r.Name})
	case theNew:
		status.Old = append(status.Old, Place{Table: r.Kept})
	}
	if here.Named { // and it may have more by now
		status.New = append(status.New, Place{Table: r.Name})
	} else {
		status.New = append(status.New, Place{Table: heir.URL.Table.String()}, Place{Snapshot: here.New.Snapshot})
	}
	status.Old = append(status.Old, Place{Snapshot: here.Old.Snapshot})
	for _, site := range r.Sites[1:] {
		switch {
		case site.Named:
			status.Old, status.New = append(status.Old, Place{Peer: site.Peer, Table: r.Kept}), append(status.New, Place{Peer: site.Peer, Table: r.Name})
		case holder == theOld:
			status.Old = append(status.Old, Place{Peer: site.Peer, Table: r.Name})
			fallthrough
		default:
			status.New = append(status.New, Place{Peer: site.Peer, Table: heir.URL.Table.String()})
		}
	}
	return status, nil
}
