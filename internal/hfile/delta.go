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

// The flags of a DIFF cell.
const (
	diffSameKeyLength   = 0x01
	diffSameValueLength = 0x02
	diffSameType        = 0x04
	diffTimestampDelta  = 0x08
	diffTimestampShift  = 4 // three bits: the timestamp's size less one
	diffTimestampNegate = 0x80
)

// The flags of a FAST_DIFF cell.
const (
	fastTimestampShared = 0x07 // three bits: how many leading bytes are left out
	fastSameKeyLength   = 0x08
	fastSameValueLength = 0x10
	fastSameType        = 0x20
	fastSameValue       = 0x40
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

// startDiff reads the family, which a DIFF block holds once.
func (d *decoder) startDiff() error {
	b, family := d.data, d.pos+1
	if family > len(b) || int(b[family-1]) > len(b)-family {
		return errCell
	}
	d.pos = family + int(b[family-1])
	if string(b[family:d.pos]) != string(d.cell.Family) {
		return errFamily
	}
	return nil
}

// nextDiff reads: flags, [key length], [value length], common, the rest of the
// column, a little-endian timestamp or difference, [type].
func (d *decoder) nextDiff() error {
	b, c := d.data, &d.cell
	flags, p := b[d.pos], d.pos+1
	valueLength := len(c.Value)
	if flags&diffSameKeyLength == 0 {
		d.keyLength, p = uvarint(b, p)
	}
	if flags&diffSameValueLength == 0 {
		valueLength, p = uvarint(b, p)
	}
	common, p := uvarint(b, p)
	if d.pos == d.first && (common != 0 || flags&(diffSameKeyLength|diffSameValueLength|diffSameType|diffTimestampDelta) != 0) {
		return errCell
	}
	order, p := d.readColumn(p, common)
	size := int(flags>>diffTimestampShift&7) + 1
	if p += size; p > len(b) {
		return errCell
	}
	timestamp := int64(binary.LittleEndian.Uint64(b[p-8:]) >> (64 - 8*size))
	if flags&diffTimestampNegate != 0 {
		timestamp = -timestamp
	}
	if flags&diffTimestampDelta != 0 {
		timestamp = c.Timestamp - timestamp
	}
	t := c.Type
	if flags&diffSameType == 0 {
		if p == len(b) {
			return errCell
		}
		t, p = cell.Type(b[p]), p+1
	}
	if err := d.setVersion(order, timestamp, t); err != nil {
		return err
	}
	return d.readValue(p, valueLength)
}

// nextFastDiff reads: flags, [key length], [value length], common, the rest of
// the column, the rest of the timestamp, [type], [value].
func (d *decoder) nextFastDiff() error {
	if d.pos == d.first {
		return d.firstFastDiff()
	}
	b, c := d.data, &d.cell
	flags, p := b[d.pos], d.pos+1
	valueLength := len(c.Value)
	if flags&fastSameKeyLength == 0 {
		d.keyLength, p = uvarint(b, p)
	}
	if flags&fastSameValueLength == 0 {
		valueLength, p = uvarint(b, p)
	}
	common, p := uvarint(b, p)
	order, p := d.readColumn(p, common)
	shared := flags & fastTimestampShared
	if p += 8 - int(shared); p > len(b) {
		return errCell
	}
	// Load the eight bytes that end here, and take the leading ones from before.
	stored := uint64(math.MaxUint64) >> (8 * shared)
	timestamp := int64(be.Uint64(b[p-8:])&stored | uint64(c.Timestamp)&^stored)
	t := c.Type
	if flags&fastSameType == 0 {
		if p == len(b) {
			return errCell
		}
		t, p = cell.Type(b[p]), p+1
	}
	if err := d.setVersion(order, timestamp, t); err != nil {
		return err
	}
	if flags&fastSameValue == 0 {
		return d.readValue(p, valueLength)
	}
	if valueLength != len(c.Value) {
		return errCell
	}
	return d.readTags(p)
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

// readColumn reads the row and qualifier of a DIFF or FAST_DIFF cell: either the
// rest of the qualifier, or the rest of the row and the whole qualifier. order
// compares the previous column with this one. It fails as uvarint does.
func (d *decoder) readColumn(p, common int) (order, next int) {
	b, c := d.data, &d.cell
	shared := common - (2 + len(c.Row) + 1 + len(c.Family))
	if shared < 0 {
		shared = 0
		order, p = d.readRow(p, common)
	}
	d.newRow = order != 0
	n := d.keyLength - keyOverhead - len(c.Row) - len(c.Family) - shared
	if n < 0 || n > len(b)-p || shared > len(c.Qualifier) {
		return 0, len(b) + 1
	}
	rest := b[p : p+n]
	if order == 0 {
		order = compareShort(c.Qualifier[shared:], rest)
	}
	if shared > 0 {
		d.qualifier = append(append(d.qualifier[:0], c.Qualifier[:shared]...), rest...)
		rest = d.qualifier
	}
	c.Qualifier = rest
	return order, p + n
}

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
	d.cell.Value = d.data[p : p+length]
	return d.readTags(p + length)
}

// readTags reads a cell from its tags on.
func (d *decoder) readTags(p int) error {
	if !d.hasTags {
		return d.endCell(p)
	}
	b := d.data
	length, p := uvarint(b, p)
	switch {
	case p > len(b) || length > math.MaxUint16:
		return errTags
	case d.tagsCompressed:
		if d.tags, p = d.dictionary.expand(d.tags[:0], b, p, length); p > len(b) {
			return errTags
		}
		d.cell.Tags = d.tags
	case length > len(b)-p || !validTags(b[p:p+length]):
		return errTags
	default:
		d.cell.Tags, p = b[p:p+length], p+length
	}
	return d.endCell(p)
}
