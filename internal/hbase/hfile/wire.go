package hfile

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/hshift/hshift/internal/hbase/pb"
)

var be = binary.BigEndian

// pbMagic precedes most of the protobuf messages that HBase stores.
const pbMagic = "PBUF"

var errProtobuf = errors.New("malformed protobuf")

// unmarshalDelimited reads a message that has its length before it.
func unmarshalDelimited(data []byte, m proto.Message) error {
	message, n := protowire.ConsumeBytes(data)
	if n < 0 || pb.Unmarshal(message, m) != nil {
		return errProtobuf
	}
	return nil
}

// uvarint reads a length of up to four bytes, which is enough for any block,
// from b[p:]. If there is none it returns a position past the end of b, so that
// a run of reads needs one check at its end.
func uvarint(b []byte, p int) (value, next int) {
	for shift := uint(0); uint(p) < uint(len(b)) && shift < 28; shift += 7 {
		c := b[p]
		p++
		value |= int(c&0x7F) << (shift & 31)
		if c < 0x80 {
			return value, p
		}
	}
	return 0, len(b) + 1
}

// vlong reads one of Hadoop's variable-length integers, and fails as uvarint does.
func vlong(b []byte, p int) (value int64, next int) {
	if p >= len(b) {
		return 0, len(b) + 1
	}
	first := int8(b[p])
	if first >= -112 {
		return int64(first), p + 1
	}
	size, complement := -112-int(first), int64(0)
	if size > 8 {
		size, complement = size-8, -1
	}
	if size >= len(b)-p {
		return 0, len(b) + 1
	}
	for _, c := range b[p+1 : p+1+size] {
		value = value<<8 | int64(c)
	}
	return value ^ complement, p + 1 + size
}

// cutSized splits off a byte string that has its length before it as a vlong.
func cutSized(b []byte) (field, rest []byte, ok bool) {
	n, p := vlong(b, 0)
	if n < 0 || n > int64(len(b)-p) {
		return nil, nil, false
	}
	return b[p : p+int(n)], b[p+int(n):], true
}

// appendSized is the inverse of cutSized.
func appendSized(dst, field []byte) []byte {
	n := uint64(len(field))
	if n <= 127 {
		return append(append(dst, byte(n)), field...)
	}
	size := byteLength(n)
	dst = append(dst, byte(-112-size))
	for i := size - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(8*i)))
	}
	return append(dst, field...)
}

// byteLength returns how many bytes n needs, at least one.
func byteLength(n uint64) int { return (bits.Len64(n|1) + 7) / 8 }

// resize returns n bytes of undefined content, in buf if they fit. A new buffer
// has room to spare, because the next block will be of about the same size.
func resize(buf []byte, n int) []byte {
	if cap(buf) < n {
		return make([]byte, n, n+min(n/8, 64<<10))
	}
	return buf[:n]
}

// shortCopy is how many bytes appendShort moves in one instruction.
const shortCopy = 16

// appendShort is append for what is mostly a few bytes, such as a qualifier, where the call to copy them would cost more than
// the copy. It may overwrite the spare capacity of dst beyond those bytes.
func appendShort(dst, src []byte) []byte {
	if n := len(dst); len(src) <= shortCopy && cap(src) >= shortCopy && cap(dst)-n >= shortCopy {
		*(*[shortCopy]byte)(dst[n : n+shortCopy]) = [shortCopy]byte(src[:shortCopy])
		return dst[:n+len(src)]
	}
	return append(dst, src...)
}
