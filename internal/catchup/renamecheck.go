package catchup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/index/observer"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/table/source"
)

// takesName reports whether a cut-over ends with a change of names. The way back from one does.
func (s *syncer) takesName() bool { return s.spec.TakeName || s.state.Restores != "" }

func (s *syncer) keptName() (snapshot.TableName, error) {
	old := s.from.URL.Table
	text := cmp.Or(s.spec.KeepAs, s.state.Restores, old.Qualifier+"_old")
	if !strings.Contains(text, ":") {
		text = old.Namespace + ":" + text
	}
	name, err := snapshot.ParseTableName(text)
	if err != nil {
		return name, fault.Newf(fault.ErrUsage, "--keep-as: %w", err)
	}
	return name, hbase.RefuseSystem(name)
}

// checkRename refuses, long before the downtime, a change of names that could not be finished or would do harm.
func (s *syncer) checkRename(ctx context.Context) error {
	pairs := s.pairs()
	kept, err := s.keptName()
	switch {
	case err != nil:
		return err
	case !pairs[0].sameCluster():
		return fault.Newf(fault.ErrUsage, "--take-name is for two tables of one cluster; in another, migrate to the same name")
	case s.state.Settings.Key != "key" || s.state.Settings.MakesRows():
		return fault.Newf(fault.ErrUsage, "table %s has other keys than %s, so an application that goes by the old name would miss its rows; leave out --take-name", s.URL.Table, s.from.URL.Table)
	}
	if err := s.Client.CheckNamespace(ctx, kept.Namespace); err != nil {
		return err
	}
	for _, p := range pairs {
		if err := p.checkRename(ctx, kept); err != nil {
			return p.inPeer(err)
		}
	}
	return nil
}

func (p pair) checkRename(ctx context.Context, kept snapshot.TableName) error {
	if exists, err := p.new.Client.Exists(ctx, kept); err != nil {
		return err
	} else if exists {
		return fault.Newf(fault.ErrUsage, "table %s is to be kept as %s, which exists; drop that, or choose a name with --keep-as", p.old.URL.Table, kept)
	}
	regions := 0
	for _, table := range []*live.Table{p.old, p.new.Table} {
		settings, err := table.Settings(ctx)
		switch {
		case err != nil:
			return err
		case settings.Unread != nil:
			return fmt.Errorf("user %s may not see the %s of table %s, which a change of names would lose; have an administrator run this",
				table.Client.User(), strings.Join(settings.Unread, " and "), table.URL.Table)
		case len(observer.Attached(settings.Schema)) > 0:
			return fault.Newf(fault.ErrUnsupported, "the index observer knows table %s by its name; run `hshift index detach` first, and attach the indexes again afterwards", table.URL.Table)
		}
		takers, err := p.old.Takers(ctx, settings.Schema)
		if err != nil {
			return err
		}
		for _, peer := range takers {
			if p.peer == "" && live.FindPeer(p.named, peer.ID) == nil {
				return fmt.Errorf("replication peer %s takes table %s, and could not follow the change of names, since it has no copy of %s; migrate with --peer, or leave out --take-name",
					peer.ID, p.old.URL.Table, p.new.URL.Table)
			}
		}
		all, err := table.Client.Regions(ctx, table.URL.Table)
		if err != nil {
			return err
		}
		regions = max(regions, len(all))
	}
	// For a moment there are three tables, of which two are alike.
	return p.new.Named(kept).CheckQuotas(ctx, 1, regions, 0)
}

// renameOf returns the state that describes a change of names in which a table takes part, and the target whose state it is.
// The state is nil unless the change is unfinished, or has done away with this very table.
func renameOf(ctx context.Context, t *live.Target) (*State, *live.Target, error) {
	state, err := stateFile(t).Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	if state != nil && state.Rename != nil {
		if exists, err := t.Exists(ctx); err != nil || !exists || !state.Rename.Done {
			return state, t, err
		}
	}
	record, err := t.Record(ctx)
	if err != nil || record.Heir == "" {
		return nil, nil, err
	}
	name, err := snapshot.ParseTableName(record.Heir)
	if err == nil {
		t, err = t.Sibling(ctx, name)
	}
	if err == nil {
		state, err = stateFile(t).Read(ctx)
	}
	if err != nil || state == nil || state.Rename == nil || state.Rename.Done {
		return nil, nil, err
	}
	return state, t, nil
}

func errUnfinishedRename(r *Rename, heir *live.Target) error {
	name, _ := snapshot.ParseTableName(r.Name) // String made it
	return fmt.Errorf("table %s is in the middle of taking the name %s; `hshift sync %s %s --final --take-name` finishes that", heir.URL.Table, r.Name, heir.Named(name).URL, heir.URL)
}

