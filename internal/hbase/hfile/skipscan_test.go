package hfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hshift/hshift/cell"
)

// plainCells are randomCells with long stretches of puts, as a skip-scan meets them.
func plainCells(rng *rand.Rand, rows int, tags bool) []cell.Cell {
	cells := randomCells(rng, rows, tags)
	for _, c := range slices.Clone(cells) {
		c.Type, c.Tags = cell.Put, nil
		for range pick(rng, 0, 3, 20) {
			c.Qualifier = randomBytes(rng, pick(rng, 1, 2, 2, 3, 3, 16, 17, 110))
			if rng.IntN(3) > 0 {
				c.Value = randomBytes(rng, pick(rng, 0, 1, 8, 8, 16, 17, 127, 128))
			}
			if rng.IntN(200) == 0 {
				c.Value = randomBytes(rng, pick(rng, 16_383, 16_384))
			}
			if rng.IntN(4) == 0 {
				c.Timestamp = rng.Int64() >> rng.IntN(63)
			}
			cells = append(cells, c)
		}
	}
	slices.SortStableFunc(cells, func(a, b cell.Cell) int { return cell.Compare(&a, &b) })
	return cells
}

// packAll packs the rows that next gives, for keys that are longer by grow. It returns how many cells were skipped.
func packAll(s *Scanner, next func() bool, grow int, plain *Plain) (rows [][]byte, skipped int64) {
	var row RowPacker
	var qualifier []byte
	for next() {
		c := s.Cell()
		first := s.NewRow() || !bytes.Equal(c.Qualifier, qualifier)
		if s.NewRow() || rows == nil {
			row.Start(len(c.Row)+grow, len(c.Family))
			rows = append(rows, nil)
		}
		if row.Add(c); plain != nil && first && c.Type == cell.Put && len(c.Tags) == 0 {
			skipped -= row.Cells
			s.SkipScan(&row, *plain)
			skipped += row.Cells
		}
		qualifier = append(qualifier[:0], c.Qualifier...)
		rows[len(rows)-1] = fmt.Appendf(nil, "%x %d %d %d %x", c.Row, row.Cells, row.Size, s.MVCC(), row.Packed)
	}
	return rows, skipped
}

func TestSkipScanEqualsTheCellPath(t *testing.T) {
	skipped := map[Encoding]int64{}
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 2))
		opts := WriterOptions{Encoding: Encoding(seed) % (EncodingRowIndexV1 + 1), Tags: rng.IntN(2) == 0, BlockSize: pick(rng, 200, 3000, 0)}
		r := open(t, write(t, opts, plainCells(rng, 12, opts.Tags)))
		grow := pick(rng, 0, 1, 110, 16_300) // across the sizes of a varint
		slow, fast := r.NewScanner(0), r.NewScanner(0)
		want, _ := packAll(slow, slow.Next, grow, nil)
		got, n := packAll(fast, fast.Next, grow, &Plain{Oldest: pick[int64](rng, 0, 256), Versions: pick(rng, 1, 2, 9), Size: pick(rng, 300, 1<<20)})
		must(t, errors.Join(slow.Err(), fast.Err()))
		if skipped[opts.Encoding] += n; !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("seed %d, %s: the packed rows differ", seed, describe(opts))
		}
	}
	for _, e := range []Encoding{EncodingNone, EncodingFastDiff, EncodingRowIndexV1} {
		if skipped[e] < 1000 {
			t.Errorf("only %d cells of %s were skipped", skipped[e], e)
		}
	}
}

func TestSkipScanKeepsToItsRules(t *testing.T) {
	var cells []cell.Cell
	for _, column := range []string{"a9", "a8", "b9", "b8", "b7", "c9", "d1", "e9", "f9"} {
		cells = append(cells, cell.Cell{Row: []byte("r"), Family: []byte("f"), Qualifier: []byte(column[:1]), Timestamp: int64(column[1] - '0'), Type: cell.Put})
	}
	for _, encoding := range []Encoding{EncodingNone, EncodingFastDiff} {
		for plain, want := range map[Plain]string{{0, 1, 999}: "1 a9 1", {0, 2, 999}: "4 b8 2", {2, 3, 999}: "6 c9 1", {9, 3, 999}: "1 a9 1", {0, 3, 7}: "2 a8 2"} {
			for audit := range 2 {
				s := open(t, write(t, WriterOptions{Encoding: encoding}, cells)).NewScanner(0)
				s.skips = audit
				s.Next()
				var row RowPacker
				row.Start(1, 1)
				row.Add(s.Cell())
				versions := s.SkipScan(&row, plain)
				equal(t, fmt.Sprint(encoding, plain), fmt.Sprintf("%d %s%d %d", row.Cells, s.Cell().Qualifier, s.Cell().Timestamp, versions), want)
			}
		}
	}
}

// The skip-scan takes the last qualifier from the packed row, so a wrong one there makes it misread the block.
func TestAuditFindsAFaultOfTheSkipScan(t *testing.T) {
	cells := puts("r", "r", "the skip-scan leaves a block's last bytes to the decoder")
	cells[0].Qualifier, cells[1].Qualifier = []byte("aa"), []byte("ab")
	s := open(t, write(t, WriterOptions{Encoding: EncodingFastDiff}, cells)).NewScanner(0)
	s.Next()
	var row RowPacker
	row.Start(1, len(cells[0].Family))
	row.Add(s.Cell())
	row.qualifier[0] = 'A'
	if s.SkipScan(&row, Plain{Versions: 1, Size: 999}); s.Next() || !errors.Is(s.Err(), errSkipScan) {
		t.Errorf("the scan ends with %v", s.Err())
	}
}

