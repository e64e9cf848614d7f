package catchup

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/rows/transform"
)

// This file is hshift's side of the protocol in docs/client.md.

// clientLease is a little more than the time for which the Java client trusts what it knows of a writable table.
const clientLease = 1600 * time.Millisecond

// elsewhere stands for a table of another cluster, which may have the source's own name.
const elsewhere = "another-cluster"

// A clientRoute says which table has the rows that applications know under some table's name.
type clientRoute struct {
	epoch int64
	table string
	// key leads from the keys that they know to that table's. Where they cannot follow, it is "!" and the reason.
	key string
}

func clientRouteOf(schema *snapshot.Schema) clientRoute {
	words := strings.SplitN(schema.Attributes[snapshot.AttrRoute], " ", 4)
	if len(words) < 4 {
		return clientRoute{table: schema.Name.String(), key: "key"}
	}
	epoch, _ := strconv.ParseInt(words[1], 10, 64) // a damaged one counts from 0 again
	return clientRoute{epoch, words[2], words[3]}
}

func (r clientRoute) store(ctx context.Context, t *live.Table) error {
	return t.Client.Annotate(ctx, t.URL.Table, snapshot.AttrRoute, fmt.Sprintf("1 %d %s %s", r.epoch, r.table, r.key))
}

// redirect sends applications from the source to the target, once the GO is on record.
// It does nothing if they have left the source already, for whichever table.
func (s *syncer) redirect(ctx context.Context, state *State) error {
	from, err := s.from.Client.Schema(ctx, s.from.URL.Table)
	if err != nil {
		return err
	}
	to, err := s.Client.Schema(ctx, s.URL.Table)
	if err != nil || clientRouteOf(from).table != from.Name.String() {
		return err
	}
	// Every application must have seen that the source is read-only, and have gone over to short leases.
	left := clientLease
	if !s.readOnly.IsZero() {
		left -= time.Since(s.readOnly)
	}
	if err := clock.Sleep(ctx, left); err != nil {
		return err
	}
	next := clientRoute{max(clientRouteOf(from).epoch, clientRouteOf(to).epoch) + 1, to.Name.String(), "key"}
	if clientRouteOf(to).table != next.table { // on the way back, this is what applications go by
		if err := next.store(ctx, s.Table); err != nil {
			return err
		}
	}
	switch next.key = state.Settings.Key; {
	case !s.from.SameCluster(s.Table):
		next.table, next.key = elsewhere, "!that table is on another cluster"
	case !reflect.DeepEqual(state.Settings.Spec, transform.Spec{}):
		next.key = "!the migration has selected or reshaped cells"
	}
	return next.store(ctx, s.from)
}

// callBack undoes redirect for a GO that has been called off, once the target has proved to be as it was then.
func (s *syncer) callBack(ctx context.Context) error {
	if s.from == nil {
		return nil
	}
	from, err := s.from.Client.Schema(ctx, s.from.URL.Table)
	if err != nil {
		return err
	}
	if to := clientRouteOf(from).table; to == from.Name.String() || to != elsewhere && to != s.URL.Table.String() {
		return nil
	}
	return clientRoute{clientRouteOf(from).epoch + 1, from.Name.String(), "key"}.store(ctx, s.from)
}
