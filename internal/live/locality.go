package live

import (
	"context"
	"net"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/live/load"
)

// hosts is the job's Into.Hosts. HBase never moves a loaded file's blocks to
// its server, so a new table is created first, and the files are written there.
func (m *Migration) hosts(ctx context.Context, starts [][]byte) ([]string, error) {
	t := m.target
	if !strings.HasPrefix(t.Work.String(), "hdfs:") && !strings.HasPrefix(t.Work.String(), "viewfs:") {
		return nil, nil
	}
	s, err := t.status(ctx)
	if err == nil && s.schema == nil {
		if m.options.Append { // which keeps no record by which to drop the table again
			return nil, nil
		}
		if err = m.makeTable(ctx, s, starts[1:]); err == nil {
			s, err = t.status(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	hosts := make([]string, len(starts))
	for i, start := range starts {
		hosts[i] = hostOf(s.regions, start)
	}
	return hosts, nil
}

func hostOf(regions []hbase.Region, row []byte) string {
	host, _, _ := net.SplitHostPort(regions[load.RegionOf(regions, row)].Server)
	return strings.ToLower(host)
}

// dropIfUnused drops a table that was created for a job that is given up before its load, unless something has written to it.
func (t *Target) dropIfUnused(ctx context.Context) error {
	m := &Migration{target: t}
	record, err := t.Record(ctx)
	if err != nil || !record.Created || m.readState(ctx) != nil || m.load.Begun() || m.done || t.Synced(ctx) {
		return nil //nolint:nilerr // where it is not known, the table stays
	}
	s, err := t.status(ctx)
	if err == nil && s.schema != nil && s.empty {
		t.Notef("dropping the empty table %s, which the job had created", t.URL.Table)
		err = t.Client.DropTable(ctx, t.URL.Table)
	}
	return err
}

// locality returns the share of the staged files' bytes that lie on the hosts of their regions. It is nil outside HDFS.
func (t *Target) locality(ctx context.Context, files []load.File) (*float64, error) {
	regions, err := t.Client.Regions(ctx, t.URL.Table)
	if err != nil {
		return nil, err
	}
	var local, all atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(ParallelRegions)
	for _, f := range files {
		group.Go(func() error {
			held, err := t.Storage.BytesByHost(ctx, t.JobDir().Join(string(f.Family), f.Name))
			if held != nil {
				all.Add(f.Size)
				local.Add(held[hostOf(regions, f.First)])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || all.Load() == 0 {
		return nil, err
	}
	return new(float64(local.Load()) / float64(all.Load())), nil
}
