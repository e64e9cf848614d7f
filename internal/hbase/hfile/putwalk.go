package hfile

import (
	"bytes"
	"encoding/binary"
)

// A putWalk passes the untagged puts of one row, in a FAST_DIFF block or a packed row, and checks them without
// decoding them. It takes only cells that leave out all they can, as HBase's and ours do, so that they may be copied.
type putWalk struct {
	packedState // of the last cell, whose value lies in the data
	Plain
	hasTags, hasMVCC bool

	pos      int // of the next cell
	versions int // of the last column so far
	mvcc     int64

	// The last cell shares so much of its qualifier with the one before. The rest of that, its timestamp
	// and its value lie from rest up to end.
	shared, rest, end int
}

// next passes a cell. It returns false, and changes nothing, at whatever is unusual or wrong.
// Most of a job's cells pass through here twice, so it loads whole words and keeps few values alive.
func (w *putWalk) next(data []byte) bool {
	if cap(data)-w.pos < 8 {
		return false
	}
	header, p := binary.LittleEndian.Uint64(data[w.pos:w.pos+8]), w.pos+1
	flags, last := byte(header), len(w.qualifier)
	length, valueLength := last, w.valueLength
	if header >>= 8; flags&fastSameKeyLength == 0 {
		length, header, p = cutLength(header, p)
		if length -= w.base + keyTailSize; length == last {
			return false
		}
	}
	if flags&fastSameValueLength == 0 {
		if valueLength, header, p = cutLength(header, p); valueLength == w.valueLength || flags&fastSameValue != 0 {
			return false
		}
	}
	shared, _, p := cutLength(header, p)
	shared -= w.base
	stampAt := p + length - shared
	valueAt := stampAt + 8 - int(flags&fastTimestampShared)
	end := valueAt
	if flags&fastSameValue == 0 {
		end += valueLength
	}
	if uint(shared) > uint(last) || shared > length || end > len(data) || end+shortCopy > cap(data) || flags&(packedTags|fastSameType) != fastSameType {
		return false
	}

	same := uint(flags&fastTimestampShared) * 8
	change := (be.Uint64(data[stampAt:stampAt+8]) ^ uint64(w.timestamp)<<same) >> same
	timestamp, versions := w.timestamp^int64(change), 1
	switch {
	case timestamp < w.Oldest, same < 56 && change<<same>>56 == 0:
		return false
	case shared < last:
		if shared == length || data[p] <= w.qualifier[shared] {
			return false
		}
	case shared == length: // which is in order only as an older version
		if versions = w.versions + 1; timestamp >= w.timestamp || versions > w.Versions {
			return false
		}
	}
	if flags&(fastSameValue|fastSameValueLength) == fastSameValueLength && bytes.Equal(data[valueAt:end], data[w.valueAt:][:valueLength]) {
		return false
	}
	if !w.passTrailer(data, end) {
		return false
	}

	w.timestamp, w.versions, w.shared, w.rest, w.end = timestamp, versions, shared, p, end
	if flags&fastSameValue == 0 {
		w.valueAt, w.valueLength = valueAt, valueLength
	}
	if length-shared <= shortCopy && shared+shortCopy <= cap(w.qualifier) {
		*(*[shortCopy]byte)(w.qualifier[shared : shared+shortCopy]) = [shortCopy]byte(data[p : p+shortCopy])
		w.qualifier = w.qualifier[:length]
	} else {
		w.qualifier = append(w.qualifier[:shared], data[p:stampAt]...)
	}
	return true
}

// passTrailer moves past what follows a cell's value, unless that is tags or malformed.
func (w *putWalk) passTrailer(data []byte, p int) bool {
	if !w.hasTags && !w.hasMVCC {
		w.pos = p
		return true
	}
	return w.passTagsAndMVCC(data, p)
}

func (w *putWalk) passTagsAndMVCC(data []byte, p int) bool {
	if w.hasTags {
		if p++; p > len(data) || data[p-1] != 0 {
			return false
		}
	}
	var mvcc int64
	if w.hasMVCC {
		if mvcc, p = vlong(data, p); p > len(data) {
			return false
		}
	}
	w.pos, w.mvcc = p, mvcc
	return true
}

// cutLength takes a uvarint of one or two bytes off the header, which was at p. For any other it returns a length that fits nowhere.
func cutLength(header uint64, p int) (length int, rest uint64, next int) {
	switch {
	case header&0x80 == 0:
		return int(header & 0x7F), header >> 8, p + 1
	case int8(header>>8) > 0:
		return int(header&0x7F | header>>1&0x3F80), header >> 16, p + 2
	}
	return maxBlockSize + 1, 0, p
}

func (w *putWalk) keyLength() int { return w.base + len(w.qualifier) + keyTailSize }
