package many

import (
	"context"
	"maps"
	"strings"

	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/migrate"
	"github.com/hshift/hshift/internal/table/source"
)

// A Job is a target's status, with what it holds. Its JSON fields are promised.
type Job struct {
	*migrate.Result
	// StagedBytes are in the staging directory, or in a directory's .hshift.
	StagedBytes int64      `json:"staged_bytes"`
	Snapshots   []Snapshot `json:"snapshots"`
	// HeldBytes are those of files that only snapshots keep, each counted once.
	HeldBytes int64 `json:"held_bytes"`
}

// A Snapshot is one that hshift has taken. Its JSON fields are promised.
type Snapshot struct {
	Name    string `json:"name"`
	Table   string `json:"table"`
	Created int64  `json:"created"`
	// HeldBytes are those of its files that the table has compacted away. It is nil if they cannot be read.
	HeldBytes *int64 `json:"held_bytes"`
}

// targets lists the tables for which a job has left something, whether they exist or not. Directories have no cluster.
func targets(ctx context.Context, s *endpoint.Session, at endpoint.Location, o endpoint.TargetOptions) (cluster *live.Table, all []pair, err error) {
	if at.Kind == endpoint.Files {
		pattern, err := s.Storage.WithConfDir(o.ConfDir).Path(at.String())
		if err == nil {
			all, err = directories(ctx, pattern)
		}
		return nil, all, err
	}
	if !IsPattern(at) {
		at = endpoint.Parse(strings.TrimSuffix(strings.TrimSpace(at.String()), "/") + "/*:*")
	}
	p, err := parsePattern(at)
	if err != nil {
		return nil, nil, err
	}
	if cluster, err = p.reach(ctx, s, o.ConfDir); err != nil {
		return nil, nil, err
	}
	staged, err := cluster.Staged(ctx, o.Staging)
	for _, table := range staged {
		if p.matches(table) {
			all = append(all, pair{target: p.at(table)})
		}
	}
	return cluster, all, err
}

// Status describes the jobs whose targets match. Of a whole cluster it also returns the snapshots that hshift has taken there for other targets.
func Status(ctx context.Context, s *endpoint.Session, at endpoint.Location, o endpoint.TargetOptions, sourceConf string) (_ []Outcome[Job], others []Snapshot, err error) {
	cluster, all, err := targets(ctx, s, at, o)
	var here []snapshot.Description
	if err == nil && cluster != nil {
		here, err = cluster.Client.Snapshots(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	outcomes, listed := outcomesOf[Job](all), map[string]bool{}
	each(ctx, s, outcomes, "", func(s *endpoint.Session, p pair) (*Job, error) {
		j, err := describe(ctx, s, p.target, o, sourceConf, here)
		for i := 0; j != nil && i < len(j.Snapshots); i++ {
			listed[j.Snapshots[i].Name] = true
		}
		return j, err
	})
	others = []Snapshot{}
	for _, d := range here {
		if !IsPattern(at) && strings.HasPrefix(d.Name, "hshift-") && !listed[d.Name] {
			others = append(others, weigh(ctx, cluster, d, map[string]int64{}))
		}
	}
	return outcomes, others, sum(ctx, outcomes)
}

func describe(ctx context.Context, s *endpoint.Session, at endpoint.Location, o endpoint.TargetOptions, sourceConf string, here []snapshot.Description) (*Job, error) {
	target, err := s.Target(ctx, at, o)
	if err != nil {
		return nil, err
	}
	table, j := target.Live(), &Job{Snapshots: []Snapshot{}}
	if j.Result, err = migrate.Describe(ctx, target); err != nil {
		return nil, err
	}
	work := target.JobDir().Join(source.JobDir)
	if table != nil {
		work = table.Work
	}
	if err := work.Walk(ctx, func(_ string, size int64) error { j.StagedBytes += size; return nil }); err != nil {
		return nil, err
	}
	held := map[string]int64{}
	add := func(cluster *live.Table, all []snapshot.Description) {
		for _, d := range all {
			if cluster.Keeps(target.JobDir(), d) || table != nil && table.IsTemporary(d) {
				j.Snapshots = append(j.Snapshots, weigh(ctx, cluster, d, held))
			}
		}
	}
	if table != nil {
		add(table.Table, here)
	}
	if url := j.LiveSource(); url != "" {
		from, err := s.Live(ctx, endpoint.Parse(url), sourceConf)
		if err == nil && (table == nil || !from.SameCluster(table.Table)) {
			var there []snapshot.Description
			there, err = from.Client.Snapshots(ctx)
			add(from, there)
		}
		if err != nil { // a cluster that is gone must not hide the job
			s.Notef("the snapshots of %s are not listed: %v", url, err)
		}
	}
	for size := range maps.Values(held) {
		j.HeldBytes += size
	}
	return j, nil
}

// weigh adds the files that only the snapshot keeps to held.
func weigh(ctx context.Context, cluster *live.Table, d snapshot.Description, held map[string]int64) Snapshot {
	s := Snapshot{Name: d.Name, Table: d.Table.String(), Created: d.Created}
	table, err := cluster.Named(d.Table).OpenSnapshot(ctx, d.Name)
	if err != nil { // a round may just have deleted it
		return s
	}
	if files, err := table.ArchivedBytes(ctx); err == nil {
		s.HeldBytes = new(int64)
		for name, size := range files {
			held[name] = size
			*s.HeldBytes += size
		}
	}
	return s
}

// Clean removes what the jobs have left whose targets match.
func Clean(ctx context.Context, s *endpoint.Session, at endpoint.Location, o endpoint.TargetOptions, sourceConf string) ([]Outcome[migrate.Cleaned], error) {
	_, all, err := targets(ctx, s, at, o)
	if err != nil {
		return nil, err
	}
	outcomes := outcomesOf[migrate.Cleaned](all)
	each(ctx, s, outcomes, "cleaning", func(s *endpoint.Session, p pair) (*migrate.Cleaned, error) {
		return migrate.Clean(ctx, s, p.target, o, sourceConf)
	})
	return outcomes, sum(ctx, outcomes)
}
