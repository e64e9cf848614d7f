//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"golang.org/x/sync/errgroup"
)

// An HFile block's header, and where its fields are.
const (
	headerSize         = 33
	restSizeAt         = 8 // of payload and checksums
	bytesPerChecksumAt = 25
	checkedSizeAt      = 29 // of header and payload
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// floor does the least that any rewrite of a SNAPPY or GZ table must: it reads,
// checks, decompresses, compresses, checksums, writes and syncs every block, on
// all cores. It never looks at a cell, and shares no code with hshift.
func floor(input, output string) error {
	paths, _ := filepath.Glob(input + "/archive/data/*/*/*/*/*")
	if len(paths) == 0 {
		return fmt.Errorf("%s holds no HFiles", input)
	}
	blocks := new(blockReader)
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		blocks.files = append(blocks.files, file)
	}
	if err := os.Mkdir(output, 0o755); err != nil {
		return err
	}
	var workers errgroup.Group
	for i := range runtime.NumCPU() {
		workers.Go(func() error { return rewrite(blocks, filepath.Join(output, fmt.Sprint(i))) })
	}
	return workers.Wait()
}

// A blockReader hands the blocks of some files to whoever asks next.
type blockReader struct {
	mu    sync.Mutex
	files []*os.File
}

// next reads a block into buffer. It returns nil after the last one.
func (r *blockReader) next(buffer []byte) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; len(r.files) > 0; r.files = r.files[1:] {
		block := slices.Grow(buffer[:0], headerSize)[:headerSize]
		if _, err := io.ReadFull(r.files[0], block); err != nil {
			return nil, err
		}
		if string(block[:6]) != "TRABLK" {
			rest := intAt(block, restSizeAt)
			block = slices.Grow(block, rest)[:headerSize+rest]
			_, err := io.ReadFull(r.files[0], block[headerSize:])
			return block, err
		}
	}
	return nil, nil
}

func rewrite(blocks *blockReader, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var in []byte
	r := &recompressor{zip: gzip.NewWriter(nil)}
	for {
		if in, err = blocks.next(in); err != nil {
			return err
		} else if in == nil {
			return file.Sync()
		}
		if err := r.recompress(in); err != nil {
			return err
		}
		if _, err := file.Write(r.out); err != nil {
			return err
		}
	}
}

// A recompressor holds the buffers that it uses again for each block.
type recompressor struct {
	out, plain, packed, sums []byte
	unzip                    gzip.Reader
	zip                      *gzip.Writer
}

func (r *recompressor) recompress(block []byte) (err error) {
	checked, step := block[:intAt(block, checkedSizeAt)], intAt(block, bytesPerChecksumAt)
	if r.sums = appendChecksums(r.sums[:0], checked, step); string(r.sums) != string(block[len(checked):]) {
		return errors.New("a block fails its checksum")
	}
	r.out = append(r.out[:0], block[:headerSize]...)
	if payload := checked[headerSize:]; bytes.HasPrefix(payload, []byte{0x1F, 0x8B}) {
		err = r.regzip(payload)
	} else {
		err = r.resnappy(payload)
	}
	r.out = appendChecksums(r.out, r.out, step)
	return err
}

func (r *recompressor) regzip(payload []byte) error {
	plain, out := bytes.NewBuffer(r.plain[:0]), bytes.NewBuffer(r.out)
	if err := r.unzip.Reset(bytes.NewReader(payload)); err != nil {
		return err
	}
	if _, err := plain.ReadFrom(&r.unzip); err != nil {
		return err
	}
	r.zip.Reset(out)
	_, err := r.zip.Write(plain.Bytes())
	err = errors.Join(err, r.zip.Close())
	r.plain, r.out = plain.Bytes(), out.Bytes()
	return err
}

// resnappy reads Hadoop's framing: groups of a plain length and the chunks that make it up.
func (r *recompressor) resnappy(payload []byte) (err error) {
	for missing := 0; len(payload) > 0; {
		size := intAt(payload, 0)
		if payload = payload[4:]; missing == 0 {
			missing = size
			continue
		}
		if r.plain, err = s2.Decode(r.plain[:cap(r.plain)], payload[:size]); err != nil {
			return err
		}
		r.packed = s2.EncodeSnappy(r.packed[:cap(r.packed)], r.plain)
		r.out = append(r.out, r.packed...)
		payload, missing = payload[size:], missing-len(r.plain)
	}
	return nil
}

func appendChecksums(sums, data []byte, step int) []byte {
	for part := range slices.Chunk(data, step) {
		sums = binary.BigEndian.AppendUint32(sums, crc32.Checksum(part, castagnoli))
	}
	return sums
}

func intAt(b []byte, offset int) int { return int(binary.BigEndian.Uint32(b[offset:])) }
