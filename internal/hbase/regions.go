package hbase

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"google.golang.org/protobuf/proto"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hbase/pb"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

// regionsAtOnce bounds the calls that one operation has under way.
const regionsAtOnce = 8

// Split makes row the start of a region, unless it is, and returns when both
// daughters are served. HBase refuses while the region still refers to the files
// of its own parent, which an empty one never does. Splits of different regions
// may run at once.
func (c *Client) Split(ctx context.Context, table snapshot.TableName, row []byte) error {
	var region Region
	err := c.needVersion2()
	if err == nil {
		c.replace(Region{RegionInfo: snapshot.RegionInfo{Table: table}})
		err = c.retry(ctx, func() error {
			return c.onRow(ctx, table, row, func(r Region) error { region = r; return nil })
		})
	}
	if err == nil && !bytes.Equal(region.Start, row) {
		in := &pb.SplitTableRegionRequest{RegionInfo: region.Proto(), SplitRow: row, NonceGroup: &c.nonceGroup, Nonce: new(newNonce())}
		err = c.runProcedure(ctx, "SplitRegion", in)
		c.replace(region)
	}
	return failed(err, `split %s at "%s"`, table, cell.Escape(row))
}

// SplitInHalf splits a region at the key that its server chooses, and returns when both daughters are served.
func (c *Client) SplitInHalf(ctx context.Context, region Region) error {
	err := c.needVersion2()
	if err == nil {
		err = c.runProcedure(ctx, "SplitRegion", &pb.SplitTableRegionRequest{RegionInfo: region.Proto(), NonceGroup: &c.nonceGroup, Nonce: new(newNonce())})
		c.replace(region)
	}
	return failed(err, "split region %s", region)
}

// Merge joins neighbouring regions, and returns when the new one is served. HBase refuses
// while one of them refers to the files of a parent, and before 2.2 takes only two.
func (c *Client) Merge(ctx context.Context, regions []Region) error {
	in := &pb.MergeTableRegionsRequest{NonceGroup: &c.nonceGroup, Nonce: new(newNonce())}
	for _, r := range regions {
		in.Region = append(in.Region, &pb.RegionSpecifier{Type: pb.RegionSpecifier_ENCODED_REGION_NAME.Enum(), Value: new(r.EncodedName())})
		defer c.replace(r)
	}
	err := c.needVersion2()
	if err == nil {
		err = c.runProcedure(ctx, "MergeTableRegions", in)
	}
	return failed(err, "merge %d regions from %s on", len(regions), regions[0])
}

// RunCatalogJanitor has the master forget the parents of merges that nothing refers to any more.
func (c *Client) RunCatalogJanitor(ctx context.Context) error {
	return failed(c.callMaster(ctx, "RunCatalogScan", nil, nil), "run the catalog janitor")
}

// Flush writes what a table's regions hold in memory to files.
func (c *Client) Flush(ctx context.Context, table snapshot.TableName) error {
	regions, err := c.Regions(ctx, table)
	if err != nil {
		return err
	}
	_, err = c.flushRegions(ctx, regions)
	return failed(err, "flush %s", table)
}

