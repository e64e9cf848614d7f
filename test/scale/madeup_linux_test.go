package scale

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"path"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hshift/hshift/internal/storage"
)

var be = binary.BigEndian

// madeUp is a file system in which files too large for any disk are made up as they are read.
type madeUp struct {
	storage.FS
	files sync.Map // of file, by its base name
	opens atomic.Int64
}

type file interface {
	Size() int64
	// at returns the part of the file that holds an offset, and where that begins.
	at(offset int64) (part []byte, start int64)
}

func (m *madeUp) Open(ctx context.Context, name string) (storage.File, error) {
	m.opens.Add(1)
	if f, ok := m.files.Load(path.Base(name)); ok {
		return &openFile{file: f.(file)}, nil
	}
	return m.FS.Open(ctx, name)
}

func (m *madeUp) Create(ctx context.Context, name string) (storage.Writer, error) {
	m.opens.Add(1)
	return m.FS.Create(ctx, name)
}

func (m *madeUp) Stat(ctx context.Context, name string) (storage.Entry, error) {
	if f, ok := m.files.Load(path.Base(name)); ok {
		return storage.Entry{Name: path.Base(name), Size: f.(file).Size()}, nil
	}
	return m.FS.Stat(ctx, name)
}

func (m *madeUp) Remove(ctx context.Context, name string) error {
	if _, ok := m.files.LoadAndDelete(path.Base(name)); ok {
		return nil
	}
	return m.FS.Remove(ctx, name)
}

type openFile struct {
	file
	mu    sync.Mutex
	part  []byte
	start int64
}

func (*openFile) Close() error { return nil }

func (f *openFile) ReadAt(p []byte, offset int64) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		if at < f.start || at >= f.start+int64(len(f.part)) {
			if f.part, f.start = f.at(at); at < f.start || at >= f.start+int64(len(f.part)) {
				return n, errors.New("only the index of this file is made up")
			}
		}
		n += copy(p[n:], f.part[at-f.start:])
	}
	return n, nil
}

// An hfile has rows of one cell whose key is a counter: data blocks, then the leaves of its index, then the rest.
type hfile struct{ firstRow int64 }

const (
	keyLength    = 2 + 8 + 1 + 1 + 1 + 8 + 1
	rowSize      = 200
	rowsPerBlock = 328
	leafEntries  = 1906
	leaves       = 40
	blocks       = leaves * leafEntries
	rowsPerFile  = blocks * rowsPerBlock

	framing   = 33 + 4 // a header and one checksum, of the type NULL
	dataSize  = framing + rowsPerBlock*rowSize
	leafSize  = framing + 8 + leafEntries*(4+12+keyLength)
	leavesAt  = int64(blocks * dataSize)
	sectionAt = leavesAt + leaves*leafSize
)

func (h hfile) Size() int64 { return sectionAt + int64(len(h.section())) }

func (h hfile) appendKey(dst []byte, row int64) []byte {
	dst = be.AppendUint64(append(dst, 0, 8), uint64(h.firstRow+row))
	return append(be.AppendUint64(append(dst, 1, 'f', 'q'), 1), 4)
}

func block(magic string, payload []byte) []byte {
	b := append(make([]byte, 0, framing+len(payload)), magic...)
	b = be.AppendUint32(be.AppendUint32(b, uint32(len(payload)+4)), uint32(len(payload)))
	b = be.AppendUint32(append(be.AppendUint64(b, math.MaxUint64), 0), 1<<20)
	return append(append(be.AppendUint32(b, uint32(33+len(payload))), payload...), 0, 0, 0, 0)
}

