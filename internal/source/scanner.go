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
	"github.com/hshift/hshift/internal/hfile"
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
	// Versions is the most to return of a column; 0 is all that the family keeps.
	Versions int
	// Raw returns markers and what they hide, and ignores the family's TTL and
	// VERSIONS. As in HBase, it still drops a cell whose own TTL has run out and
	// all but the last write of one key.
	Raw bool
	// History reads families with KEEP_DELETED_CELLS raw, and the others normally.
	History bool
	// Columns holds FAMILY or FAMILY:QUALIFIER, as plain bytes; none means all.
	// Deletes apply first, and a raw scan still returns the family's markers.
	// The files of other families are not read.
	Columns []string
}

// Counts account for the cells of a scan: Read = returned + Hidden. Scans of
// adjacent ranges count each cell once. What Seek passes over is in neither.
type Counts struct {
	Read   int64 // from files, within the range
	Hidden int64 // markers, and cells that are deleted, expired, surplus or of other columns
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
	asOf     int64
	isGet    bool

	// The key of the cell that was read last.
	qualifier []byte
	timestamp int64
	typ       cell.Type

	cell       *cell.Cell
	newRow     bool
	rowPending bool // nothing of the merger's row has been returned yet
	counts     Counts
	closed     bool
	err        error
}

var _ cell.Iterator = (*Scanner)(nil)

// Scan begins a scan, which must be closed. Any error shows in its Err.
func (t *Table) Scan(ctx context.Context, opts ScanOptions) *Scanner {
	opts.AsOf = cmp.Or(opts.AsOf, time.Now().UnixMilli())
	s := &Scanner{asOf: opts.AsOf, mob: mobReader{ctx: ctx, table: t}}
	s.merger = merger{
		ctx: ctx, table: t, start: bytes.Clone(opts.Start), stop: bytes.Clone(opts.Stop),
		wanted: func(f *storeFile) bool { return s.rules[f.family].wanted },
		useful: s.mayHoldRow,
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

func (s *Scanner) mayHoldRow(f *storeFile, r *hfile.Reader) (bool, error) {
	if !s.isGet {
		return true, nil
	}
	qualifiers := s.rules[f.family].qualifiers
	if qualifiers == nil {
		return r.MayContainRow(s.merger.start)
	}
	for _, qualifier := range qualifiers {
		if may, err := r.MayContainColumn(s.merger.start, qualifier); may || err != nil {
			return may, err
		}
	}
	return false, nil
}

// Next moves to the next cell.
func (s *Scanner) Next() bool {
	for !s.closed {
		moved := s.merger.next()
		if moved == ended {
			return s.fail(s.merger.err)
		}
		head := s.merger.head
		c := head.cell
		if s.counts.Read%cellsPerCheck == 0 && s.merger.ctx.Err() != nil {
			return s.fail(s.merger.ctx.Err())
		}
		order := 1
		if moved == sameStore {
			order = bytes.Compare(c.Qualifier, s.qualifier)
		} else {
			s.resolver.beginFamily(&s.rules[head.file.family])
			s.rowPending = s.rowPending || moved == newRow
		}
		if order > 0 {
			s.qualifier, s.resolver.column = append(s.qualifier[:0], c.Qualifier...), column{}
		} else if order < 0 || c.Timestamp > s.timestamp || c.Timestamp == s.timestamp && c.Type > s.typ {
			return s.fail(outOfOrder(head))
		}
		s.timestamp, s.typ = c.Timestamp, c.Type
		if string(c.Family) != s.resolver.family {
			return s.fail(head.file.wrongFamily(c, s.resolver.family))
		}

		if len(c.Tags) > 0 || c.Type != cell.Put {
			var err error
			if c, err = s.resolveUnusual(head); err != nil {
				return s.fail(err)
			}
		} else if !s.resolver.visible(c) {
			c = nil
		}
		s.counts.Read++
		if c != nil {
			s.cell, s.newRow, s.rowPending = c, s.rowPending, false
			return true
		}
		s.counts.Hidden++
	}
	return false
}

// resolveUnusual deals with a marker or a cell with tags. It returns what to
// show for it, or nil.
func (s *Scanner) resolveUnusual(head *cursor) (*cell.Cell, error) {
	c := head.cell
	switch c.Type {
	case cell.Put, cell.Delete, cell.DeleteColumn, cell.DeleteFamilyVersion, cell.DeleteFamily:
	default:
		return nil, corrupt("%s: the cell %s is neither a put nor a delete marker", head.file, c)
	}
	tags, ok := readTags(c.Tags)
	switch {
	case !ok:
		return nil, corrupt("%s: the tags of the cell %s are malformed", head.file, c)
	case tags.hasTTL && c.Timestamp+tags.ttl < s.asOf, !s.resolver.visible(c):
		return nil, nil
	case tags.isMOB && c.Type == cell.Put:
		inlined, err := s.mob.inline(c, tags.mobTable)
		if err != nil {
			return nil, fmt.Errorf("%s: MOB value of the cell %s: %w", head.file, c, err)
		}
		return inlined, nil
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
	s.cell, s.closed = nil, true
}

// fail ends the scan, with an error unless err is nil.
func (s *Scanner) fail(err error) bool {
	s.err = err
	s.Close()
	return false
}
