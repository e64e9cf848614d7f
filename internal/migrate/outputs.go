package migrate

import (
	"context"
	"fmt"

	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/index"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/table/text"
)

// An output is one table or index of a plan.
type output struct {
	Output
	of       *output // the table that an index is of
	settings job.Settings
	reading  text.Reading
	target   endpoint.Target
	// job is nil for an index that is built from its finished table.
	job    *endpoint.Job
	result Result
	ran    bool
}

// flatten lists the spec's tables, each followed by its indexes.
func (spec *Spec) flatten() (all []*output) {
	for _, o := range spec.Outputs {
		table := &output{Output: o}
		all = append(all, table)
		for _, x := range o.Indexes {
			// An index is of the same rows, and will get every write that its table does.
			own := o
			own.Target, own.Index, own.Table, own.Raw = x.Target, x.Definition, x.Table, false
			if !x.Table.isCut() && x.Target.Kind != endpoint.Solr {
				own.Table.Regions = o.Table.Regions
			}
			all = append(all, &output{Output: own, of: table})
		}
	}
	return all
}

// Targets lists the places of the spec's tables and indexes. The first output's is first.
func (spec *Spec) Targets() (all []endpoint.Location) {
	for _, out := range spec.flatten() {
		all = append(all, out.Target)
	}
	return all
}

func (p *Plan) prepareOther(ctx context.Context, out *output, earlier []*output) (err error) {
	if err := p.settle(out, live.Staging{}); err != nil {
		return err
	}
	if err := p.spec.placeNamespace(ctx, p.session, out.Target); err != nil {
		return err
	}
	if out.target, err = p.session.Target(ctx, out.Target, p.spec.TargetOptions); err != nil {
		return err
	}
	if err := p.checkApart(out, earlier); err != nil {
		return err
	}
	var data snapshot.TableName
	if out.of != nil {
		if data, err = snapshot.ParseTableName(out.of.result.Table); err != nil {
			return err
		}
		if out.Table.Name == "" && out.target.Live() == nil && endpoint.Resumes(out.target) {
			out.Table.Name = out.Index.TableName(data).String()
			out.settings.Table = out.Table.Name
		}
	}
	o := p.options
	o.Settings = out.settings.ReadingAs(o.Settings)
	afterwards := out.buildsAfterwards(o.Source)
	// What would stop the second pass must stop the first.
	if err := p.checkTable(ctx, out, afterwards && out.Table.mustExist()); err != nil {
		return err
	}
	if !afterwards {
		return p.prepare(ctx, out, o)
	}
	if err := out.checkNotOlder(ctx); err != nil {
		return err
	}
	p.session.Notef("the index %s is built from the finished table %s, not in the same pass", out.Target, out.of.Target)
	o.Index = nil
	schema, err := o.Reshaped()
	if err == nil {
		schema.Name = data
		out.result.Result, err = out.target.CheckIndex(ctx, out.Index, schema)
	}
	return err
}

// checkApart refuses an output that is the source, or lies in an earlier one.
func (p *Plan) checkApart(out *output, earlier []*output) error {
	for _, other := range earlier {
		if !endpoint.Resumes(out.target) || !endpoint.Resumes(other.target) {
			continue
		}
		if a, b := out.target.JobDir(), other.target.JobDir(); a.Contains(b) || b.Contains(a) {
			return fault.Newf(fault.ErrUsage, "it overlaps the output %s; give each a place of its own, side by side", other.target)
		}
	}
	return p.from.CheckApart(out.target.Live())
}

// buildsAfterwards reports whether the output is an index that must be built from its
// finished table, since the rows that are read are not yet the rows of that table.
func (out *output) buildsAfterwards(input job.Input) bool {
	// An index inherits all that shapes its table's rows. Its lists must also hold the keys that are there already.
	return out.of != nil && (input.Table() == nil || out.Merge || out.settings.MakesRows() || out.Index.HasStages() ||
		!endpoint.Resumes(out.target) || out.of.Table.Append && out.Index.Style == index.List)
}

// checkNotOlder refuses the job of an index that was built from an earlier table of the same name, and would pass for done.
func (out *output) checkNotOlder(ctx context.Context) error {
	if !endpoint.Resumes(out.target) {
		return nil
	}
	own, err := job.PlanIn(ctx, out.target.JobDir())
	if err != nil || own == nil {
		return err
	}
	table, err := job.PlanIn(ctx, out.of.target.JobDir())
	if err != nil || table != nil && table.Created <= own.Created {
		return err
	}
	remedy := "remove the directory"
	if out.Table.Append {
		remedy = fmt.Sprintf("run `hshift clean %s`, which leaves its entries", out.target)
	} else if out.target.Live() != nil {
		remedy = "drop the index and run `hshift clean` on it"
	}
	return fmt.Errorf("it was built before the job that fills %s, so it is no index of those rows; %s, or name another target", out.of.target, remedy)
}
