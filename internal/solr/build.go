package solr

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/index"
	"github.com/hshift/hshift/internal/source"
)

// A batch ends at whichever comes first.
const (
	batchDocuments = 1000
	batchBytes     = 2 << 20
)

// A Job is a pass over the data of an index.
type Job struct {
	Definition *index.Definition
	Data       *source.Table
	AsOf       int64
	// Workers is how many ranges are read, and how many requests are under way, at once.
	Workers int
	// Progress is told of the entries that are done, from many goroutines.
	Progress func(entries int64)
}

// eachRange calls visit for ranges that hold every possible key once, side by side.
func (j *Job) eachRange(ctx context.Context, visit func(ctx context.Context, start, stop []byte, entries *index.Entries) error) error {
	survey, err := j.Data.Survey(ctx)
	if err != nil {
		return err
	}
	ranges, err := j.Data.Ranges(ctx, max(survey.Total.StoredBytes/int64(8*j.Workers), 1<<20))
	if err != nil {
		return err
	}
	bounds := make([][]byte, max(len(ranges), 1)+1)
	for i := 1; i < len(ranges); i++ {
		bounds[i] = ranges[i].Start
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(j.Workers)
	for i, start := range bounds[:len(bounds)-1] {
		group.Go(func() error {
			cells := j.Data.Scan(ctx, source.ScanOptions{Start: start, Stop: bounds[i+1], AsOf: j.AsOf, Versions: 1, Columns: j.Definition.ColumnNames()})
			defer cells.Close()
			return visit(ctx, start, bounds[i+1], j.Definition.Entries(cells))
		})
	}
	return group.Wait()
}

// Build fills the collection, which must be empty or hold the same index, and
// returns the number of entries. An earlier build serves until this one ends.
func (c *Collection) Build(ctx context.Context, j *Job) (entries int64, err error) {
	names, err := fieldsOf(j.Definition)
	if err != nil {
		return 0, err
	}
	fresh, err := c.Vet(ctx, j)
	if err != nil {
		return 0, err
	}
	manifest := &Manifest{Version: version, Table: j.Data.Schema.Name.String(), Definition: *j.Definition}
	if fresh {
		if err := c.writeManifest(ctx, manifest); err != nil {
			return 0, err
		}
		if _, err := c.readManifest(ctx); err != nil { // shows an unfit schema before the long work
			return 0, err
		}
	}
	build := rand.Text()
	if entries, err = c.sendAll(ctx, j, names, build); err != nil {
		return 0, err
	}
	leftovers := fmt.Sprintf("+%s -%s:%s", between(fieldID, nil, nil), fieldBuild, build)
	if err := c.update(ctx, map[string]any{"delete": map[string]string{"query": leftovers}}); err != nil {
		return 0, err
	}
	// Shards commit one by one, and the manifest must not get ahead of any.
	if err := c.commit(ctx); err != nil {
		return 0, err
	}
	manifest.AsOf = j.AsOf
	return entries, c.writeManifest(ctx, manifest)
}

// Vet makes sure that a build would replace nothing but an earlier build of the same index.
func (c *Collection) Vet(ctx context.Context, j *Job) (empty bool, err error) {
	found, err := c.readManifest(ctx)
	switch {
	case err != nil:
		return false, err
	case found == nil:
		other, err := c.first(ctx, "*:*")
		if other != nil {
			err = fmt.Errorf("%s holds documents that are not hshift's; give the index an empty collection", c.URL)
		}
		return true, err
	case found.Table != j.Data.Schema.Name.String() || found.Definition.String() != j.Definition.String():
		return false, fmt.Errorf("%s holds the index of table %s on %s; give each index a collection of its own, or empty this one", c.URL, oneLine(found.Table), &found.Definition)
	}
	return false, nil
}

func (c *Collection) sendAll(ctx context.Context, j *Job, names fields, build string) (int64, error) {
	var sent atomic.Int64
	batches := make(chan []document)
	group, ctx := errgroup.WithContext(ctx)
	for range j.Workers {
		group.Go(func() error {
			for batch := range batches {
				if err := c.update(ctx, batch); err != nil {
					return err
				}
				sent.Add(int64(len(batch)))
				j.Progress(int64(len(batch)))
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(batches)
		return j.eachRange(ctx, func(ctx context.Context, _, _ []byte, entries *index.Entries) error {
			for {
				batch, err := nextBatch(entries, names, build)
				if err != nil || len(batch) == 0 {
					return err
				}
				select {
				case batches <- batch:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		})
	})
	err := group.Wait()
	return sent.Load(), err
}

func nextBatch(entries *index.Entries, names fields, build string) (batch []document, err error) {
	for total := 0; len(batch) < batchDocuments && total < batchBytes && entries.Next(); {
		doc, size, err := names.document(entries.Entry())
		if err != nil {
			return nil, err
		}
		doc[fieldBuild] = build
		batch = append(batch, doc)
		total += size
	}
	return batch, entries.Err()
}
