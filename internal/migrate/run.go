package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hshift/hshift/internal/catchup"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/storage/journal"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/words"
)

// A Result describes a migration. Its JSON fields are promised.
type Result struct {
	endpoint.Result
	// These four are set by Status only. LagSeconds is the age of what a live table reflects of a live source, until the cut-over.
	Running    *endpoint.Driver  `json:"running,omitempty"`
	LagSeconds float64           `json:"lag_seconds,omitzero"`
	Standing   *catchup.Standing `json:"standing,omitempty"`
	Sync       *catchup.Status   `json:"sync,omitempty"`
	// Refreshed says that an older copy has been replaced. Of a live table, Round says how.
	Refreshed bool            `json:"refreshed,omitempty"`
	Round     *catchup.Result `json:"round,omitempty"`
	Seconds   float64         `json:"seconds,omitzero"`
	// Outputs are those after the first.
	Outputs []Result `json:"outputs,omitempty"`
	// SourceTable is what was read, if that is a table. It lasts as long as the session.
	SourceTable *source.Table `json:"-"`
}

// markAlreadyDone says that this run has neither copied nor verified anything.
func (r *Result) markAlreadyDone() {
	r.AlreadyDone, r.Verified = true, false
	if r.Load != nil {
		r.Load.Verified = false
	}
}

// Run prepares a migration and, unless it is a dry run, runs it.
func Run(ctx context.Context, s *endpoint.Session, spec Spec) (*Result, error) {
	if spec.Refresh {
		return refresh(ctx, s, spec)
	}
	p, err := Prepare(ctx, s, spec)
	if err != nil {
		return nil, err
	}
	return p.carryOut(ctx, p.Run)
}

// carryOut calls run, unless this is a dry run, and describes the migration.
func (p *Plan) carryOut(ctx context.Context, run func(context.Context) error) (_ *Result, err error) {
	if !p.spec.DryRun {
		err = run(ctx)
	}
	return p.Result(), err
}

// Check is the dry run that goes before a migration. It makes no notes, since they come again.
// Of a table that has to be scanned it sees no rows, and so knows no sizes.
func Check(ctx context.Context, s *endpoint.Session, spec Spec) (*Result, error) {
	spec.DryRun, spec.outline = true, spec.Source.Scanned()
	return Run(ctx, s.WithoutNotes(), spec)
}

// Result describes the migration as it stands.
func (p *Plan) Result() *Result {
	r := p.outputs[0].result
	r.SourceTable = p.options.Source.Table()
	for _, out := range p.outputs[1:] {
		if out.result.Report != nil || out.result.Solr != nil {
			r.Outputs = append(r.Outputs, out.result)
		}
	}
	return &r
}

// Run carries the migration to its end. After an error the same spec goes on with it.
func (p *Plan) Run(ctx context.Context) error {
	first := p.outputs[0]
	if err := p.recordOtherOutputs(ctx); err != nil {
		return err
	}
	p.announce(first)
	if expect := p.session.Expect; expect != nil {
		expect(p.phases())
		defer expect(nil)
	}
	if !first.result.AlreadyDone {
		defer endpoint.Attend(ctx, first.target, "migrate")()
	}
	err := p.throttled(ctx, func(ctx context.Context) error {
		if err := first.job.Run(ctx); err != nil {
			return err
		}
		return p.runFollowers(ctx) // a first job that was done already has not asked for that
	})
	if err != nil {
		return p.withRemedy(ctx, err)
	}
	if err := p.conclude(first); err != nil {
		return err
	}
	for _, out := range p.outputs {
		if out.job == nil {
			if err := p.buildAfterwards(ctx, out); err != nil {
				return fmt.Errorf("output %s: %w", out.Target, err)
			}
		}
	}
	first.result.Seconds = time.Since(p.started).Seconds()
	return nil
}

// phases lists those that the jobs go through. The first job's table is loaded last.
func (p *Plan) phases() (names []string) {
	var last []string
	loading := []string{"load", "confirm"}
	if p.spec.NoVerify {
		loading = loading[:1]
	}
	for i, out := range p.outputs {
		if out.job == nil || out.result.Report == nil {
			continue
		}
		for _, phase := range out.result.Phases {
			if i == 0 || phase.Name != job.Read {
				names = append(names, string(phase.Name))
			}
		}
		switch {
		case out.target.Live() == nil:
		case i == 0:
			last = loading
		default:
			names = append(names, loading...)
		}
	}
	return append(names, last...)
}

// runFollowers finishes the jobs that have shared the first one's read. That one publishes only afterwards.
func (p *Plan) runFollowers(ctx context.Context) error {
	for _, out := range p.outputs[1:] {
		if out.job == nil || out.ran {
			continue
		}
		started := time.Now()
		if p.session.Observer.Phase("", 0, 0); !out.result.AlreadyDone {
			p.session.Notef("now the output %s", out.target)
		}
		p.announce(out)
		if err := out.job.Run(ctx); err != nil {
			return fmt.Errorf("output %s: %w", out.target, err)
		}
		if err := p.conclude(out); err != nil {
			return err
		}
		if out.ran = true; !out.result.AlreadyDone {
			out.result.Seconds = time.Since(started).Seconds()
		}
	}
	return nil
}

