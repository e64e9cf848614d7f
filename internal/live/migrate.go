package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live/load"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/table/target"
)

// A Migration is a job that writes its files into the staging directory, and then loads them.
type Migration struct {
	target      *Target
	options     job.Options
	job         *job.Job
	load        *load.State
	done        bool
	outcome     Outcome
	inheritance *inheritance
}

// An Outcome says what a load did to its table.
type Outcome struct {
	// Table is "absent", "empty" or "holds data", before the load.
	Table   string `json:"table_was"`
	Staging string `json:"staging"`
	// Files were loaded, after CutFiles that crossed a region's boundary were replaced by pieces.
	Files    int `json:"files"`
	CutFiles int `json:"cut_files"`
	Regions  int `json:"regions"`
	// Verified says that all was found again in a snapshot of the table, and Gets rows through its servers.
	Verified bool `json:"verified"`
	Gets     int  `json:"gets"`
	// Superseded counts loaded cells that the table does not show, since it has versions as new or newer.
	Superseded int64 `json:"superseded"`
	// Locality is the share of a new table's bytes that lie on the hosts of their regions. It is nil outside HDFS.
	Locality *float64 `json:"locality,omitempty"`
	// Peers are the ids of the replication peers whose clusters get the table too.
	Peers []string `json:"peers,omitempty"`
}

// JobDir returns the directory that a migration into the table writes to.
func (t *Target) JobDir() storage.Path { return t.Work.Join(jobName) }

// Migrated reports whether a migration into the table has come to its end.
func (t *Target) Migrated(ctx context.Context) (bool, error) {
	return t.Work.Join(doneName).Exists(ctx)
}

// SyncStateDir returns where sync stores its state.
func (t *Target) SyncStateDir() storage.Path { return t.Work.Join(SyncDir, "state") }

// Synced reports whether sync is known to have worked on the table.
func (t *Target) Synced(ctx context.Context) bool {
	entries, _ := t.SyncStateDir().List(ctx)
	return len(entries) > 0
}

// Status describes the migration into the table, or returns nil if there is none.
func (t *Target) Status(ctx context.Context) (*job.Report, *Outcome, error) {
	report, err := job.Status(ctx, t.JobDir())
	if err != nil || report == nil {
		return nil, nil, err
	}
	m := &Migration{target: t}
	if err := m.readState(ctx); err != nil {
		return nil, nil, err
	}
	return report, m.describe(report), nil
}

func (m *Migration) readState(ctx context.Context) (err error) {
	if m.load, err = load.ReadState(ctx, m.target.Work.Join(LoadPrefix)); err == nil {
		m.done, err = m.target.Migrated(ctx)
	}
	return err
}

// ForgetIfDropped lets go of a migration whose table has been dropped or
// truncated since it loaded, so that the same command begins anew. A dry run
// only looks past it.
func (t *Target) ForgetIfDropped(ctx context.Context, dryRun bool) error {
	s, err := t.status(ctx)
	if err != nil || !s.empty {
		return err
	}
	m := &Migration{target: t}
	if err := m.readState(ctx); err != nil || m.load.Loaded == 0 && (!m.done || s.schema != nil) {
		return err
	}
	if dryRun {
		t.Work = t.Work.Join("anew")
		return nil
	}
	if err := t.AbandonLoad(ctx, t.Work.Join(LoadPrefix)); err != nil {
		return err
	}
	return t.tidy(ctx, SyncDir, jobName, doneName, LoadPrefix)
}

