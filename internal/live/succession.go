package live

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
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/storage/journal"
)

// A new table is created with its coprocessors and its scope held back, and without an owner. Once it and its copies
// on the peers are loaded and verified it is given the rest, the peers' tables first.

// A Record is what is stored about a table that is to take another's place. It is written before the table is made.
type Record struct {
	// Created says that hshift makes the table, as opposed to finding it empty.
	Created bool   `json:"created,omitempty"`
	Peers   []Peer `json:"peers,omitempty"`
	// Heir names the table whose state describes how this one's name is changing hands.
	Heir string `json:"heir,omitempty"`
}

func (t *Target) recordFile() *journal.Latest[Record] {
	return &journal.Latest[Record]{Dir: t.Work.Join(SyncDir, "succession"), Kind: "succession"}
}

// Record returns what is stored, which may be nothing.
func (t *Target) Record(ctx context.Context) (Record, error) {
	r, err := t.recordFile().Read(ctx)
	return *cmp.Or(r, &Record{}), err
}

// SetRecord stores one.
func (t *Target) SetRecord(ctx context.Context, r Record) error {
	if err := t.keepPrivate(ctx); err != nil {
		return err
	}
	return t.recordFile().Overwrite(ctx, &r)
}

// SetHeir changes that part of the record alone.
func (t *Target) SetHeir(ctx context.Context, heir snapshot.TableName) error {
	r, err := t.Record(ctx)
	if err != nil {
		return err
	}
	r.Heir = heir.String()
	return t.SetRecord(ctx, r)
}

// A Succession is the wish that a migration's table be like its source.
type Succession struct {
	// Old is the source, or nil if that is no live table.
	Old   *Table
	Peers []Peer
	// Labels is what the user vouches for.
	Labels Labels
}

// Succeed must be called before Prepare. Without it, the table gets only what any directory would.
func (t *Target) Succeed(s Succession) { t.succession = &s }

// An heir is a table that a migration fills: the target, or its copy on a peer.
type heir struct {
	*Target
	// schema is the one that it ends with. It is nil if the table was there before.
	schema     *snapshot.Schema
	belongings Belongings
	// foreign says that the schema comes from another cluster.
	foreign bool
	// families are those whose files it gets.
	families []string
	peer     *Peer
}

// inheritance is the part of a migration that makes its table like the source.
type inheritance struct {
	Succession
	record Record
	// fresh says that no earlier run has stored the record.
	fresh bool
	// old is nil unless the source is a live table, and sameCluster says that it is in the target's.
	old         *Settings
	sameCluster bool
	own         heir
	copies      []heir
	fates       []transform.Attribute
	// shipped says that the user has HBase's own replication carry the load to the peers.
	shipped bool
	// failed is the first failure to ask the cluster what it can take.
	failed error
}

// beginInheritance reads the source's settings, and has the job's plan ask the cluster what it can take.
func (m *Migration) beginInheritance(ctx context.Context, s status, o *job.Options) (err error) {
	t := m.target
	h := &inheritance{Succession: *cmp.Or(t.succession, &Succession{}), own: heir{Target: t}}
	m.inheritance = h
	if h.record, err = t.Record(ctx); err != nil {
		return err
	}
	h.fresh = len(h.record.Peers) == 0
	h.record.Created = h.record.Created || s.schema == nil
	h.shipped = t.succession == nil || len(h.Peers)+len(h.record.Peers) == 0 && namesScope(o.Keep)
	if t.succession == nil || m.done {
		return nil
	}
	if h.Old != nil {
		if h.old, err = h.Old.Settings(ctx); err != nil && !errors.Is(err, hbase.ErrNoTable) { // a snapshot may outlive its table
			return err
		}
		h.sameCluster = h.Old.SameCluster(t.Table)
	}
	if !h.record.Created {
		return nil
	}
	reshaped, err := o.Reshaped()
	if err != nil {
		return err
	}
	o.Into.Declines = func(a transform.Attribute) (why string) {
		var err error
		switch {
		case a.Group == transform.ReplicationScope && len(h.Peers) == 0:
			why, err = h.whyNoScope(ctx, reshaped.Released())
		case !h.sameCluster:
			why, err = t.WhyNot(ctx, a)
		}
		h.failed = cmp.Or(h.failed, err)
		return why
	}
	return nil
}

func namesScope(names []string) bool {
	return transform.HasName(names, transform.ReplicationScope) || transform.HasName(names, snapshot.AttrScope)
}

