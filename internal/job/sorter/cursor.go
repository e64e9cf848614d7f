package sorter

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/storage"
)

// A cursor reads the records of one run forwards.
type cursor struct {
	ctx    context.Context
	pieces pieces
	index  *index // of the file that was loaded last, by any cursor that shares it

	piece   int // the current one, or -1
	run     Run
	base    int64 // the weight of the pieces before
	file    storage.File
	dataEnd int64

	record  Record
	encoded []byte // the current record as stored
	before  int64  // the weight of all records before the current one
	done    bool

	stop     []byte
	next     int64  // offset of the next block
	end      int64  // no block from here on is needed
	records  []byte // what is left of the current block
	window   []byte // file bytes from windowAt on
	windowAt int64
	raw      []byte // the current block, if it was compressed

	bucket Buffer  // the current block of scattered runs
	sorted []entry // what is left of it
}

// reset makes c a cursor on a run. It keeps the buffers of an earlier use.
func (c *cursor) reset(ctx context.Context, run pieces, index *index) {
	*c = cursor{ctx: ctx, pieces: run, index: index, piece: -1, window: c.window, raw: c.raw, bucket: c.bucket}
}

func (c *cursor) close() {
	if c.file != nil {
		c.file.Close()
		c.file = nil
	}
}

// load opens one of the run's files and reads its index.
func (c *cursor) load(piece int) (err error) {
	c.close()
	run := c.pieces[piece]
	c.piece, c.run, c.base, c.window, c.windowAt = piece, run, c.pieces[:piece].weight(), c.window[:0], 0
	if run.Scattered != nil {
		c.indexBuckets()
		return nil
	}
	if c.file, err = run.Path.Open(c.ctx); err != nil {
		return err
	}
	if c.file.Size() != run.Size || run.Size < int64(footerSize) {
		return c.damaged(0, fmt.Sprintf("it has %d bytes, not %d", c.file.Size(), run.Size))
	}
	c.end = run.Size
	footerAt := run.Size - int64(footerSize)
	footer, err := c.read(footerAt, footerSize)
	if err != nil {
		return err
	}
	if string(footer[8:footerSize-1]) != runMagic || footer[footerSize-1] != runVersion {
		return c.damaged(footerAt, "no footer of a known version")
	}
	c.dataEnd = int64(binary.BigEndian.Uint64(footer))
	c.next, c.end = c.dataEnd, footerAt
	if err := c.readBlock(); err != nil {
		return err
	}
	if c.next != footerAt {
		return c.damaged(footerAt, "the footer does not point at the index")
	}
	return c.parseIndex()
}

func (c *cursor) parseIndex() error {
	x := c.index
	x.keys, x.marks = append(x.keys[:0], c.records...), x.marks[:0]
	var r Record
	for rest := x.keys; len(rest) > 0; {
		n := r.decode(rest)
		if n == 0 || len(r.Body) != 8 {
			return c.damaged(c.dataEnd, "the index is cut short")
		}
		x.marks = append(x.marks, mark{r.Key, int64(binary.BigEndian.Uint64(r.Body)), r.Weight})
		rest = rest[n:]
	}
	return nil
}

// seek moves to the first record at or after start. An empty stop is no bound.
// A cursor that shares its index can seek only once.
func (c *cursor) seek(start, stop []byte) error {
	if c.done, c.stop = false, nil; len(stop) > 0 {
		c.stop = stop
	}
	if err := c.enter(c.pieces.holding(start), start); err != nil {
		return err
	}
	for {
		if err := c.advance(); err != nil || c.done || bytes.Compare(c.record.Key, start) >= 0 {
			return err
		}
	}
}

// enter narrows c to the blocks of one file that can hold keys from start up to c.stop.
func (c *cursor) enter(piece int, start []byte) error {
	if piece != c.piece {
		if err := c.load(piece); err != nil {
			return err
		}
	}
	marks := c.index.marks
	c.record, c.records, c.sorted, c.next, c.before, c.end = Record{}, nil, nil, 0, c.base, c.dataEnd
	// Records with the key start may begin before the mark that has that key.
	if i := c.index.firstFrom(start); i > 0 {
		c.next, c.before = marks[i-1].offset, c.base+marks[i-1].before
	}
	if i := c.index.firstFrom(c.stop); c.stop != nil && i < len(marks) {
		c.end = marks[i].offset
	}
	return nil
}