func TestPackedRowsGiveTheSameFile(t *testing.T) {
	for i, opts := range allOptions() {
		if opts.Codec != CodecNone && opts.Codec != CodecSnappy {
			continue
		}
		rng := rand.New(rand.NewPCG(uint64(i), 3))
		opts.BlockSize, opts.IndexBlockSize, opts.BloomBlockSize = pick(rng, 1, 500, 5000, 0), pick(rng, 200, 0), pick(rng, 16, 0)
		cells := plainCells(rng, 15, opts.Tags)
		want := write(t, opts, cells)
		opts.Spare = func(work func()) bool {
			if rng.IntN(3) == 0 {
				return false
			}
			go work()
			return true
		}
		var file bytes.Buffer
		w, err := NewWriter(&file, opts)
		must(t, err)
		var row RowPacker
		for i, c := range cells {
			if row.Cells == 0 {
				row.Start(len(c.Row), len(c.Family))
			}
			if row.Add(&c); i+1 == len(cells) || !bytes.Equal(c.Row, cells[i+1].Row) || rng.IntN(30) == 0 {
				must(t, w.AppendRow(c.Row, c.Family, row.Packed))
				row.Cells = 0
			}
		}
		_, err = w.Finish()
		must(t, err)
		equal(t, describe(opts)+": the same bytes", bytes.Equal(file.Bytes(), want), true)
	}
}

// withSequenceIDs encodes a block as HBase does, with a sequence id after each cell.
func withSequenceIDs(rng *rand.Rand, encoding Encoding, tags bool, cells []cell.Cell) []byte {
	var e encoder
	e.reset(encoding, tags)
	for _, c := range cells {
		c.Family = []byte("f")
		e.last.Family = c.Family
		s, _ := e.stepTo(&c)
		e.add(&c, s)
		id := pick(rng, "\x00", "\x00", "\x07", "\x8E\x12\x34")
		e.buf, e.plainSize = append(e.buf, id...), e.plainSize+len(id)
	}
	return e.finish()
}

// FuzzSkipScan demands the same rows from both paths, and that both refuse the same blocks.
func FuzzSkipScan(f *testing.F) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 4))
		encoding, tags := pick(rng, EncodingNone, EncodingFastDiff, EncodingFastDiff, EncodingRowIndexV1), rng.IntN(2) == 0
		f.Add(withSequenceIDs(rng, encoding, tags, plainCells(rng, 1+int(seed%2), tags)), byte(encoding), tags, true, pick[uint16](rng, 0, 1, 120))
	}
	f.Fuzz(func(t *testing.T, payload []byte, encoding byte, tags, mvcc bool, grow uint16) {
		info := Info{Encoding: Encoding(encoding) % (EncodingRowIndexV1 + 1), HasTags: tags, HasMVCC: mvcc, First: &cell.Cell{Family: []byte("f")}}
		// What lies behind the block may be loaded, but must not count.
		payload = append(slices.Clone(payload), payload...)[:len(payload)]
		read := func(plain *Plain) ([][]byte, error) {
			s := &Scanner{decoder: newDecoder(&info), scanBuffers: new(scanBuffers), r: new(Reader), skips: int(grow)}
			if err := s.begin(payload); err != nil {
				return nil, err
			}
			rows, _ := packAll(s, func() bool { return s.more() && s.Next() }, int(grow), plain)
			return rows, s.Err()
		}
		want, refusal := read(nil)
		got, err := read(&Plain{Oldest: math.MinInt64, Versions: 3, Size: 1 << 20})
		equal(t, "the error", fmt.Sprint(err), fmt.Sprint(refusal))
		equal(t, "the same rows", slices.EqualFunc(got, want, bytes.Equal), true)
	})
}

// FuzzPackedRow demands that the writer makes of any bytes what it makes of their cells.
func FuzzPackedRow(f *testing.F) {
	for seed := range uint64(20) {
		var row RowPacker
		row.Start(1, 1)
		for _, c := range plainCells(rand.New(rand.NewPCG(seed, 5)), 1, seed%4 == 0) {
			row.Add(&c)
		}
		f.Add(row.Packed, byte(seed), seed%4 == 0)
	}
	f.Fuzz(func(t *testing.T, packed []byte, encoding byte, tags bool) {
		opts := WriterOptions{Encoding: Encoding(encoding) % (EncodingRowIndexV1 + 1), Tags: tags, BlockSize: 400}
		packed = append(slices.Clone(packed), packed...)[:len(packed)]
		var file bytes.Buffer
		w, err := NewWriter(&file, opts)
		must(t, err)
		if w.AppendRow([]byte("r"), []byte("f"), packed) != nil {
			return
		}
		_, err = w.Finish()
		must(t, err)
		var cells []cell.Cell
		var u RowUnpacker
		for u.Start([]byte("r"), []byte("f"), packed); u.More(); {
			c, err := u.Next()
			must(t, err)
			cells = append(cells, *c.Clone())
		}
		must(t, expectCells(t, open(t, file.Bytes()).NewScanner(0), cells))
	})
}