// conclude takes the result of an output's job, unless that had nothing to do.
func (p *Plan) conclude(out *output) (err error) {
	if p.session.Observer.Phase("", 0, 0); out.result.AlreadyDone {
		return nil
	}
	if out.result.Result, err = out.job.Result(); err == nil && out.result.Report != nil {
		p.noteRegions(out)
	}
	return err
}

// buildAfterwards runs a migration of its own, from a finished table to its index.
func (p *Plan) buildAfterwards(ctx context.Context, out *output) error {
	spec := Spec{
		Source:   endpoint.SourceSpec{Location: out.of.Target, ConfDir: p.spec.ConfDir},
		Outputs:  []Output{{Target: out.Target, Index: out.Index, Table: out.Table}},
		NoVerify: p.spec.NoVerify, TargetOptions: p.spec.TargetOptions, Resources: p.spec.Resources,
	}
	spec.Peers = nil                 // they are the table's
	if out.of.target.Live() == nil { // a live table's snapshot is of the present
		spec.AsOf = p.outputs[0].result.AsOf
	}
	if out.target.Live() == nil {
		spec.Staging = live.Staging{}
	}
	r, err := Run(ctx, p.session, spec)
	if err == nil {
		if out.result = *r; r.Solr != nil {
			out.result.Seconds = 0 // which it has in its own result
		}
	}
	return err
}

// recordOtherOutputs tells sync, for each live table, which indexes it has and whether other tables depend on the same snapshot.
func (p *Plan) recordOtherOutputs(ctx context.Context) error {
	beside := map[*live.Target]live.OtherOutputs{}
	for _, out := range p.outputs[1:] {
		table := cmp.Or(out.of, p.outputs[0]).target.Live()
		if table == nil || out.target.Live() == nil && out.result.Solr == nil || out.Table.Append {
			continue
		}
		others := beside[table]
		if out.of == nil {
			others.Shared = true
		} else {
			others.Indexes = append(others.Indexes, out.target.String())
		}
		beside[table] = others
	}
	for table, others := range beside {
		if err := table.RecordOtherOutputs(ctx, others); err != nil {
			return err
		}
	}
	return nil
}

// withRemedy tells the user of a failed migration what is left of it.
func (p *Plan) withRemedy(ctx context.Context, err error) error {
	ctx, cancel := endpoint.AfterFailure(ctx)
	defer cancel()
	first := p.outputs[0].target
	if !errors.Is(err, journal.ErrFenced) && !errors.Is(err, fault.ErrPermanent) && !errors.Is(err, fault.ErrDiffers) && endpoint.Unfinished(ctx, first) {
		err = fmt.Errorf("%w\nThe job is unfinished: run the same command to resume it, or `hshift clean %s` to remove it.", err, fault.Word(cmp.Or(p.spec.refreshes, first.String()))) //nolint:revive,staticcheck // shown as it is
	}
	for _, out := range p.outputs[1:] {
		if endpoint.Unfinished(ctx, out.target) {
			err = fmt.Errorf("%w\nThe output %s is unfinished too, and has a `hshift clean` of its own.", err, out.target) //nolint:revive,staticcheck // shown as it is
		}
	}
	return err
}

// announce says before the long work what the user may not expect.
func (p *Plan) announce(out *output) {
	s, r := p.session, out.result.Report
	if r == nil || r.State == job.Done {
		return
	}
	if r.State == job.Unfinished {
		s.Notef("resuming the unfinished job in %s", r.Target)
	}
	var dropped []string
	for _, a := range r.Attributes {
		if a.Why != "" && a.Group != transform.Tracker {
			dropped = append(dropped, fmt.Sprintf("the new table does not get %s: %s", a.Name, a.Why))
		}
	}
	for _, note := range slices.Compact(dropped) {
		s.Notef("%s", note)
	}
	if r.Estimate.ScratchBytes > 0 {
		s.Notef("sorting takes about %s of scratch space", words.Size(r.Estimate.ScratchBytes))
	}
}

// noteRegions says why a table has not come out as the user may expect.
func (p *Plan) noteRegions(out *output) {
	s, r := p.session, out.result.Report
	switch {
	case r.Ledger.Written == 0 && r.Stages.Where == "" && r.Stages.Flags() != "":
		s.Notef("no row was selected by %s, so nothing was written", r.Stages.Flags())
	case r.Ledger.Written == 0 && r.Stages.Flags() != "":
		s.Notef("no row was selected, so nothing was written; --where is not true of a row that lacks a column which it reads")
	case r.Index != nil && r.Rows == 0 && r.Index.HasStages():
		s.Notef("the index is empty, since no row that is selected has the column %s", r.Index.Column)
	case r.Index != nil && r.Rows == 0:
		s.Notef("the index is empty, since no row has the column %s; letter case counts", r.Index.Column)
	case r.Parquet != nil: // which has files, and no regions
		return
	case len(r.After) < out.Table.Regions:
		s.Notef("the rows make only %s, since a row is never divided", words.Plural(len(r.After), "region"))
	case !out.Table.isCut() && len(r.After) < len(r.Before):
		s.Notef("by its size the table needs only %s; to spread its load over more servers, pass --regions", words.Plural(len(r.After), "region"))
	}
	if slices.ContainsFunc(r.After, func(region job.RegionReport) bool { return region.StoredBytes > r.MaxFileSize }) {
		s.Notef("HBase will split the regions that are above the table's maximum file size of %s; --region-size avoids that", words.Size(r.MaxFileSize))
	}
}
