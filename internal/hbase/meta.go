package hbase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/pb"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

// metaName names the one region of hbase:meta.
const metaName = "hbase:meta,,1"

// A Region is a region and where it was last known to be.
type Region struct {
	snapshot.RegionInfo
	Server string // HOST:PORT
}

// Contains reports whether row belongs in the region.
func (r Region) Contains(row []byte) bool {
	return bytes.Compare(row, r.Start) >= 0 && r.EndsAfter(row)
}

func (r Region) name() string {
	return fmt.Sprintf("%s,%s,%d.%s.", r.Table, r.Start, r.ID, r.EncodedName())
}

// specifier returns the RegionSpecifier for a full name.
func specifier(regionName string) *pb.RegionSpecifier {
	return &pb.RegionSpecifier{Type: pb.RegionSpecifier_REGION_NAME.Enum(), Value: &regionName}
}

// Regions reads a table's regions afresh from hbase:meta. They are in row order
// and hold every row exactly once: it waits out a split or merge, and leaves out
// split parents and replicas. The servers of a disabled table are its last ones.
func (c *Client) Regions(ctx context.Context, table snapshot.TableName) (regions []Region, err error) {
	if err := refuseMeta(table); err != nil {
		return nil, err
	}
	err = c.retry(ctx, func() error {
		regions = nil
		scan := newScan(ScanOptions{Start: metaRow(table, nil, ""), Stop: fmt.Appendf(nil, "%s ,,", table)})
		if err := c.scanRegions(ctx, scan, batchRows, func(r Region) bool {
			if r.Table == table && r.Serves() {
				regions = append(regions, r)
			}
			return true
		}); err != nil {
			return err
		}
		return c.explainNotServed(ctx, table, checkRegions(regions))
	})
	if err != nil {
		return nil, failed(err, "list the regions of %s", table)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.regions[table] = slices.Clone(regions)
	return regions, nil
}

// refuseMeta spares a long wait for a region that hbase:meta does not list, and a snapshot that HBase cannot finish.
func refuseMeta(table snapshot.TableName) error {
	if table.String() == "hbase:meta" {
		return fault.Newf(fault.ErrUnsupported, "the rows of hbase:meta have an order of their own; use the HBase shell, or 'hshift table describe' for a table's regions")
	}
	return nil
}

func checkRegions(regions []Region) error {
	infos := make([]snapshot.Region, len(regions))
	for i, r := range regions {
		infos[i].RegionInfo = r.RegionInfo
		if r.Server == "" {
			return fault.Newf(errNotServed, "region %s has no server", r)
		}
	}
	if _, err := snapshot.Tile(infos); err != nil {
		return fault.Newf(errNotServed, "in hbase:meta, %s", err.Error())
	}
	return nil
}

func metaRow(table snapshot.TableName, start []byte, id string) []byte {
	return fmt.Appendf(nil, "%s,%s,%s", table, start, id)
}

// locate makes one attempt to find the region of a row, in the cache or in hbase:meta.
func (c *Client) locate(ctx context.Context, table snapshot.TableName, row []byte) (found Region, err error) {
	if err := refuseMeta(table); err != nil {
		return Region{}, err
	}
	c.mu.Lock()
	cached := c.regions[table]
	if i := sort.Search(len(cached), func(i int) bool { return cached[i].EndsAfter(row) }); i < len(cached) && cached[i].Contains(row) {
		found = cached[i]
	}
	c.mu.Unlock()
	if found.Server != "" {
		return found, nil
	}
	// The row of hbase:meta must be a legal one too, so no region begins with a longer key.
	const lastID = "99999999999999"
	key := row[:min(len(row), cell.MaxRowLength-len(metaRow(table, nil, lastID)))]
	scan := newScan(ScanOptions{Start: metaRow(table, key, lastID), Stop: metaRow(table, nil, "")})
	scan.Reversed = new(true)
	if err := c.scanRegions(ctx, scan, 2, func(r Region) bool {
		found = r
		return !r.Serves() // a split parent may lie between a row and its region
	}); err != nil {
		return Region{}, err
	}
	if found.Table != table || !found.Serves() || !found.Contains(row) || found.Server == "" {
		return Region{}, fault.Newf(errNotServed, `no server has the region of row "%s"`, cell.Escape(row))
	}
	c.replace(found, found)
	return found, nil
}

// replace puts regions into the cache in place of those that overlap old.
func (c *Client) replace(old Region, regions ...Region) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.regions[old.Table]
	from := sort.Search(len(cached), func(i int) bool { return cached[i].EndsAfter(old.Start) })
	to := sort.Search(len(cached), func(i int) bool { return !old.EndsAfter(cached[i].Start) })
	c.regions[old.Table] = slices.Replace(cached, from, max(from, to), regions...)
}

// onRow makes one attempt at a call to the region of a row.
func (c *Client) onRow(ctx context.Context, table snapshot.TableName, row []byte, call func(Region) error) error {
	region, err := c.locate(ctx, table, row)
	if err == nil {
		if err = call(region); isTransient(err) {
			c.replace(region)
		}
	}
	return c.explainNotServed(ctx, table, err)
}

