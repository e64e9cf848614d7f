package delta

import (
	"context"
	"slices"

	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/table/source"
)

// pieceBytes is about how much of the files that differ one worker takes its rows from at a time.
const pieceBytes = 1 << 20

// changeOptions says what can make the job's outcome, or an index of it, differ between a side and a later instant.
func (o Options) changeOptions(from Side, until int64) source.ChangeOptions {
	key, err := expr.Compile(o.Key)
	return source.ChangeOptions{
		Way: o.Way, Doubtful: o.Doubtful, Workers: o.Workers, Aging: o.aging(from, until), Linked: o.indexedFamilies(),
		PieceBytes: min(pieceBytes, o.Memory/int64(128*o.Workers)+1),
		// Where two rows could get one key, it matters whether a row has any cell at all.
		AllLinked: err != nil || !key.OneToOne() || ReadsValues(o.Settings) || o.hasStagedIndex(),
	}
}

// indexedFamilies returns the family of each column that an index reads.
func (o Options) indexedFamilies() (families []string) {
	for _, x := range o.Indexes {
		for _, column := range x.Columns() {
			families = append(families, column.Family)
		}
	}
	return families
}

// workersFor returns how many pieces are read at once. Looking rows up is mostly waiting for storage, so that gets more than there are cores.
func (o Options) workersFor(ctx context.Context, all ...*source.Changes) (int, error) {
	const seekers = 4 // for each worker
	r, most := job.Resources{Memory: o.Memory, Workers: seekers * o.Workers}, int64(0)
	for _, c := range all {
		memory, err := c.ScanMemory(ctx)
		if err != nil {
			return 0, err
		}
		if most = max(most, memory); slices.ContainsFunc(c.Pieces, func(p source.Piece) bool { return p.Stream }) {
			r.Workers = o.Workers
		}
	}
	return r.Fit(2*most, 1), nil // each scans both sides
}

func (o Options) hasStagedIndex() bool {
	return slices.ContainsFunc(o.Indexes, func(x Index) bool { return x.HasStages() })
}

// aging returns the expiries that do more than end a cell, which the target's own TTLs see to. They
// may change a key or an index, which have no TTL, or leave a version that MIN_VERSIONS keeps.
func (o Options) aging(from Side, until int64) source.Aging {
	a := source.Aging{From: from.AsOf, Until: until, Again: o.Again, Everything: until < from.AsOf}
	if from.AsOf >= until {
		return a
	}
	a.Tags, a.TTLs = until > from.Expires, map[string][]int64{}
	schema := from.Table.Schema
	// Stages may put a cell, or one with its timestamp, under any family's TTL.
	if moves := len(o.Set)+len(o.Rename) > 0 || o.Maps || o.hasStagedIndex(); moves {
		all := slices.Concat(ttlsOf(schema), ttlsOf(o.Target))
		slices.Sort(all)
		for _, f := range schema.Families {
			if all != nil {
				a.TTLs[f.Name] = slices.Compact(slices.Clone(all))
			}
		}
		// A function may give its cells any timestamp and any TTL.
		a.Everything = o.Maps && (all != nil || a.Tags)
		return a
	}
	for _, f := range schema.Families {
		if s, _ := f.Settings(); s.TTL != snapshot.Forever && (s.MinVersions > 0 || o.decides(f.Name)) { // reading the table reports an error
			a.TTLs[f.Name] = []int64{int64(s.TTL) * 1000}
		}
	}
	return a
}

// decides reports whether a cell of the family may decide over a key, an index entry or another cell.
func (o Options) decides(family string) bool {
	key, err := expr.Compile(o.Key)
	return err != nil || !onlySelects(o.Spec) || slices.Contains(o.indexedFamilies(), family) ||
		slices.ContainsFunc(key.Columns(), func(c expr.Column) bool { return string(c.Family) == family })
}

// ttlsOf returns the families' TTLs in milliseconds. The schema may be nil.
func ttlsOf(schema *snapshot.Schema) (ttls []int64) {
	if schema != nil {
		for _, f := range schema.Families {
			if s, _ := f.Settings(); s.TTL != snapshot.Forever { // reading the table reports an error
				ttls = append(ttls, int64(s.TTL)*1000)
			}
		}
	}
	return ttls
}

// withEveryTTL adds the families' own TTLs to an aging.
func withEveryTTL(a source.Aging, schema *snapshot.Schema) source.Aging {
	ttls := map[string][]int64{}
	for _, f := range schema.Families {
		if ttls[f.Name] = a.TTLs[f.Name]; ttls[f.Name] == nil {
			ttls[f.Name] = ttlsOf(&snapshot.Schema{Families: []snapshot.Family{f}})
		}
		if ttls[f.Name] == nil {
			delete(ttls, f.Name)
		}
	}
	a.TTLs = ttls
	return a
}

// withExpires settles that no cell of a side has a TTL of its own, if a map function makes that worth opening every file for.
func (o Options) withExpires(ctx context.Context, s Side) (Side, error) {
	if s.Expires != 0 || !o.Maps {
		return s, nil
	}
	survey, err := s.Table.Survey(ctx)
	if err == nil && !slices.ContainsFunc(survey.Families, func(f source.FamilySurvey) bool { return f.HasTags }) {
		s.Expires = never
	}
	return s, err
}
