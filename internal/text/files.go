package text

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/storage"
)

const (
	gzipCodec = "gzip"
	zstdCodec = "zstd"
	// maxDepth ends the walk through a directory that links to itself.
	maxDepth = 32
)

// A File is all that must be known to read any part of a text file.
type File struct {
	URL   string `json:"url"`
	Name  string `json:"name,omitempty"` // in messages, if not the URL
	Size  int64  `json:"size"`
	Codec string `json:"codec,omitempty"`

	Format    string `json:"format,omitempty"` // none if the file holds only blank lines
	Separator byte   `json:"separator,omitempty"`
	Cells     bool   `json:"cells,omitempty"` // a line is a cell, as scan writes it
	Header    []byte `json:"header,omitempty"`
	Width     int    `json:"width,omitempty"`

	// The records begin at Start, after so many lines. Offsets count uncompressed bytes.
	Start      int64 `json:"start"`
	StartLines int64 `json:"start_lines"`
	// Base is the number of lines in all earlier files.
	Base int64 `json:"base"`

	path storage.Path
}

func (f *File) String() string {
	if f.Name != "" {
		return f.Name
	}
	return f.URL
}

func (f *File) dialect() dialect {
	if f.Format == JSONL {
		return dialect{separator: ' '}
	}
	return dialect{f.Separator, f.Format == CSV, f.Width}
}

// errorAt returns an error that no second try of the job would cure. The cause reads as in "has no key".
func (f *File) errorAt(line int64, cause error) error {
	return fault.Newf(fault.ErrKey, "%s line %d %w", f, line, cause)
}

// readError describes what ended the reading of a file after so many lines.
func (f *File) readError(lines int64, err error) error {
	_, fromStorage := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, errLongLine):
		return f.errorAt(lines+1, err)
	case f.Codec == "" || fromStorage || errors.Is(err, context.Canceled):
		return err
	}
	return fault.Newf(fault.ErrCorrupt, "%s is cut short or damaged (%s: %w); copy it again", f, f.Codec, err)
}

func (f *File) changed() error {
	return fmt.Errorf("%s has changed while it was being read; import it when nothing writes to it", f)
}

// open returns the file's text from an offset on, and a function that closes it.
func (f *File) open(ctx context.Context, offset int64) (io.Reader, func(), error) {
	file, err := f.path.Open(ctx)
	if err != nil {
		return nil, nil, err
	}
	done := func() { _ = file.Close() } // it was only read
	if file.Size() != f.Size {
		done()
		return nil, nil, f.changed()
	}
	if f.Codec == "" {
		return io.NewSectionReader(file, offset, f.Size-offset), done, nil
	}
	var in io.Reader = bufio.NewReaderSize(io.NewSectionReader(file, 0, f.Size), bufferSize)
	if f.Codec == gzipCodec {
		in, err = gzip.NewReader(in)
	} else {
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(2)); err == nil {
			in, done = decoder, func() { decoder.Close(); _ = file.Close() }
		}
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, in, offset)
	}
	if err != nil {
		done()
		return nil, nil, f.readError(0, err)
	}
	return in, done, nil
}

func firstBytes(ctx context.Context, p storage.Path) ([]byte, error) {
	file, err := p.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	first := make([]byte, min(file.Size(), 512))
	_, err = io.ReadFull(io.NewSectionReader(file, 0, file.Size()), first)
	return first, err
}

func codecOf(first []byte) string {
	switch {
	case bytes.HasPrefix(first, []byte("\x1F\x8B")):
		return gzipCodec
	case bytes.HasPrefix(first, []byte("\x28\xB5\x2F\xFD")), bytes.HasPrefix(first, []byte("\x50\x2A\x4D\x18")):
		return zstdCodec
	}
	return ""
}

// splitName returns a file's name without its endings, and the format that they stand for.
func splitName(name string) (stem, format string) {
	if ending := path.Ext(name); slices.Contains([]string{".gz", ".gzip", ".zst", ".zstd"}, strings.ToLower(ending)) {
		name = strings.TrimSuffix(name, ending)
	}
	ending := path.Ext(name)
	formats := map[string]string{".csv": CSV, ".tsv": TSV, ".tab": TSV, ".jsonl": JSONL, ".ndjson": JSONL, ".json": JSONL}
	return strings.TrimSuffix(name, ending), formats[strings.ToLower(ending)]
}

// Is reports whether what is at p, and is no table, is likely to be text.
func Is(ctx context.Context, p storage.Path) bool {
	found := false
	_ = walk(ctx, p, func(file storage.Path, _ int64) error { // what cannot be listed is not known to be text
		stem, format := splitName(file.Base())
		if found = format != "" || strings.HasPrefix(stem, "part-") || strings.Contains(file.Base(), ".txt"); !found && !p.Contains(file.Parent()) {
			first, err := firstBytes(ctx, file)
			found = err == nil && (codecOf(first) != "" || bytes.IndexByte(first, 0) < 0 && bytes.ContainsAny(first, "\t,;|{"))
		}
		return fs.SkipAll
	})
	return found
}

// walk visits the files that p names, in the order of their names: a file, all
// below a directory, or all that a pattern matches. As in Hadoop, what is found
// under a name that begins with a dot or an underscore is passed over.
func walk(ctx context.Context, p storage.Path, visit func(file storage.Path, size int64) error) error {
	entry, err := p.Stat(ctx)
	root := fixedPart(p)
	switch {
	case err == nil && !entry.IsDir:
		return visit(p, entry.Size)
	case err == nil:
		return walkDir(ctx, p, nil, 0, visit)
	case root.Name == p.Name:
		return err
	}
	return walkDir(ctx, root, strings.Split(strings.TrimPrefix(p.Name[len(root.Name):], "/"), "/"), 0, visit)
}

// fixedPart returns the directory above a pattern's first wildcard, or p if it has none.
func fixedPart(p storage.Path) storage.Path {
	for strings.ContainsAny(p.Name, "*?[") {
		p = p.Parent()
	}
	return p
}

func walkDir(ctx context.Context, dir storage.Path, patterns []string, depth int, visit func(storage.Path, int64) error) error {
	if depth > maxDepth {
		return fmt.Errorf("%s lies more than %d directories deep", dir, maxDepth)
	}
	entries, err := dir.List(ctx)
	if err != nil {
		return err
	}
	pattern, deeper := "*", patterns
	if len(patterns) > 0 {
		pattern, deeper = patterns[0], patterns[1:]
	}
	for _, e := range entries {
		matches, err := path.Match(pattern, e.Name)
		switch {
		case err != nil:
			err = usage("%s is neither a file nor a pattern: %w", dir.Join(pattern), err)
		case !matches || (e.Name[0] == '.' || e.Name[0] == '_') && pattern[0] != e.Name[0]:
		case e.IsDir:
			err = walkDir(ctx, dir.Join(e.Name), deeper, depth+1, visit)
		case len(deeper) == 0:
			err = visit(dir.Join(e.Name), e.Size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