// nextBlock reads on, also into the run's next file, or sets done.
func (c *cursor) nextBlock() error {
	for c.next >= c.end {
		if c.piece+1 == len(c.pieces) || !below(c.pieces[c.piece+1].Piece.Start, c.stop) {
			c.record, c.done = Record{}, true
			return nil
		}
		if err := c.enter(c.piece+1, nil); err != nil {
			return err
		}
	}
	if c.run.Scattered != nil {
		return c.sortBucket()
	}
	return c.readBlock()
}

func (c *cursor) advance() error {
	c.before += c.record.Weight
	for len(c.records) == 0 {
		if len(c.sorted) > 0 {
			if len(c.sorted)%fetchBatch == 0 {
				c.bucket.fetch(c.sorted[:fetchBatch])
			}
			c.records, c.sorted = c.bucket.encoded(c.sorted[0]), c.sorted[1:]
		} else if err := c.nextBlock(); err != nil || c.done {
			return err
		}
	}
	n := c.record.decode(c.records)
	if n == 0 {
		return c.damaged(c.next, "the block before ends inside a record")
	}
	c.encoded, c.records = c.records[:n], c.records[n:]
	c.done = c.stop != nil && bytes.Compare(c.record.Key, c.stop) >= 0
	return nil
}

func (c *cursor) readBlock() error {
	at := c.next
	header, err := c.read(at, blockHeaderSize)
	if err != nil {
		return err
	}
	stored, raw := int64(binary.BigEndian.Uint32(header[4:])), int64(binary.BigEndian.Uint32(header[8:]))
	if stored > raw || raw > max(c.run.LargestBlock, 2*maxIndexSize) {
		return c.damaged(at, "impossible block size")
	}
	block, err := c.read(at, blockHeaderSize+int(stored))
	if err != nil {
		return err
	}
	if binary.BigEndian.Uint32(block) != blockChecksum(block, at) {
		return c.damaged(at, "checksum mismatch")
	}
	c.next, c.records = at+int64(len(block)), block[blockHeaderSize:]
	if stored == raw {
		return nil
	}
	if n, err := s2.DecodedLen(c.records); err != nil || int64(n) != raw {
		return c.damaged(at, "the block does not expand to its stated size")
	}
	c.raw = slices.Grow(c.raw[:0], int(raw))
	if c.records, err = s2.Decode(c.raw[:raw], c.records); err != nil {
		return c.damaged(at, err.Error())
	}
	return nil
}

// read returns n bytes of the file, reading ahead as far as c.end.
func (c *cursor) read(at int64, n int) ([]byte, error) {
	if at < 0 || at > c.end || int64(n) > c.end-at {
		return nil, c.damaged(at, "a block lies outside the file")
	}
	if file, ok := c.file.(storage.Resident); ok {
		if piece := file.From(at); len(piece) >= n {
			return piece[:n], c.ctx.Err()
		}
	}
	var kept []byte
	if skip := at - c.windowAt; skip >= 0 && skip <= int64(len(c.window)) {
		if kept = c.window[skip:]; len(kept) >= n {
			return kept[:n], nil
		}
	}
	size := int(min(int64(max(n, ioSize)), c.end-at))
	c.window, c.windowAt = slices.Grow(c.window[:0], size)[:size], at
	copy(c.window, kept)
	rest := c.window[len(kept):]
	if _, err := io.ReadFull(io.NewSectionReader(c.file, at+int64(len(kept)), int64(len(rest))), rest); err != nil {
		c.window = c.window[:0]
		return nil, err
	}
	return c.window[:n], nil
}

func (c *cursor) damaged(at int64, cause string) error {
	return fault.Newf(fault.ErrCorrupt,
		"scratch file %s is damaged at offset %d: %s; delete it and run the same command again", c.run.Path, at, cause)
}
