package catchup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/live"
)

// confUpstream, in the source's configuration, takes the place of --upstream.
const confUpstream = "hshift.replication.upstream"

// checkNoEditsArrive refuses a source to which another cluster may still ship edits. Once it is read-only they
// would be refused, would never reach the target, and would hold up all else that the other cluster ships.
func (s *syncer) checkNoEditsArrive(ctx context.Context) error {
	from, dirs := s.from, s.spec.Upstream
	if len(dirs) == 0 {
		sink, err := from.Client.IsSink(ctx)
		if err == nil {
			dirs, err = s.configuredUpstream(ctx)
		}
		if err != nil {
			return err
		}
		if sink && len(dirs) == 0 {
			return fmt.Errorf("another cluster replicates into that of table %s, and HBase does not say which, or into what tables; "+
				"name each such cluster with --upstream CONF_DIR, or pass --upstream none if you know that none ships edits of this table", from.URL.Table)
		}
	}
	for _, c := range s.copies {
		if err := s.checkUpstream(ctx, c.Named(from.URL.Table), "peer "+c.peer.ID); err != nil {
			return err
		}
	}
	for _, dir := range slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return dir == live.NoCluster }) {
		there, err := from.Reach(ctx, hbase.URL{Table: from.URL.Table}, dir)
		if err == nil && there.SameCluster(from) {
			err = errors.New("that is the source's own cluster; name the one that replicates into it")
		}
		if err != nil {
			return fmt.Errorf("--upstream %s: %w", dir, err)
		}
		if err := s.checkUpstream(ctx, there, "the cluster in "+dir); err != nil {
			return err
		}
	}
	return nil
}

// configuredUpstream passes over a configuration that is another cluster's.
func (s *syncer) configuredUpstream(ctx context.Context) ([]string, error) {
	conf, err := s.from.Storage.Conf()
	if err != nil || conf.Get(confUpstream) == "" {
		return nil, err
	}
	configured, err := s.from.Reach(ctx, hbase.URL{Table: s.from.URL.Table}, s.spec.Source.ConfDir)
	if err != nil || !configured.SameCluster(s.from) {
		return nil, ctx.Err()
	}
	return conf.List(confUpstream), nil
}

// checkUpstream looks at the table of the source's name in another cluster.
func (s *syncer) checkUpstream(ctx context.Context, there *live.Table, cluster string) error {
	name := there.URL.Table
	schema, err := there.Client.Schema(ctx, name)
	if errors.Is(err, hbase.ErrNoTable) {
		return nil
	}
	var peers []hbase.Peer
	var state hbase.State
	if err == nil {
		peers, err = there.Client.Peers(ctx)
	}
	if err == nil {
		state, err = there.Client.State(ctx, name)
	}
	if err != nil {
		return fmt.Errorf("%s may replicate table %s to the source: %w", cluster, name, err)
	}
	for _, peer := range peers {
		listed := false // edits from before the scope was taken off may be queued
		for _, f := range schema.Families {
			listed = listed || peer.Takes(name, f.Name)
		}
		if !listed || !s.from.LeadsHere(ctx, peer) {
			continue
		}
		if there.TakenBy(peer, schema) != nil && state != hbase.Disabled && !schema.ReadOnly() {
			return fmt.Errorf("%s replicates table %s to the source through its peer %s, so edits may still arrive, and the new table would not get them; "+
				"stop writing to the table there and set its REPLICATION_SCOPE to 0", cluster, name, peer.ID)
		}
		s.Notef("waiting until %s has shipped what it has queued", cluster)
		if err := there.Client.AwaitShipped(ctx, peer); err != nil {
			return fmt.Errorf("edits of table %s may still arrive from %s: %w", name, cluster, err)
		}
	}
	return nil
}
