package live

import (
	"context"
	"errors"

	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/words"
)

// Claims are what the tables that a command has checked, and not yet filled, will add to their namespaces.
type Claims map[claimant]claim

type claimant struct {
	cluster *hbase.Client
	table   snapshot.TableName
}

type claim struct{ tables, regions, bytes int64 }

// besides sums the claims of the other tables of a table's namespace.
func (c Claims) besides(own claimant) (sum claim) {
	for other, more := range c {
		if other != own && other.cluster == own.cluster && other.table.Namespace == own.table.Namespace {
			sum = claim{sum.tables + more.tables, sum.regions + more.regions, sum.bytes + more.bytes}
		}
	}
	return sum
}

// CheckQuotas refuses to add more to the table's namespace than its quotas allow, and enters that among the table's Claims.
func (t *Table) CheckQuotas(ctx context.Context, tables, regions int, bytes int64) error {
	namespace := t.URL.Table.Namespace
	q, err := t.Client.NamespaceQuotas(ctx, namespace)
	if errors.Is(err, hbase.ErrDenied) {
		t.Notef("user %s may not see the quotas of namespace %s, so they are not checked beforehand", t.Client.User(), namespace)
		return nil
	} else if errors.Is(err, hbase.ErrNoNamespace) && t.NamespaceToCome {
		return nil
	} else if err != nil {
		return err
	}
	own, counted := claimant{t.Client, t.URL.Table}, ""
	if others := t.Claims.besides(own); others != (claim{}) {
		q.Tables.Used, q.Regions.Used, q.Bytes.Used = q.Tables.Used+others.tables, q.Regions.Used+others.regions, q.Bytes.Used+others.bytes
		counted = " with this command's other tables"
	}
	if t.Claims != nil {
		t.Claims[own] = claim{int64(tables), int64(regions), bytes}
	}
	var f findings
	if q.Tables.Used+int64(tables) > q.Tables.Limit && tables > 0 {
		f.addf("namespace %s may have %s, and has %d%s; raise its %s, or drop a table",
			namespace, words.Plural(q.Tables.Limit, "table"), q.Tables.Used, counted, hbase.MaxTablesKey)
	}
	if q.Regions.Used+int64(regions) > q.Regions.Limit && regions > 0 {
		f.addf("namespace %s may have %s, and has %d%s, so there is no room for %d more; raise its %s",
			namespace, words.Plural(q.Regions.Limit, "region"), q.Regions.Used, counted, regions, hbase.MaxRegionsKey)
	}
	if q.Bytes.Used+bytes > q.Bytes.Limit && bytes > 0 {
		f.addf("namespace %s may take %s, and takes %s%s, so about %s more would set off its space quota for all its tables; raise that with set_quota",
			namespace, words.Size(q.Bytes.Limit), words.Size(q.Bytes.Used), counted, words.Size(bytes))
	}
	return errors.Join(f...)
}
