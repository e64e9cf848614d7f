package hfile

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/hshift/hshift/cell"
)

// An encoder builds the payload of one data block after another. decoder.go and
// delta.go describe the formats. It writes no mvcc and never compresses tags.
type encoder struct {
	encoding Encoding
	flags    diffFlags
	hasTags  bool

	buf       []byte
	plainSize int // of the block's cells, were they not encoded

	// last is the key of the cell before, in memory of its own.
	last                   cell.Cell
	keyLength, valueLength int // of that cell
	valueAt                int // where its value lies in buf

	key      []byte // PREFIX: room for a flat key
	rowIndex []byte // ROW_INDEX_V1
}

// A step tells how a cell's key differs from the one before.
type step struct {
	newRow, newColumn bool
	// shared counts the leading bytes that stay: of the row if that is new, and
	// otherwise of the qualifier.
	shared int
}

// reset starts a file and keeps the buffers.
func (e *encoder) reset(encoding Encoding, hasTags bool) {
	last := cell.Cell{Row: e.last.Row[:0], Qualifier: slices.Grow(e.last.Qualifier[:0], shortCopy)}
	*e = encoder{
		encoding: encoding, flags: diffFlagsOf(encoding), hasTags: hasTags,
		last: last, buf: e.buf, key: e.key, rowIndex: e.rowIndex,
	}
}

func (e *encoder) empty() bool { return e.plainSize == 0 }

// stepTo compares c with the last cell. ok is false if it sorts below it.
func (e *encoder) stepTo(c *cell.Cell) (s step, ok bool) {
	last := &e.last
	if string(last.Row) != string(c.Row) {
		shared := commonPrefix(last.Row, c.Row)
		return step{true, true, shared}, compareAt(last.Row, c.Row, shared) < 0
	}
	shared := commonPrefix(last.Qualifier, c.Qualifier)
	order := compareAt(last.Qualifier, c.Qualifier, shared)
	return step{false, order != 0, shared}, order < 0 || order == 0 && !versionPrecedes(c.Timestamp, c.Type, last)
}

// add appends a cell to the block.
func (e *encoder) add(c *cell.Cell, s step) {
	if e.empty() {
		e.start(c)
	}
	switch e.encoding {
	case EncodingFastDiff:
		if e.empty() {
			e.addFirstFastDiff(c)
			break
		}
		fallthrough
	case EncodingDiff:
		e.addDiff(c, s)
	case EncodingPrefix:
		e.addPrefix(c, s)
	case EncodingRowIndexV1:
		if s.newRow || e.empty() {
			e.rowIndex = be.AppendUint32(e.rowIndex, uint32(e.plainSize))
		}
		fallthrough
	default:
		e.addPlain(c)
	}
	e.keyLength, e.valueLength = keyLength(c), len(c.Value)
	e.plainSize += 8 + e.keyLength + e.valueLength
	if e.hasTags {
		e.addTags(c.Tags)
	}
	if s.newRow {
		e.last.Row = append(e.last.Row[:0], c.Row...)
	}
	e.last.Qualifier = appendShort(e.last.Qualifier[:0], c.Qualifier)
	e.last.Timestamp, e.last.Type = c.Timestamp, c.Type
}

func (e *encoder) start(c *cell.Cell) {
	e.buf, e.rowIndex = e.buf[:0], e.rowIndex[:0]
	if e.encoding != EncodingNone {
		e.buf = be.AppendUint16(e.buf, encodingIDs[e.encoding])
	}
	if e.encoding.isDelta() {
		e.buf = be.AppendUint32(e.buf, 0) // finish puts plainSize here
	}
	if e.encoding == EncodingDiff {
		e.last.Timestamp, e.last.Type, e.keyLength, e.valueLength = 0, 0, -1, -1 // like no cell's
		e.buf = append(append(e.buf, byte(len(c.Family))), c.Family...)
	}
}

// finish ends the block. Its payload is valid until the next add.
func (e *encoder) finish() []byte {
	if e.encoding.isDelta() {
		be.PutUint32(e.buf[2:], uint32(e.plainSize))
	} else if e.encoding == EncodingRowIndexV1 {
		e.buf = be.AppendUint32(e.buf, uint32(len(e.rowIndex)/4))
		e.buf = be.AppendUint32(append(e.buf, e.rowIndex...), uint32(e.plainSize))
	}
	e.plainSize = 0
	return e.buf
}

func (e *encoder) addPlain(c *cell.Cell) {
	b := be.AppendUint64(e.buf, uint64(keyLength(c))<<32|uint64(len(c.Value)))
	e.buf = appendShort(appendKey(b, c), c.Value)
}

func (e *encoder) addTags(tags []byte) {
	if e.encoding.isDelta() {
		e.buf = appendUvarint(e.buf, len(tags))
	} else {
		e.buf = be.AppendUint16(e.buf, uint16(len(tags)))
	}
	e.buf = append(e.buf, tags...)
	e.plainSize += 2 + len(tags)
}

