package hfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/hshift/hshift/cell"
)

// encodingIDs holds the int16 that an encoded data block starts with.
var encodingIDs = [...]uint16{EncodingPrefix: 2, EncodingDiff: 3, EncodingFastDiff: 4, EncodingRowIndexV1: 7}

var (
	errCell     = errors.New("malformed cell")
	errOrder    = errors.New("cells are out of order")
	errFamily   = errors.New("cells are of more than one family")
	errType     = errors.New("a cell is of an unknown type")
	errTags     = errors.New("malformed tags")
	errRowIndex = errors.New("the row index does not fit the cells")
)

// A decoder reads the cells of one data block after another, and checks that
// they are in order. Where it can, the current cell points into the block.
type decoder struct {
	cell   cell.Cell
	mvcc   int64
	newRow bool

	encoding       Encoding
	flags          diffFlags
	hasTags        bool
	tagsCompressed bool
	hasMVCC        bool

	data     []byte // the block, up to the end of its cells
	pos      int
	first    int    // the position of the first cell
	rowIndex []byte // ROW_INDEX_V1: the offsets of the rows to come

	keyLength, valueAt int
	row, qualifier     []byte // room for what does not lie in the block in one piece
	key, spareKey      []byte // PREFIX: the current flat key, and room for the next
	tags               []byte
	dictionary         tagDictionary
}

func newDecoder(info *Info) decoder {
	d := decoder{encoding: info.Encoding, flags: diffFlagsOf(info.Encoding), hasTags: info.HasTags, hasMVCC: info.HasMVCC}
	// The other encodings hold plain tags, whatever the file info says.
	d.tagsCompressed = info.TagsCompressed && info.Encoding.isDelta()
	if info.First != nil {
		d.cell.Family = info.First.Family
	}
	return d
}

// forget drops the block and the current cell, so that any cell may come next.
func (d *decoder) forget() {
	d.cell = cell.Cell{Family: d.cell.Family}
	d.data, d.pos, d.rowIndex = nil, 0, nil
}

// detach keeps the current key valid when the block is overwritten.
func (d *decoder) detach() {
	d.row, d.qualifier = append(d.row[:0], d.cell.Row...), append(d.qualifier[:0], d.cell.Qualifier...)
	d.cell.Row, d.cell.Qualifier = d.row, d.qualifier
}

// begin turns to the payload of a data block.
func (d *decoder) begin(payload []byte) error {
	d.data, d.pos, d.key = payload, 0, d.key[:0]
	d.dictionary.reset()
	if d.encoding != EncodingNone {
		if len(payload) < 2 || be.Uint16(payload) != encodingIDs[d.encoding] {
			return fmt.Errorf("it is not in the file's encoding, %s", d.encoding)
		}
		d.pos = 2 + 4 // after the id, the size that the cells would have unencoded
	}
	var err error
	switch d.encoding {
	case EncodingDiff:
		err = d.beginDiff()
	case EncodingRowIndexV1:
		err = d.beginRowIndex()
	}
	if d.first = d.pos; err == nil && !d.more() {
		return errors.New("it holds no cell")
	}
	return err
}

// beginRowIndex takes apart: id, cells, int32 rows, an int32 offset for each
// row, int32 size of the cells.
func (d *decoder) beginRowIndex() error {
	b := d.data
	if len(b) < 2+4+4 || int64(be.Uint32(b[len(b)-4:])) > int64(len(b)-2-4-4) {
		return errRowIndex
	}
	end := 2 + int(be.Uint32(b[len(b)-4:]))
	d.data, d.pos, d.rowIndex = b[:end], 2, b[end+4:len(b)-4]
	if 4*int64(be.Uint32(b[end:])) != int64(len(d.rowIndex)) {
		return errRowIndex
	}
	return nil
}

// more reports whether the block has another cell.
func (d *decoder) more() bool { return d.pos < len(d.data) }

