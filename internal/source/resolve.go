package source

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/snapshot"
)

// rules say which cells of one family a scan returns.
type rules struct {
	family      string
	wanted      bool
	qualifiers  [][]byte // sorted; nil for all
	raw         bool     // markers are returned instead of applied
	versions    int
	minVersions int
	oldest      int64 // a lower timestamp has outlived the family's TTL
}

// newRules returns the rules of each family, in the schema's order.
func (t *Table) newRules(opts ScanOptions) ([]rules, error) {
	all := make([]rules, len(t.Schema.Families))
	if err := t.selectColumns(all, opts.Columns); err != nil {
		return nil, err
	}
	for i, family := range t.Schema.Families {
		r := &all[i]
		if !r.wanted {
			continue
		}
		settings, err := t.settings(family)
		if err != nil {
			return nil, err
		}
		r.family, r.versions, r.oldest = family.Name, cmp.Or(opts.Versions, math.MaxInt), math.MinInt64
		if r.raw = opts.Raw || opts.History && settings.KeepsDeleted(); r.raw {
			continue
		}
		r.versions, r.minVersions = min(r.versions, settings.Versions), settings.MinVersions
		if settings.TTL != snapshot.Forever && settings.TTL != -1 {
			r.oldest = opts.AsOf - int64(settings.TTL)*1000
		}
	}
	return all, nil
}

func (t *Table) selectColumns(all []rules, columns []string) error {
	for i := range all {
		all[i].wanted = len(columns) == 0
	}
	for _, column := range columns {
		family, qualifier, qualified := strings.Cut(column, ":")
		i := t.familyIndex(family)
		if i < 0 {
			return fault.Newf(fault.ErrUsage, `table %s has no family "%s"; its families are %v`,
				t.Schema.Name, cell.Escape([]byte(family)), t.Schema.Families)
		}
		all[i].wanted = true
		if qualified && !slices.Contains(columns, family) {
			all[i].qualifiers = append(all[i].qualifiers, []byte(qualifier))
		}
	}
	for _, r := range all {
		slices.SortFunc(r.qualifiers, bytes.Compare)
	}
	return nil
}

func (r *rules) selects(qualifier []byte) bool {
	if r.qualifiers == nil {
		return true
	}
	_, found := slices.BinarySearchFunc(r.qualifiers, qualifier, bytes.Compare)
	return found
}

// A resolver decides which cells of one row and family are visible. It is shown
// all of them in order, as HBase's ScanQueryMatcher is.
type resolver struct {
	*rules

	// The family's markers so far.
	familyDeleted  bool
	familyStamp    int64   // of the newest DeleteFamily
	familyVersions []int64 // of each DeleteFamilyVersion, descending

	column column
}

// A column is what a resolver knows of the current column.
type column struct {
	deleted      bool      // by a DeleteColumn, which sorts before all that it hides
	deletedStamp int64     // of the last Delete, if versionGone
	versionGone  bool      // a Delete has been seen
	keptType     cell.Type // of the last cell returned, or 0
	keptStamp    int64
	puts         int // distinct, and not deleted
}

func (r *resolver) beginFamily(rules *rules) {
	r.rules, r.familyDeleted, r.familyVersions = rules, false, r.familyVersions[:0]
}

// visible takes the next cell that its own TTL has not ended.
func (r *resolver) visible(c *cell.Cell) bool {
	col := &r.column
	isFamilyMarker := c.Type == cell.DeleteFamily || c.Type == cell.DeleteFamilyVersion
	switch {
	case !r.raw && c.Type != cell.Put:
		r.remember(c)
		return false
	case !isFamilyMarker && !r.selects(c.Qualifier), r.isDeleted(c):
		return false
	case c.Type == col.keptType && c.Timestamp == col.keptStamp:
		return false // the same cell from an earlier write
	case c.Type == cell.Put:
		col.puts++
	}
	if col.puts > r.versions || c.Timestamp < r.oldest && col.puts > r.minVersions {
		return false
	}
	col.keptType, col.keptStamp = c.Type, c.Timestamp
	return true
}

func (r *resolver) remember(marker *cell.Cell) {
	switch stamp := marker.Timestamp; marker.Type {
	case cell.Delete:
		r.column.versionGone, r.column.deletedStamp = true, stamp
	case cell.DeleteColumn:
		r.column.deleted = true
	case cell.DeleteFamilyVersion:
		if i, found := slices.BinarySearchFunc(r.familyVersions, stamp, descending); !found {
			r.familyVersions = slices.Insert(r.familyVersions, i, stamp)
		}
	case cell.DeleteFamily:
		if !r.familyDeleted || stamp > r.familyStamp {
			r.familyDeleted, r.familyStamp = true, stamp
		}
	}
}

func (r *resolver) isDeleted(c *cell.Cell) bool {
	if r.column.deleted || r.column.versionGone && c.Timestamp == r.column.deletedStamp || r.familyDeleted && c.Timestamp <= r.familyStamp {
		return true
	}
	if len(r.familyVersions) == 0 {
		return false
	}
	_, found := slices.BinarySearchFunc(r.familyVersions, c.Timestamp, descending)
	return found
}

func descending(a, b int64) int { return cmp.Compare(b, a) }
