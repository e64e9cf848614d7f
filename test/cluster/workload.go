package cluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Workload makes random cells on so few coordinates that puts, deletes and
// rewrites keep meeting.
type Workload struct {
	Rand     *rand.Rand
	Rows     []string
	Families []string
	// Timestamps and TTLs are the values to choose from. No TTLs means none.
	Timestamps, TTLs []int64
	// Deletes is the share of cells that are delete markers.
	Deletes float64
	// Padding is the most bytes that a value has beyond its serial number.
	Padding int
	// Interleave lets a row have both family markers and puts with the empty
	// qualifier, which sort among them. When HBase is done with that column, it
	// may skip the remaining markers and return cells that were deleted. That
	// depends on where blocks end and where the read began, so its Gets and
	// scans of such rows can disagree.
	Interleave bool

	serial int
}

// qualifiers are those of a Workload: the empty one lies among the family's
// markers, and the others order differently as text, numbers or signed bytes.
func qualifiers() []string {
	return []string{"", "c", "c10", "c2", "\x7f", "\x80"}
}

// Cells returns n more cells. No two puts have the same value.
func (w *Workload) Cells(n int) []Cell {
	cells := make([]Cell, 0, n)
	for len(cells) < n {
		row := w.Rand.IntN(len(w.Rows))
		c := w.cell(w.Rows[row])
		// Every third row goes without family markers, the others without such puts.
		clashes := strings.HasPrefix(c.Type, "DeleteFamily")
		if row%3 != 0 {
			clashes = c.Type == "" && strings.HasSuffix(c.Column, ":")
		}
		if w.Interleave || !clashes {
			cells = append(cells, c)
		}
	}
	return cells
}

func (w *Workload) cell(row string) Cell {
	family := Pick(w.Rand, w.Families...) + ":"
	c := Cell{
		Row:       row,
		Column:    family + Pick(w.Rand, qualifiers()...),
		Timestamp: Pick(w.Rand, w.Timestamps...),
	}
	if w.Rand.Float64() < w.Deletes {
		// DeleteFamily is the rarest, since it hides the most.
		c.Type = Pick(w.Rand, "Delete", "Delete", "Delete", "DeleteColumn", "DeleteColumn",
			"DeleteFamilyVersion", "DeleteFamilyVersion", "DeleteFamily")
		if strings.HasPrefix(c.Type, "DeleteFamily") {
			c.Column = family
		}
		return c
	}
	w.serial++
	c.Value = fmt.Sprint("v", w.serial, strings.Repeat(".", w.Rand.IntN(w.Padding+1)))
	if len(w.TTLs) > 0 {
		c.TTL = Pick(w.Rand, w.TTLs...)
	}
	return c
}

// BinaryRows returns n sorted row keys of at least 8 bytes. Bytes around the
// sign bit are frequent, every length modulo 4 occurs, as hash functions need,
// and some keys are prefixes of others.
func BinaryRows(r *rand.Rand, n int) []string {
	rows := map[string]bool{}
	for len(rows) < n {
		key := make([]byte, 9+r.IntN(8))
		for i := range key {
			key[i] = Pick(r, 0x00, 0x7f, 0x80, 0xff, byte(r.Uint32()), byte(r.Uint32()))
		}
		rows[string(key)] = true
		if len(rows) < n && r.IntN(8) == 0 {
			rows[string(key[:8])] = true
		}
	}
	return slices.Sorted(maps.Keys(rows))
}

// Pick returns one of the choices.
func Pick[E any](r *rand.Rand, choices ...E) E {
	return choices[r.IntN(len(choices))]
}
