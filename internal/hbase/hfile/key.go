package hfile

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/hshift/hshift/cell"
)

// A flat key is: int16 row length, row, byte family length, family, qualifier,
// int64 timestamp, byte type.
const (
	keyTailSize = 8 + 1
	keyOverhead = 2 + 1 + keyTailSize

	// typeMaximum sorts before every real type. Only index and bloom keys have it.
	typeMaximum cell.Type = 255
)

var errKey = errors.New("malformed key")

func keyLength(c *cell.Cell) int {
	return keyOverhead + len(c.Row) + len(c.Family) + len(c.Qualifier)
}

func appendKey(dst []byte, c *cell.Cell) []byte {
	dst = be.AppendUint16(dst, uint16(len(c.Row)))
	dst = append(dst, c.Row...)
	dst = append(dst, byte(len(c.Family)))
	dst = appendShort(dst, c.Family)
	dst = appendShort(dst, c.Qualifier)
	dst = be.AppendUint64(dst, uint64(c.Timestamp))
	return append(dst, byte(c.Type))
}

// keyOffsets returns where the family's length byte and the qualifier lie in a flat key.
func keyOffsets(key []byte) (family, qualifier int, ok bool) {
	if len(key) < keyOverhead {
		return 0, 0, false
	}
	family = 2 + int(be.Uint16(key))
	if family >= len(key) {
		return 0, 0, false
	}
	qualifier = family + 1 + int(key[family])
	return family, qualifier, qualifier <= len(key)-keyTailSize
}

func validKey(key []byte) bool {
	_, _, ok := keyOffsets(key)
	return ok
}

// splitKey returns the fields of a valid flat key, which they point into.
func splitKey(key []byte) cell.Cell {
	family, qualifier, _ := keyOffsets(key)
	tail := len(key) - keyTailSize
	return cell.Cell{
		Row:       key[2:family],
		Family:    key[family+1 : qualifier],
		Qualifier: key[qualifier:tail],
		Timestamp: int64(be.Uint64(key[tail:])),
		Type:      cell.Type(key[tail+8]),
	}
}

// keyRow returns the row of a valid flat key.
func keyRow(key []byte) []byte { return key[2 : 2+int(be.Uint16(key))] }

// compareKey orders a valid flat key and a cell.
func compareKey(key []byte, c *cell.Cell) int {
	fields := splitKey(key)
	return cell.Compare(&fields, c)
}

// firstOn returns a key without a family, ahead of all versions of the column.
// With no qualifier either, it sorts before every cell of the row.
func firstOn(row, qualifier []byte) cell.Cell {
	return cell.Cell{Row: row, Qualifier: qualifier, Timestamp: math.MaxInt64, Type: typeMaximum}
}

// commonPrefix returns how many bytes a and b share at their start.
func commonPrefix(a, b []byte) int {
	n, i := min(len(a), len(b)), 0
	for ; i+8 <= n; i += 8 {
		if x := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); x != 0 {
			return i + bits.TrailingZeros64(x)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

// compareAt is bytes.Compare for strings whose commonPrefix is known.
func compareAt(a, b []byte, common int) int {
	if common < len(a) && common < len(b) {
		return int(a[common]) - int(b[common])
	}
	return len(a) - len(b)
}

// versionPrecedes reports whether a timestamp and type sort before those of c.
func versionPrecedes(timestamp int64, t cell.Type, c *cell.Cell) bool {
	return timestamp > c.Timestamp || timestamp == c.Timestamp && t > c.Type
}

func validType(t cell.Type) bool {
	const known = 1<<cell.Put | 1<<cell.Delete | 1<<cell.DeleteFamilyVersion | 1<<cell.DeleteColumn | 1<<cell.DeleteFamily
	return uint32(known)>>t&1 != 0
}

func isFamilyMarker(t cell.Type) bool { return t == cell.DeleteFamily || t == cell.DeleteFamilyVersion }

// validTags reports whether tags is a sequence of uint16 length, type byte and value.
func validTags(tags []byte) bool {
	for len(tags) >= 3 {
		n := int(be.Uint16(tags))
		if n == 0 || n > len(tags)-2 {
			return false
		}
		tags = tags[2+n:]
	}
	return len(tags) == 0
}