// Prepare plans a migration into the table, or finds the unfinished one, and
// makes every check that changes nothing. Its error lists all findings.
func (t *Target) Prepare(ctx context.Context, o job.Options) (*Migration, error) {
	if err := t.checkNotOwn(o.Source.Table()); err != nil {
		return nil, err
	}
	s, err := t.status(ctx)
	if err != nil {
		return nil, err
	}
	o.Target, o.Table, o.Layout, o.AlignBuckets = t.JobDir(), t.URL.Table.String(), target.BulkLoad, true
	o.Into = &job.Into{Name: t.URL.String(), Schema: s.schema}
	m := &Migration{target: t, outcome: Outcome{Table: s.String()}}
	if err := m.readState(ctx); err != nil {
		return nil, err
	}

	o.Into.Hosts = m.hosts
	if t.Work.FS.Identity() != t.rootDir.FS.Identity() {
		o.Claims = maps.Clone(o.Claims) // the staged files go once they are copied
	}

	var f findings
	fresh := !m.load.Begun()
	if fresh && s.schema != nil {
		t.checkTable(&f, s.schema)
		reshaped, err := o.Reshaped()
		if err != nil {
			return nil, err
		}
		t.checkFamilies(&f, reshaped, s.schema)
	}
	if fresh && !s.empty {
		o.Into.Fixed, o.Into.Splits = true, Starts(s.regions)
		f.add(t.checkAppend(o.Settings))
	}
	if err := m.beginInheritance(ctx, s, &o); err != nil {
		return nil, err
	}
	m.options = o
	m.job, err = job.Prepare(ctx, o)
	err = cmp.Or(m.inheritance.failed, err)
	f.add(err)
	if err == nil && !m.done {
		m.planInheritance(ctx, s, &f)
		f.add(m.checkPeers(ctx, s))
	}
	if err == nil && fresh && !s.empty {
		f.add(m.checkEstimate(ctx, s))
	}
	return m, f.err()
}

// checkPeers looks at the families that the job writes, as the table has them or will.
func (m *Migration) checkPeers(ctx context.Context, s status) error {
	written := m.job.Table().Schema
	schema := withFamilies(cmp.Or(s.schema, written), func(name string) bool { return written.Family(name) != nil })
	if m.inheritance.holdsScope() {
		return nil
	}
	return m.target.CheckLoadReachesPeers(ctx, schema)
}

// checkEstimate makes sure that the table has room for what the job expects to write, if that spreads evenly.
func (m *Migration) checkEstimate(ctx context.Context, s status) error {
	report, err := m.job.Report()
	if err != nil {
		return err
	}
	share := report.Estimate.TargetBytes / int64(len(s.regions))
	return m.target.checkRoom(ctx, s, slices.Repeat([]int64{share}, len(s.regions)))
}

func (t *Target) checkAppend(s job.Settings) error {
	switch {
	case !s.Append:
		return fmt.Errorf("table %s holds data; pass --append to load into it all the same, or name a new table", t.URL.Table)
	case s.Regions > 0 || s.RegionSize > 0 || len(s.Splits) > 0:
		return fmt.Errorf("table %s holds data, so it keeps its regions; leave out --regions, --region-size and --splits", t.URL.Table)
	}
	return nil
}

// Report describes the migration as it stands.
func (m *Migration) Report() (*job.Report, *Outcome, error) {
	report, err := m.job.Report()
	if err != nil {
		return nil, nil, err
	}
	return report, m.describe(report), nil
}

// describe makes a job's report that of the whole migration, and returns the outcome of the load.
func (m *Migration) describe(r *job.Report) *Outcome {
	o := m.outcome
	o.Staging, o.Files, o.CutFiles = m.target.Work.String(), m.load.Loaded, m.load.Cut
	r.Target = m.target.URL.String()
	if h := m.inheritance; h != nil {
		r.Attributes = append(r.Attributes, h.fates...)
		for _, c := range h.copies {
			o.Peers = append(o.Peers, c.peer.ID)
		}
	}
	if r.State == job.Done && !m.done {
		r.State, r.Verified = job.Unfinished, false
	}
	if m.done && o.Regions == 0 { // an earlier run loaded the table, split as the job cut it
		o.Regions = len(r.After)
	}
	o.Verified = r.Verified
	return &o
}

