package hfile

import (
	"bytes"
	"errors"
	"math/bits"
	"slices"

	"github.com/hshift/hshift/cell"
)

// A packed row is cells of one row and family as a FAST_DIFF block has them, so that they move between
// files as bytes. It has no row key and no sequence ids, and its first cell follows an imagined put with no
// qualifier, value or timestamp. A cell leaves out all that it can, so equal cells give equal bytes.
// docs/job-formats.md has the format.
const (
	fastSameKeyLength   = 0x08
	fastSameValueLength = 0x10
	fastSameType        = 0x20
	fastSameValue       = 0x40
	// packedTags is a bit that FAST_DIFF does not use. It says that the cell ends with tags.
	packedTags = 0x80

	// maxPackedHeader is the most that a packed cell takes beyond its qualifier, value and tags.
	maxPackedHeader = 1 + 4*5 + keyTailSize
)

var errPackedRow = errors.New("a packed row is malformed")

// A packedState is what the next cell of a packed row may borrow.
type packedState struct {
	// base is the length of a flat key up to its qualifier.
	base      int
	qualifier []byte
	timestamp int64
	kind      cell.Type
	// The value lies in the packed row.
	valueAt, valueLength int
}

func (s *packedState) start(row, family int) {
	s.base, s.qualifier, s.timestamp, s.kind, s.valueAt, s.valueLength = 2+row+1+family, slices.Grow(s.qualifier[:0], 2*shortCopy), 0, cell.Put, 0, 0
}

// A RowPacker builds a packed row.
type RowPacker struct {
	Packed []byte
	// Cells counts them, and Size is theirs as HBase counts it before encoding.
	Cells, Size int64
	packedState
}

// Start begins a row for a key and a family of these lengths.
func (r *RowPacker) Start(row, family int) {
	r.Packed, r.Cells, r.Size = r.Packed[:0], 0, 0
	r.start(row, family)
}

// Add appends a cell. Its row and family are not looked at.
func (r *RowPacker) Add(c *cell.Cell) {
	r.add(c.Qualifier, commonPrefix(r.qualifier, c.Qualifier), c.Timestamp, c.Type, c.Value, c.Tags)
}

func (r *RowPacker) add(qualifier []byte, shared int, timestamp int64, kind cell.Type, value, tags []byte) {
	start := len(r.Packed)
	b := slices.Grow(r.Packed, maxPackedHeader+len(qualifier)+len(value)+len(tags))
	b, p := b[:cap(b)], start+1
	keyLength := r.base + len(qualifier) + keyTailSize
	same := min(bits.LeadingZeros64(uint64(timestamp^r.timestamp))/8, fastTimestampShared)
	flags := byte(same)
	if len(qualifier) == len(r.qualifier) {
		flags |= fastSameKeyLength
	} else {
		p = putUvarint(b, p, keyLength)
	}
	if len(value) != r.valueLength {
		p = putUvarint(b, p, len(value))
	} else if flags |= fastSameValueLength; bytes.Equal(value, b[r.valueAt:][:r.valueLength]) {
		flags |= fastSameValue
	}
	p = putUvarint(b, p, r.base+shared)
	p = len(appendShort(b[:p], qualifier[shared:]))
	be.PutUint64(b[p:], uint64(timestamp)<<(8*same))
	if p += 8 - same; kind == r.kind {
		flags |= fastSameType
	} else {
		b[p], p = byte(kind), p+1
	}
	if flags&fastSameValue == 0 {
		r.valueAt, r.valueLength = p, len(value)
		p = len(appendShort(b[:p], value))
	}
	if len(tags) > 0 {
		flags, p = flags|packedTags, putUvarint(b, p, len(tags))
		p += copy(b[p:], tags)
	}
	b[start], r.Packed = flags, b[:p]
	r.qualifier, r.timestamp, r.kind = appendShort(r.qualifier[:0], qualifier), timestamp, kind
	r.Cells++
	r.Size += int64(8 + keyLength + len(value) + len(tags))
}

// A RowUnpacker reads the cells of a packed row.
type RowUnpacker struct {
	cell   cell.Cell
	packed []byte
	pos    int
	packedState
}

// Start turns to a packed row, which belongs under this key and family.
func (u *RowUnpacker) Start(row, family, packed []byte) {
	u.cell.Row, u.cell.Family, u.packed, u.pos = row, family, packed, 0
	u.start(len(row), len(family))
}

// More reports whether the row has another cell.
func (u *RowUnpacker) More() bool { return u.pos < len(u.packed) }

// Next returns that cell, which is valid until the next call.
func (u *RowUnpacker) Next() (*cell.Cell, error) {
	b, c := u.packed, &u.cell
	flags, p := b[u.pos], u.pos+1
	length, valueLength := len(u.qualifier), u.valueLength
	if flags&fastSameKeyLength == 0 {
		length, p = uvarint(b, p)
		length -= u.base + keyTailSize
	}
	if flags&fastSameValueLength == 0 {
		valueLength, p = uvarint(b, p)
	}
	shared, p := uvarint(b, p)
	shared -= u.base
	stamp := 8 - int(flags&fastTimestampShared)
	if shared < 0 || shared > min(length, len(u.qualifier)) || length-shared+stamp > len(b)-p {
		return nil, errPackedRow
	}
	u.qualifier, p = appendShort(u.qualifier[:shared], b[p:p+length-shared]), p+length-shared
	u.timestamp, p = withLowBytes(u.timestamp, b[p:p+stamp]), p+stamp
	if flags&fastSameType == 0 && p < len(b) {
		u.kind, p = cell.Type(b[p]), p+1
	} else if flags&fastSameType == 0 {
		return nil, errPackedRow
	}
	if flags&fastSameValue == 0 {
		u.valueAt, u.valueLength, p = p, valueLength, p+valueLength
	}
	tags := 0
	if flags&packedTags != 0 {
		tags, p = uvarint(b, p)
	}
	if u.pos = p + tags; u.pos > len(b) || valueLength != u.valueLength {
		return nil, errPackedRow
	}
	c.Qualifier, c.Timestamp, c.Type, c.Value, c.Tags = u.qualifier, u.timestamp, u.kind, b[u.valueAt:][:valueLength], b[p:u.pos]
	return c, nil
}

// withLowBytes returns a timestamp with its last bytes replaced by one to eight others.
func withLowBytes(timestamp int64, low []byte) int64 {
	timestamp >>= 8 * len(low)
	for _, b := range low {
		timestamp = timestamp<<8 | int64(b)
	}
	return timestamp
}
