package source

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/hfile"
)

// ScanOptions say which cells a scan returns. The zero value asks for every
// visible version of every row.
type ScanOptions struct {
	// Start and Stop bound the rows: from Start up to but not including Stop.
	// An empty key is unbounded.
	Start, Stop []byte
	// AsOf is the "now" by which TTLs run out, in milliseconds since 1970; 0 is
	// the present. It does not hide later timestamps.
	AsOf int64
	// Since and Until bound the timestamps: from Since up to but not including
	// Until; 0 is unbounded. As in HBase, later cells do not count as versions,
	// and later markers do not apply in a family with KEEP_DELETED_CELLS.
	Since, Until int64
	// Versions is the most to return of a column; 0 is all that the family keeps.
	Versions int
	// Raw returns markers and what they hide, and ignores the family's TTL and
	// VERSIONS. As in HBase, it still drops a cell whose own TTL has run out and
	// all but the last write of one key.
	Raw bool
	// History reads families with KEEP_DELETED_CELLS raw, and the others normally.
	// It leaves out the few hidden cells that would make a copy read differently.
	History bool
	// Columns holds FAMILY or FAMILY:QUALIFIER, as plain bytes; none means all.
	// Deletes apply first, and a raw scan still returns the family's markers.
	// The files of other families are not read.
	Columns []string
}

// Counts account for the cells of a scan: Read = returned + Hidden + Later. Scans of
// adjacent ranges count each cell once. What Seek passes over is in none.
type Counts struct {
	Read   int64 // from files, within the range
	Hidden int64 // markers, and cells that are deleted, expired, surplus, before Since or of other columns
	Later  int64 // cells and markers from Until on
}

// cellsPerCheck is how often a scan looks at its context between reads, which do so too.
const cellsPerCheck = 4096

// A Scanner is a cell.Iterator over a range of a table's rows, with MOB values
// in place of their references. It holds only the files that overlap the
// current row open, and never a whole row in memory.
type Scanner struct {
	merger   merger
	resolver resolver
	mob      mobReader
	rules    []rules
	replays  map[int]*replay // by family; nearly always empty
	probes   map[int]*probe  // likewise
	asOf     int64
	isGet    bool
	view     *view

	cell       *cell.Cell
	newRow     bool
	skippable  bool // the current cell is a plain put, and its column's first
	rowPending bool // nothing of the merger's row has been returned yet
	counts     Counts
	closed     bool
	err        error
}

var _ cell.Iterator = (*Scanner)(nil)

// Scan begins a scan, which must be closed. Any error shows in its Err.
func (t *Table) Scan(ctx context.Context, opts ScanOptions) *Scanner {
	opts.AsOf = cmp.Or(opts.AsOf, time.Now().UnixMilli())
	s := &Scanner{asOf: opts.AsOf, replays: map[int]*replay{}, probes: map[int]*probe{}, mob: mobReader{ctx: ctx, table: t}}
	s.merger = merger{
		ctx: ctx, table: t, rows: cell.Range{Start: bytes.Clone(opts.Start), Stop: bytes.Clone(opts.Stop)},
		wanted: func(f *storeFile) bool { return s.rules[f.family].wanted && t.view.reads(f.family) },
		open:   s.open,
	}
	if s.view = t.view; s.view != nil {
		s.merger.only = s.view.rows
	}
	var err error
	if s.rules, err = t.newRules(opts); err != nil {
		s.fail(err)
	} else if opts.Versions < 0 {
		s.fail(fault.Newf(fault.ErrUsage, "cannot read %d versions; ask for 1 or more", opts.Versions))
	}
	return s
}

// Get is a Scan of one row, whatever opts.Start and opts.Stop say. It reads no
// data from files whose bloom filters rule the row or its columns out.
func (t *Table) Get(ctx context.Context, row []byte, opts ScanOptions) *Scanner {
	opts.Start, opts.Stop = row, slices.Concat(row, []byte{0})
	s := t.Scan(ctx, opts)
	s.isGet = true
	return s
}

func (s *Scanner) open(f *storeFile, readAhead int) (*cursor, error) {
	opened, err := s.view.open(s.merger.ctx, f)
	if err != nil {
		return nil, err
	}
	if s.isGet {
		if may, err := mayHold(opened.Reader, s.merger.rows.Start, s.rules[f.family].qualifiers); err != nil || !may {
			opened.close()
			return nil, err
		}
	}
	return newCursor(f, opened, readAhead), nil
}

// mayHold asks a file's bloom filters about a row, or some of its columns.
func mayHold(r *hfile.Reader, row []byte, qualifiers [][]byte) (bool, error) {
	if qualifiers == nil {
		return r.MayContainRow(row)
	}
	// The empty qualifier decides which of the family's markers count.
	for _, qualifier := range append([][]byte{nil}, qualifiers...) {
		if may, err := r.MayContainColumn(row, qualifier); may || err != nil {
			return may, err
		}
	}
	return false, nil
}