// flushRegions reports for each region whether it answered that it wrote no file.
func (c *Client) flushRegions(ctx context.Context, regions []Region) ([]bool, error) {
	unflushed := make([]bool, len(regions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(regionsAtOnce)
	for i, region := range regions {
		group.Go(func() error {
			var out pb.FlushRegionResponse
			err := c.callRegion(ctx, region, adminService, regionRequest("FlushRegion", region.name(), &out))
			if errors.Is(err, ErrRegionGone) { // closing it has flushed it
				return nil
			}
			unflushed[i] = !out.GetFlushed()
			return err
		})
	}
	return unflushed, group.Wait()
}

// FlushRegion writes what one region holds in memory to files. It may fail with ErrRegionGone.
func (c *Client) FlushRegion(ctx context.Context, region Region) error {
	return failed(c.callRegion(ctx, region, adminService, regionRequest("FlushRegion", region.name(), nil)), "flush region %s", region)
}

// regionRequest returns a call whose only argument is a region.
func regionRequest(method, regionName string, out proto.Message) request {
	return request{method: method, in: &pb.FlushRegionRequest{Region: specifier(regionName)}, out: out}
}

// StoreFiles returns the URLs of the files that a region reads just now, of all
// its families: ROOT/data/NAMESPACE/TABLE/REGION/FAMILY/NAME. It may fail with
// ErrRegionGone.
func (c *Client) StoreFiles(ctx context.Context, region Region) ([]string, error) {
	var out pb.GetStoreFileResponse
	err := c.callRegion(ctx, region, adminService, regionRequest("GetStoreFile", region.name(), &out))
	return out.StoreFile, failed(err, "list the files of region %s", region)
}

// Compact asks a region to compact its stores, and does not wait. The server
// ignores the request without a word if the table is read-only or has compaction
// turned off. It may fail with ErrRegionGone.
func (c *Client) Compact(ctx context.Context, region Region, major bool) error {
	in := &pb.CompactRegionRequest{Region: specifier(region.name()), Major: &major}
	return failed(c.callRegion(ctx, region, adminService, request{method: "CompactRegion", in: in}), "compact region %s", region)
}

// Compacting reports whether a compaction of the region is running, as opposed
// to waiting in its server's queue. It may fail with ErrRegionGone.
func (c *Client) Compacting(ctx context.Context, region Region) (bool, error) {
	in, out := &pb.GetRegionInfoRequest{Region: specifier(region.name()), CompactionState: new(true)}, &pb.GetRegionInfoResponse{}
	err := c.callRegion(ctx, region, adminService, request{method: "GetRegionInfo", in: in, out: out})
	return out.GetCompactionState() != pb.GetRegionInfoResponse_NONE, failed(err, "look at region %s", region)
}

// Splittable reports whether the region has let go of its parent's files, as a split and a merge need. After the
// compaction, that takes up to hbase.hfile.compaction.discharger.interval. It may fail with ErrRegionGone.
func (c *Client) Splittable(ctx context.Context, region Region) (bool, error) {
	var out pb.GetRegionInfoResponse
	err := c.callRegion(ctx, region, adminService, regionRequest("GetRegionInfo", region.name(), &out))
	return err == nil && out.GetSplittable(), failed(err, "look at region %s", region)
}

// A RegionLoad is what a region's server last told the master, which it does
// every few seconds.
type RegionLoad struct {
	Server string // HOST:PORT
	// Reads and Writes count requests since the region was last opened.
	Reads, Writes int64
	// FileSize is in bytes, but HBase rounds it to whole MiB.
	FileSize int64
}

// RegionLoads returns the load of each of a table's regions that is open, by
// encoded name.
func (c *Client) RegionLoads(ctx context.Context, table snapshot.TableName) (map[string]RegionLoad, error) {
	status, err := c.clusterStatus(ctx, pb.Option_LIVE_SERVERS)
	return parseLoads(status, table), failed(err, "read the load of %s", table)
}

func parseLoads(status *pb.ClusterStatus, table snapshot.TableName) map[string]RegionLoad {
	loads := map[string]RegionLoad{}
	for _, live := range status.GetLiveServers() {
		server := address(live.Server)
		for _, m := range live.ServerLoad.GetRegionLoads() {
			// A region's name is TABLE,START,ID.ENCODED.
			if name := strings.TrimSuffix(m.RegionSpecifier.GetValue(), "."); strings.HasPrefix(name, table.String()+",") {
				loads[name[strings.LastIndexByte(name, '.')+1:]] = RegionLoad{
					Server: server, Reads: m.GetReadRequestsCount(), Writes: m.GetWriteRequestsCount(), FileSize: m.GetStorefileSize_MB() << 20,
				}
			}
		}
	}
	return loads
}
