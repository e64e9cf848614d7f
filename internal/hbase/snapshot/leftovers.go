package snapshot

import (
	"bytes"
	"fmt"
	"slices"
)

// dropLeftovers removes the regions that splits and merges leave on disk. Only
// hbase:meta says which those are, so it goes by what HBase guarantees: a new
// region has a higher id than those that it replaces, and holds nothing but
// references and links to their files until it has served.
func (t *TableDir) dropLeftovers() {
	slices.SortFunc(t.Regions, compareRegions)
	stillborn := map[string]bool{}
	for i, successors := range findSuccessors(t.Regions) {
		r := t.Regions[i]
		if !slices.ContainsFunc(successors, Region.ownsFile) && (!cover(successors, r) || !borrowAll(successors, r)) {
			for _, s := range successors {
				stillborn[s.EncodedName()] = true
			}
		}
	}
	t.drop(stillborn, "it is left over from a split or merge that did not finish")

	replaced := map[string]bool{}
	for i, successors := range findSuccessors(t.Regions) {
		if r := t.Regions[i]; cover(successors, r) {
			replaced[r.EncodedName()] = true
		}
	}
	t.drop(replaced, "a split or merge replaced it")
}

func (t *TableDir) drop(names map[string]bool, why string) {
	t.Regions = slices.DeleteFunc(t.Regions, func(r Region) bool {
		dropped := names[r.EncodedName()]
		if dropped {
			t.Notes = append(t.Notes, fmt.Sprintf("region %s is not read: %s", r, why))
		}
		return dropped
	})
}

// findSuccessors returns for each region the newer ones that overlap it. The
// regions are sorted by start key, and so is each result.
func findSuccessors(regions []Region) [][]Region {
	successors := make([][]Region, len(regions))
	for i, a := range regions {
		for j := i + 1; j < len(regions) && a.EndsAfter(regions[j].Start); j++ {
			if b := regions[j]; a.ID < b.ID {
				successors[i] = append(successors[i], b)
			} else if b.ID < a.ID {
				successors[j] = append(successors[j], a)
			}
		}
	}
	return successors
}

// cover reports whether regions, sorted by start key, hold every row of r.
func cover(regions []Region, r Region) bool {
	next := r.Start
	for _, s := range regions {
		if bytes.Compare(s.Start, next) > 0 || !s.EndsAfter(next) {
			continue
		}
		if next = s.End; len(next) == 0 || !r.EndsAfter(next) {
			return true
		}
	}
	return false
}

// borrowAll reports whether every file of r is linked or referenced by regions.
func borrowAll(regions []Region, r Region) bool {
	unborrowed := r.hfileNames()
	for _, s := range regions {
		for name := range s.hfileNames() {
			delete(unborrowed, name)
		}
	}
	return len(unborrowed) == 0
}

func (r Region) hfileNames() map[string]bool {
	names := map[string]bool{}
	for _, store := range r.Stores {
		for _, f := range store.Files {
			name, _ := parseFileName(f.Name)
			names[name.hfile] = true
		}
	}
	return names
}

// ownsFile reports whether the region holds an HFile, beyond references and links.
func (r Region) ownsFile() bool {
	return slices.ContainsFunc(r.Stores, func(s Store) bool {
		return slices.ContainsFunc(s.Files, func(f StoreFile) bool { return IsPlainName(f.Name) })
	})
}
