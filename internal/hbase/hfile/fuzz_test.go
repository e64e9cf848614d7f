package hfile

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
)

// FuzzFile reads in every way a file whose checksums were made to fit.
func FuzzFile(f *testing.F) {
	for i, opts := range allOptions() {
		if opts.Codec == CodecNone && i%3 == 0 || i%41 == 0 {
			opts.BlockSize, opts.IndexBlockSize, opts.BloomBlockSize = 100, 100*(i%2), 4
			cells := puts("a", "ab", "ab", "b", "c", "d", "e", "f")
			cells[1].Type, cells[1].Qualifier = cell.DeleteFamily, nil
			f.Add(withVersion(write(f, opts, cells), 2, 3, 212)) // less padding to mutate
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		try := func(read func() error) (ok bool) {
			before := allocated()
			err := read()
			if err != nil && !errors.Is(err, fault.ErrUnsupported) {
				expectError(t, err, fault.ErrCorrupt)
			}
			if taken := allocated() - before; taken > 2*maxBlockSize {
				t.Errorf("reading %d bytes took %d", len(file), taken)
			}
			return err == nil
		}
		var r *Reader
		if !try(func() (err error) { r, err = openBytes(reseal(slices.Clone(file))); return err }) {
			return
		}
		visit := func(IndexEntry) error { return nil }
		try(func() error { _, err := r.Check(nil); return err })
		try(func() error { _, err := r.MayContainColumn([]byte("b"), []byte("q")); return err })
		try(func() error { _, err := r.probe(r.deleteBloom, []byte("b")); return err })
		try(func() error { _, err := countRange(r, "b", "e"); return err })
		try(func() error { return r.WalkIndex(visit) })
	})
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// FuzzDataBlock demands that whatever decodes is in order, and comes back the
// same when it is encoded again.
func FuzzDataBlock(f *testing.F) {
	for encoding := range EncodingRowIndexV1 + 1 {
		for _, tags := range []bool{false, true} {
			cells := randomCells(rand.New(rand.NewPCG(1, 0)), 2, tags)
			for i := range cells {
				cells[i].Family = []byte("f")
			}
			f.Add(encodeBlock(encoding, tags, cells), byte(encoding), tags, false, false)
		}
	}
	f.Add([]byte(blockWithCompressedTags), byte(EncodingPrefix), true, true, true)
	f.Fuzz(func(t *testing.T, payload []byte, encoding byte, tags, compressed, mvcc bool) {
		info := Info{Encoding: Encoding(encoding) % (EncodingRowIndexV1 + 1), HasTags: tags, TagsCompressed: compressed, HasMVCC: mvcc}
		cells, _, _ := decodeBlock(info, payload)
		if len(cells) == 0 {
			return
		}
		equal(t, "in order", slices.IsSortedFunc(cells, func(a, b cell.Cell) int { return cell.Compare(&a, &b) }), true)
		if slices.ContainsFunc(cells, func(c cell.Cell) bool { return c.Timestamp < 0 }) {
			return // a Writer refuses those before they come to the encoder
		}
		info.TagsCompressed, info.HasMVCC = false, false
		again, _, err := decodeBlock(info, encodeBlock(info.Encoding, tags, cells))
		must(t, err)
		equal(t, "the same", slices.EqualFunc(cells, again, func(a, b cell.Cell) bool { return sameCell(&a, &b) }), true)
	})
}

func FuzzDecompress(f *testing.F) {
	text := bytes.Repeat([]byte("to be or not to be, "), 4)
	for _, opts := range allOptions() {
		if opts.Codec != CodecNone && opts.Encoding == EncodingNone && opts.Bloom == BloomNone && opts.Tags {
			stored, err := new(compressor).compress(opts.Codec, opts.ZstdForm, nil, text)
			must(f, err)
			f.Add(stored, byte(opts.Codec-1), uint16(len(text)))
		}
	}
	for codec, stored := range readOnlyPayloads {
		f.Add([]byte(stored), byte(codec-1), uint16(len(readOnlyText)))
	}
	f.Fuzz(func(t *testing.T, stored []byte, codec byte, size uint16) {
		// The result must not depend on what the buffer held, nor reach past it.
		zeros, ones := make([]byte, int(size)+1), bytes.Repeat([]byte{0xFF}, int(size)+1)
		err := decompress(1+Codec(codec)%CodecLZO, zeros[:size], stored)
		again := decompress(1+Codec(codec)%CodecLZO, ones[:size], stored)
		equal(t, "the byte after the buffer", [2]byte{zeros[size], ones[size]}, [2]byte{0, 0xFF})
		equal(t, "the same", (err == nil) == (again == nil) && (err != nil || bytes.Equal(zeros[:size], ones[:size])), true)
	})
}

// FuzzMetadata gives its input to each parser of what is not cells.
func FuzzMetadata(f *testing.F) {
	file := write(f, WriterOptions{Bloom: BloomRowCol, Tags: true, BlockSize: 1, IndexBlockSize: 70}, puts("a", "b", "c"))
	for _, b := range layout(f, file) {
		f.Add(file[b.Offset+headerSize:][:b.UncompressedSize], int64(2))
	}
	f.Add(withVersion(file, 2, 3, 212)[len(file)-trailerSize:], int64(0))
	f.Fuzz(func(t *testing.T, payload []byte, entries int64) {
		_, _ = parseTrailer(payload)
		if info, err := parseFileInfo(payload); err == nil {
			_ = new(Info).setEntries(info)
		}
		if leaf, err := parseLeaf(payload); err == nil {
			equal(t, "the leaf written again", string(leaf.appendLeaf(nil)), string(payload))
		}
		var root indexBlock
		if _, err := root.parseRoot(payload, entries); err == nil {
			equal(t, "root entries", int64(root.len()), entries)
		}
		if filter, err := parseBloomMeta(payload, BloomRowCol); err == nil && filter != nil {
			equal(t, "valid keys", filter.chunks.validKeys(), true)
		}
	})
}