func (h hfile) at(offset int64) ([]byte, int64) {
	b := make([]byte, 0, leafSize)
	switch {
	case offset < leavesAt:
		n := offset / dataSize
		for i := range int64(rowsPerBlock) {
			b = h.appendKey(be.AppendUint32(be.AppendUint32(b, keyLength), rowSize-8-keyLength), n*rowsPerBlock+i)
			b = append(b, make([]byte, rowSize-8-keyLength)...)
		}
		return block("DATABLK*", b), n * dataSize
	case offset < sectionAt:
		n := (offset - leavesAt) / leafSize
		b = be.AppendUint32(b, leafEntries)
		for i := range uint32(leafEntries + 1) {
			b = be.AppendUint32(b, i*(12+keyLength))
		}
		for i := n * leafEntries; i < (n+1)*leafEntries; i++ {
			b = h.appendKey(be.AppendUint32(be.AppendUint64(b, uint64(i*dataSize)), dataSize), i*rowsPerBlock)
		}
		return block("IDXLEAF2", b), leavesAt + n*leafSize
	}
	return h.section(), sectionAt
}

func field(dst []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(dst, number, protowire.BytesType), value)
}

// section returns the load-on-open section and the trailer.
func (h hfile) section() []byte {
	var root, info, trailer []byte
	for n := range int64(leaves) {
		root = append(be.AppendUint32(be.AppendUint64(root, uint64(leavesAt+n*leafSize)), leafSize), keyLength)
		root = h.appendKey(root, n*leafEntries*rowsPerBlock)
	}
	info = field(info, 1, field(field(nil, 1, []byte("hfile.AVG_KEY_LEN")), 2, be.AppendUint32(nil, keyLength)))
	info = field(info, 1, field(field(nil, 1, []byte("hfile.AVG_VALUE_LEN")), 2, be.AppendUint32(nil, rowSize-8-keyLength)))
	info = field(info, 1, field(field(nil, 1, []byte("hfile.LASTKEY")), 2, h.appendKey(nil, rowsPerFile-1)))
	b := append(block("IDXROOT2", root), block("IDXROOT2", nil)...)
	numbers := []int64{sectionAt + int64(len(b)), sectionAt, 0, sectionAt, leaves, 0, rowsPerFile, 2, 0, leavesAt - dataSize}
	for i, n := range numbers {
		trailer = protowire.AppendVarint(protowire.AppendTag(trailer, protowire.Number(i+1), protowire.VarintType), uint64(n))
	}
	const uncompressed = 2
	trailer = append(protowire.AppendTag(field(trailer, 11, []byte("CellComparator")), 12, protowire.VarintType), uncompressed)
	trailer = protowire.AppendBytes([]byte(`TRABLK"$`), trailer)
	b = append(b, block("FILEINF2", protowire.AppendBytes([]byte("PBUF"), info))...)
	return append(append(append(b, trailer...), make([]byte, 4092-len(trailer))...), 3, 0, 0, 3)
}

// A run has rows whose keys lie evenly between two 64-bit numbers. Only its index and its footer can be read.
type run struct {
	rows     int64
	from, to float64
	seed     uint64
}

// recordSize is what a row takes in a sort buffer and, if it does not compress, in a run.
const recordSize = 190

func (r run) Size() int64 { return r.rows*recordSize + 1<<20 }

func (r run) at(int64) ([]byte, int64) {
	// An index is halved until it is under 256 KiB, at 24 bytes a mark.
	marks := r.rows*recordSize>>16 + 1
	for marks*24 > 256<<10 {
		marks /= 2
	}
	rng, b := rand.NewPCG(r.seed, 0), make([]byte, 12, 24*marks+64)
	for i := range marks {
		var share float64
		if i > 0 {
			share = (float64(i) + float64(rng.Uint64()%1000)/2000) / float64(marks)
		}
		b = be.AppendUint64(append(b, 8), uint64(r.from+(r.to-r.from)*share))
		b = binary.AppendUvarint(b, uint64(share*float64(r.rows*rowSize)))
		b = be.AppendUint64(append(b, 0, 8), uint64(share*float64(r.rows*recordSize)))
	}
	start := r.Size() - int64(len(b)) - 16
	be.PutUint32(b[4:], uint32(len(b)-12))
	be.PutUint32(b[8:], uint32(len(b)-12))
	be.PutUint32(b, crc32.Update(uint32(start), crc32.MakeTable(crc32.Castagnoli), b[4:]))
	return append(be.AppendUint64(b, uint64(start)), "hshiftR\x01"...), start
}
