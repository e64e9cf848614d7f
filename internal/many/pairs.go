package many

import (
	"context"
	"slices"

	"github.com/hshift/hshift/internal/catchup"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

var errSnapshot = fault.Newf(fault.ErrUsage, "a snapshot is of one table, so it does not go with a pattern")

// A pair is a table and where it goes.
type pair struct{ source, target endpoint.Location }

// pairs gives each table its place in the first of the target patterns. It leaves out a table that
// is written for another, as after a first run of 'shop:*' into 'shop:*_v2'.
func pairs(ctx context.Context, s *endpoint.Session, from endpoint.SourceSpec, o endpoint.TargetOptions, to ...endpoint.Location) (all []pair, err error) {
	if from.Snapshot != "" {
		return nil, errSnapshot
	}
	for _, pattern := range to {
		if _, err := fill(pattern, snapshot.TableName{}); err != nil {
			return nil, err
		}
	}
	sources, err := tables(ctx, s, from.Location, from.ConfDir)
	if err != nil {
		return nil, err
	}
	owners, written := map[string]endpoint.Location{}, map[snapshot.TableName]bool{}
	for i, pattern := range to {
		places := make([]pair, len(sources))
		for j, source := range sources {
			target, _ := fill(pattern, source.Table.Table) // checked above
			if other, taken := owners[target.String()]; taken && other.String() != source.String() {
				return nil, fault.Newf(fault.ErrUsage, "%s and %s would both go to %s; give the target a * for the namespace too", other, source, target)
			}
			owners[target.String()], places[j] = source, pair{source, target}
		}
		if i == 0 {
			all = places
		}
		if same, err := sameCluster(ctx, s, places[0], from.ConfDir, o.ConfDir); err != nil {
			return nil, err
		} else if !same {
			continue
		}
		for _, p := range places {
			for _, table := range append(indexesOf(ctx, s, p.target, o), p.target.Table.Table) {
				written[table] = written[table] || table != p.source.Table.Table
			}
		}
	}
	return slices.DeleteFunc(all, func(p pair) bool {
		if written[p.source.Table.Table] {
			s.Notef("leaving out %s, which is the target or the index of another table", p.source.Table.Table)
		}
		return written[p.source.Table.Table]
	}), nil
}

// indexesOf lists those in its own cluster that migrate or sync keeps for a live target.
// What cannot be read here is reported in the table's own turn.
func indexesOf(ctx context.Context, s *endpoint.Session, at endpoint.Location, o endpoint.TargetOptions) (tables []snapshot.TableName) {
	table, err := s.LiveTarget(ctx, at, o)
	if err != nil {
		return nil
	}
	names, _ := catchup.IndexesOf(ctx, table)
	for _, name := range names {
		if index := endpoint.Parse(name); index.Kind == endpoint.Live && index.Table.Cluster.String() == table.URL.Cluster.String() {
			tables = append(tables, index.Table.Table)
		}
	}
	return tables
}

func sameCluster(ctx context.Context, s *endpoint.Session, p pair, sourceConf, targetConf string) (bool, error) {
	if p.target.Kind != endpoint.Live {
		return false, nil
	}
	from, err := s.Live(ctx, p.source, sourceConf)
	if err != nil {
		return false, err
	}
	to, err := s.Live(ctx, p.target, targetConf)
	return err == nil && from.SameCluster(to), err
}
