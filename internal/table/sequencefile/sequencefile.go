// Package sequencefile reads the files that HBase's Export writes: Hadoop
// SequenceFiles whose values are Results. docs/parquet.md is the reference for users.
//
//	header  "SEQ", 6, key class, value class, two flags, [codec class], metadata, sync
//	record  int32 length, int32 key length, key, value (which may be compressed)
//	block   -1, sync, vint count, then compressed: key lengths, keys, value lengths, values
//
// A file has records or blocks. Now and then -1 and the sync, 16 random bytes,
// stand between two records too, so a reader can begin in the middle.
package sequencefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/table/text"
)

const (
	resultClass = "org.apache.hadoop.hbase.client.Result"
	rcFileClass = "org.apache.hadoop.hive.ql.io.RCFile"
	version     = 6
	syncSize    = 16
	syncEscape  = "\xFF\xFF\xFF\xFF"
	// maxRecord bounds a record or a block, also after decompression.
	maxRecord = 1 << 30
)

// Format implements text.Format.
type Format struct{}

// Name implements text.Format.
func (Format) Name() string { return "a SequenceFile" }

// Recognizes implements text.Format. Older RCFiles have the same header.
func (Format) Recognizes(first []byte) bool {
	rest, found := bytes.CutPrefix(first, []byte("SEQ"))
	return found && len(rest) > 0 && rest[0] >= 4 && rest[0] <= version && !bytes.HasPrefix(rest[min(2, len(rest)):], []byte(rcFileClass))
}

// A file is a SequenceFile whose header has been read.
type file struct {
	in    io.ReaderAt
	size  int64
	codec string // "" if it is not compressed
	// blocks says that it has those in the place of records.
	blocks bool
	marker []byte // the escape and the sync
	start  int64  // of the first record
}

func unsupported(format string, args ...any) error {
	return fault.Newf(fault.ErrUnsupported, format, args...)
}

// Open implements text.Format.
func (Format) Open(in io.ReaderAt, size int64) (text.Container, error) {
	f, s := &file{in: in, size: size}, &stream{in: in, size: size, readSize: 4 << 10}
	if magic := s.take(4); s.err == nil && magic[3] != version {
		return nil, unsupported("is a SequenceFile of version %d, and Export writes only version %d", magic[3], version)
	}
	s.sized() // the keys repeat the rows
	if class := s.sized(); s.err == nil && string(class) != resultClass {
		return nil, unsupported("is a SequenceFile of %.100q, and hshift reads only those of HBase's Export; convert it to Parquet, CSV or JSON Lines", class)
	}
	flags := bytes.Clone(s.take(2))
	if s.err == nil && flags[0] != 0 {
		class := string(s.sized())
		if f.codec, f.blocks = text.CodecOfClass(class), flags[1] != 0; f.codec == "" && s.err == nil {
			return nil, unsupported("is compressed with %.100q, which hshift does not read; export the table with another codec", class)
		}
	}
	for pairs := s.int32(); pairs > 0 && s.err == nil; pairs-- {
		s.sized()
		s.sized()
	}
	f.marker = append([]byte(syncEscape), s.take(syncSize)...)
	f.start = s.offset
	return f, s.err
}

// Columns implements text.Container.
func (*file) Columns() []text.Column { return nil }

// Outline implements text.Container. A part has the records from the first sync at or after its start.
func (f *file) Outline() (*text.Outline, error) {
	o := &text.Outline{Unit: "record"}
	step := text.ChunkSize(f.size)
	for start := int64(0); start < f.size; start += step {
		o.Parts = append(o.Parts, text.Part{Start: start, Bytes: min(step, f.size-start)})
	}
	return o, nil
}

// A stream reads a file forward. After an error it returns nothing, and zeros.
type stream struct {
	in           io.ReaderAt
	size, offset int64
	readSize     int
	buffer, rest []byte // rest is what has been read from the offset on
	err          error
}

var errCutShort = errors.New("it ends within a header, a record or a block")

// peek returns the next n bytes, which last until the next call.
func (s *stream) peek(n int) []byte {
	switch {
	case s.err != nil:
		return nil
	case n < 0 || int64(n) > s.size-s.offset:
		s.err = errCutShort
		return nil
	case n > maxRecord:
		s.err = unsupported("has a record above the limit of %d MiB; export the table with -D hbase.export.scanner.batch=1000", maxRecord>>20)
		return nil
	case n > len(s.rest):
		size := int(min(int64(max(n, s.readSize)), s.size-s.offset))
		if size > len(s.buffer) {
			s.buffer = make([]byte, size)
		}
		kept := copy(s.buffer, s.rest)
		if read, err := s.in.ReadAt(s.buffer[kept:size], s.offset+int64(kept)); kept+read < size {
			s.err = err
			return nil
		}
		s.rest = s.buffer[:size]
	}
	return s.rest[:n]
}

func (s *stream) take(n int) []byte {
	b := s.peek(n)
	s.rest, s.offset = s.rest[len(b):], s.offset+int64(len(b))
	return b
}

func (s *stream) int32() int {
	if b := s.take(4); b != nil {
		return int(int32(binary.BigEndian.Uint32(b)))
	}
	return 0
}

// length reads a vint that cannot be negative.
func (s *stream) length() int {
	n, size := cutLength(s.peek(int(min(5, s.size-s.offset))))
	if size == 0 && s.err == nil {
		s.err = errCutShort
	}
	s.take(size)
	return n
}

// sized reads a length and so many bytes.
func (s *stream) sized() []byte { return s.take(s.length()) }

// cutLength reads Hadoop's vint. The size is 0 unless that is whole, and an int32 that is not negative.
func cutLength(b []byte) (n, size int) {
	if len(b) > 0 && b[0] < 0x80 {
		return int(b[0]), 1
	}
	if len(b) == 0 || b[0] < 0x8C || b[0] > 0x8F || len(b) <= 0x90-int(b[0]) {
		return 0, 0
	}
	size = 1 + 0x90 - int(b[0])
	for _, digit := range b[1:size] {
		n = n<<8 | int(digit)
	}
	if n >= 1<<31 {
		return 0, 0
	}
	return n, size
}

// find moves to the next marker, if one begins before stop.
func (s *stream) find(marker []byte, stop int64) bool {
	for s.err == nil && s.offset < stop && s.size-s.offset >= int64(len(marker)) {
		window := s.peek(int(min(int64(s.readSize), s.size-s.offset)))
		if i := bytes.Index(window, marker); i >= 0 {
			s.take(i)
			return true
		}
		s.take(len(window) - len(marker) + 1)
	}
	return false
}
