package analyze

import (
	"cmp"
	"context"
	"math"
	"slices"
)

const (
	// newestShare is the part of a table's bytes that counts as its newest writes.
	newestShare = 0.05
	// loadShare is the part above which bytes of one timestamp are taken for a bulk load.
	loadShare = 0.25
	// enoughDraws is how many must hold newest writes to make a second sample needless.
	enoughDraws = 100
	// probedFiles is how many of the youngest files have both their ends read.
	probedFiles = 8
	// leastInterest keeps every block that may hold newest writes within reach.
	leastInterest = 0.02
)

// findNewest takes the sample of the newest writes.
func (a *analysis) findNewest(ctx context.Context) (Newest, error) {
	if len(a.writes) == 0 {
		return Newest{Basis: Unknown}, nil
	}
	if a.shape.loadedInOrder {
		return Newest{Basis: Unknown, Note: "The rows were written in key order up to the end of the key's range, " +
			"as by a load, so their timestamps do not show where new writes will go."}, nil
	}
	since := timeAt(byTime(a.writes), 1-newestShare)
	share := func() float64 { return totalBytes(writesSince(a.writes, since)) / totalBytes(a.writes) }
	if share() > loadShare && since < a.lastTimestamp() {
		since++ // what came after the load
	}
	if share() > 2*loadShare {
		return a.newestByKey(), nil
	}
	err := a.sampleSince(ctx, since)
	if len(a.newest) == 0 {
		return a.newestByKey(), err
	}
	return Newest{Basis: ByTimestamp, Since: since, Share: totalBytes(a.newest) / totalBytes(a.writes)}, err
}

func (s *sample) lastTimestamp() int64 {
	last := int64(math.MinInt64)
	for _, p := range s.parts {
		last = max(last, p.MaxTimestamp)
	}
	return last
}

func byTime(writes []write) []write {
	return slices.SortedFunc(slices.Values(writes), func(a, b write) int { return cmp.Compare(a.time, b.time) })
}

// indexAt returns the write within which a share of the bytes is reached.
func indexAt(writes []write, share float64) int {
	left := share * totalBytes(writes)
	for i, w := range writes {
		if left -= w.bytes; left < 0 {
			return i
		}
	}
	return len(writes) - 1
}

func timeAt(writes []write, share float64) int64 { return writes[indexAt(writes, share)].time }

// newestByKey serves a table whose cells have one timestamp.
func (a *analysis) newestByKey() Newest {
	const cause = "Most cells have one timestamp, as after a bulk load, "
	if !a.shape.grows {
		return Newest{Basis: Unknown, Note: cause + "so where new writes go is unknown."}
	}
	a.newest = byDraw(slices.Clone(a.writes[indexAt(a.writes, 1-newestShare):]))
	return Newest{Basis: ByKeyOrder, Share: newestShare,
		Note: cause + "so the highest keys are taken for the newest, as suits a " + string(a.shape.Kind) + "."}
}

func byDraw(writes []write) []write {
	slices.SortStableFunc(writes, func(a, b write) int { return cmp.Compare(a.draw, b.draw) })
	return writes
}

func countDraws(writes []write) (n int) {
	for i, w := range writes {
		if i == 0 || w.draw != writes[i-1].draw {
			n++
		}
	}
	return n
}

// sampleSince draws again if the first sample has too little of the newest
// writes, as when they lie together. What was seen so far only steers the second
// draw and is not counted, so its weights make it unbiased.
func (s *sample) sampleSince(ctx context.Context, since int64) error {
	if s.newest = byDraw(writesSince(s.writes, since)); s.whole || countDraws(s.newest) >= enoughDraws {
		return nil
	}
	ends := s.youngEnds(since)
	if err := s.read(ctx, ends); err != nil {
		return err
	}
	seen := map[int][]probe{}
	for _, p := range slices.Concat(s.probes, ends) {
		seen[p.part] = append(seen[p.part], p)
	}
	var zones []zone
	for i, part := range s.parts {
		if part.MaxTimestamp >= since {
			// The share of newest writes that an even flow would leave in the file.
			flow := (float64(part.MaxTimestamp) - float64(since) + 1) / (float64(part.MaxTimestamp) - float64(part.MinTimestamp) + 1)
			zones = appendZones(zones, i, seen[i], since, min(flow, 1))
		}
	}
	random := newRandom(forNewest, 0)
	probes := s.place(zones, s.draws()/2, random)
	err := s.read(ctx, probes)
	if found := weigh(probes, since, random); len(found) > 0 {
		s.newest = found
	}
	return err
}

// youngEnds returns the first and last blocks of the files that were written to
// last. That is where a counter, or a reversed timestamp, puts its newest rows.
func (s *sample) youngEnds(since int64) (ends []probe) {
	var young []int
	for i, part := range s.parts {
		if part.MaxTimestamp >= since {
			young = append(young, i)
		}
	}
	slices.SortStableFunc(young, func(a, b int) int { return cmp.Compare(s.parts[b].MaxTimestamp, s.parts[a].MaxTimestamp) })
	for _, part := range young[:min(len(young), probedFiles)] {
		ends = append(ends, probe{part: part, position: 0}, probe{part: part, position: 1})
	}
	return ends
}

// appendZones divides a part at the blocks that were seen. A zone is as
// interesting as the newer of its two ends; an end that was not seen gets the guess.
func appendZones(zones []zone, part int, seen []probe, since int64, guess float64) []zone {
	slices.SortFunc(seen, func(a, b probe) int { return cmp.Compare(a.position, b.position) })
	from, before := 0.0, guess
	for _, p := range seen {
		found := totalBytes(writesSince(p.writes, since)) / max(totalBytes(p.writes), 1)
		zones = append(zones, zone{part, from, p.position, max(before, found, leastInterest)})
		from, before = p.position, found
	}
	return append(zones, zone{part, from, 1, max(before, guess, leastInterest)})
}
