package solr

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/index"
)

const maxFaults = 20

// Verify compares the documents that the data calls for with those that the
// collection has. Both come in the order of the data's keys, so one pass does it.
func (c *Collection) Verify(ctx context.Context, j *Job) (*index.Verdict, error) {
	return c.doAll(ctx, j, "")
}

// newTotal returns the verdict of no parts, and a function by which any goroutine adds one.
// That keeps the first faults, in whatever order the parts come.
func newTotal() (total *index.Verdict, add func(part *index.Verdict)) {
	total = &index.Verdict{Equal: true, Complete: true, Faults: []index.Fault{}}
	var mu sync.Mutex
	return total, func(part *index.Verdict) {
		mu.Lock()
		defer mu.Unlock()
		total.Expected += part.Expected
		total.Entries += part.Entries
		total.Wrong += part.Wrong
		total.Equal = total.Wrong == 0
		total.Faults = append(total.Faults, part.Faults...)
		slices.SortFunc(total.Faults, func(a, b index.Fault) int { return cmp.Compare(a.IndexRow, b.IndexRow) })
		total.Faults = total.Faults[:min(len(total.Faults), maxFaults)]
	}
}

func (c *Collection) compare(ctx context.Context, p *pass) (*index.Verdict, error) {
	part := comparison{pass: p}
	part.advance()
	for doc, err := range c.documents(ctx, p.query(), "", p.names.all()) {
		if err != nil {
			return nil, err
		}
		part.compareDocument(doc)
	}
	part.reportMissingBefore(afterAll)
	return &part.Verdict, p.entries.Err()
}

// A comparison walks the entries of one range beside its documents.
type comparison struct {
	index.Verdict
	*pass

	id   string   // of the current entry, or afterAll
	want document // nil if Solr cannot hold the entry
}

func (c *comparison) advance() {
	c.id = afterAll
	if c.entries.Next() {
		c.Expected++
		c.progress(1)
		c.id = encode(c.entries.Entry().Key)
		c.want, _, _ = c.names.document(c.entries.Entry())
	}
}

func (c *comparison) reportMissingBefore(id string) {
	for ; c.id < min(id, afterAll); c.advance() {
		if c.want == nil {
			c.add(index.Fault{Kind: "missing", DataRow: cell.Escape(c.entries.Entry().Key)})
		} else {
			c.fault("missing", c.id, "")
		}
	}
}

func (c *comparison) compareDocument(doc document) {
	c.Entries++
	id := doc.text(fieldID)
	c.reportMissingBefore(id)
	if c.id != id {
		c.fault("stale", id, "")
		return
	}
	differing := slices.DeleteFunc(c.names.all(), func(field string) bool { return doc.text(field) == c.want.text(field) })
	if len(differing) > 0 {
		c.fault("changed", id, fmt.Sprintf("the data calls for another %s", strings.Join(differing, ", ")))
	}
	c.advance()
}

func (c *comparison) fault(kind, id, detail string) {
	f := index.Fault{Kind: kind, IndexRow: cell.Escape([]byte(id)), Detail: detail}
	if key, ok := decode(id); ok {
		f.DataRow = cell.Escape(key)
	}
	c.add(f)
}

func (c *comparison) add(f index.Fault) {
	c.Wrong++
	if len(c.Faults) < maxFaults {
		c.Faults = append(c.Faults, f)
	}
}
