package text

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/job/record"
	"github.com/hshift/hshift/internal/table/source"
)

// A chunk is the records of a file that begin between two offsets.
//
// Whether a line end is within quotes cannot be told without all that comes
// before it. So each chunk is first read as if its first line began a record, and
// read again if the chunk before turns out to end elsewhere. A wrong start soon
// falls in step with the true records, so the ends are nearly always right at once.
type chunk struct {
	file     *File
	from, to int64

	start, end int64 // of the records
	lines      int64
	hash       xxh3.Uint128
	err        error
	// cut is the first place in the chunk where a row surely begins; its lines count from start.
	cut    position
	hasCut bool
	// families says of each that the cells have whether any has tags.
	families map[string]bool
	// flaw is that of the first line which is no cell.
	flaw     error
	flawLine int64
}

// ChunkSize is how much of a file is read as one piece. It depends on the file alone, so that its fingerprint does.
func ChunkSize(fileSize int64) int64 { return min(max(fileSize/1024, 1<<20), 256<<20) }

func (f *File) chunks(size func(int64) int64) (chunks []*chunk) {
	for from, step := f.Start, size(f.Size); ; from += step {
		c := &chunk{file: f, from: from, to: from + step}
		chunks = append(chunks, c)
		if c.to >= f.Size || f.isStream() {
			c.to = math.MaxInt64
			return chunks
		}
	}
}

// read takes the records from start on, or if that is negative, from the chunk's first line.
func (c *chunk) read(ctx context.Context, start int64) error {
	*c = chunk{file: c.file, from: c.from, to: c.to, families: map[string]bool{}}
	guess := start < 0
	if guess {
		start = c.from - 1
	}
	in, done, err := c.file.open(ctx, start)
	if err != nil {
		return err
	}
	defer done()
	r, giveBack := borrowReader()
	defer giveBack()
	r.reset(in, c.file.plainLines(), start, 0)
	if guess {
		r.next()
	}
	r.dialect, r.lines, c.start = c.file.dialect(), 0, r.offset
	c.cut, c.hasCut = position{offset: c.start}, !c.file.Cells || c.start == c.file.Start
	hash := xxh3.New()
	var parser cellParser
	var row []byte
	for r.offset < c.to && r.next() {
		_, _ = hash.Write(r.whole) // it cannot fail
		if !c.file.Cells {
			continue
		}
		parsed, err := parser.parse(r, c.file.Format)
		if err != nil {
			if c.flaw == nil && !r.isBlank() {
				c.flaw, c.flawLine = err, r.number
			}
			continue // for its task to report
		}
		if tags, known := c.families[string(parsed.Family)]; !known || !tags && len(parsed.Tags) > 0 {
			c.families[string(parsed.Family)] = len(parsed.Tags) > 0
		}
		if len(c.families) > maxFamilies {
			break
		}
		if !c.hasCut && row != nil && !bytes.Equal(row, parsed.Row) {
			c.cut, c.hasCut = position{offset: r.offset - int64(len(r.whole)), lines: r.number - 1}, true
		} else if row == nil {
			row = bytes.Clone(parsed.Row)
		}
	}
	c.end, c.lines, c.hash, c.err = r.offset, r.lines, hash.Sum128(), r.err
	return ctx.Err()
}

