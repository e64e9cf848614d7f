package hfile

import (
	"encoding/binary"
	"math"

	"github.com/hshift/hshift/cell"
)

// The delta encodings PREFIX, DIFF and FAST_DIFF leave out what a cell shares
// with the one before it in the block. "common" counts the shared bytes of the
// two flat keys. Lengths are uvarints. Every cell ends with its value,
// [tags length, tags] and [vlong mvcc].

// A DIFF or FAST_DIFF cell is: flags, [key length], [value length], common, the
// rest of the row if it is new, the rest of the qualifier, timestamp, [type],
// [value]. The two differ in the timestamp, and in the bits of the flags.
type diffFlags struct{ sameKeyLength, sameValueLength, sameType, sameValue byte }

func diffFlagsOf(e Encoding) diffFlags {
	if e == EncodingDiff {
		return diffFlags{sameKeyLength: 0x01, sameValueLength: 0x02, sameType: 0x04}
	}
	return diffFlags{fastSameKeyLength, fastSameValueLength, fastSameType, fastSameValue}
}

const (
	// DIFF stores a little-endian timestamp, or its distance from the last.
	diffTimestampDelta  = 0x08
	diffTimestampShift  = 4 // three bits: its size less one
	diffTimestampNegate = 0x80

	// FAST_DIFF stores the big-endian timestamp without this many leading bytes.
	fastTimestampShared = 0x07
)

// nextPrefix reads: length of the key's rest, value length, common, the rest.
func (d *decoder) nextPrefix() error {
	b := d.data
	rest, p := uvarint(b, d.pos)
	valueLength, p := uvarint(b, p)
	common, p := uvarint(b, p)
	if common > len(d.key) || rest > len(b)-p {
		return errCell
	}
	d.key, d.spareKey = append(append(d.spareKey[:0], d.key[:common]...), b[p:p+rest]...), d.key
	if err := d.setKey(d.key); err != nil {
		return err
	}
	return d.readValue(p+rest, valueLength)
}

// beginDiff reads the family, which a DIFF block holds once, and sees that the
// first cell refers to no other.
func (d *decoder) beginDiff() error {
	b, family := d.data, d.pos+1
	if family > len(b) || int(b[family-1]) >= len(b)-family {
		return errCell
	}
	d.pos = family + int(b[family-1])
	if string(b[family:d.pos]) != string(d.cell.Family) {
		return errFamily
	}
	_, p := uvarint(b, d.pos+1)
	_, p = uvarint(b, p)
	if common, _ := uvarint(b, p); common != 0 || b[d.pos]%(1<<diffTimestampShift) != 0 {
		return errCell
	}
	return nil
}

// firstFastDiff reads a block's first cell, which has a whole flat key.
func (d *decoder) firstFastDiff() error {
	b := d.data
	keyLength, p := uvarint(b, d.pos+1)
	valueLength, p := uvarint(b, p)
	common, p := uvarint(b, p)
	if b[d.pos] != 0 || common != 0 || keyLength > len(b)-p {
		return errCell
	}
	d.keyLength = keyLength
	if err := d.setKey(b[p : p+keyLength]); err != nil {
		return err
	}
	return d.readValue(p+keyLength, valueLength)
}

// nextDiff reads a DIFF or FAST_DIFF cell. Most of a job's cells pass through
// here, so the usual case makes no call.
func (d *decoder) nextDiff() error {
	b, c := d.data, &d.cell
	flags, p := b[d.pos], d.pos+1
	valueLength := len(c.Value)
	if flags&d.flags.sameKeyLength == 0 {
		d.keyLength, p = uvarint(b, p)
	}
	if flags&d.flags.sameValueLength == 0 {
		valueLength, p = uvarint(b, p)
	}
	common, p := uvarint(b, p)

	order, shared := 0, common-(2+len(c.Row)+1+len(c.Family))
	if shared < 0 {
		shared = 0
		order, p = d.readRow(p, common)
	}
	d.newRow = order != 0
	n := d.keyLength - keyOverhead - len(c.Row) - len(c.Family) - shared
	if n < 0 || n > len(b)-p || shared > len(c.Qualifier) {
		return errCell
	}
	qualifier := b[p : p+n]
	if p += n; order == 0 {
		order = compareShort(c.Qualifier[shared:], qualifier)
	}
	if shared > 0 {
		d.qualifier = append(append(d.qualifier[:0], c.Qualifier[:shared]...), qualifier...)
		qualifier = d.qualifier
	}
	c.Qualifier = qualifier

	timestamp, t := c.Timestamp, c.Type
	if d.encoding == EncodingFastDiff {
		timestamp, p = readFastTimestamp(b, p, flags, timestamp)
	} else {
		timestamp, p = readDiffTimestamp(b, p, flags, timestamp)
	}
	if flags&d.flags.sameType == 0 {
		if p++; p <= len(b) {
			t = cell.Type(b[p-1])
		}
	}
	if flags&d.flags.sameValue == 0 && valueLength <= len(b)-p {
		c.Value, d.valueAt, p = b[p:p+valueLength], p, p+valueLength
	} else if flags&d.flags.sameValue == 0 || valueLength != len(c.Value) || p > len(b) {
		return errCell
	}
	if err := d.setVersion(order, timestamp, t); err != nil {
		return err
	}
	if d.pos = p; d.hasTags || d.hasMVCC {
		return d.endCell(p)
	}
	return nil
}

// readFastTimestamp and readDiffTimestamp load the eight bytes that end with the
// timestamp: a block always has that many before one. They fail as uvarint does.
func readFastTimestamp(b []byte, p int, flags byte, last int64) (timestamp int64, next int) {
	shared := flags & fastTimestampShared
	if p += 8 - int(shared); p > len(b) {
		return 0, p
	}
	stored := uint64(math.MaxUint64) >> (8 * shared)
	return int64(be.Uint64(b[p-8:])&stored | uint64(last)&^stored), p
}

func readDiffTimestamp(b []byte, p int, flags byte, last int64) (timestamp int64, next int) {
	size := flags>>diffTimestampShift&7 + 1
	if p += int(size); p > len(b) {
		return 0, p
	}
	timestamp = int64(binary.LittleEndian.Uint64(b[p-8:]) >> (64 - 8*size))
	if flags&diffTimestampNegate != 0 {
		timestamp = -timestamp
	}
	if flags&diffTimestampDelta != 0 {
		timestamp = last - timestamp
	}
	return timestamp, p
}

// readRow reads the rest of a new row. order compares the previous row with it.
// It fails as uvarint does.
func (d *decoder) readRow(p, common int) (order, next int) {
	b, c := d.data, &d.cell
	length, shared := len(c.Row), max(0, common-2)
	if common < 2 { // the length's low byte, or both its bytes, are stored
		if p += 2 - common; p > len(b) {
			return 0, len(b) + 1
		}
		high := length &^ 0xFF
		if common == 0 {
			high = int(b[p-2]) << 8
		}
		length = high | int(b[p-1])
	}
	n := length - shared
	if n <= 0 || n > len(b)-p || !validRowLength(length) {
		return 0, len(b) + 1
	}
	order = compareShort(c.Row[shared:], b[p:p+n])
	d.row = append(append(d.row[:0], c.Row[:shared]...), b[p:p+n]...)
	c.Row = d.row
	return order, p + n
}

// readValue reads a cell from its value on.
func (d *decoder) readValue(p, length int) error {
	if length > len(d.data)-p {
		return errCell
	}
	d.cell.Value, d.valueAt = d.data[p:p+length], p
	return d.endCell(p + length)
}
