package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/words"
)

const (
	maxBars    = 24
	barWidth   = 36
	labelWidth = 28
)

// A bar stands for a region, or for the largest of several neighbours.
type bar struct {
	start   string
	size    int64
	regions int
}

// groupRegions keeps a chart on one screen. The largest of each group is shown, so that no hot region hides in a mean.
func groupRegions(regions []job.RegionReport) (bars []bar) {
	for group := range slices.Chunk(regions, (len(regions)+maxBars-1)/maxBars) {
		largest := slices.MaxFunc(group, func(a, b job.RegionReport) int { return cmp.Compare(a.StoredBytes, b.StoredBytes) })
		bars = append(bars, bar{group[0].Start, largest.StoredBytes, len(group)})
	}
	return bars
}

func printBars(w io.Writer, bars []bar, full int64) {
	for _, b := range bars {
		line := fmt.Sprintf("  %-*s %10s %s", labelWidth, shorten(cmp.Or(b.start, "(start)"), labelWidth), words.Size(b.size), drawBar(b.size, full, barWidth))
		if b.regions > 1 {
			line += fmt.Sprintf(" (the largest of %d)", b.regions)
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

// drawBar returns up to width characters, in steps of an eighth. Only nothing draws as nothing.
func drawBar(size, full int64, width int) string {
	if size <= 0 {
		return ""
	}
	eighths := max(int(float64(min(size, full))/float64(full)*float64(8*width)), 1)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
