package analyze

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/words"
)

const (
	// SkewedRatio is the multiple of its due from which a region is overloaded. HBase's
	// own splitting leaves sizes below it, and two regions can reach it.
	SkewedRatio = 1.75
	// significantRatio is what the margin's lower end must reach for chance to be ruled out.
	significantRatio = 1.25
	// A giant row has giantRatio times the bytes of a mean region, and at least
	// giantBytes, or every row of a tiny table would be one.
	giantRatio = 1.25
	giantBytes = 256 << 10
	// leastRows is the rows to a region below which sizes mean nothing.
	leastRows = 4
)

// IsHot reports whether the writes are skewed beyond chance. A nil Balance is not.
func (b *Balance) IsHot() bool {
	return b != nil && b.Ratio >= SkewedRatio && b.Low >= significantRatio
}

// isClear reports whether the whole margin lies on one side of the threshold.
func (b *Balance) isClear() bool { return b.Low >= SkewedRatio || b.High < SkewedRatio }

func (o *Outcome) isSkewed() bool { return o.StoredRatio >= SkewedRatio || o.Newest.IsHot() }

func (o *Outcome) worst() float64 {
	if o.Newest == nil {
		return o.StoredRatio
	}
	return max(o.StoredRatio, o.Newest.Ratio)
}

// Skew is how many times its share the worst region has, of the bytes or of the newest writes.
func (r *Report) Skew() float64 { return r.Today.worst() }

// Need ranks tables. It is 0 for a healthy one, and grows with the table's size and with the part of it that a cure would relieve.
func (r *Report) Need() float64 {
	if r.Verdict == Healthy {
		return 0
	}
	skew := r.Skew()
	if len(r.Regions) == 1 { // which is even, and has all the work
		skew = float64(r.NewRegions)
	}
	return float64(r.StoredBytes+1) * max(1-1/max(skew, 1), 0.01)
}

func (r *Report) say(format string, args ...any) {
	r.Evidence = append(r.Evidence, fmt.Sprintf(format, args...))
}

// judge gives the verdict, with its evidence and the key to take.
func (a *analysis) judge(r *Report) {
	r.Verdict, r.Confidence = Healthy, High
	defer r.describeManager()
	if r.Rows < leastRows*int64(len(r.Regions)) && !r.hasGiantRow() && r.StoredBytes < smallTable {
		r.say("The table has too few rows to be skewed.")
		if r.Rows == 0 {
			r.Evidence = []string{"The table is empty."}
		}
		return
	}
	r.describeSkew(a.MaxFileSize)
	same := &r.Candidates[0]
	// Boundaries that suit the key, as a salt's do, can be better than even ones.
	suited := len(r.Regions) > 1 && !r.Today.isSkewed()
	switch {
	case r.hasGiantRow():
		r.Verdict = GiantRow
		r.say(`The row "%s" alone holds %s of the bytes, and no key or boundary divides a row.`,
			r.WidestRows[0].Row, Percent(float64(r.WidestRows[0].StoredBytes)/float64(r.StoredBytes)))
		r.say("The application must spread it over several rows, say by moving part of the qualifier into the key.")
		return
	case same.Newest.IsHot() && (!suited || a.hasTinyRegions()):
		a.chooseKey(r)
	case a.hasTinyRegions():
		r.Verdict, same.Recommended = Resplit, true
		r.say("The table has %s regions of %s on average. Each costs a memstore, files and time at a failover, and %s would do, unless the table is about to grow.",
			words.Count(len(r.Regions)), words.Size(r.StoredBytes/int64(len(r.Regions))), words.Count(r.NewRegions))
	case !suited || r.largestRegion() > a.MaxFileSize:
		// One region is no fault unless it is too large, or the user wants more.
		wanted := a.regions > 1 && (a.Regions > 0 || a.RegionSize > 0)
		if len(r.Regions) > 1 || wanted || r.largestRegion() > a.MaxFileSize {
			r.Verdict, same.Recommended = Resplit, true
		}
		r.say("The key is fine: on %s regions of equal size, the largest would hold %s times the mean%s.",
			words.Count(r.NewRegions), Times(same.StoredRatio), alsoNewest(same.Newest))
	}
	if r.Newest.Note != "" {
		r.say("%s", r.Newest.Note)
	}
	if r.Newest.Basis == Unknown && r.Shape.Kind == Counter {
		r.say("The key may hold a counter. If new rows get ever higher keys, they all go to one region, and it needs a new key.")
	}
	deciding := same.Newest
	if suited {
		deciding = r.Today.Newest
	}
	switch {
	case r.Newest.Basis != ByTimestamp || deciding == nil:
		r.Confidence = Low
	case !deciding.isClear():
		r.Confidence = Medium
	}
}

func (r *Report) hasGiantRow() bool {
	return len(r.WidestRows) > 0 && r.WidestRows[0].CellBytes >= giantBytes &&
		ratio(float64(r.WidestRows[0].StoredBytes), float64(r.StoredBytes), r.NewRegions) >= giantRatio
}

