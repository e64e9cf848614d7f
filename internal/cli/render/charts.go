package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hshift/hshift/internal/analyze"
	"github.com/hshift/hshift/internal/words"
)

const (
	// maxColumns leaves each bar of a chart a few pixels.
	maxColumns = 125
	// listedRegions is how many regions the page's table names.
	listedRegions = 50
)

// A chart shows the sizes of regions in key order.
type chart struct {
	Title, Summary, Footnote string
	Top                      string // the size at full height
	Columns                  []column
	largest                  int64
}

type column struct {
	Height float64 // in percent
	Tip    string
	Hot    bool
	size   int64
}

// A sizedRegion is a region of today, of the new table, or of a prediction.
type sizedRegion struct {
	start string
	size  int64
}

// Charts returns the sizes before and, if there is a job or advice, after; on one scale.
func (p page) Charts() []chart {
	var before, after []sizedRegion
	for _, r := range p.Analysis.Regions {
		before = append(before, sizedRegion{cmp.Or(r.Start, "(start)"), r.StoredBytes})
	}
	charts := []chart{newChart(Either(p.Finished(), "Before", "Today"), before)}
	if advice := p.Analysis.Advice(); p.Finished() {
		for _, r := range p.Job.After {
			after = append(after, sizedRegion{cmp.Or(r.Start, "(start)"), r.StoredBytes})
		}
		charts = append(charts, newChart("After", after))
	} else if advice != nil && len(advice.Sizes) > 0 {
		predicted := newChart("After, predicted", predictedRegions(advice, p.Analysis.NewRegions))
		predicted.Summary = fmt.Sprintf("%s, the largest %s times the mean", words.Plural(p.Analysis.NewRegions, "region"), analyze.Times(advice.StoredRatio))
		charts = append(charts, predicted)
	}
	top := max(charts[0].largest, charts[len(charts)-1].largest, 1)
	for i := range charts {
		charts[i].Top = words.Size(top)
		for j, c := range charts[i].Columns {
			charts[i].Columns[j].Height = math.Round(1000*float64(c.size)/float64(top)) / 10
		}
	}
	return charts
}

func predictedRegions(c *analyze.Candidate, n int) []sizedRegion {
	regions := make([]sizedRegion, n)
	for i := range regions {
		regions[i].size = c.Sizes[i*len(c.Sizes)/n]
	}
	return regions
}

func newChart(title string, regions []sizedRegion) chart {
	c := chart{Title: title}
	var total int64
	for _, r := range regions {
		total += r.size
		c.largest = max(c.largest, r.size)
	}
	mean := max(float64(total)/float64(len(regions)), 1)
	c.Summary = words.Plural(len(regions), "region") + ", " + words.Size(total)
	if len(regions) > 1 && total > 0 {
		c.Summary += ", the largest " + analyze.Times(float64(c.largest)/mean) + " times the mean"
	}
	each := (len(regions) + maxColumns - 1) / maxColumns
	if each > 1 {
		c.Footnote = fmt.Sprintf("each bar is the largest of %d", each)
	}
	for group := range slices.Chunk(regions, each) {
		r := slices.MaxFunc(group, func(a, b sizedRegion) int { return cmp.Compare(a.size, b.size) })
		tip := words.Size(r.size)
		if r.start != "" {
			tip += " from " + shorten(r.start, 80)
		}
		c.Columns = append(c.Columns, column{Tip: tip, Hot: float64(r.size) >= analyze.SkewedRatio*mean, size: r.size})
	}
	return c
}

// A heatMap shows key range against write time.
type heatMap struct {
	Title, Key    string
	Newest        *analyze.Balance
	Recommended   bool
	Width, Height int
	Cells         []heatCell
}

type heatCell struct{ X, Y, Level int }

// HeatMaps returns today's and each candidate's.
func (p page) HeatMaps() []heatMap {
	r := p.Analysis
	if len(r.Times) == 0 {
		return nil
	}
	maps := []heatMap{newHeatMap(Either(p.Finished(), "before", "today"), "key, old regions", r.Today)}
	for _, c := range r.Candidates {
		if c.Effect != analyze.Fails {
			m := newHeatMap(c.Name, Either(c.Key == "key", "key, new regions", c.Key), c.Outcome)
			m.Recommended = c.Recommended
			maps = append(maps, m)
		}
	}
	return maps
}

// TimeSpan says what the heat maps' columns cover.
func (p page) TimeSpan() string {
	times := p.Analysis.Times
	if len(times) == 1 {
		return "Nearly all cells have one timestamp, so there is one column."
	}
	return fmt.Sprintf("The columns hold equal bytes; the first begins at %s and the last at %s.", stamp(times[0]), stamp(times[len(times)-1]))
}

func newHeatMap(title, key string, o analyze.Outcome) heatMap {
	// From these multiples of its due a cell takes the next colour. Below the first it has none.
	levels := []float64{0.1, 0.6, 1.4, analyze.SkewedRatio, 3, 6}
	m := heatMap{Title: title, Key: key, Newest: o.Newest, Width: len(o.Heat), Height: len(o.Heat[0])}
	for x, column := range o.Heat {
		for y, heat := range column {
			if level, _ := slices.BinarySearch(levels, heat); level > 0 {
				m.Cells = append(m.Cells, heatCell{x, y, level})
			}
		}
	}
	return m
}

// A regionList is the page's table of regions.
type regionList struct {
	Title   string
	Live    bool
	Regions []analyze.Region
}

// RegionList returns all regions, or of many the largest and the busiest.
func (p page) RegionList() regionList {
	all := p.Analysis.Regions
	list := regionList{Title: "The " + words.Plural(len(all), "region"), Live: isLive(all), Regions: slices.Clone(all)}
	if len(all) > listedRegions {
		load := func(r analyze.Region) float64 {
			return max(r.NewestShare, float64(r.StoredBytes)/float64(max(p.Analysis.StoredBytes, 1)))
		}
		slices.SortStableFunc(list.Regions, func(a, b analyze.Region) int { return cmp.Compare(load(b), load(a)) })
		list.Title = fmt.Sprintf("The %d largest or busiest of %s", listedRegions, words.Plural(len(all), "region"))
		list.Regions = list.Regions[:listedRegions]
	}
	for i, r := range list.Regions {
		list.Regions[i].Start = shorten(cmp.Or(r.Start, "(start)"), 120)
		list.Regions[i].Rows = p.Analysis.roundRows(r.Rows)
	}
	return list
}
