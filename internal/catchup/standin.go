package catchup

import (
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
	"github.com/hshift/hshift/internal/rows/transform"
)

// A Handover is the part of a Spec that concerns all but the cells.
type Handover struct {
	// Copy names settings that the target is to take from the source now, and Allow those in which the two may differ.
	Copy, Allow []string
	// ForgetPeers are the ids of peers whose copies are to follow no longer.
	ForgetPeers []string
	// Upstream has the configuration of each cluster that replicates into the source's, or live.NoCluster.
	Upstream []string
	// TakeName has a cut-over give the target the source's name, and keep the source as KeepAs.
	TakeName bool
	KeepAs   string
}

// HandedOver is the part of a Result that concerns all but the cells. Its JSON fields are promised.
type HandedOver struct {
	// Peers are the ids of the replication peers whose copies have followed.
	Peers []string `json:"peers,omitempty"`
	// Differences are those in settings, chosen or not. Only a cut-over looks for them.
	Differences []live.Difference `json:"differences,omitempty"`
	// Kept is where the old table is, once the target has taken its name.
	Kept string `json:"kept,omitempty"`
	// AbsentSeconds is for how long no table answered to the name. It is 0 if an earlier command took it away.
	AbsentSeconds float64 `json:"absent_seconds,omitempty"`
}

// standIn is what a syncer knows beyond the cells of its two tables.
type standIn struct {
	record live.Record
	copies []*peerCopy
	// isCopy says that this syncer is one of another's copies.
	isCopy bool
	handed HandedOver
}

// A pair is an old table and the new one, in the clusters that were named or in a peer's.
type pair struct {
	peer string
	old  *live.Table
	new  *live.Target
	// named are the peers that have a copy of the new table.
	named []live.Peer
	// takesName says that peers will know the new table by the old one's name.
	takesName bool
	// oldHasNoName says that it has, so that they knew the old table by the new one's.
	oldHasNoName bool
}

func (p pair) sameCluster() bool { return p.old.SameCluster(p.new.Table) }

func (s *syncer) pairs() []pair {
	pairs := []pair{{old: s.from, new: s.Target, named: s.record.Peers, takesName: s.takesName()}}
	for _, c := range s.copies {
		pairs = append(pairs, pair{peer: c.peer.ID, old: c.Named(s.from.URL.Table), new: c.Target, takesName: s.takesName()})
	}
	return pairs
}

// differences holds the settings of each new table against those that its old one has now.
func (state *State) differences(ctx context.Context, pairs []pair) (all []live.Difference, err error) {
	for _, p := range pairs {
		found, err := state.differencesOf(ctx, p)
		if p.peer != "" && errors.Is(err, hbase.ErrNoTable) && !pairs[0].sameCluster() {
			continue // the old table never was there
		} else if err != nil {
			return nil, err
		}
		for _, d := range found {
			d.Peer = p.peer
			d.Chosen = d.NamedIn(state.Chosen) || slices.Contains(state.Allowed, d.Key())
			all = append(all, d)
		}
	}
	return all, nil
}

func (state *State) differencesOf(ctx context.Context, p pair) ([]live.Difference, error) {
	want, err := p.old.Settings(ctx)
	if err != nil {
		return nil, err
	}
	have, err := p.new.Settings(ctx)
	if err == nil {
		err = p.addFeeds(ctx, want, have)
	}
	if err == nil && state.Reverses == "" {
		want.Schema, err = state.Settings.SchemaFrom(want.Schema, transform.Functions{}, false)
	}
	if err != nil {
		return nil, err
	}
	// On the way back, the old table has what suits its key. The new one may have been given indexes that it never had.
	back := state.Reverses != ""
	return p.new.WithoutSuperusers(ctx, slices.DeleteFunc(p.new.Differences(want, have), func(d live.Difference) bool {
		return back && state.Settings.Key != "key" && d.FitsKey() || d.Setting == "coprocessor "+observer.Class && (back || d.Source == "")
	}))
}

// addFeeds says what each peer gets of the two tables.
func (p pair) addFeeds(ctx context.Context, want, have *live.Settings) error {
	list := func(families []string) string { return "the families " + strings.Join(families, ", ") }
	want.Feeds, have.Feeds = map[string]string{}, map[string]string{}
	knownOld, known := p.old, p.new.Table
	if p.takesName {
		known = p.old
	} else if p.oldHasNoName {
		knownOld = known
	}
	for _, side := range []struct {
		table    *live.Table
		settings *live.Settings
	}{{knownOld, want}, {known, have}} {
		takers, err := side.table.Takers(ctx, side.settings.Schema)
		if errors.Is(err, hbase.ErrDenied) {
			side.settings.Unread = append(side.settings.Unread, transform.ReplicationScope)
		} else if err != nil {
			return err
		}
		for _, peer := range takers {
			side.settings.Feeds[peer.ID] = list(side.table.TakenBy(peer, side.settings.Schema))
		}
	}
	for id := range have.Feeds {
		if p.peer == "" {
			have.Feeds[id] += ", which --peer would have verified there"
		}
	}
	if !p.sameCluster() && len(p.named) > 0 {
		clear(want.Feeds) // the ids are another cluster's, and the user has chosen among this one's
	}
	for _, named := range p.named {
		should := named
		if p.sameCluster() && !p.oldHasNoName {
			var err error
			if should, err = p.new.Admit(ctx, named, have.Schema, want.Schema); err != nil && !errors.Is(err, fault.ErrUsage) {
				return err
			}
		}
		want.Feeds[named.ID], have.Feeds[named.ID] = list(should.Families), list(named.Families)
	}
	return nil
}