func appendUvarint(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// common counts the bytes that c's flat key shares with the last in the block,
// up to the end of the qualifier.
func (e *encoder) common(c *cell.Cell, s step) int {
	switch lengths := len(c.Row) ^ len(e.last.Row); {
	case e.empty() || lengths > 0xFF:
		return 0
	case !s.newRow:
		return 2 + len(c.Row) + 1 + len(c.Family) + s.shared
	case lengths == 0:
		return 2 + s.shared
	default:
		return 1
	}
}

func (e *encoder) addPrefix(c *cell.Cell, s step) {
	common := e.common(c, s)
	if !s.newColumn && !e.empty() {
		common += bits.LeadingZeros64(uint64(c.Timestamp^e.last.Timestamp)) / 8
		if c.Timestamp == e.last.Timestamp && c.Type == e.last.Type {
			common++
		}
	}
	e.key = appendKey(e.key[:0], c)
	b := appendUvarint(appendUvarint(appendUvarint(e.buf, len(e.key)-common), len(c.Value)), common)
	e.buf = append(append(b, e.key[common:]...), c.Value...)
}

func (e *encoder) addFirstFastDiff(c *cell.Cell) {
	b := appendUvarint(appendUvarint(append(e.buf, 0), keyLength(c)), len(c.Value))
	b = appendKey(append(b, 0), c)
	e.buf, e.valueAt = append(b, c.Value...), len(b)
}

// addDiff writes a DIFF or FAST_DIFF cell. Most of a job's cells pass through
// here, so it makes room once and then fills it in by position.
func (e *encoder) addDiff(c *cell.Cell, s step) {
	const slack = 16 // for the flags and three lengths
	keyLength, start := keyLength(c), len(e.buf)
	if room := slack + keyLength + len(c.Value); room > cap(e.buf)-start {
		e.buf = slices.Grow(e.buf, room)
	}
	b, p := e.buf[:cap(e.buf)], start+1
	var flags byte
	if keyLength == e.keyLength {
		flags |= e.flags.sameKeyLength
	} else {
		p = putUvarint(b, p, keyLength)
	}
	if len(c.Value) != e.valueLength {
		p = putUvarint(b, p, len(c.Value))
	} else if flags |= e.flags.sameValueLength; e.flags.sameValue != 0 && bytes.Equal(c.Value, b[e.valueAt:][:e.valueLength]) {
		flags |= e.flags.sameValue
	}
	common, qualifier := e.common(c, s), c.Qualifier
	if p = putUvarint(b, p, common); s.newRow || common == 0 {
		p = putRow(b, p, c.Row, common)
	} else {
		qualifier = qualifier[s.shared:]
	}
	p = len(appendShort(b[:p], qualifier))

	switch {
	case e.encoding == EncodingFastDiff && c.Timestamp == e.last.Timestamp: // the cells of one Put
		b[p], p, flags = byte(c.Timestamp), p+1, flags|7
	case e.encoding == EncodingFastDiff:
		shared := bits.LeadingZeros64(uint64(c.Timestamp^e.last.Timestamp)) / 8
		be.PutUint64(b[p:], uint64(c.Timestamp)<<(8*shared))
		p, flags = p+8-shared, flags|byte(shared)
	default:
		magnitude, timestampFlags := diffTimestamp(c.Timestamp, e.last.Timestamp)
		binary.LittleEndian.PutUint64(b[p:], magnitude)
		p, flags = p+byteLength(magnitude), flags|timestampFlags
	}
	if c.Type == e.last.Type {
		flags |= e.flags.sameType
	} else {
		b[p], p = byte(c.Type), p+1
	}
	if b[start] = flags; flags&e.flags.sameValue == 0 {
		e.valueAt = p
		p = len(appendShort(b[:p], c.Value))
	}
	e.buf = e.buf[:p]
}

func putUvarint(b []byte, p, n int) (next int) {
	for ; n >= 0x80; n, p = n>>7, p+1 {
		b[p] = byte(n) | 0x80
	}
	b[p] = byte(n)
	return p + 1
}

// putRow writes a row and its length, less their first common bytes.
func putRow(b []byte, p int, row []byte, common int) (next int) {
	if common < 1 {
		b[p], p = byte(len(row)>>8), p+1
	}
	if common < 2 {
		b[p], p = byte(len(row)), p+1
	}
	return p + copy(b[p:], row[max(0, common-2):])
}

// diffTimestamp returns the shorter of a timestamp and its distance from the last.
func diffTimestamp(timestamp, last int64) (magnitude uint64, flags byte) {
	magnitude = uint64(timestamp)
	if delta := last - timestamp; byteLength(uint64(max(delta, -delta))) < byteLength(magnitude) {
		magnitude, flags = uint64(max(delta, -delta)), diffTimestampDelta
		if delta < 0 {
			flags |= diffTimestampNegate
		}
	}
	return magnitude, flags | byte(byteLength(magnitude)-1)<<diffTimestampShift
}
