package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/catchup"
	"github.com/hshift/hshift/internal/catchup/delta"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/table/target"
)

// refresh makes a finished target current again. Any other it migrates, so that a nightly job needs only one command.
func refresh(ctx context.Context, s *endpoint.Session, spec Spec) (*Result, error) {
	spec.Refresh = false
	out := spec.Outputs[0]
	switch {
	case spec.NoVerify:
		return nil, fault.Newf(fault.ErrUsage, "--refresh keeps the old copy until the new one is verified, so it does not go with --no-verify")
	case out.Table.Append:
		return nil, fault.Newf(fault.ErrUsage, "--refresh does not go with --append, which loads again each time")
	case spec.Source.Scanned() && out.Target.Kind == endpoint.Live:
		return nil, fault.Newf(fault.ErrUsage, "a live table is refreshed by comparing snapshots, so that does not go with --via scan")
	case len(spec.Outputs) > 1 || len(out.Indexes) > 0 && slices.ContainsFunc(spec.Targets(), func(at endpoint.Location) bool { return at.Kind == endpoint.Files }):
		return nil, fault.Newf(fault.ErrUsage, "--refresh takes one output, or a live table with indexes that are live or in Solr; give each other output its own command")
	}
	if err := spec.placeNamespace(ctx, s, out.Target); err != nil {
		return nil, err
	}
	t, err := s.Target(ctx, out.Target, spec.TargetOptions)
	if err != nil {
		return nil, err
	}
	if table := t.Live(); table != nil {
		err = table.ForgetIfDropped(ctx, spec.DryRun)
	} else if !spec.DryRun {
		_, err = finishReplacing(ctx, t)
	}
	if err != nil {
		return nil, err
	}
	switch old, err := t.Status(ctx); {
	case err != nil:
		return nil, err
	case old.Report == nil || old.State != job.Done:
		return firstCopy(ctx, s, spec)
	case t.Live() != nil:
		return refreshTable(ctx, s, spec, t.Live())
	default:
		return refreshDirectory(ctx, s, spec, t, old.Report)
	}
}

// firstCopy migrates, unless the next night's refresh would fail.
func firstCopy(ctx context.Context, s *endpoint.Session, spec Spec) (*Result, error) {
	p, err := Prepare(ctx, s, spec)
	if err == nil && p.outputs[0].target.Live() != nil {
		err = p.checkSyncable()
	}
	if err != nil {
		return nil, err
	}
	return p.carryOut(ctx, p.runOnce)
}

var errNoSnapshot = fault.Newf(fault.ErrUsage, "a live table is refreshed from a live table or a snapshot; load other sources with --append, or into a new table")

// checkSyncable refuses a job that no round of sync could follow.
func (p *Plan) checkSyncable() error {
	from := p.options.Source.Table()
	if from == nil || p.from == nil && from.Kind != source.Snapshot {
		return errNoSnapshot
	}
	into, err := p.options.Reshaped()
	if err != nil {
		return err
	}
	if err := delta.Check(p.options.Settings, p.options.Functions, from, into); err != nil {
		return fmt.Errorf("--refresh keeps a live table current by sync, and %w; leave out --refresh, or refresh a directory", err)
	}
	return nil
}

// runOnce leaves no snapshot for a directory, which no later run would use. A live table's next round begins at it.
func (p *Plan) runOnce(ctx context.Context) error {
	err := p.Run(ctx)
	if err == nil && p.from != nil && p.outputs[0].target.Live() == nil {
		_, err = p.from.ReleaseAll(ctx, p.options.Target)
	}
	return err
}