// Run carries the migration to its end. After an error it can be prepared and run again.
func (m *Migration) Run(ctx context.Context) (err error) {
	if m.done {
		return nil
	}
	t, o := m.target, m.options
	var files []load.File
	if !m.load.Begun() {
		if files, err = m.write(ctx); err != nil {
			return err
		}
	}
	// Appended cells are looked for one by one afterwards, so their files must stay.
	keep := o.Append && !o.NoVerify
	err = t.runLoad(ctx, t.loadOptions(t.JobDir(), t.Work.Join(LoadPrefix), !keep, o.Workers), m.load, files, o.Observer)
	if err != nil && (o.NoVerify || !errors.Is(err, load.ErrUntraced)) {
		return err
	}
	if !o.NoVerify {
		if err := t.verifyLoad(ctx, &m.outcome, !o.Append, m.verify); err != nil {
			return err
		}
	}
	if err := t.countRegions(ctx, &m.outcome); err != nil {
		return err
	}
	if o.Append {
		m.done = true
		return t.tidy(ctx, jobName, LoadPrefix)
	}
	return m.finish(ctx)
}

// finish marks the migration as done, after all that sync and the same command take that mark to mean.
func (m *Migration) finish(ctx context.Context) error {
	t := m.target
	if err := m.bequeath(ctx); err != nil {
		return err
	}
	if err := t.writeOtherOutputs(ctx); err != nil {
		return err
	}
	if err := t.Work.Join(doneName).WriteFile(ctx, nil); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	m.done = true
	return t.Work.Join(LoadPrefix, load.StagedDir).Remove(ctx)
}

// write leaves the files staged, and the table ready for them.
func (m *Migration) write(ctx context.Context) ([]load.File, error) {
	t := m.target
	if err := m.rehearse(ctx); err != nil {
		return nil, err
	}
	if err := t.keepPrivate(ctx); err != nil {
		return nil, err
	}
	if err := m.job.Run(ctx); errors.Is(err, fault.ErrPermanent) { // the next job would get this one's regions
		return nil, errors.Join(err, t.dropIfUnused(ctx), t.tidy(ctx, SyncDir))
	} else if err != nil {
		return nil, err
	}
	files, err := load.List(ctx, t.JobDir(), nil)
	if err != nil {
		return nil, err
	}
	// The job may have taken hours.
	s, err := t.status(ctx)
	if err == nil {
		err = m.checkPeers(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	if s.empty {
		if err := m.makeTable(ctx, s, m.job.Splits()); err != nil {
			return nil, err
		}
		if m.outcome.Locality, err = t.locality(ctx, files); err != nil {
			return nil, err
		}
		return files, m.eachCopy(func(c heir) error { return m.loadCopy(ctx, c, files) })
	}
	if err := t.checkAppend(m.options.Settings); err != nil {
		return nil, err
	}
	return files, t.checkRoom(ctx, s, load.Shares(files, s.regions))
}

// verify holds a snapshot of the table against what the job wrote.
func (m *Migration) verify(ctx context.Context, table *source.Table) error {
	if m.options.Append {
		found, err := m.job.VerifyAppended(ctx, table)
		if err != nil {
			return err
		}
		return m.target.judgeContains(&m.outcome, found)
	}
	if same, err := m.job.VerifyLoaded(ctx, table); same || err != nil {
		return err
	}
	// A compaction may have dropped markers, and cells that have expired since the
	// job's instant. What counts is what both tables show now.
	o := m.options
	o.Source, o.AsOf, o.Raw = m.job.Source(), nil, false
	if o.Scratch == "" {
		o.Scratch = m.target.Work.String()
	}
	c, err := job.Compare(ctx, o, table)
	if err != nil || c.Equal {
		return err
	}
	return fault.Differs(fmt.Sprintf("table %s is loaded but does not hold what the source does; did something else write to it?", m.target.URL.Table), c.Differences)
}
