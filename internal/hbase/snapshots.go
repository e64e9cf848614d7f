package hbase

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/pb"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

// Snapshots returns the finished snapshots, sorted by name.
func (c *Client) Snapshots(ctx context.Context) ([]snapshot.Description, error) {
	var out pb.GetCompletedSnapshotsResponse
	err := c.callMaster(ctx, "GetCompletedSnapshots", nil, &out)
	list, err := convertReply(err, out.Snapshots, snapshot.UnmarshalDescription)
	slices.SortFunc(list, func(a, b snapshot.Description) int { return strings.Compare(a.Name, b.Name) })
	return list, failed(err, "list the snapshots")
}

// snapshotRequest has no nonce yet.
func snapshotRequest(name string, table snapshot.TableName) *pb.SnapshotRequest {
	return &pb.SnapshotRequest{Snapshot: &pb.SnapshotDescription{Name: &name, Table: new(table.String())}}
}

// CreateSnapshot flushes a table and takes a snapshot of it, which is finished
// when it returns. The table may be disabled. It may fail with ErrNoTable or
// ErrSnapshotExists. The master may give it a default TTL.
func (c *Client) CreateSnapshot(ctx context.Context, table snapshot.TableName, name string) error {
	return c.createSnapshot(ctx, table, name, 0)
}

// CreateLastingSnapshot is CreateSnapshot for one that must stay until it is deleted.
func (c *Client) CreateLastingSnapshot(ctx context.Context, table snapshot.TableName, name string) error {
	return c.createSnapshot(ctx, table, name, -1)
}

func (c *Client) createSnapshot(ctx context.Context, table snapshot.TableName, name string, ttl int64) error {
	if err := refuseMeta(table); err != nil {
		return err
	}
	if _, err := c.Schema(ctx, table); err != nil {
		return err
	}
	// One attempt at a large table may outlast the operation timeout.
	const leastAttempts = 4
	pause := clock.Backoff{Next: 200 * time.Millisecond, Most: 15 * time.Second}
	for attempt, began := 1, time.Now(); ; attempt++ {
		// The procedure fails if another snapshot of the table is being taken.
		err := c.retry(ctx, func() error { return c.takeSnapshot(ctx, table, name, ttl) })
		if !errors.Is(err, errSnapshotFailed) || attempt >= leastAttempts && time.Since(began) >= c.operationTimeout {
			return failed(err, "take snapshot %s of %s", name, table)
		}
		if err := pause.Sleep(ctx); err != nil {
			return err
		}
	}
}

func (c *Client) takeSnapshot(ctx context.Context, table snapshot.TableName, name string, ttl int64) error {
	schema, err := c.Schema(ctx, table)
	if err != nil {
		return err
	}
	in, out := snapshotRequest(name, table), &pb.SnapshotResponse{}
	in.Snapshot.Ttl, in.NonceGroup, in.Nonce = &ttl, &c.nonceGroup, new(newNonce())
	if schema.ReadOnly() {
		if err := c.emptyMemstores(ctx, table); err != nil {
			return err
		}
		// Read-only regions refuse to flush, for which HBase would wait for ever.
		in.Snapshot.Type = pb.SnapshotDescription_SKIPFLUSH.Enum()
	}
	// Before 2.6 the master ignores the nonce, and runs no procedure.
	if err := c.submit(ctx, request{method: "Snapshot", in: in, out: out, once: !c.AtLeast(2, 6)}); err != nil {
		return err
	}
	if out.GetProcId() > 0 {
		return c.awaitProcedure(ctx, out.GetProcId())
	}
	return await(ctx, func() (bool, error) { return c.isSnapshotDone(ctx, table, name) })
}

// emptyMemstores flushes a table that is described as read-only. Its regions take
// writes until they are reopened, which an alteration may have left out or not got to yet.
func (c *Client) emptyMemstores(ctx context.Context, table snapshot.TableName) error {
	if err := c.CheckEnabled(ctx, table); errors.Is(err, ErrDisabled) {
		return nil
	} else if err != nil {
		return err
	}
	regions, err := c.Regions(ctx, table)
	if err != nil {
		return err
	}
	answers, err := c.flushRegions(ctx, regions)
	if err != nil || !c.AtLeast(2, 0) {
		return err
	}
	// A region that is in the middle of a flush answers as one does that holds nothing.
	unflushed, servers := map[string]bool{}, map[string]bool{}
	for i, region := range regions {
		if answers[i] {
			unflushed[region.name()], servers[region.Server] = true, true
		}
	}
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		in, out := &pb.GetTableStateRequest{TableName: table.Proto()}, &pb.GetRegionLoadResponse{}
		if err := c.send(ctx, endpoint{server, adminService}, request{method: "GetRegionLoad", in: in, out: out}); err != nil {
			return err
		}
		for _, load := range out.RegionLoads {
			if load.GetMemStoreSize_MB() > 0 && unflushed[load.RegionSpecifier.GetValue()] {
				return fault.Newf(errUnavailable, "a region on %s has cells in memory, and does not flush them", server)
			}
		}
	}
	return nil
}

// errSnapshotFailed marks a snapshot that the master began without a procedure, and gave
// up. It does so whenever a region moves meanwhile, and leaves nothing behind.
var errSnapshotFailed = errors.New("the snapshot has failed")

func (c *Client) isSnapshotDone(ctx context.Context, table snapshot.TableName, name string) (bool, error) {
	var out pb.IsSnapshotDoneResponse
	err := c.callMaster(ctx, "IsSnapshotDone", snapshotRequest(name, table), &out)
	if errors.Is(err, ErrDenied) {
		return true, err
	}
	if _, refused := errors.AsType[*exception](err); refused {
		return true, fault.Newf(errSnapshotFailed, "%s", err.Error())
	}
	return out.GetDone(), err
}

// DeleteSnapshot deletes a snapshot. It may fail with ErrNoSnapshot.
func (c *Client) DeleteSnapshot(ctx context.Context, name string) error {
	in := &pb.SnapshotRequest{Snapshot: &pb.SnapshotDescription{Name: &name}}
	return failed(c.submit(ctx, request{method: "DeleteSnapshot", in: in, once: true}), "delete snapshot %s", name)
}

// CloneSnapshot makes a new table of a snapshot. It may fail with ErrNoSnapshot,
// ErrNoNamespace or ErrTableExists.
func (c *Client) CloneSnapshot(ctx context.Context, name string, table snapshot.TableName) error {
	return failed(c.noteCreated(table, c.cloneSnapshot(ctx, name, table)), "clone snapshot %s as %s", name, table)
}

func (c *Client) cloneSnapshot(ctx context.Context, name string, table snapshot.TableName) error {
	if err := cmp.Or(RefuseSystem(table), c.needVersion2()); err != nil {
		return err
	}
	// The same request would overwrite a table that exists.
	switch _, err := c.Schema(ctx, table); {
	case err == nil:
		return fault.Newf(ErrTableExists, "%s", exceptions["TableExistsException"].text)
	case errors.Is(err, ErrNoNamespace) || !errors.Is(err, ErrNoTable):
		return err
	}
	in := snapshotRequest(name, table)
	in.NonceGroup, in.Nonce = &c.nonceGroup, new(newNonce())
	return c.runProcedure(ctx, "RestoreSnapshot", in)
}
