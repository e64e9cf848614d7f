// Package sorter orders more records than fit in memory, and cuts them into
// key ranges of equal weight.
//
// Records gather in a Buffer, which is sorted and written out as a run. A
// Merger reads any key range of many runs in order, and a Cutter finds split keys
// from the runs' sparse indexes. Records that all fit in memory go through a
// Scatterer instead, whose runs are read in the same way. docs/job-formats.md describes a run file.
package sorter

import (
	"bytes"
	"encoding/binary"
)

// A Record is the unit of sorting. Records order by Key, then Tie, both as
// unsigned bytes. Records with one Key always stay on one side of a cut.
type Record struct {
	Key    []byte
	Tie    []byte
	Body   []byte
	Weight int64 // what the record counts for in a cut
}

// maxHeader bounds the four uvarints in front of an encoded record.
const maxHeader = 3*binary.MaxVarintLen32 + binary.MaxVarintLen64

func compare(a, b *Record) int {
	if c := bytes.Compare(a.Key, b.Key); c != 0 {
		return c
	}
	return bytes.Compare(a.Tie, b.Tie)
}

func (r *Record) maxEncodedSize() int {
	return maxHeader + len(r.Key) + len(r.Tie) + len(r.Body)
}

// appendTo encodes r. Buffers and runs share this form, so that a record
// moves from one to the other, and from run to run, in a single copy.
func (r *Record) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(r.Key)))
	dst = append(dst, r.Key...)
	dst = binary.AppendUvarint(dst, uint64(r.Weight))
	dst = binary.AppendUvarint(dst, uint64(len(r.Tie)))
	dst = append(dst, r.Tie...)
	dst = binary.AppendUvarint(dst, uint64(len(r.Body)))
	return append(dst, r.Body...)
}

// decode points r at the record that src begins with and returns its encoded
// size, or 0 if src holds no whole record.
func (r *Record) decode(src []byte) int {
	size, key := uvarint(src, 0)
	weight, keyEnd := uvarint(src, key+size)
	tieSize, tie := uvarint(src, keyEnd)
	bodySize, body := uvarint(src, tie+tieSize)
	if body+bodySize > len(src) {
		return 0
	}
	r.Key, r.Tie, r.Body, r.Weight = src[key:key+size], src[tie:tie+tieSize], src[body:body+bodySize], int64(weight)
	return body + bodySize
}

// uvarint reads a number of up to 56 bits from src[p:]. If there is none it returns a position
// past the end of src, so that a run of reads needs one check at its end.
func uvarint(src []byte, p int) (value, next int) {
	for shift := 0; uint(p) < uint(len(src)) && shift < 56; shift += 7 {
		c := src[p]
		p++
		if value |= int(c&0x7F) << (shift & 63); c < 0x80 {
			return value, p
		}
	}
	return 0, len(src) + 1
}

// Field splits a uvarint-prefixed field off src. Both results are nil if src is too short.
func Field(src []byte) (value, rest []byte) {
	if len(src) > 0 && src[0] < 0x80 && int(src[0]) < len(src) {
		end := 1 + int(src[0])
		return src[1:end], src[end:]
	}
	size, n := binary.Uvarint(src)
	if n <= 0 || size > uint64(len(src)-n) {
		return nil, nil
	}
	end := n + int(size)
	return src[n:end], src[end:]
}

// prefixAt returns eight bytes of key from depth on, padded with zeros. Keys
// that agree before depth and differ in this number order as it does.
func prefixAt(key []byte, depth int) uint64 {
	if len(key) >= depth+8 {
		return binary.BigEndian.Uint64(key[depth:])
	}
	var padded [8]byte
	copy(padded[:], key[min(depth, len(key)):])
	return binary.BigEndian.Uint64(padded[:])
}

// shared returns the length of the prefix that a and b have in common.
func shared(a, b []byte) int {
	if bytes.HasPrefix(b, a) {
		return len(a)
	}
	n := 0
	for n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
