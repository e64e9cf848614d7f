//go:build linux

package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// chartBars are the cases that the README shows. The first is the longest.
var chartBars = []struct{ name, label, colour string }{
	{"peer", "MapReduce job", "#8c959f"},
	{"verified", "hshift, verified", "#2f6fb5"},
	{"rekey", "hshift", "#2f6fb5"},
	{"floor", "only recompressing", "#8c959f"},
}

// chart draws the main job's wall times as SVG.
func (b *bench) chart(results map[string]result) ([]byte, error) {
	const left, longest, top, step = 150, 440, 36, 24
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="660" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
<text x="12" y="22" font-weight="bold">Re-keying %s rows: wall time</text>
`, top+step*len(chartBars)+4, humanize.Comma(int64(b.rows)))
	for i, bar := range chartBars {
		r, ok := results[bar.name]
		if !ok {
			return nil, fmt.Errorf("the chart needs the case %s", bar.name)
		}
		y, width := top+step*i, int(longest*r.wall/results[chartBars[0].name].wall)
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%d" height="17" fill="%s"/><text x="%d" y="%[2]d">%.1[9]f s</text>`+"\n",
			left-8, y+13, bar.label, left, y, width, bar.colour, left+width+6, r.wall.Seconds())
	}
	return []byte(svg.String() + "</svg>\n"), nil
}
