package analyze

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/source"
)

// A reading is what a scan of one range found.
type reading struct {
	writes []write
	widest []Row
	rows   int64
}

// readAll scans the table as a migration would. Its writes are drawn singly.
func (s *sample) readAll(ctx context.Context) error {
	ranges, err := s.ranges(ctx, s.scanSize())
	if err != nil {
		return err
	}
	s.exact = true
	var step float64
	if s.whole = s.survey.Total.Cells <= maxWrites; !s.whole {
		step = float64(s.survey.Total.CellBytes) / maxWrites
	}
	readings, now := make([]reading, len(ranges)), time.Now().UnixMilli()
	err = inParallel(ctx, len(ranges), runtime.GOMAXPROCS(0), func(ctx context.Context, i int) (err error) {
		cells := s.table.Scan(ctx, scanOptions(ranges[i], now))
		defer cells.Close()
		readings[i], err = read(cells, ranges[i], &collector{random: newRandom(forThinning, i), step: step})
		return err
	})
	for i, r := range readings {
		s.writes, s.widest = append(s.writes, r.writes...), widest(append(s.widest, r.widest...))
		s.rows[ranges[i].Region] += r.rows
	}
	for i := range s.writes {
		s.writes[i].draw = i
	}
	return err
}

// scanSize returns the stored bytes of a range to scan: small, to show which
// parts compress best, yet several blocks of each file, or its size would be chance.
func (s *sample) scanSize() int64 {
	const ranges, blocks = 256, 8
	var blockSize int
	for _, f := range s.table.Schema.Families {
		settings, _ := f.Settings() // Survey has checked them
		blockSize = max(blockSize, settings.BlockSize)
	}
	var least float64
	for _, r := range s.survey.Regions {
		least = max(least, blocks*float64(r.Files*blockSize)*min(float64(r.StoredBytes)/float64(max(r.CellBytes, 1)), 1))
	}
	return max(s.survey.Total.StoredBytes/ranges, int64(least))
}

// ranges divides the table by its indexes. Their sizes add up to the regions' dataBytes,
// which include MOB values.
func (s *sample) ranges(ctx context.Context, storedBytes int64) ([]source.Range, error) {
	ranges, err := s.table.Ranges(ctx, storedBytes)
	inRegion := make([]float64, len(s.survey.Regions))
	for _, r := range ranges {
		inRegion[r.Region] += float64(r.StoredBytes)
	}
	for i, r := range ranges {
		ranges[i].StoredBytes = int64(math.Ceil(float64(r.StoredBytes) / max(inRegion[r.Region], 1) * dataBytes(s.survey.Regions[r.Region])))
	}
	return ranges, err
}

func scanOptions(r source.Range, now int64) source.ScanOptions {
	return source.ScanOptions{Start: r.Start, Stop: r.Stop, AsOf: now, History: true}
}

func read(cells *source.Scanner, within source.Range, c *collector) (reading, error) {
	var r reading
	var row []byte
	var rowBytes, total float64
	endRow := func() {
		if rowBytes > 0 && (len(r.widest) < maxWidest || int64(rowBytes) > r.widest[maxWidest-1].CellBytes) {
			r.widest = widest(append(r.widest, Row{Row: cell.Escape(row), CellBytes: int64(rowBytes)}))
		}
		total, rowBytes = total+rowBytes, 0
	}
	for cells.Next() {
		current := cells.Cell()
		if cells.NewRow() {
			endRow()
			row = append(row[:0], current.Row...)
			r.rows++
		}
		size := cellBytes(current)
		rowBytes += size
		c.add(current.Row, cells.NewRow(), current.Timestamp, size)
	}
	endRow()
	c.flush()

	counts := cells.Counts()
	storedPerByte := float64(within.StoredBytes) * float64(counts.Read-counts.Hidden) / float64(counts.Read) / total
	r.writes = c.writes
	for i := range r.writes {
		r.writes[i].stored = r.writes[i].bytes * storedPerByte
	}
	for i := range r.widest {
		r.widest[i].StoredBytes = int64(float64(r.widest[i].CellBytes) * storedPerByte)
	}
	return r, cells.Err()
}

// widest returns the widest few of rows, in order.
func widest(rows []Row) []Row {
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.CellBytes, a.CellBytes) })
	return rows[:min(len(rows), maxWidest)]
}

// inParallel calls do for 0 to n-1, and stops at the first error.
func inParallel(ctx context.Context, n, workers int, do func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return do(running, i) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