// whyNoScope keeps a table from another cluster from being offered to peers that lack it.
func (h *inheritance) whyNoScope(ctx context.Context, schema *snapshot.Schema) (string, error) {
	switch peers, err := h.own.Takers(ctx, schema); {
	case errors.Is(err, hbase.ErrDenied):
		return fmt.Sprintf("user %s may not list the peers, whose replication could stall", h.own.Client.User()), nil
	case len(peers) > 0 && !h.sameCluster:
		return fmt.Sprintf("replication to peer %s would stall on a table that it does not have; see --peer", peers[0].ID), nil
	default:
		return "", err
	}
}

// planInheritance decides what each table gets, once the job has its plan, and adds what stands in the way.
func (m *Migration) planInheritance(ctx context.Context, s status, f *findings) {
	h, t, planned := m.inheritance, m.target, m.job.Table().Schema
	if h.record.Created {
		h.own.schema, h.own.foreign = planned, !h.sameCluster && t.succession != nil
	} else if s.schema != nil {
		planned = s.schema.Released()
	}
	report, err := m.job.Report()
	if f.add(err); err != nil {
		return
	}
	if s.schema == nil {
		f.add(t.CheckQuotas(ctx, 1, report.Estimate.Regions, report.Estimate.TargetBytes))
	} else if !m.load.Begun() && s.empty {
		f.add(t.CheckQuotas(ctx, 0, report.Estimate.Regions-len(s.regions), report.Estimate.TargetBytes))
	}
	if t.succession == nil {
		return
	}
	if h.old != nil && h.record.Created {
		h.own.belongings, h.fates, err = t.sift(ctx, h.old.Belongings, m.options.Drop)
		f.add(err)
	} else if h.old != nil {
		t.Notef("table %s exists, so it keeps its own settings; `hshift status` will show how they differ from the source's", t.URL.Table)
	}
	if err := m.choosePeers(ctx, planned); err != nil {
		f.add(err)
		return
	}
	for i := range h.record.Peers {
		if p := &h.record.Peers[i]; p.ConfDir != NoCluster {
			c, err := m.planCopy(ctx, p, planned, report.Estimate)
			h.copies = append(h.copies, c)
			f.add(err)
		}
	}
}

// choosePeers refuses a migration that would leave a peer behind.
func (m *Migration) choosePeers(ctx context.Context, planned *snapshot.Schema) error {
	h, t := m.inheritance, m.target
	const without = "or pass --drop-attribute replication-scope if the new table shall not replicate"
	var old *snapshot.Schema
	if h.old != nil && h.sameCluster {
		old = h.old.Schema
	}
	for _, given := range h.Peers {
		known := FindPeer(h.record.Peers, given.ID)
		if known != nil {
			known.ConfDir = given.ConfDir
			continue
		}
		if m.load.Begun() {
			return fault.Newf(fault.ErrUsage, "the files have gone into table %s without peer %s; drop the table and migrate again", t.URL.Table, given.ID)
		}
		p, err := t.Admit(ctx, given, planned, old)
		if err != nil {
			return err
		}
		h.record.Peers = append(h.record.Peers, p)
	}
	if h.old != nil && !namesScope(m.options.Drop) && !m.load.Begun() {
		takers, err := h.Old.Takers(ctx, h.old.Schema)
		if errors.Is(err, hbase.ErrDenied) {
			return fmt.Errorf("table %s has a %s, and its peers cannot be found (%w); have an administrator migrate it with --peer, %s", h.Old.URL.Table, snapshot.AttrScope, err, without)
		} else if err != nil {
			return err
		}
		var missed, flags []string
		for _, peer := range takers {
			if h.sameCluster && FindPeer(h.record.Peers, peer.ID) == nil || len(h.record.Peers) == 0 {
				missed, flags = append(missed, fmt.Sprintf("peer %s (%s)", peer.ID, cmp.Or(peer.Endpoint, peer.Key))), append(flags, "--peer "+peer.ID+"=CONF_DIR")
			}
		}
		if !h.sameCluster {
			flags = []string{"--peer ID=CONF_DIR for each peer of the target's cluster that is to have it"}
		}
		if missed != nil {
			return fmt.Errorf("table %s replicates to %s, which would lack the new table; pass %s, %s", h.Old.URL.Table, strings.Join(missed, " and "), strings.Join(flags, " "), without)
		}
	}
	if h.shipped || !h.record.Created && len(h.record.Peers) == 0 {
		return nil
	}
	_, err := t.routes(ctx, planned, h.record.Peers)
	return err
}

// holdsScope reports whether the table's scope is to be out of effect during the load.
func (h *inheritance) holdsScope() bool {
	return !h.shipped && (h.record.Created || len(h.record.Peers) > 0)
}

// whileFilled returns the schema that a new table has until it is loaded.
func whileFilled(schema *snapshot.Schema, holdScope bool) *snapshot.Schema {
	schema = schema.Clone()
	if schema.HoldCoprocessors(); holdScope {
		schema.HoldScope()
	}
	delete(schema.Attributes, snapshot.AttrReadOnly)
	delete(schema.Attributes, attrOwner) // or the rights to the table would be the owner's alone
	return schema
}

