package hfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/hshift/hshift/cell"
)

// auditEvery is how many skip-scans lie between two that the decoder repeats. It is prime, to fall in with no pattern of the rows.
const auditEvery = 61

var errSkipScan = errors.New("the skip-scan and the decoder disagree; this is a bug in hshift, please report it")

// Plain says which puts a skip-scan may pass without anybody looking at them.
type Plain struct {
	Oldest   int64 // timestamp
	Versions int   // of a column
	// Size ends the scan with the cell that takes the packed row to so many bytes.
	Size int
}

// A skipped is where a skip-scan has ended, in the terms of the decoder.
type skipped struct {
	pos      int
	valueAt  int
	mvcc     int64
	versions int
}

// SkipScan moves past the plain puts that follow in the current row and block, and appends them to r. The current cell
// must be its column's first, a put without tags, and r's last. It returns how many versions of the last column it has seen.
//
// It stops before whatever is unusual or wrong, and leaves that to Next.
func (s *Scanner) SkipScan(r *RowPacker, plain Plain) (versions int) {
	if !s.more() || s.encoding == EncodingDiff || s.encoding == EncodingPrefix {
		return 1
	}
	if s.skips++; s.skips%auditEvery == 1 {
		return s.auditedSkip(r, plain)
	}
	before := r.Cells
	var end skipped
	if s.skip(r, plain, &end); r.Cells > before {
		c := &s.cell
		s.qualifier = appendShort(s.qualifier[:0], r.qualifier)
		c.Qualifier, c.Timestamp, c.Value = s.qualifier, r.timestamp, s.data[end.valueAt:][:r.valueLength]
		s.pos, s.valueAt, s.keyLength, s.mvcc, s.newRow = end.pos, end.valueAt, keyLength(c), end.mvcc, false
		s.cells += r.Cells - before
	}
	return end.versions
}

// auditedSkip skips on trial, and then has the decoder read as many cells. A read-back cannot tell
// that a source was misread, so this is what would show a fault of the skip-scan that gives sound cells.
func (s *Scanner) auditedSkip(r *RowPacker, plain Plain) int {
	trial := &s.trial
	packed, qualifier := append(trial.Packed[:0], r.Packed...), append(trial.qualifier[:0], r.qualifier...)
	*trial = *r
	trial.Packed, trial.qualifier = packed, qualifier
	var end skipped
	s.skip(trial, plain, &end)
	for r.Cells < trial.Cells && s.more() {
		if err := s.decode(); err != nil || s.newRow {
			break
		}
		r.Add(&s.cell)
	}
	if !bytes.Equal(r.Packed, trial.Packed) || !bytes.Equal(r.qualifier, trial.qualifier) || r.timestamp != trial.timestamp || r.Size != trial.Size ||
		s.pos != end.pos || s.mvcc != end.mvcc || s.valueAt != end.valueAt || r.valueLength != trial.valueLength {
		s.end(fmt.Errorf("%s: at cell %s, %w", s.r.name, &s.cell, errSkipScan))
	}
	return end.versions
}

// skip leaves the decoder as it is.
func (d *decoder) skip(r *RowPacker, plain Plain, at *skipped) {
	if at.pos, at.valueAt, at.mvcc, at.versions = d.pos, d.valueAt, d.mvcc, 1; d.encoding == EncodingFastDiff {
		d.skipFastDiff(r, plain, at)
	} else {
		d.skipUnencoded(r, plain, at)
	}
}

// skipFastDiff copies each cell. Only its lengths are written anew, since they count the row key.
func (d *decoder) skipFastDiff(r *RowPacker, plain Plain, at *skipped) {
	b, packed := d.data, r.Packed
	walk := putWalk{packedState: r.packedState, Plain: plain, hasTags: d.hasTags, hasMVCC: d.hasMVCC, pos: d.pos, versions: 1, mvcc: d.mvcc}
	walk.base, walk.valueAt = 2+len(d.cell.Row)+1+len(d.cell.Family), d.valueAt
	for start := walk.pos; start < len(b) && len(packed) < plain.Size && walk.next(b); start = walk.pos {
		flags, keyLength := b[start], r.base+len(walk.qualifier)+keyTailSize
		if r.base != walk.base {
			packed = append(packed, flags)
			if flags&fastSameKeyLength == 0 {
				packed = appendUvarint(packed, keyLength)
			}
			if flags&fastSameValueLength == 0 {
				packed = appendUvarint(packed, walk.valueLength)
			}
			packed, start = appendUvarint(packed, r.base+walk.shared), walk.rest
		}
		if packed = append(packed, b[start:walk.end]...); flags&fastSameValue == 0 {
			r.valueAt = len(packed) - walk.valueLength
		}
		r.Cells++
		r.Size += int64(8 + keyLength + walk.valueLength)
	}
	r.Packed, r.qualifier, r.timestamp, r.valueLength = packed, walk.qualifier, walk.timestamp, walk.valueLength
	at.pos, at.valueAt, at.mvcc, at.versions = walk.pos, walk.valueAt, walk.mvcc, walk.versions
}

// skipUnencoded serves NONE and ROW_INDEX_V1. It leaves a block's last cell, at which the row index is checked.
func (d *decoder) skipUnencoded(r *RowPacker, plain Plain, at *skipped) {
	b, c := d.data, &d.cell
	base := 2 + len(c.Row) + 1 + len(c.Family)
	var prefix []byte // of the row's flat keys
	for at.pos+8 < len(b) && len(r.Packed) < plain.Size {
		keyAt := at.pos + 8
		keyLength, valueLength := int64(be.Uint32(b[at.pos:])), int64(be.Uint32(b[at.pos+4:]))
		if keyLength < int64(base+keyTailSize) || keyLength+valueLength > int64(len(b)-keyAt) {
			break
		}
		valueAt := keyAt + int(keyLength)
		key, value, tail := b[keyAt:valueAt], b[valueAt:][:valueLength], int(keyLength)-keyTailSize
		if prefix == nil && int(be.Uint16(key)) == len(c.Row) && string(key[2:][:len(c.Row)]) == string(c.Row) &&
			int(key[2+len(c.Row)]) == len(c.Family) && string(key[base-len(c.Family):base]) == string(c.Family) {
			prefix = key[:base]
		} else if string(key[:base]) != string(prefix) {
			break
		}
		qualifier, timestamp := key[base:tail], int64(be.Uint64(key[tail:]))
		shared := commonPrefix(r.qualifier, qualifier)
		order, versions := compareAt(r.qualifier, qualifier, shared), 1
		if order == 0 {
			versions += at.versions
		}
		next, mvcc := d.untaggedEnd(valueAt + len(value))
		if order > 0 || order == 0 && timestamp >= r.timestamp || versions > plain.Versions || timestamp < plain.Oldest ||
			cell.Type(key[tail+8]) != cell.Put || next >= len(b) {
			break
		}
		r.add(qualifier, shared, timestamp, cell.Put, value, nil)
		at.pos, at.valueAt, at.mvcc, at.versions = next, valueAt, mvcc, versions
	}
}

// untaggedEnd reads what follows an unencoded cell's value at p. It fails as uvarint does, also if the cell has tags.
func (d *decoder) untaggedEnd(p int) (next int, mvcc int64) {
	b := d.data
	if d.hasTags {
		if p += 2; p > len(b) || b[p-2]|b[p-1] != 0 {
			return len(b) + 1, 0
		}
	}
	if d.hasMVCC {
		mvcc, p = vlong(b, p)
	}
	return p, mvcc
}
