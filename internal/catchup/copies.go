package catchup

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/rows/transform"
)

// A peerCopy is the target's table on a replication peer. It follows the target as that follows the source:
// by rounds and comparisons of its own, with its state in its own cluster's staging directory.
type peerCopy struct {
	*verifier
	peer live.Peer
}

func (c *peerCopy) named(err error) error { return pair{peer: c.peer.ID}.inPeer(err) }

// choosePeers finds the peers whose copies follow. The way back has those that the cut-over had.
func (s *syncer) choosePeers(ctx context.Context, schema *snapshot.Schema, begins bool) (err error) {
	if s.record, err = s.Record(ctx); err != nil {
		return err
	}
	given := s.spec.Peers
	var old *snapshot.Schema
	if s.from != nil && s.from.SameCluster(s.Table) {
		if old, err = s.from.Client.Schema(ctx, s.from.URL.Table); err != nil {
			return err
		}
		if old = old.Released(); begins && s.state.Reverses != "" {
			source, err := s.Sibling(ctx, old.Name)
			if err != nil {
				return err
			}
			forward, err := source.Record(ctx)
			if err != nil {
				return err
			}
			s.record.Peers, given = nil, slices.Concat(forward.Peers, given)
		}
	}
	for i, p := range given {
		if known := live.FindPeer(s.record.Peers, p.ID); known != nil {
			known.ConfDir = p.ConfDir
			continue
		}
		p.Base = ""
		if p, err = s.Admit(ctx, p, schema.Released(), old); err == nil {
			s.record.Peers = append(s.record.Peers, p)
		} else if i >= len(given)-len(s.spec.Peers) || !errors.Is(err, fault.ErrUsage) { // the cut-over's may have gone since
			return err
		}
	}
	if len(s.record.Peers) == 0 {
		return nil
	}
	ids, err := s.PeerIDs(ctx)
	s.record.Peers = slices.DeleteFunc(s.record.Peers, func(p live.Peer) bool {
		leaves := err == nil && (slices.Contains(s.spec.ForgetPeers, p.ID) || !slices.Contains(ids, p.ID))
		if leaves {
			s.Notef("table %s on peer %s follows no longer", s.URL.Table, p.ID)
		}
		return leaves
	})
	return err
}

// storePeers remembers the peers, and removes what was kept for those that follow no longer.
func (s *syncer) storePeers(ctx context.Context) error {
	stored, err := s.Record(ctx)
	if err != nil || reflect.DeepEqual(stored, s.record) {
		return err
	}
	for _, p := range stored.Peers {
		if live.FindPeer(s.record.Peers, p.ID) == nil {
			if err := s.CleanCopies(ctx, []live.Peer{p}); err != nil {
				s.Notef("what hshift keeps for peer %s is left; `hshift snapshot list` shows the snapshots: %v", p.ID, err)
			}
		}
	}
	return s.SetRecord(ctx, s.record)
}

func (s *syncer) openCopies(ctx context.Context) error {
	for _, p := range s.record.Peers {
		if p.ConfDir == live.NoCluster {
			continue
		}
		there, err := s.At(ctx, p)
		if err != nil {
			return fmt.Errorf("%w; --forget-peer %s continues without it", err, p.ID)
		}
		own := &syncer{Target: there, from: s.Table, session: s.session, o: s.o, file: stateFile(there), indexes: map[string]Index{}}
		own.spec = Spec{Resources: s.spec.Resources, Way: s.spec.Way, Every: s.spec.Every, Final: s.spec.Final, Verify: s.spec.Verify, SourceReplaced: s.spec.SourceReplaced, OnRound: func(*Round) {}}
		own.spec.Source.ConfDir, own.spec.Source.Labels = s.spec.ConfDir, s.spec.Source.Labels
		own.isCopy, own.o.Functions = true, transform.Functions{}
		c := &peerCopy{&verifier{syncer: own}, p}
		if err := c.begin(ctx, s); err != nil {
			return fmt.Errorf("%w\n--forget-peer %s continues without it", c.named(err), p.ID)
		}
		s.copies = append(s.copies, c)
	}
	return nil
}

// begin finds what the copy reflects. If HBase's replication has fed it since hshift did, it must first prove equal to the target.
func (c *peerCopy) begin(ctx context.Context, target *syncer) (err error) {
	if c.state, err = c.file.Read(ctx); err != nil {
		return err
	}
	id, adopt := target.state.Job+target.state.Epoch, false
	if c.state == nil || c.state.Job != id {
		c.state = &State{Job: id, Settings: c.peer.CopySettings(), ZstdForm: target.state.ZstdForm}
		name := c.peer.Base
		if adopt = name == "" || target.state.Epoch != ""; adopt {
			if err := target.AwaitShipped(ctx, c.peer.ID); err != nil {
				return err
			}
			name = target.NewName(c.JobDir(), "")
			if err := target.TakeSnapshot(ctx, name); err != nil {
				return err
			}
		}
		if c.base, err = target.OpenSnapshot(ctx, name); err == nil {
			c.state.Base, err = describe(ctx, c.share(c.base))
			c.state.Base.AsOf = c.state.Base.Taken
		}
	} else {
		c.base, err = c.open(ctx, c.state.Base)
	}
	if err == nil {
		err = c.checkSource(ctx)
	}
	if err == nil && adopt {
		err = c.adopt(ctx)
	}
	if err != nil {
		return err
	}
	return c.file.Write(ctx, c.state)
}

// catchUpCopies runs a round from the target to each copy and, if compare is set, compares the two.
func (s *syncer) catchUpCopies(ctx context.Context, compare, whole bool) error {
	for _, c := range s.copies {
		c.froze = s.froze // so that it leaves for later what can wait
		err := s.guard(ctx)
		if err == nil {
			err = c.catchUp(ctx)
		}
		if err == nil && compare {
			err = c.advance(ctx, "proof-", whole)
			if c.releaseIndexes(ctx); err != nil || !c.isDown() {
				c.tidyUp(ctx)
			}
		}
		if err != nil {
			return c.named(err)
		}
	}
	return nil
}
