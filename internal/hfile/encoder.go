package hfile

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/hshift/hshift/cell"
)

// An encoder builds the payload of one data block after another. decoder.go and
// delta.go describe the formats. It writes no mvcc and never compresses tags.
type encoder struct {
	encoding Encoding
	hasTags  bool

	buf       []byte
	plainSize int // of the block's cells, were they not encoded

	// last is the key of the cell before, in memory of its own.
	last                 cell.Cell
	valueAt, valueLength int    // of that cell, in buf
	key                  []byte // PREFIX: room for a flat key
	rowIndex             []byte // ROW_INDEX_V1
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
	last := cell.Cell{Row: e.last.Row[:0], Qualifier: e.last.Qualifier[:0]}
	*e = encoder{encoding: encoding, hasTags: hasTags, last: last, buf: e.buf, key: e.key, rowIndex: e.rowIndex}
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
		e.addFastDiff(c, s)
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
	e.plainSize += 8 + keyLength(c) + len(c.Value)
	if e.hasTags {
		e.addTags(c.Tags)
	}
	if s.newRow {
		e.last.Row = append(e.last.Row[:0], c.Row...)
	}
	e.last.Qualifier = append(e.last.Qualifier[:0], c.Qualifier...)
	e.last.Timestamp, e.last.Type, e.valueLength = c.Timestamp, c.Type, len(c.Value)
}

func (e *encoder) isDelta() bool {
	return e.encoding != EncodingNone && e.encoding != EncodingRowIndexV1
}

func (e *encoder) start(c *cell.Cell) {
	e.buf, e.rowIndex = e.buf[:0], e.rowIndex[:0]
	if e.encoding != EncodingNone {
		e.buf = be.AppendUint16(e.buf, encodingIDs[e.encoding])
	}
	if e.isDelta() {
		e.buf = be.AppendUint32(e.buf, 0) // finish puts plainSize here
	}
	if e.encoding == EncodingDiff {
		e.buf = append(append(e.buf, byte(len(c.Family))), c.Family...)
	}
}

// finish ends the block. Its payload is valid until the next add.
func (e *encoder) finish() []byte {
	if e.isDelta() {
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
	e.buf = append(appendKey(b, c), c.Value...)
}

func (e *encoder) addTags(tags []byte) {
	if e.isDelta() {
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

// appendColumn appends common and the rest of the row and qualifier.
func appendColumn(b []byte, c *cell.Cell, common int) []byte {
	b = appendUvarint(b, common)
	if shared := common - (2 + len(c.Row) + 1 + len(c.Family)); shared >= 0 {
		return append(b, c.Qualifier[shared:]...)
	}
	if common < 1 {
		b = append(b, byte(len(c.Row)>>8))
	}
	if common < 2 {
		b = append(b, byte(len(c.Row)))
	}
	return append(append(b, c.Row[max(0, common-2):]...), c.Qualifier...)
}

func (e *encoder) addDiff(c *cell.Cell, s step) {
	first := e.empty()
	timestamp, flags := diffTimestamp(c.Timestamp)
	if delta, deltaFlags := diffTimestamp(e.last.Timestamp - c.Timestamp); !first && byteLength(delta) < byteLength(timestamp) {
		timestamp, flags = delta, deltaFlags|diffTimestampDelta
	}
	b := append(e.buf, 0)
	if !first && keyLength(c) == keyLength(&e.last) {
		flags |= diffSameKeyLength
	} else {
		b = appendUvarint(b, keyLength(c))
	}
	if !first && len(c.Value) == e.valueLength {
		flags |= diffSameValueLength
	} else {
		b = appendUvarint(b, len(c.Value))
	}
	b = appendColumn(b, c, e.common(c, s))
	b = binary.LittleEndian.AppendUint64(b, timestamp)[:len(b)+byteLength(timestamp)]
	if !first && c.Type == e.last.Type {
		flags |= diffSameType
	} else {
		b = append(b, byte(c.Type))
	}
	b[len(e.buf)] = flags
	e.buf = append(b, c.Value...)
}

// diffTimestamp returns n's magnitude, and the flags for its size and sign.
func diffTimestamp(n int64) (magnitude uint64, flags byte) {
	if n < 0 {
		n, flags = -n, diffTimestampNegate
	}
	return uint64(n), flags | byte(byteLength(uint64(n))-1)<<diffTimestampShift
}

func (e *encoder) addFastDiff(c *cell.Cell, s step) {
	b := append(e.buf, 0)
	if e.empty() {
		b = appendKey(append(appendUvarint(appendUvarint(b, keyLength(c)), len(c.Value)), 0), c)
		e.buf, e.valueAt = append(b, c.Value...), len(b)
		return
	}
	shared := bits.LeadingZeros64(uint64(c.Timestamp^e.last.Timestamp)|1) / 8
	flags := byte(shared)
	if keyLength(c) == keyLength(&e.last) {
		flags |= fastSameKeyLength
	} else {
		b = appendUvarint(b, keyLength(c))
	}
	if len(c.Value) != e.valueLength {
		b = appendUvarint(b, len(c.Value))
	} else if flags |= fastSameValueLength; bytes.Equal(c.Value, b[e.valueAt:][:e.valueLength]) {
		flags |= fastSameValue
	}
	b = appendColumn(b, c, e.common(c, s))
	b = be.AppendUint64(b, uint64(c.Timestamp)<<(8*shared))[:len(b)+8-shared]
	if c.Type == e.last.Type {
		flags |= fastSameType
	} else {
		b = append(b, byte(c.Type))
	}
	b[len(e.buf)] = flags
	if flags&fastSameValue == 0 {
		b, e.valueAt = append(b, c.Value...), len(b)
	}
	e.buf = b
}