// rehearse finds out before the long work whether every cluster can take the table. One that hshift has made has passed.
func (m *Migration) rehearse(ctx context.Context) error {
	t, h := m.target, m.inheritance
	exists, err := t.Exists(ctx)
	if err == nil && (!exists || !h.record.Created) {
		err = t.rehearse(ctx, m.job.Table())
	}
	if err == nil && !exists && h.own.foreign {
		err = t.RehearseCoprocessors(ctx, h.own.schema)
	}
	if err != nil {
		return err
	}
	return m.eachCopy(func(c heir) error { return m.rehearseOn(ctx, c) })
}

// makeTable leaves the empty table ready for files that are cut at the splits. It may be repeated.
func (m *Migration) makeTable(ctx context.Context, s status, splits [][]byte) error {
	t, h := m.target, m.inheritance
	if m.options.Append { // which leaves nothing stored
		writable := m.job.Table().Schema.Clone()
		delete(writable.Attributes, snapshot.AttrReadOnly)
		return t.shape(ctx, s, writable, splits)
	}
	if err := t.SetRecord(ctx, h.record); err != nil {
		return err
	}
	return h.own.ready(ctx, s, splits, h.holdsScope())
}

// bequeath gives the loaded tables the rest of their settings.
func (m *Migration) bequeath(ctx context.Context) error {
	h := m.inheritance
	err := m.eachCopy(func(c heir) error { return m.finishCopy(ctx, c) })
	if err == nil && len(h.record.Peers) > 0 {
		err = m.target.SetRecord(ctx, h.record)
	}
	if err != nil || !h.record.Created && !h.holdsScope() {
		return err
	}
	return h.own.complete(ctx, h.record.Peers)
}

// ready makes the table, or shapes the empty one that is there. It may be repeated.
func (h heir) ready(ctx context.Context, s status, splits [][]byte, holdScope bool) (err error) {
	var schema *snapshot.Schema
	if s.schema == nil {
		if h.schema == nil {
			return fmt.Errorf("table %s has been dropped meanwhile; run the command again", h.URL.Table)
		}
		schema = whileFilled(h.schema, holdScope)
	} else if holdScope {
		err = h.Alter(ctx, fmt.Sprintf("taking the %s off table %s until it is loaded", snapshot.AttrScope, h.URL.Table), (*snapshot.Schema).HoldScope)
	}
	if err == nil {
		err = h.shape(ctx, s, schema, splits)
	}
	if err != nil {
		return err
	}
	return h.AddBelongings(ctx, Belongings{Group: h.belongings.Group})
}

// complete gives the loaded table all that it is to have. It may be repeated.
func (h heir) complete(ctx context.Context, peers []Peer) error {
	if err := h.Route(ctx, peers); err != nil {
		return err
	}
	if err := h.AddBelongings(ctx, Belongings{Grants: h.belongings.Grants, Quotas: h.belongings.Quotas}); err != nil {
		return err
	}
	if h.schema != nil && h.schema.ReadOnly() {
		h.Notef("making table %s read-only, as the source is", h.URL.Table)
	}
	return h.EndHolding(ctx, func(schema *snapshot.Schema) {
		for _, name := range []string{snapshot.AttrReadOnly, attrOwner} {
			if h.schema != nil && h.schema.Attributes[name] != "" {
				schema.Attributes[name] = h.schema.Attributes[name]
			}
		}
	})
}

// EndHolding puts into effect what the table holds back, and makes a further change in the same alteration. Call Route first.
func (t *Table) EndHolding(ctx context.Context, also func(*snapshot.Schema)) error {
	old, err := t.Client.Schema(ctx, t.URL.Table)
	if err != nil {
		return err
	}
	schema := old.Released()
	if what := Withheld(schema, old); what != "" {
		t.Notef("giving table %s %s", t.URL.Table, what)
	}
	// A region's replicas see the files that were loaded only once they have been reopened.
	if also(schema); slices.Equal(schema.Marshal(), old.Marshal()) && cmp.Or(schema.Attributes[attrReplicas], "1") == "1" {
		return nil
	}
	return t.Client.ModifyTable(ctx, schema)
}

// Withheld says in words what is in effect in one schema of a table, and not in another.
func Withheld(with, without *snapshot.Schema) string {
	var what []string
	if !slices.Equal(with.CoprocessorClasses(), without.CoprocessorClasses()) {
		what = append(what, "its coprocessors")
	}
	if !slices.Equal(with.Replicated(), without.Replicated()) {
		what = append(what, "its "+snapshot.AttrScope)
	}
	return strings.Join(what, " and ")
}

const attrReplicas = "REGION_REPLICATION"