// readChunks leaves each chunk beginning where the one before it ends.
func readChunks(ctx context.Context, chunks []*chunk, o Options) error {
	for round := range 2 {
		starts := make([]int64, len(chunks))
		for i, c := range chunks {
			starts[i] = -1
			if c.from == c.file.Start {
				starts[i] = c.from
			} else if round > 0 {
				starts[i] = chunks[i-1].end
			}
		}
		err := source.ForEach(ctx, len(chunks), o.Workers, func(i int) error {
			c := chunks[i]
			if round == 0 {
				defer o.Advance(min(c.to, c.file.Size) - min(c.from, c.file.Size))
			} else if c.start == starts[i] {
				return nil
			}
			return c.read(ctx, starts[i])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A cut is a place where a range may begin.
type cut struct {
	position
	before int64 // the bytes of records in all files up to here
}

// survey reads all files once. It finds the cuts, the fingerprint, and the families of cells.
func (in *Input) survey(ctx context.Context, o Options, families map[string]bool) error {
	var chunks []*chunk
	for i := range in.Files {
		chunks = append(chunks, in.Files[i].chunks(o.chunkSize)...)
	}
	if err := readChunks(ctx, chunks, o); err != nil {
		return err
	}
	hash := xxh3.New()
	at := cut{position: position{file: -1}}
	for _, c := range chunks {
		f := c.file
		if c.from == f.Start {
			if at.file >= 0 {
				f.Base = in.Files[at.file].Base + at.lines
			}
			at.position = in.startOf(at.file + 1)
			fmt.Fprintf(hash, "%q %d %q\n", f.String(), f.StartLines, f.Header)
		}
		if c.start != at.offset {
			if err := c.read(ctx, at.offset); err != nil {
				return err
			}
		}
		if c.err != nil {
			return f.readError(at.lines+c.lines, c.err)
		}
		for name, tags := range c.families {
			families[name] = families[name] || tags
		}
		if len(families) > maxFamilies {
			return fmt.Errorf("%s names more than %d families", f, maxFamilies)
		}
		if c.hasCut {
			in.cuts = append(in.cuts, cut{position{at.file, c.cut.offset, at.lines + c.cut.lines}, at.before + c.cut.offset - c.start})
		}
		fmt.Fprintln(hash, c.hash)
		at.offset = c.end
		at.lines += c.lines
		at.before += c.end - c.start
	}
	if first := chunks[0]; len(families) == 0 && first.flaw != nil { // so there will be no task
		return first.file.errorAt(first.file.StartLines+first.flawLine, first.flaw)
	}
	sum := hash.Sum128().Bytes()
	in.cuts, in.fingerprint = append(in.cuts, at), hex.EncodeToString(sum[:])
	in.Lines = in.Files[at.file].Base + at.lines
	return nil
}

// Ranges implements job.Input. A compressed file is never cut, and small files share a range.
func (in *Input) Ranges(_ context.Context, size int64) (ranges []source.Range, _ error) {
	start := in.cuts[0]
	for i, c := range in.cuts[1:] {
		if length := c.before - start.before; length >= size-size/8 || i == len(in.cuts)-2 {
			ranges = append(ranges, source.Range{Range: cell.Range{Start: start.marshal(), Stop: c.marshal()}, StoredBytes: length})
			start = c
		}
	}
	return ranges, nil
}

// Survey implements job.Input. It judges the cells by a sample, with an origin for each key.
func (in *Input) Survey(ctx context.Context) (*source.Survey, error) {
	const samples, cellsOfEach = 8, 4096
	total := in.cuts[len(in.cuts)-1].before
	extent := total // in what a cursor's offset counts
	if in.format != nil {
		extent = in.Lines
	}
	ranges, _ := in.Ranges(ctx, total/samples) // it cannot fail
	var read, cells, weight int64
	for _, r := range ranges {
		// Bad lines are for the job to report, which knows of more kinds.
		lenient := *in
		lenient.rules = new(*in.rules)
		lenient.rules.MaxErrors = cellsOfEach
		rows, records := lenient.scan(ctx, source.ScanOptions{Start: r.Start, Stop: r.Stop, Raw: true})
		var file *File
		var offset int64
		for n := 0; rows.Next() && (n < cellsOfEach || !rows.NewRow() && n < 64*cellsOfEach); n++ {
			if file != records.file {
				file, offset = records.file, records.start()
			}
			read += records.offset - offset
			offset = records.offset
			cells++
			weight += record.Weight(rows.Cell()) + int64(len(rows.Origin())-len(rows.Cell().Row))
		}
		rows.Close()
	}
	scale := float64(extent) / float64(max(read, 1))
	size := source.Size{Files: len(in.Files), StoredBytes: total, UncompressedBytes: total, Cells: int64(float64(cells) * scale), CellBytes: int64(float64(weight) * scale)}
	s := &source.Survey{Total: size, Regions: []source.Size{size}, Fingerprint: in.fingerprint, ScanMemory: in.scanMemory}
	for i, f := range in.schema.Families {
		s.Families = append(s.Families, source.FamilySurvey{Name: f.Name, HasTags: in.Tags[i], ZstdForm: in.zstdForm})
	}
	return s, ctx.Err()
}
