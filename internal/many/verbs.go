package many

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hshift/hshift/internal/analyze"
	"github.com/hshift/hshift/internal/catchup"
	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/migrate"
	"github.com/hshift/hshift/internal/words"
)

// Each of these returns an error beside its outcomes if some table has failed.

// specFor returns the spec of one table.
func specFor(spec migrate.Spec, p pair) (_ migrate.Spec, err error) {
	place := func(at *endpoint.Location) {
		var bad error
		*at, bad = fill(*at, p.source.Table.Table)
		err = cmp.Or(err, bad)
	}
	spec.Source.Location, spec.Outputs = p.source, slices.Clone(spec.Outputs)
	for i := range spec.Outputs {
		out := &spec.Outputs[i]
		place(&out.Target)
		out.Indexes = slices.Clone(out.Indexes)
		for j := range out.Indexes {
			place(&out.Indexes[j].Target)
		}
	}
	return spec, err
}

// Migrate checks every table before it copies the first, and then migrates those that have passed.
func Migrate(ctx context.Context, s *endpoint.Session, spec migrate.Spec) ([]Outcome[migrate.Result], error) {
	if spec.TableOnly || spec.Outputs[0].Table.Name != "" {
		return nil, fault.Newf(fault.ErrUsage, "--html and --table are for one table, so they do not go with a pattern")
	}
	all, err := pairs(ctx, s, spec.Source, spec.TargetOptions, spec.Targets()...)
	if err != nil {
		return nil, err
	}
	outcomes := outcomesOf[migrate.Result](all)
	turn := func(spec migrate.Spec, do func(context.Context, *endpoint.Session, migrate.Spec) (*migrate.Result, error)) func(*endpoint.Session, pair) (*migrate.Result, error) {
		return func(s *endpoint.Session, p pair) (*migrate.Result, error) {
			one, err := specFor(spec, p)
			if err != nil {
				return nil, err
			}
			r, err := do(ctx, s, one)
			if errors.Is(err, endpoint.ErrSynced) { // so that the same command goes on with the others
				r, err = migrate.Synced(ctx, s, one)
			}
			if r != nil {
				r.SourceTable = nil // which may be large, and ends with its session
			}
			return r, err
		}
	}
	s.Notef("checking %s", words.Plural(len(all), "table"))
	together := spec // later, the cluster itself counts the tables that have had their turn
	together.Claims = new(migrate.Claims)
	if spec.DryRun {
		each(ctx, s, outcomes, "", turn(together, migrate.Run))
	} else {
		each(ctx, s, outcomes, "", turn(together, migrate.Check))
		each(ctx, s, outcomes, "migrating", turn(spec, migrate.Run))
	}
	return outcomes, sum(ctx, outcomes)
}

// Verify compares every table with its target.
func Verify(ctx context.Context, s *endpoint.Session, spec migrate.Spec, targetSnapshot string) ([]Outcome[[]migrate.Verdict], error) {
	if targetSnapshot != "" {
		return nil, errSnapshot
	}
	all, err := pairs(ctx, s, spec.Source, spec.TargetOptions, spec.Targets()...)
	if err != nil {
		return nil, err
	}
	outcomes := outcomesOf[[]migrate.Verdict](all)
	each(ctx, s, outcomes, "comparing", func(s *endpoint.Session, p pair) (*[]migrate.Verdict, error) {
		one, err := specFor(spec, p)
		if err != nil {
			return nil, err
		}
		verdicts, err := migrate.Verify(ctx, s, one, "")
		if verdicts == nil {
			return nil, err
		}
		return &verdicts, err
	})
	return outcomes, sum(ctx, outcomes)
}

// Sync runs a round for every table, or cuts each over. With Every it goes round again, also to a table that has failed.
// The outcomes are those of the last time round.
func Sync(ctx context.Context, s *endpoint.Session, spec catchup.Spec) ([]Outcome[catchup.Result], error) {
	if spec.TakeName || spec.Base != "" || spec.SourceReplaced || len(spec.Indexes)+len(spec.Forget) > 0 {
		return nil, fault.Newf(fault.ErrUsage, "--take-name, --base, --source-replaced, --index and --forget-index are for one table, so they do not go with a pattern")
	}
	if spec.Rounds > 0 && spec.Every == 0 {
		return nil, catchup.ErrRoundsAlone
	}
	all, err := pairs(ctx, s, spec.Source, spec.TargetOptions, spec.Target)
	if err != nil {
		return nil, err
	}
	for done := 1; ; done++ {
		next, outcomes := time.Now().Add(spec.Every), outcomesOf[catchup.Result](all)
		each(ctx, s, outcomes, "syncing", func(s *endpoint.Session, p pair) (*catchup.Result, error) {
			one, rounds := spec, []*catchup.Round{}
			one.Source.Location, one.Target, one.Every, one.Rounds = p.source, p.target, 0, 0
			one.OnRound = func(r *catchup.Round) {
				rounds = append(rounds, r)
				spec.OnRound(r)
			}
			r, err := catchup.Run(ctx, s, one)
			if errors.Is(err, catchup.ErrCutOver) { // so that the same command goes on with the others
				r, err = &catchup.Result{Target: p.target.Table.String(), Indexes: []string{}, AlreadyCutOver: true}, nil
			}
			if r != nil {
				r.Rounds = rounds
			}
			return r, err
		})
		err := sum(ctx, outcomes)
		if spec.Every == 0 || done == spec.Rounds || errors.Is(err, fault.ErrUsage) || clock.Sleep(ctx, time.Until(next)) != nil {
			return outcomes, err
		}
	}
}

// Analyze diagnoses every table, and lists first the one that needs help most.
func Analyze(ctx context.Context, s *endpoint.Session, spec analyze.Spec, keys []string) ([]Outcome[analyze.Result], error) {
	if spec.Source.Snapshot != "" {
		return nil, errSnapshot
	}
	sources, err := tables(ctx, s, spec.Source.Location, spec.Source.ConfDir)
	if err != nil {
		return nil, err
	}
	var all []pair
	for _, source := range sources {
		all = append(all, pair{source: source})
	}
	outcomes := outcomesOf[analyze.Result](all)
	each(ctx, s, outcomes, "analyzing", func(s *endpoint.Session, p pair) (*analyze.Result, error) {
		spec.Source.Location = p.source
		return analyze.Run(ctx, s, spec, keys)
	})
	need := func(o Outcome[analyze.Result]) float64 {
		if o.Result == nil {
			return -1
		}
		return o.Result.Need()
	}
	slices.SortStableFunc(outcomes, func(a, b Outcome[analyze.Result]) int { return cmp.Compare(need(b), need(a)) })
	return outcomes, sum(ctx, outcomes)
}