// CheckSettled refuses to clean up after a table whose cells may be in nothing but hshift's snapshots. The table may be nil.
func CheckSettled(ctx context.Context, t *live.Target) error {
	if t == nil {
		return nil
	}
	state, heir, err := renameOf(ctx, t)
	if errors.Is(err, fault.ErrCorrupt) { // which only a clean-up removes
		return nil
	} else if err != nil || state == nil || state.Rename.Done {
		return err
	}
	return errUnfinishedRename(state.Rename, heir)
}

// resumeRename deals with a change of names that an earlier command has begun. It returns a result if that ends this command.
func (s *syncer) resumeRename(ctx context.Context) (*Result, error) {
	switch {
	case (s.spec.TakeName || s.spec.KeepAs != "") && !s.spec.Final:
		return nil, fault.Newf(fault.ErrUsage, "--take-name and --keep-as go with --final")
	case s.from == nil && len(s.spec.Copy)+len(s.spec.Allow) > 0:
		return nil, fault.Newf(fault.ErrUsage, "--copy-setting and --allow-difference need a live SOURCE, hbase://ZK/TABLE")
	}
	state, heir, err := renameOf(ctx, s.Target)
	if err != nil || state == nil {
		return nil, err
	}
	r := state.Rename
	mine := heir == s.Target && s.from != nil && s.from.URL.Table.String() == r.Name && s.from.SameCluster(s.Table)
	switch {
	case r.Done && (!mine || !s.spec.Final):
		return nil, fmt.Errorf("table %s has taken the name %s, whose old table is kept as %s", s.URL.Table, r.Name, r.Kept)
	case !mine:
		return nil, errUnfinishedRename(r, heir)
	}
	// This takes over from a command that is still running.
	if s.state, err = s.file.Read(ctx); err == nil {
		err = s.file.Write(ctx, s.state)
	}
	if err == nil && !r.Done {
		var undone bool
		if undone, err = s.goOnRenaming(ctx); undone && err == nil {
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	s.base = &source.Table{} // nothing is read
	s.tidyUp(ctx)
	s.Notef("an earlier command has compared the tables")
	result := &Result{Verdict: Go, Indexes: []string{}, WayBack: &WayBack{Exists: true}}
	if _, err := stateOfWayBack(state, nil, ""); err != nil {
		result.WayBack = &WayBack{Note: err.Error()}
	}
	s.describeHandover(result)
	return result, nil
}

func (s *syncer) goOnRenaming(ctx context.Context) (undone bool, err error) {
	if s.record, err = s.Record(ctx); err != nil {
		return false, err
	}
	pairs := []pair{{old: s.from, new: s.Target}}
	for _, site := range s.state.Rename.Sites[1:] {
		peer := cmp.Or(live.FindPeer(s.spec.Peers, site.Peer), live.FindPeer(s.record.Peers, site.Peer), &live.Peer{ID: site.Peer})
		there, err := s.At(ctx, *peer)
		if errors.Is(err, live.ErrNoPeer) { // so that a peer which is lost for good does not keep the table read-only
			s.state.Rename.Sites = slices.DeleteFunc(slices.Clone(s.state.Rename.Sites), func(other Site) bool { return other.Peer == site.Peer })
			continue
		} else if err != nil {
			return false, err
		}
		pairs = append(pairs, pair{peer: site.Peer, old: there.Named(s.from.URL.Table), new: there})
	}
	sites, err := s.renamers(pairs)
	if err != nil {
		return false, err
	}
	here, holder := sites[0], theNew
	if !here.Named {
		if holder, err = here.holder(ctx); err != nil {
			return false, err
		}
	}
	if holder == theOld {
		s.Notef("undoing the change of names that was interrupted, since table %s is still there", here.old.URL.Table)
		_ = here.kept.Clone(ctx, here.Old.Snapshot) // only to wait for one that is under way, which would else appear later
		failure := s.undoRename(ctx, here)
		if failure == nil {
			return true, nil
		}
		if holder, err = here.holder(ctx); err != nil || holder == theOld {
			return false, cmp.Or(err, failure)
		}
	}
	if !s.spec.Final {
		return false, errUnfinishedRename(s.state.Rename, s.Target)
	}
	s.Note("finishing the change of names that was interrupted")
	if !here.Named {
		err = here.replace(ctx)
	}
	if err == nil {
		err = s.finishRename(ctx, sites)
	}
	return false, s.errHalfNamed(err)
}

// describeHandover completes a result.
func (s *syncer) describeHandover(r *Result) {
	r.HandedOver = s.handed
	for _, c := range s.copies {
		r.Peers = append(r.Peers, c.peer.ID)
	}
	if done := s.state.Rename; done != nil && done.Done {
		kept, _ := snapshot.ParseTableName(done.Kept) // String made it
		r.Target, r.Kept = s.from.URL.String(), s.Named(kept).URL.String()
	}
}
