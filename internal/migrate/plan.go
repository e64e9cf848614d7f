package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
)

// A Plan is a migration that has passed every check, and is ready to run or to go on.
type Plan struct {
	session *endpoint.Session
	spec    Spec
	started time.Time
	claims  *Claims // the spec's, and its own
	// options are those of the first output's job. The others share its read of the source.
	options job.Options
	outputs []*output
	// from is the source, if that is a live table of which the job keeps a copy.
	from *live.Table
}

// Prepare plans a migration, or finds the one that an earlier run has left. All that
// stands in its way is known before the long work. It writes nothing, but unless this
// is a dry run it takes a snapshot of a live source.
func Prepare(ctx context.Context, s *endpoint.Session, spec Spec) (*Plan, error) {
	p := &Plan{spec: spec, started: time.Now(), outputs: spec.flatten()}
	if spec.Source.Scanned() && !spec.DryRun { // the scan may take hours
		if _, err := Check(ctx, s, spec); err != nil {
			return nil, err
		}
	}
	own := *s
	p.claims = spec.Claims.clone()
	own.Claims = p.claims.quotas
	if err := p.prepareFirst(ctx, &own); err != nil {
		return nil, err
	}
	for i, out := range p.outputs[1:] {
		if err := p.prepareOther(ctx, out, p.outputs[:i+1]); err != nil {
			return nil, fmt.Errorf("output %s: %w", out.Target, err)
		}
	}
	if first := p.outputs[0].result; spec.DryRun && first.Report != nil && first.Text != nil {
		if err := job.CheckLines(ctx, p.options, first.Report); err != nil {
			return nil, err
		}
	}
	err := p.checkProtection(ctx)
	if err == nil && spec.Claims != nil {
		*spec.Claims = *p.claims
	}
	return p, err
}

// prepareFirst finds the target and then the source, whose copy the target's job may have already.
func (p *Plan) prepareFirst(ctx context.Context, s *endpoint.Session) (err error) {
	spec, first := &p.spec, p.outputs[0]
	if err := p.settle(first, spec.Staging); err != nil {
		return err
	}
	if p.session, p.options, err = spec.options(s, first.settings); err != nil {
		return err
	}
	if err := spec.placeNamespace(ctx, p.session, first.Target); err != nil {
		return err
	}
	if first.target, err = p.session.Target(ctx, first.Target, spec.TargetOptions); err != nil {
		return err
	}
	if err := p.checkTable(ctx, first, first.Table.mustExist()); err != nil {
		return err
	}
	p.options.Target, p.options.Claims = first.target.JobDir(), p.claims.space
	spec.Source.Raw = slices.ContainsFunc(p.outputs, func(o *output) bool { return o.Raw })
	request := endpoint.Request{Reading: first.reading, Into: first.target, DryRun: spec.DryRun, Outline: spec.outline}
	if err := p.session.Source(spec.Source).Open(ctx, &p.options, request); err != nil {
		return err
	}
	if spec.TableOnly && p.options.Source.Table() == nil {
		return fault.Newf(fault.ErrUsage, "--html shows a table before and after, so it does not go with text; run `hshift analyze --html` on the new table")
	}
	if spec.TableOnly && p.options.SourceGone {
		return fault.Newf(fault.ErrUsage, "the job is finished, and its scan of the source has been deleted, so --html cannot show it; run `hshift analyze --html` on the new table")
	}
	if p.options.Live != "" {
		if p.from, err = p.session.Live(ctx, spec.Source.Location, spec.Source.ConfDir); err != nil {
			return err
		}
	}
	if len(p.outputs) > 1 {
		p.options.Group = &job.Group{Finish: p.runFollowers}
	}
	return p.prepare(ctx, first, p.options)
}

// options returns those of a job with the settings, but for its source and target.
func (spec *Spec) options(s *endpoint.Session, settings job.Settings) (*endpoint.Session, job.Options, error) {
	s, o, err := s.ForJob(spec.Resources, spec.Source.ConfDir, spec.ConfDir)
	settings.Scratch = o.Scratch
	o.Settings, o.Functions = settings, spec.Functions
	return s, o, err
}

// settle makes the checks of an output that reach nothing.
func (p *Plan) settle(out *output, staging live.Staging) (err error) {
	if out.settings, out.reading, err = p.spec.settings(out.Output); err != nil {
		return err
	}
	return p.spec.checkSuits(out.Output, staging)
}

// checkTable lets a job begin anew if its live table has been dropped or truncated.
func (p *Plan) checkTable(ctx context.Context, out *output, mustExist bool) error {
	table := out.target.Live()
	if table == nil {
		return nil
	}
	if mustExist {
		if exists, err := table.Exists(ctx); err != nil {
			return err
		} else if !exists {
			return fmt.Errorf("table %s does not exist; check its name, or leave out --append to create it", table.URL.Table)
		}
	}
	return table.ForgetIfDropped(ctx, p.spec.DryRun)
}

// succeed has a new live table of the source's rows be like the source.
func (p *Plan) succeed(ctx context.Context, out *output, o job.Options) (err error) {
	table, source := out.target.Live(), p.spec.Source
	if table == nil || out.Index != nil || out.Table.Append || o.Groups() {
		if len(p.spec.Peers) > 0 && out == p.outputs[0] {
			return fault.Newf(fault.ErrUsage, "--peer is for a new live table of the source's rows, so it does not go with a directory, an index, --append or --aggregate")
		}
		return nil
	}
	s := live.Succession{Peers: p.spec.Peers, Labels: source.Labels}
	if source.Kind == endpoint.Live {
		s.Old, err = p.session.Live(ctx, source.Location, source.ConfDir)
	}
	table.Succeed(s)
	return err
}

func (p *Plan) prepare(ctx context.Context, out *output, o job.Options) error {
	if err := p.succeed(ctx, out, o); err != nil {
		return err
	}
	j, err := out.target.Prepare(ctx, o)
	if err != nil {
		return err
	}
	out.job = &j
	r := &out.result
	if r.Result, err = j.Result(); err == nil && r.Report != nil && r.State == job.Done {
		r.markAlreadyDone()
	}
	return err
}

// placeNamespace creates that of a live target if the spec asks for it. A dry run only acts as if.
func (spec *Spec) placeNamespace(ctx context.Context, s *endpoint.Session, at endpoint.Location) error {
	if !spec.CreateNamespace || at.Kind != endpoint.Live {
		return nil
	}
	table, err := s.Live(ctx, at, spec.ConfDir)
	if err != nil {
		return err
	}
	namespace := table.URL.Table.Namespace
	if err := table.Client.CheckNamespace(ctx, namespace); !errors.Is(err, hbase.ErrNoNamespace) {
		return err
	}
	if spec.NamespaceToCome = spec.DryRun; spec.DryRun {
		return nil
	}
	s.Notef("creating namespace %s", namespace)
	return table.Client.CreateNamespace(ctx, namespace)
}