// next decodes a cell. There must be more.
func (d *decoder) next() error {
	switch d.encoding {
	case EncodingFastDiff:
		if d.pos == d.first {
			return d.firstFastDiff()
		}
		return d.nextDiff()
	case EncodingDiff:
		return d.nextDiff()
	case EncodingNone:
		return d.nextPlain()
	case EncodingPrefix:
		return d.nextPrefix()
	default:
		return d.nextRowIndexed()
	}
}

// nextPlain reads: int32 key length, int32 value length, key, value,
// [uint16 tags length, tags], [vlong mvcc].
func (d *decoder) nextPlain() error {
	b, p := d.data, d.pos+8
	if p > len(b) {
		return errCell
	}
	keyLength, valueLength := be.Uint32(b[p-8:]), be.Uint32(b[p-4:])
	if int64(keyLength)+int64(valueLength) > int64(len(b)-p) {
		return errCell
	}
	value := p + int(keyLength)
	if err := d.setKey(b[p:value]); err != nil {
		return err
	}
	return d.readValue(value, int(valueLength))
}

// nextRowIndexed also checks the row index, which HBase's seeks rely on.
func (d *decoder) nextRowIndexed() error {
	offset := d.pos - d.first
	if err := d.nextPlain(); err != nil {
		return err
	}
	if d.newRow || offset == 0 {
		if len(d.rowIndex) == 0 || be.Uint32(d.rowIndex) != uint32(offset) {
			return errRowIndex
		}
		d.rowIndex = d.rowIndex[4:]
	}
	if !d.more() && len(d.rowIndex) > 0 {
		return errRowIndex
	}
	return nil
}

// setKey makes a flat key the current cell's.
func (d *decoder) setKey(key []byte) error {
	c := &d.cell
	family, qualifier, ok := keyOffsets(key)
	if !ok || !validRowLength(family-2) {
		return errKey
	}
	if string(key[family+1:qualifier]) != string(c.Family) {
		return errFamily
	}
	tail := len(key) - keyTailSize
	order := bytes.Compare(c.Row, key[2:family])
	if d.newRow = order != 0; !d.newRow {
		order = compareShort(c.Qualifier, key[qualifier:tail])
	}
	c.Row, c.Qualifier = key[2:family], key[qualifier:tail]
	return d.setVersion(order, int64(be.Uint64(key[tail:])), cell.Type(key[tail+8]))
}

// setVersion completes a key. order compares the previous column with this one.
func (d *decoder) setVersion(order int, timestamp int64, t cell.Type) error {
	if order > 0 || order == 0 && versionPrecedes(timestamp, t, &d.cell) {
		return errOrder
	}
	if !validType(t) {
		return errType
	}
	d.cell.Timestamp, d.cell.Type = timestamp, t
	return nil
}

// endCell reads the tags and the mvcc at p, if the file has them.
func (d *decoder) endCell(p int) error {
	b := d.data
	if d.hasTags {
		if p = d.readTags(p); p > len(b) {
			return errTags
		}
	}
	if d.hasMVCC {
		if p < len(b) && b[p] == 0 { // as in most cells after a compaction
			d.mvcc, p = 0, p+1
		} else if d.mvcc, p = vlong(b, p); p > len(b) {
			return errCell
		}
	}
	d.pos = p
	return nil
}

// readTags fails as uvarint does.
func (d *decoder) readTags(p int) (next int) {
	b, length := d.data, 0
	if d.encoding.isDelta() {
		length, p = uvarint(b, p)
	} else if p += 2; p <= len(b) {
		length = int(be.Uint16(b[p-2:]))
	}
	switch {
	case length > math.MaxUint16:
	case d.tagsCompressed:
		d.tags, p = d.dictionary.expand(d.tags[:0], b, p, length)
		d.cell.Tags = d.tags
		return p
	case length <= len(b)-p && validTags(b[p:p+length]):
		d.cell.Tags = b[p : p+length]
		return p + length
	}
	return len(b) + 1
}

func validRowLength(n int) bool { return 0 < n && n <= cell.MaxRowLength }

// compareShort is bytes.Compare for strings that mostly differ in their first byte.
func compareShort(a, b []byte) int {
	for i := 0; i < len(a) && i < len(b); i++ {
		if a[i] != b[i] {
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}
