package analyze

import (
	"cmp"
	"context"
	"time"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/table/target"
	"github.com/hshift/hshift/internal/words"
)

// A Spec names a table to analyze. Its MaxFileSize is filled in.
type Spec struct {
	Source endpoint.SourceSpec
	Options
}

// A Result is a Report with the command that follows its advice. Its JSON fields are promised.
type Result struct {
	Source  string `json:"source"`
	Command string `json:"command"` // empty if no migration would help
	// InPlace is the cheaper command that gives a live table even regions, if that is all that it needs.
	InPlace   string  `json:"in_place_command,omitempty"`
	BytesRead int64   `json:"bytes_read"`
	Seconds   float64 `json:"seconds"`
	*Report
	// Servers is filled in by Compare, for a live table.
	Servers []Server `json:"servers,omitempty"`
}

// open fills in what depends on the table, and refuses what migrate would.
func (spec *Spec) open(ctx context.Context, s *endpoint.Session) (*source.Table, error) {
	table, err := s.Source(spec.Source).Table(ctx)
	if err != nil {
		return nil, err
	}
	conf, err := hadoopconf.Load(spec.Source.ConfDir)
	if err != nil {
		return nil, err
	}
	if spec.MaxFileSize, err = job.MaxFileSize(table.Schema, conf); err != nil || spec.RegionSize == 0 {
		return table, err
	}
	survey, err := table.Survey(ctx)
	if err == nil && survey.Total.CellBytes/spec.RegionSize >= job.MaxRegions {
		err = fault.Newf(fault.ErrUsage, "regions of %s would be more than the limit of %s; a size needs a unit, as in 2G",
			words.Size(spec.RegionSize), words.Count(job.MaxRegions))
	}
	return table, err
}

// Run analyzes a table, and tries the user's keys too. It changes nothing.
func Run(ctx context.Context, s *endpoint.Session, spec Spec, keys []string) (*Result, error) {
	started := time.Now()
	for _, text := range keys {
		key, err := expr.Compile(text)
		if err != nil {
			return nil, err
		}
		spec.Try = append(spec.Try, Trial{Key: key})
	}
	counting := *s
	counting.Traffic = new(storage.Traffic)
	table, err := spec.open(ctx, counting.WithStorage(storage.Config{}))
	if err != nil {
		return nil, err
	}
	report, err := Analyze(ctx, table, spec.Options)
	if err != nil {
		return nil, err
	}
	beside, err := spec.askCluster(ctx, s, table, report)
	if err != nil {
		s.Notef("there are no request counts: %v", err)
	}
	command := spec.migrateCommand(endpoint.Parse(cmp.Or(beside, freeDirectory(table))), report)
	read, _ := counting.Traffic.Bytes()
	return &Result{Source: spec.Source.String(), Command: command, InPlace: spec.inPlaceCommand(report, beside != ""), BytesRead: read, Seconds: time.Since(started).Seconds(), Report: report}, nil
}

// askCluster adds how busy a live table's regions are. It returns a target beside the table, if one could be loaded.
func (spec *Spec) askCluster(ctx context.Context, s *endpoint.Session, table *source.Table, report *Report) (beside string, err error) {
	if spec.Source.Kind != endpoint.Live {
		return "", nil
	}
	url := spec.Source.Table
	client, err := s.Cluster(ctx, url.Cluster, spec.Source.ConfDir)
	if err != nil {
		return "", err
	}
	// Who reads by scans cannot reach the cluster's files, and so cannot stage any.
	if spec.Source.Via != endpoint.ViaScan && client.AtLeast(2, 0) {
		beside = freeTable(ctx, client, url)
	}
	loads, err := client.RegionLoads(ctx, url.Table)
	for i, region := range table.Regions {
		if load, ok := loads[region.EncodedName()]; ok {
			report.Regions[i].Requests = &Requests{Reads: load.Reads, Writes: load.Writes}
		}
	}
	return beside, err
}

// OfJob tries a job's key and regions on a sample of its source.
func OfJob(ctx context.Context, table *source.Table, j *job.Report) (*Result, error) {
	key, err := expr.Compile(j.Key)
	if err != nil {
		return nil, err
	}
	trial := Trial{Key: key}
	for _, region := range j.After[min(1, len(j.After)):] {
		start, err := cell.Unescape(region.Start)
		if err != nil {
			return nil, err
		}
		trial.Splits = append(trial.Splits, start)
	}
	report, err := Analyze(ctx, table, Options{Regions: cmp.Or(len(j.After), j.Estimate.Regions), MaxFileSize: j.MaxFileSize, Try: []Trial{trial}})
	if err != nil {
		return nil, err
	}
	report.Candidates = report.Candidates[1:2]
	report.Candidates[0].Name, report.Candidates[0].Recommended = "new table", true
	return &Result{Source: j.Source, Report: report}, nil
}

// A SplitsResult is where to cut a table. Its JSON fields are promised.
type SplitsResult struct {
	Key     string   `json:"key"`
	Regions int      `json:"regions"`
	Splits  []string `json:"splits"`
	// Create is the shell's statement, with the attributes that migrate would keep.
	Create string `json:"create"`
}

// RunSplits cuts a table evenly under a key. The name, unless it is zero, is that of the new table.
func RunSplits(ctx context.Context, s *endpoint.Session, spec Spec, keyText string, name snapshot.TableName) (*SplitsResult, error) {
	key, err := expr.Compile(keyText)
	if err != nil {
		return nil, err
	}
	table, err := spec.open(ctx, s)
	if err != nil {
		return nil, err
	}
	cut, err := Splits(ctx, table, key, spec.Options)
	if err != nil {
		return nil, err
	}
	schema := table.Schema.Clone()
	schema.Name = cmp.Or(name, schema.Name)
	transform.Sieve{Key: key}.Sift(schema)
	r := &SplitsResult{key.String(), len(cut.Keys) + 1, []string{}, target.CreateStatement(schema, cut.Keys)}
	for _, split := range cut.Keys {
		r.Splits = append(r.Splits, target.EscapeSplit(split))
	}
	switch {
	case cut.Rough && (spec.Exact || spec.Filter != ""):
		s.Notef("with so many regions their sizes will vary; migrate --regions cuts exactly")
	case cut.Rough:
		s.Notef("the sample is small for so many regions, so their sizes will vary; --exact reads every cell")
	case r.Regions < cut.Asked:
		s.Notef("the rows make only %s, since a row is never divided", words.Plural(r.Regions, "region"))
	}
	return r, nil
}
