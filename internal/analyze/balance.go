package analyze

import (
	"math"
	"slices"
)

// sigmas is the width of a margin in standard errors. It is wide because the
// worst of many runs is picked.
const sigmas = 3

// balance looks at single regions, then at pairs, fours and so on, for the run
// whose excess is surest. So it is only as fine as the sample can bear: one block
// in one of 5,000 regions proves nothing. The writes must be in order of their draws.
func (l layout) balance(writes []write) *Balance {
	if len(writes) == 0 {
		return nil
	}
	t := newTally(l, writes)
	best := Balance{Ratio: 1, Low: -1, High: 1, Share: 1, Width: 1}
	for width := 1; width < l.regions(); width *= 2 {
		for i, run := range t.runs(width) {
			due := float64(min(width, l.regions()-i*width)) / float64(l.regions())
			share := run.sum / t.total
			if low, high := t.margin(run); share >= due && low/due > best.Low {
				best = Balance{Ratio: share / due, Low: low / due, High: high / due, Share: share, Width: due}
			}
		}
	}
	best.Low = max(best.Low, 1)
	return &best
}

// A tally holds a sample's bytes by draw and region.
type tally struct {
	regions int
	draws   []drawTally
	total   float64
	squares float64 // of the draws' totals
	// repeats is above 1 if few writes were drawn again and again, which adds nothing.
	repeats float64
}

type drawTally struct {
	total    float64
	byRegion []regionBytes // in order
}

type regionBytes struct {
	region int
	bytes  float64
}

// A runTally holds sums over the draws of y, y*y and y*total, where y is a
// draw's bytes in one run of regions.
type runTally struct{ sum, squares, products float64 }

func newTally(l layout, writes []write) *tally {
	t := &tally{regions: l.regions()}
	for i, w := range writes {
		if i == 0 || w.draw != writes[i-1].draw {
			t.draws = append(t.draws, drawTally{})
		}
		d := &t.draws[len(t.draws)-1]
		d.total += w.bytes
		d.byRegion = append(d.byRegion, regionBytes{l.find(w.row), w.bytes})
	}
	for _, d := range t.draws {
		slices.SortFunc(d.byRegion, func(a, b regionBytes) int { return a.region - b.region })
		t.total += d.total
		t.squares += d.total * d.total
	}
	t.repeats = max(float64(len(t.draws))/float64(countDistinct(writes)), 1)
	return t
}

// runs tallies the runs of width regions.
func (t *tally) runs(width int) []runTally {
	runs := make([]runTally, (t.regions+width-1)/width)
	for _, d := range t.draws {
		var y float64
		for i, r := range d.byRegion {
			y += r.bytes
			if i+1 == len(d.byRegion) || d.byRegion[i+1].region/width != r.region/width {
				run := &runs[r.region/width]
				run.sum += y
				run.squares += y * y
				run.products += y * d.total
				y = 0
			}
		}
	}
	return runs
}

// margin bounds a run's share by the variance of a ratio between clusters. One
// more draw is imagined that disagrees entirely, or a few that agree would seem
// certain. The bounds are set on the share's root, where rare counts are near to normal.
func (t *tally) margin(run runTally) (low, high float64) {
	p := run.sum / t.total
	variance := max(run.squares-2*p*run.products+p*p*t.squares, 0) / (t.total * t.total)
	variance *= t.repeats
	oneDraw := t.squares / (t.total * t.total) * t.repeats // its share of the weight
	reach := func(imagined float64) float64 {
		shift := (imagined - p) * oneDraw
		return sigmas * math.Sqrt(variance+shift*shift) / (2 * math.Sqrt(p))
	}
	return math.Pow(max(math.Sqrt(p)-reach(0), 0), 2), min(math.Pow(math.Sqrt(p)+reach(1), 2), 1)
}
