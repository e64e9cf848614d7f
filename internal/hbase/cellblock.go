package hbase

import (
	"encoding/binary"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
)

var errBadCell = fault.Newf(fault.ErrCorrupt, "the server sent a malformed cell")

// parseCell points c at the first cell of a cell block, and returns the rest.
func parseCell(block []byte, c *cell.Cell) (rest []byte, err error) {
	const lengths, keyFixed = 12, 2 + 1 + 8 + 1
	if len(block) < lengths+keyFixed {
		return nil, errBadCell
	}
	end := 4 + uint64(binary.BigEndian.Uint32(block))
	keyEnd := lengths + uint64(binary.BigEndian.Uint32(block[4:]))
	valueEnd := keyEnd + uint64(binary.BigEndian.Uint32(block[8:]))
	rowEnd := lengths + 2 + uint64(binary.BigEndian.Uint16(block[lengths:]))
	if end > uint64(len(block)) || valueEnd > end || rowEnd+10 > keyEnd {
		return nil, errBadCell
	}
	familyEnd := rowEnd + 1 + uint64(block[rowEnd])
	if familyEnd+9 > keyEnd {
		return nil, errBadCell
	}
	c.Row, c.Family, c.Qualifier = block[lengths+2:rowEnd], block[rowEnd+1:familyEnd], block[familyEnd:keyEnd-9]
	c.Timestamp, c.Type = int64(binary.BigEndian.Uint64(block[keyEnd-9:])), cell.Type(block[keyEnd-1])
	c.Value, c.Tags = block[keyEnd:valueEnd], nil
	if tags := block[valueEnd:end]; len(tags) > 0 {
		if len(tags) < 2 || int(binary.BigEndian.Uint16(tags)) != len(tags)-2 {
			return nil, errBadCell
		}
		c.Tags = tags[2:]
	}
	return block[end:], nil
}