func (r *Report) largestRegion() int64 {
	return slices.MaxFunc(r.Regions, func(a, b Region) int { return cmp.Compare(a.StoredBytes, b.StoredBytes) }).StoredBytes
}

// describeSkew states what is so today.
func (r *Report) describeSkew(maxFileSize int64) {
	switch {
	case len(r.Regions) == 1:
		r.say("The table is one region, so one server does all its work.")
	case r.Today.StoredRatio >= SkewedRatio:
		r.say("The largest region holds %s of the bytes, %s times the mean.", Percent(r.largestShare()), Times(r.Today.StoredRatio))
	default:
		r.say("Sizes are even: the largest region holds %s times the mean.", Times(r.Today.StoredRatio))
	}
	if r.largestRegion() > maxFileSize {
		r.say("The largest region is above the table's maximum file size.")
	}
	switch newest := r.Today.Newest; {
	case newest == nil || len(r.Regions) == 1:
	case newest.IsHot():
		r.say("Today %s.", newest.describe(len(r.Regions)))
	default:
		r.say("No region is seen to take much more than its share of the newest writes.")
	}
}

// chooseKey recommends the first candidate that is even and, if there is a choice, cannot collide.
func (a *analysis) chooseKey(r *Report) {
	r.Verdict = Rekey
	r.say("New boundaries would not help: on %s regions of equal size, %s.", words.Count(r.NewRegions), r.Candidates[0].Newest.describe(r.NewRegions))
	switch {
	case r.Shape.Kind == Counter || r.Shape.Kind == Timestamp:
		r.say("The cause is %s.", r.Shape.Description)
	case r.Shape.Kind == Salted:
		r.say("The key has a salt already, but its %d buckets take the writes to only as many regions.", r.Shape.Buckets)
	case len(r.Prefixes) > 0 && r.Prefixes[0].NewestShare >= heavyBytes:
		r.say(`Keys that begin with "%s" take %s of the newest writes.`, r.Prefixes[0].Prefix, Percent(r.Prefixes[0].NewestShare))
	}
	var best *Candidate
	for i := range r.Candidates {
		if c := &r.Candidates[i]; c.Effect == Even && (best == nil || c.rank() < best.rank()) {
			best = c
		}
	}
	// Where a scheme leaves few keys to choose from, the one that helps most must do.
	if choices := r.Candidates[1:]; best == nil && (a.shape.tsdb || r.Shape.Kind == Salted) {
		for i := range choices {
			if c := &choices[i]; c.Effect == Skewed && (best == nil || c.worst() < best.worst()) {
				best = c
			}
		}
	}
	if best == nil {
		hottest := slices.MaxFunc(mergeRows(slices.SortedFunc(slices.Values(a.newest), compareRows)), compareBytes)
		r.Verdict = GiantRow
		r.say(`No key spreads them, since they go to few rows: "%s" alone takes %s.`, cell.Escape(hottest.row), Percent(hottest.bytes/totalBytes(a.newest)))
		return
	}
	best.Recommended = true
	r.say("With the key %s, the largest region would hold %s times the mean%s.", best.Key, Times(best.StoredRatio), alsoNewest(best.Newest))
	if key, err := expr.Compile(best.Key); err == nil && a.shape.tsdb && key.Buckets() != nil {
		r.say("OpenTSDB reads that key with tsd.storage.salt.width=1 and tsd.storage.salt.buckets=%d. Set both when it goes over to the new table.", len(key.Buckets()))
	}
}

func (r *Report) describeManager() {
	if r.ManagedBy == "phoenix" {
		r.say("Apache Phoenix manages the table and knows its key. Change the key in Phoenix, as with SALT_BUCKETS; migrate refuses to, unless it is given --allow-phoenix.")
	}
}

// rank is lower for a key that is clearly even, and that is safe or the user's own.
func (c *Candidate) rank() (rank int) {
	if c.StoredRatio >= significantRatio || c.Newest != nil && c.Newest.Low >= significantRatio {
		rank += 2
	}
	if !c.OneToOne && c.Name != usersKey {
		rank++
	}
	return rank
}

func (b *Balance) describe(regions int) string {
	if n := int(b.Width*float64(regions) + 0.5); n > 1 {
		return fmt.Sprintf("%s of the newest writes go to %s neighbouring regions of %s, %s times their share", Percent(b.Share), words.Count(n), words.Count(regions), Times(b.Ratio))
	}
	return fmt.Sprintf("%s of the newest writes go to one region of %s, %s times its share", Percent(b.Share), words.Count(regions), Times(b.Ratio))
}

func alsoNewest(b *Balance) string {
	if b == nil {
		return ""
	}
	return ", and the busiest would take " + Times(b.Ratio) + " times its share of the newest writes"
}

// Percent writes a share as 0.4% or 37%.
func Percent(share float64) string {
	if share > 0 && share < 0.0095 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Times writes a ratio as 1.02, 7.9 or 250.
func Times(ratio float64) string {
	switch {
	case ratio < 1.995:
		return fmt.Sprintf("%.2f", ratio)
	case ratio < 19.95:
		return fmt.Sprintf("%.1f", ratio)
	}
	return fmt.Sprintf("%.0f", ratio)
}
