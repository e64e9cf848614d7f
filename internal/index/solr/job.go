package solr

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/index"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/table/source"
)

// A Job is a pass over the data of an index.
type Job struct {
	Definition *index.Definition
	Data       *source.Table
	AsOf       int64
	// Workers is how many ranges are read, and how many requests are under way, at once.
	Workers int
	// Progress is told of the entries that are done, from as many goroutines as there are Workers.
	Progress func(entries int64)
	// Engine is nil if this process does all the work.
	Engine Engine
}

// A Part is a range of the data's keys. Doing it twice does no harm.
type Part struct {
	cell.Range
	// Build names the build that sends the range's documents. Without one they are checked.
	Build string

	rows [][]byte // unless nil, the only ones of the range that the data has
}

// An Engine has other processes call Collection.Do, and passes one outcome of each part to done.
type Engine interface {
	Run(ctx context.Context, parts []Part, done func(*index.Verdict)) error
}

// Do sends or checks one part. Of a part that is sent, only the Entries are counted.
func (c *Collection) Do(ctx context.Context, j *Job, p Part) (*index.Verdict, error) {
	return c.do(ctx, j, p, make(chan struct{}, j.Workers))
}

// do takes a place in requests for each batch that it has under way.
func (c *Collection) do(ctx context.Context, j *Job, p Part, requests chan struct{}) (*index.Verdict, error) {
	names, err := fieldsOf(j.Definition)
	if err != nil {
		return nil, err
	}
	chain, err := j.Definition.Chain(j.Data.Schema, j.AsOf)
	if err != nil {
		return nil, err
	}
	rows := chain.Scan(ctx, transform.TableInput{Table: j.Data}, p.Start, p.Stop)
	defer rows.Close()
	r := &pass{Part: p, names: names, entries: j.Definition.Entries(rows), progress: j.Progress}
	if p.Build == "" {
		return c.compare(ctx, r)
	}
	return c.send(ctx, r, requests)
}

// A pass is a part that is being done.
type pass struct {
	Part
	names    fields
	entries  *index.Entries
	progress func(int64)
}

// doAll does parts that hold every possible key once, and adds their outcomes up.
func (c *Collection) doAll(ctx context.Context, j *Job, build string) (*index.Verdict, error) {
	survey, err := j.Data.Survey(ctx)
	if err != nil {
		return nil, err
	}
	ranges, err := j.Data.Ranges(ctx, min(max(survey.Total.StoredBytes/int64(8*j.Workers), 1<<20), 256<<20))
	if err != nil {
		return nil, err
	}
	parts := []Part{{Build: build}}
	for i := 1; i < len(ranges); i++ {
		parts[i-1].Stop = ranges[i].Start
		parts = append(parts, Part{Range: cell.Range{Start: ranges[i].Start}, Build: build})
	}
	return c.doParts(ctx, j, parts)
}

// VerifyChanges is Verify for the rows of the data that may have changed.
func (c *Collection) VerifyChanges(ctx context.Context, j *Job, changes *source.Changes) (*index.Verdict, error) {
	total, add := newTotal()
	return total, source.ForEach(ctx, len(changes.Pieces), j.Workers, func(i int) (err error) {
		narrowed, piece := *j, changes.Pieces[i]
		if _, narrowed.Data, err = changes.Narrow(ctx, piece); err != nil {
			return err
		}
		for _, p := range partsOf(piece.Range, narrowed.Data.Rows()) {
			outcome, err := c.Do(ctx, &narrowed, p)
			if err != nil {
				return err
			}
			add(outcome)
		}
		return nil
	})
}

// partsOf returns parts of as many rows as one query names. Nil rows stand for the whole range.
func partsOf(whole cell.Range, rows [][]byte) (parts []Part) {
	if rows == nil {
		return []Part{{Range: whole}}
	}
	const queryRows = 500 // Solr takes 1,024 clauses by default
	for some := range slices.Chunk(rows, queryRows) {
		parts = append(parts, Part{Range: cell.Range{Start: some[0], Stop: cell.RowRange(some[len(some)-1]).Stop}, rows: some})
	}
	return parts
}

// query finds the part's documents.
func (p Part) query() string {
	if p.rows == nil {
		return between(fieldID, p.Start, p.Stop)
	}
	ids := make([]string, len(p.rows))
	for i, row := range p.rows {
		ids[i] = encode(row)
	}
	return fieldID + ":(" + strings.Join(ids, " OR ") + ")"
}

func (c *Collection) doParts(ctx context.Context, j *Job, parts []Part) (*index.Verdict, error) {
	total, add := newTotal()
	if j.Engine != nil {
		return total, j.Engine.Run(ctx, parts, add)
	}
	requests := make(chan struct{}, j.Workers)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(j.Workers)
	for _, p := range parts {
		group.Go(func() error {
			outcome, err := c.do(ctx, j, p, requests)
			if err == nil {
				add(outcome)
			}
			return err
		})
	}
	return total, group.Wait()
}
