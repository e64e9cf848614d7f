package hfile

import (
	"math"

	"github.com/hshift/hshift/cell"
)

// AppendRow adds the cells of a packed row, and gives the very bytes that Append of each would.
func (w *Writer) AppendRow(row, family, packed []byte) error {
	if w.err != nil {
		return w.err
	}
	u := &w.unpacker
	for u.Start(row, family, packed); u.More(); {
		c, err := u.Next()
		if err != nil {
			w.err = err
			return err
		}
		if err := w.Append(c); err != nil {
			return err
		}
		if u.More() && c.Type == cell.Put && w.opts.Bloom != BloomRowCol {
			w.appendPuts(u)
		}
	}
	return nil
}

// appendPuts takes the untagged puts that follow the cell just written, as far as the block goes. They need no entry
// in a bloom filter, and FAST_DIFF has them as they are. It stops before whatever is wrong, and leaves that to Append.
func (w *Writer) appendPuts(u *RowUnpacker) {
	e, b, from := &w.block, u.packed, u.pos
	walk := putWalk{packedState: u.packedState, Plain: Plain{Versions: math.MaxInt}, pos: from}
	copies := e.encoding == EncodingFastDiff && !e.hasTags
	for walk.pos < len(b) && e.plainSize < w.opts.BlockSize && walk.next(b) {
		w.tally.addPut(walk.keyLength(), walk.valueLength, walk.timestamp)
		if copies {
			e.plainSize += 8 + walk.keyLength() + walk.valueLength
			continue
		}
		c := &u.cell
		c.Qualifier, c.Timestamp, c.Value, c.Tags = walk.qualifier, walk.timestamp, b[walk.valueAt:][:walk.valueLength], nil
		e.add(c, step{newColumn: walk.shared < len(walk.qualifier), shared: walk.shared})
	}
	if u.packedState, u.pos = walk.packedState, walk.pos; copies && u.pos > from {
		if u.valueAt > from {
			e.valueAt = len(e.buf) + u.valueAt - from
		}
		e.buf = append(e.buf, b[from:u.pos]...)
		e.last.Qualifier, e.last.Timestamp = appendShort(e.last.Qualifier[:0], u.qualifier), u.timestamp
		e.keyLength, e.valueLength = walk.keyLength(), u.valueLength
	}
}