// settle does what the user has said about differences, and tells of the rest.
func (s *syncer) settle(ctx context.Context) error {
	if s.from == nil {
		return nil
	}
	pairs := s.pairs()
	found, err := s.state.differences(ctx, pairs)
	if err == nil && len(s.spec.Copy) > 0 {
		for i := 0; i < len(pairs) && err == nil; i++ {
			err = s.copySettings(ctx, pairs[i], slices.DeleteFunc(slices.Clone(found), func(d live.Difference) bool {
				return d.Peer != pairs[i].peer || !d.NamedIn(s.spec.Copy) || d.Chosen && !d.NamedIn(withoutAll(s.spec.Copy)) || d.NamedIn(withoutAll(s.spec.Allow))
			}))
		}
		if err == nil {
			found, err = s.state.differences(ctx, pairs)
		}
	}
	if err != nil {
		return err
	}
	state := *s.state
	for _, d := range found {
		if !d.Chosen && d.NamedIn(s.spec.Allow) {
			s.Notef("allowing the difference in %s", d)
			state.Allowed = append(slices.Clip(state.Allowed), d.Key())
		} else if !d.Chosen && !s.spec.Final {
			s.Notef("a cut-over would be a NO-GO, for the difference in %s", d)
		}
	}
	if len(state.Allowed) == len(s.state.Allowed) {
		return nil
	}
	return s.save(ctx, state)
}

func withoutAll(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.EqualFold(name, live.Everything) })
}

func (s *syncer) copySettings(ctx context.Context, p pair, found []live.Difference) error {
	if len(found) == 0 {
		return nil
	}
	change := func(schema *snapshot.Schema) {
		held, replicated := schema.Released().Replicated(), schema.Replicated()
		*schema = *schema.Released()
		for _, d := range found {
			d.ApplyTo(schema)
		}
		// A scope takes effect at the cut-over, once no peer would stall on it.
		if schema.HoldCoprocessors(); !slices.Equal(schema.Replicated(), replicated) || !slices.Equal(held, replicated) {
			schema.HoldScope()
		}
	}
	if !p.sameCluster() {
		if err := p.new.CheckTakes(ctx, found); err != nil {
			return err
		}
	}
	for _, d := range found {
		p.new.Notef("copying the setting %s to table %s", d.Setting, p.new.URL.Table)
	}
	if err := s.guard(ctx); err != nil {
		return err
	}
	if err := p.new.Alter(ctx, "", change); err != nil {
		return err
	}
	return p.new.Give(ctx, found)
}

// checkSettings refuses a difference that the user has not chosen.
func (s *syncer) checkSettings(ctx context.Context) (err error) {
	if s.handed.Differences, err = s.state.differences(ctx, s.pairs()); err != nil {
		return err
	}
	var list, names []string
	for _, d := range s.handed.Differences {
		if !d.Chosen {
			list, names = append(list, "\n  "+d.String()), append(names, d.Name)
		}
	}
	if list == nil {
		return nil
	}
	return fault.Newf(fault.ErrDiffers, "table %s cannot stand in for table %s, since their settings differ:%s\n"+
		"--copy-setting NAME gives the target what the source has, and --allow-difference NAME leaves it; the names are %s",
		s.URL.Table, s.from.URL.Table, strings.Join(list, ""), strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", "))
}

// hold puts out of effect what must not see a round, and returns the schema that the table has then.
// What is copied has been through the source's coprocessors, and a peer's copy gets its rounds from hshift.
func (s *syncer) hold(ctx context.Context, schema *snapshot.Schema) (*snapshot.Schema, error) {
	held := schema.Clone()
	if held.HoldCoprocessors(); s.isCopy || len(s.record.Peers) > 0 {
		held.HoldScope()
	}
	if _, sealed := held.Attributes[attrSealed]; sealed { // for a change of names that has not come about
		unseal(held)
		held.HoldScope() // no peer has been told of it under this name
	}
	// Regions go by an earlier schema until an alteration has ended, and only another one waits for that.
	if slices.Equal(held.Marshal(), schema.Marshal()) && (s.state.Holds || live.Withheld(held.Released(), held) == "") {
		return schema, nil
	}
	// After another's GO, this would take them from under the application.
	if err := s.guard(ctx); err != nil {
		return nil, err
	}
	if what := live.Withheld(schema, held); what != "" {
		s.Notef("taking %s off table %s until the cut-over", what, s.URL.Table)
	}
	if err := s.Client.ModifyTable(ctx, held); err != nil {
		return nil, err
	}
	return held, s.setHolds(ctx, true)
}

func (s *syncer) setHolds(ctx context.Context, holds bool) error {
	state := *s.state
	if state.Holds == holds {
		return s.guard(ctx)
	}
	state.Holds = holds
	return s.save(ctx, state)
}

// release gives the new tables what they have held back, the peers' first, so that no edit is shipped to one that is not ready.
func (s *syncer) release(ctx context.Context) error {
	for _, c := range s.copies {
		if err := c.setHolds(ctx, false); err != nil {
			return c.named(err)
		}
	}
	if err := s.setHolds(ctx, false); err != nil {
		return err
	}
	for _, p := range slices.Backward(s.pairs()) {
		err := p.new.EndHolding(ctx, func(schema *snapshot.Schema) {
			if p.takesName {
				seal(schema)
			}
		})
		if err != nil {
			return p.inPeer(err)
		}
	}
	return nil
}

func (p pair) inPeer(err error) error {
	if err == nil || p.peer == "" {
		return err
	}
	return fmt.Errorf("peer %s: %w", p.peer, err)
}