// explainNotServed replaces the error of a region that is not served, if that is because
// the table is missing or disabled.
func (c *Client) explainNotServed(ctx context.Context, table snapshot.TableName, err error) error {
	if !errors.Is(err, errNotServed) {
		return err
	}
	// Regions are served without a master, so do not wait for one.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if why := c.CheckEnabled(ctx, table); errors.Is(why, ErrNoTable) || errors.Is(why, ErrDisabled) {
		return why
	}
	return err
}

// callRow calls the region that holds a row just then.
func (c *Client) callRow(ctx context.Context, table snapshot.TableName, row []byte, build func(*pb.RegionSpecifier) request) error {
	call := func(r Region) error {
		return c.send(ctx, endpoint{r.Server, clientService}, build(specifier(r.name())))
	}
	return c.retry(ctx, func() error { return c.onRow(ctx, table, row, call) })
}

// callRegion calls one particular region, wherever it has moved.
func (c *Client) callRegion(ctx context.Context, region Region, service string, req request) error {
	call := func(found Region) error {
		if found.ID != region.ID || !bytes.Equal(found.Start, region.Start) {
			return fault.Newf(ErrRegionGone, "it has been split or merged")
		}
		return c.send(ctx, endpoint{found.Server, service}, req)
	}
	return c.retry(ctx, func() error {
		err := c.onRow(ctx, region.Table, region.Start, call)
		if errors.Is(err, ErrRegionGone) { // or the cache is older than the caller's region
			c.replace(region)
			return c.onRow(ctx, region.Table, region.Start, call)
		}
		return err
	})
}

// scanMeta makes one attempt to show the cell blocks of hbase:meta to visit, for as long as that wants more.
func (c *Client) scanMeta(ctx context.Context, scan *pb.Scan, rowsPerCall int64, visit func(cells []byte) (more bool, err error)) error {
	scan.MaxVersions, scan.CacheBlocks = new(int64(1)), new(true)
	return c.onServer(ctx, &c.meta, c.findMeta, func(server string) error {
		scanner := remoteScanner{client: c, to: endpoint{server, clientService}}
		defer scanner.close(ctx)
		// Rows come whole, since the request does not offer to take them in parts.
		for in := openScanner(metaName, scan); ; in = scanner.next() {
			in.NumberOfRows = &rowsPerCall
			b, err := scanner.fetch(ctx, in, nil)
			if err != nil {
				return err
			}
			if more, err := visit(b.cells); err != nil || !more || !scanner.isOpen {
				return err
			}
		}
	})
}

// scanRegions is scanMeta that shows regions to visit, until that returns false.
func (c *Client) scanRegions(ctx context.Context, scan *pb.Scan, rowsPerCall int64, visit func(Region) bool) error {
	scan.Column = []*pb.Column{{Family: new("info"), Qualifier: []string{"regioninfo", "server"}}}
	return c.scanMeta(ctx, scan, rowsPerCall, func(cells []byte) (bool, error) {
		regions, err := parseMetaRows(cells)
		if err != nil {
			return false, fmt.Errorf("hbase:meta: %w", err)
		}
		return !slices.ContainsFunc(regions, func(r Region) bool { return !visit(r) }), nil
	})
}

// StateSince returns when a table was last created, truncated, enabled or
// disabled, by the master's clock. It returns Latest if hbase:meta does not say, as in HBase 1.
func (c *Client) StateSince(ctx context.Context, table snapshot.TableName) (int64, error) {
	if !c.AtLeast(2, 0) {
		return Latest, nil
	}
	row := []byte(table.String())
	scan := newScan(ScanOptions{Start: row, Stop: row, Columns: []string{"table:state"}})
	scan.IncludeStopRow = new(true)
	state := cell.Cell{Timestamp: Latest}
	first := func(cells []byte) (more bool, err error) {
		if len(cells) > 0 {
			_, err = parseCell(cells, &state)
		}
		return false, err
	}
	err := c.retry(ctx, func() error { return c.scanMeta(ctx, scan, 2, first) })
	return state.Timestamp, failed(err, "look up table %s", table)
}

func parseMetaRows(block []byte) (regions []Region, err error) {
	var c cell.Cell
	var infoRow []byte
	for len(block) > 0 {
		if block, err = parseCell(block, &c); err != nil {
			return nil, err
		}
		switch {
		case string(c.Qualifier) == "regioninfo" && len(c.Value) > 0:
			info, err := snapshot.UnmarshalRegionInfo(c.Value)
			if err != nil {
				return nil, fmt.Errorf(`row "%s": %w`, cell.Escape(c.Row), err)
			}
			regions = append(regions, Region{RegionInfo: info})
			infoRow = c.Row
		case string(c.Qualifier) == "server" && len(regions) > 0 && bytes.Equal(c.Row, infoRow):
			regions[len(regions)-1].Server = oneLine(string(c.Value))
		}
	}
	return regions, nil
}