// Next moves to the next cell. Most cells are the only version of their column,
// in a store with one file and no markers, and they take no call but the file's.
func (s *Scanner) Next() bool {
	for m, r := &s.merger, &s.resolver; !s.closed; {
		moved := sameStore
		if more := m.head != nil && m.head.Next(); !more || !m.staysAhead() {
			if moved = m.settle(more); moved == ended {
				return s.fail(m.err)
			}
		}
		c := m.head.cell
		if moved != sameStore {
			r.beginFamily(&s.rules[m.head.file.family])
			s.rowPending = s.rowPending || moved == newRow
		}
		newColumn := moved != sameStore || !r.inColumn(c)
		if newColumn {
			r.beginColumn(c)
		}
		if s.skippable = newColumn && r.isPlain(c) && s.counts.Read%cellsPerCheck != 0; s.skippable {
			r.column.puts = 1
			r.column.keep(c)
		} else {
			var err error
			if c, err = s.resolve(m.head); err != nil {
				return s.fail(err)
			}
		}
		s.counts.Read++
		if c != nil {
			s.cell, s.newRow, s.rowPending = c, s.rowPending, false
			return true
		}
		if r.isLater(m.head.cell) {
			s.counts.Later++
		} else {
			s.counts.Hidden++
		}
	}
	return false
}

// SkipScan moves past the plain puts that follow in the current row and store, if they lie in one file, and appends
// them to a packed row that ends with the current cell. It stops with the cell that takes that to size bytes.
func (s *Scanner) SkipScan(row *hfile.RowPacker, size int) {
	m, r := &s.merger, &s.resolver
	if !s.skippable || m.hi-m.lo != 1 {
		return
	}
	before, plain := row.Cells, hfile.Plain{Oldest: r.oldest, Versions: r.versions, Size: size}
	if r.normal != nil && len(s.cell.Qualifier) == 0 {
		plain.Versions = 1 // an older one may mislead
	}
	versions := m.head.SkipScan(row, plain)
	if s.skippable = false; row.Cells > before {
		r.beginColumn(m.head.cell)
		r.column.puts = versions
		r.column.keep(m.head.cell)
		s.counts.Read += row.Cells - before
	}
}

// resolve is the slow path of Next. It returns what to show for any cell, or nil.
func (s *Scanner) resolve(head *cursor) (*cell.Cell, error) {
	c, r := head.cell, &s.resolver
	if s.counts.Read%cellsPerCheck == 0 && s.merger.ctx.Err() != nil {
		return nil, s.merger.ctx.Err()
	}
	if r.isPlain(c) && r.normal == nil { // as most older versions are
		if r.match(c, false) != include {
			return nil, r.checkLabel(c)
		}
		return c, nil
	}
	tags, err := head.tags()
	if err != nil {
		return nil, err
	}
	if tags.hasTTL && s.view != nil {
		s.view.sawExpiry(c.Timestamp+tags.ttl, s.asOf)
	}
	if r.inDoubt(c) {
		heeded, err := s.heededMarkers(head, r.rules)
		if err != nil {
			return nil, err
		}
		r.markers, r.doubtful = familyMarkers{heeded.deleted, heeded.stamp, slices.Clone(heeded.versions)}, false
	}
	if r.normal != nil && len(c.Qualifier) == 0 {
		if misleads, err := s.misleads(head); misleads || err != nil {
			return nil, err
		}
	}
	// Other columns may hold markers, but those matter only where they are applied.
	selected := r.qualifiers == nil || r.selects(c)
	if r.raw && !selected {
		return nil, nil
	}
	expired := tags.expired(c, s.asOf)
	hidden := r.match(c, expired) != include
	if hidden && selected && !expired && c.Type == cell.Put {
		return nil, r.checkLabel(c)
	}
	if hidden || !selected {
		return nil, nil
	}
	if tags.isMOB && c.Type == cell.Put {
		if c, err = s.mob.inline(c, tags.mobTable); err != nil {
			return nil, fmt.Errorf("%s: MOB value of the cell %s: %w", head.file, head.cell, err)
		}
	}
	return c, nil
}

// Seek makes the first cell at or after row the current one, and reports
// whether there is one, so do not call Next before looking at it. It never
// moves back: if the current cell is at or after row, it stays. A row nearby
// costs no more than scanning to it.
func (s *Scanner) Seek(row []byte) bool {
	if s.closed {
		return false
	}
	if s.cell != nil && bytes.Compare(s.cell.Row, row) >= 0 {
		return true
	}
	if s.merger.skipTo(row); s.merger.err != nil {
		return s.fail(s.merger.err)
	}
	return s.Next()
}

// Cell returns the current cell.
func (s *Scanner) Cell() *cell.Cell { return s.cell }

// NewRow reports whether the current cell is the first that is returned of its row.
func (s *Scanner) NewRow() bool { return s.newRow }

// Counts accounts for the cells up to and including the current one.
func (s *Scanner) Counts() Counts { return s.counts }

// Err returns the error that ended the scan.
func (s *Scanner) Err() error { return s.err }

// Close ends the scan and closes its files. It may be called more than once.
func (s *Scanner) Close() {
	s.merger.close()
	s.mob.close()
	for _, r := range s.replays {
		r.merger.close()
	}
	for _, p := range s.probes {
		p.merger.close()
	}
	s.cell, s.closed = nil, true
}

// fail ends the scan, with an error unless err is nil.
func (s *Scanner) fail(err error) bool {
	s.err = err
	s.Close()
	return false
}