// refreshDirectory runs the job again beside the old files, which go once it is verified.
func refreshDirectory(ctx context.Context, s *endpoint.Session, spec Spec, t endpoint.Target, old *job.Report) (*Result, error) {
	dir, next := t.JobDir(), endpoint.Successor(t)
	if err := job.CheckOnlyOwn(ctx, dir); err != nil {
		return nil, err
	}
	left, err := next.Status(ctx)
	if err != nil {
		return nil, err
	}
	spec.Outputs = slices.Clone(spec.Outputs)
	spec.Outputs[0].Target, spec.refreshes = endpoint.Parse(next.String()), t.String()
	spec.Claims = spec.Claims.clone() // the old copy gives its space back
	var p *Plan
	if left.Report == nil || left.State != job.Done || spec.DryRun {
		p, err = Prepare(ctx, s, spec)
	}
	// What an earlier night has left goes if it cannot be resumed, or is finished and so no longer current.
	if p == nil && left.Report != nil && !spec.DryRun && ctx.Err() == nil {
		if _, err = abandonRefresh(ctx, s, t, spec.TargetOptions, spec.Source.ConfDir); err == nil {
			p, err = Prepare(ctx, s, spec)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := source.CheckOutside(p.options.Source.Dirs(), "target", dir); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.options.Source.Dirs(), dir.Contains) {
		return nil, fault.Newf(fault.ErrUsage, "the source lies in %s, which a refresh replaces; name another target", t)
	}
	if now := p.outputs[0].result; now.Table != old.Table || now.Live != old.Live || now.Layout != old.Layout {
		return nil, fmt.Errorf("%s holds table %s of %s in the %s layout, and this command would replace it with something else; name another target, or remove this one",
			t, old.Table, cmp.Or(old.Live, old.Source), old.Layout)
	}
	if !spec.DryRun {
		err = p.replace(ctx, t, old)
	}
	r := p.Result()
	if r.Target, r.Refreshed = t.String(), err == nil && !spec.DryRun; r.Text != nil {
		r.Text.RejectFile = strings.Replace(r.Text.RejectFile, next.String(), t.String(), 1)
	}
	return r, err
}

func (p *Plan) replace(ctx context.Context, t endpoint.Target, old *job.Report) error {
	if err := p.runOnce(ctx); err != nil {
		return err
	}
	if old.Ledger.Written > 0 && p.outputs[0].result.Ledger.Written == 0 { // as after a slip with truncate, when the old copy is needed most
		_, err := abandonRefresh(ctx, p.session, t, p.spec.TargetOptions, p.spec.Source.ConfDir)
		return errors.Join(fmt.Errorf("the new copy would be empty, so the old one stays in %s; if that is meant, remove the directory", t), err)
	}
	// The job may have taken hours.
	if err := job.CheckOnlyOwn(ctx, t.JobDir()); err != nil {
		return err
	}
	if err := target.Replace(ctx, t.JobDir()); err != nil {
		return fmt.Errorf("%w\nThe new copy is verified, and not yet in place: `hshift clean %s` finishes that.", err, fault.Word(t.String())) //nolint:revive,staticcheck // shown as it is
	}
	return nil
}

// finishReplacing completes a replacement that was interrupted, since by then the old copy may be gone.
func finishReplacing(ctx context.Context, t endpoint.Target) (bool, error) {
	if endpoint.Successor(t) == nil {
		return false, nil
	}
	if replacing, _ := target.Replacing(ctx, t.JobDir()); !replacing { // what hides the marks fails the next step
		return false, nil
	}
	return true, target.Replace(ctx, t.JobDir())
}

// abandonRefresh leaves a directory with one table, and reports whether it has removed a second.
func abandonRefresh(ctx context.Context, s *endpoint.Session, t endpoint.Target, o endpoint.TargetOptions, sourceConf string) (bool, error) {
	next := endpoint.Successor(t)
	if finished, err := finishReplacing(ctx, t); finished || next == nil {
		if err == nil && finished {
			s.Notef("the refreshed copy is now in place in %s", t)
		}
		return false, err
	}
	if entries, _ := next.JobDir().List(ctx); len(entries) == 0 { // likewise
		return false, nil
	}
	if _, err := Clean(ctx, s, endpoint.Parse(next.String()), o, sourceConf); err != nil {
		return false, err
	}
	return true, next.JobDir().Remove(ctx)
}

// refreshTable runs a round of sync, through which the table stays in service. A snapshot keeps the old cells until the whole table is verified.
func refreshTable(ctx context.Context, s *endpoint.Session, spec Spec, table *live.Target) (*Result, error) {
	if err := spec.checkAsPlanned(ctx, table); err != nil {
		return nil, err
	}
	if err := spec.checkIndexesKept(ctx, table); err != nil {
		return nil, err
	}
	if spec.DryRun {
		return &Result{Round: &catchup.Result{Target: table.URL.String()}}, nil
	}
	started, rounds := time.Now(), []*catchup.Round{}
	kept, taken, err := table.KeepBeforeRefresh(ctx)
	if err != nil {
		return nil, err
	}
	r, err := catchup.Run(ctx, s, catchup.Spec{
		Source: spec.Source, Target: spec.Outputs[0].Target, TargetOptions: spec.TargetOptions, Resources: spec.Resources, Functions: spec.Functions,
		Verify: catchup.VerifyAll, OnRound: func(r *catchup.Round) { rounds = append(rounds, r) },
	})
	if err != nil && strings.Contains(err.Error(), " --") { // migrate lacks the flags of sync's remedies
		err = fmt.Errorf("%w\nA refresh is a round of `hshift sync`; give that flag to that command.", err) //nolint:revive,staticcheck // shown as it is
	}
	if r == nil && taken { // no round has begun
		_, left := table.DeleteSnapshot(ctx, kept)
		return nil, errors.Join(err, left)
	} else if err != nil {
		return nil, fmt.Errorf("%w\nSnapshot %s has the table as it was before the refresh.", err, kept) //nolint:revive,staticcheck // shown as it is
	}
	_, err = table.DeleteSnapshot(ctx, kept)
	r.Rounds = rounds
	return &Result{Refreshed: true, Round: r, Seconds: time.Since(started).Seconds()}, err
}

// checkIndexesKept refuses an index that a round of sync would pass over.
func (spec *Spec) checkIndexesKept(ctx context.Context, table *live.Target) error {
	kept, err := catchup.IndexesOf(ctx, table)
	if err != nil {
		return err
	}
	for _, x := range spec.Outputs[0].Indexes {
		if name, err := x.Target.Server(); err != nil {
			return err
		} else if !slices.Contains(kept, name) {
			return fmt.Errorf("%s was migrated without the index %s; build that with `hshift index build`, and name it once with `hshift sync --index`", table.URL, name)
		}
	}
	return nil
}

// checkAsPlanned refuses flags that a round of sync would pass over, since it follows the table's job.
func (spec *Spec) checkAsPlanned(ctx context.Context, table *live.Target) error {
	plan, err := job.PlanIn(ctx, table.JobDir())
	if err != nil {
		return err
	}
	if plan.Text != nil && spec.Source.Kind != endpoint.Live {
		return errNoSnapshot
	}
	settings, _, err := spec.settings(spec.Outputs[0])
	if err != nil {
		return err
	}
	settings.Live = plan.Settings.Live // sync makes sure of the source
	if changes := plan.Settings.Changes(settings); changes != "" {
		return fmt.Errorf("%s was migrated with other settings: %s; give the same ones, or name a new table", table.URL, changes)
	}
	return nil
}
