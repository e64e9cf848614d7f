package text

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hshift/hshift/cell"
)

const (
	headLines = 50 // that are not blank
	headBytes = 1 << 20
)

var (
	byteOrderMark = []byte("\uFEFF")
	errQuotedTSV  = errors.New("has a field in quotes, which TSV does not know; pass --format csv if they only wrap the value, or --format tsv if they are part of it")
)

// A head is the first lines of a file that are not blank, from which its form is told.
type head struct {
	*rules
	file   *File
	wanted []field // by the flags and the expressions
	lines  []headLine
	parser reader

	fields []field // of the header, of --fields, or of the first objects
	notes  []string
}

type headLine struct {
	text        []byte
	number, end int64
}

// examine fills in how the file is to be read.
func (h *head) examine(ctx context.Context) error {
	f := h.file
	if err := f.findCodec(ctx); err != nil {
		return err
	}
	f.Charset, f.Trim = cmp.Or(f.Charset, h.Charset), h.Spaces == TrimSpaces
	if err := h.findLineEnd(ctx); err != nil {
		return err
	}
	_, format := splitName(f.path.Base())
	format = cmp.Or(h.Format, format)
	mayBeJSON := format == JSONL || format == "" && len(h.separator)+len(h.rules.fields) == 0
	if mayBeJSON && h.SkipLines == nil {
		if err := h.findObjects(ctx); err != nil {
			return err
		}
	}
	if err := h.read(ctx); err != nil || len(h.lines) == 0 {
		return err
	}
	if bytes.IndexByte(h.lines[0].text, 0) >= 0 && !h.AnyBytes && bytes.IndexByte(h.separator, 0) < 0 {
		return fmt.Errorf("%s has zero bytes, as binary files and UTF-16 without its mark do; pass --charset utf-16le or utf-16be, or --any-bytes if its fields hold them", f)
	}
	if len(h.families)+len(h.rules.fields) == 0 && h.KeyField == "" && h.takeAsCells(format) {
		return nil
	}
	switch opens := bytes.TrimSpace(h.lines[0].text); {
	case format == JSONL, mayBeJSON && bytes.HasPrefix(opens, []byte("{")):
		return h.takeAsObjects()
	case len(h.rules.fields) > 0:
		return h.takeByPosition(format)
	}
	return h.takeByHeader(format)
}

func (h *head) read(ctx context.Context) error {
	in, done, err := h.file.open(ctx, 0)
	if err != nil {
		return err
	}
	defer done()
	r, giveBack := borrowReader()
	defer giveBack()
	r.reset(in, h.file.plainLines(), 0, 0)
	for size := 0; len(h.lines) < headLines && size < headBytes && r.next(); {
		if r.number == 1 && bytes.HasPrefix(r.text, byteOrderMark) {
			r.text, h.file.Start = r.text[len(byteOrderMark):], int64(len(byteOrderMark))
		}
		if h.SkipLines != nil && r.number <= *h.SkipLines {
			h.file.Start, h.file.StartLines = r.offset, r.number
			if !r.isBlank() {
				h.file.Skipped++
			}
		} else if !r.isBlank() {
			h.lines = append(h.lines, headLine{bytes.Clone(r.text), r.number, r.offset})
			size += len(r.text)
		}
	}
	if r.err != nil {
		return h.file.readError(r.lines, r.err)
	}
	return nil
}

// separators returns those that the file may have, the likeliest first.
func (h *head) separators(format string) []string {
	switch {
	case len(h.separator) > 0:
		return []string{string(h.separator)}
	case h.Format == TSV:
		return []string{"\t"}
	case format == CSV:
		return []string{",", ";", "\t", "|", hiveSeparator}
	}
	return []string{"\t", hiveSeparator, ",", ";", "|"}
}

func (h *head) settle(format, separator string, width int) {
	f := h.file
	f.Format, f.Width = CSV, width
	if f.setSeparator(separator); h.Format == TSV || format != CSV && (separator == "\t" || separator == hiveSeparator) {
		f.Format = TSV
	}
}

// split returns a line's fields, or nil if it is not a whole record.
func (h *head) split(line headLine, separator string, quotes bool) (fields [][]byte) {
	r := &h.parser
	r.reset(bytes.NewReader(line.text), dialect{separator, quotes, maxFields / 2, h.file.CR, h.file.Trim}, 0, 0)
	r.buffer = slices.Grow(r.buffer, len(line.text)+1)
	if !r.next() {
		return nil
	}
	parts, err := r.split()
	if err != nil {
		return nil
	}
	for _, part := range parts {
		fields = append(fields, bytes.Clone(part))
	}
	return fields
}

// takeAsCells reports whether the file begins as scan's output does.
func (h *head) takeAsCells(format string) bool {
	f, first := h.file, h.lines[0]
	var parser cellParser
	if _, err := parser.fromFields(h.split(first, "\t", false), TSV); err == nil && format != JSONL {
		f.Cells, f.Format, f.Separator, f.Width = true, TSV, '\t', len(CellFields)
	} else if _, err := parser.fromObject(first.text); err == nil {
		f.Cells, f.Format = true, JSONL
	}
	for _, separator := range h.separators(format) {
		names := h.split(first, separator, true)
		if !f.Cells && len(names) >= len(CellFields)-1 &&
			slices.EqualFunc(names, CellFields[:min(len(names), len(CellFields))], func(a []byte, b string) bool { return strings.EqualFold(strings.TrimSpace(string(a)), b) }) {
			f.Cells, f.Format, f.Width = true, CSV, len(names)
			f.setSeparator(separator)
			f.Header, f.Start, f.StartLines = first.text, first.end, first.number
		}
	}
	return f.Cells
}

func (h *head) takeAsObjects() error {
	h.file.Format = JSONL
	if len(h.rules.fields)+len(h.separator) > 0 {
		return usage("%s is JSON Lines, whose members have names; --fields and --separator are for CSV and TSV", h.file)
	}
	var parser objectParser
	var failure error
	seen := map[string]bool{}
	for _, line := range h.lines {
		members, err := parser.parse(line.text)
		if err != nil && failure == nil {
			failure = h.file.errorAt(line.number, err)
		}
		for _, m := range members {
			if seen[string(m.name)] {
				continue
			}
			seen[string(m.name)] = true
			f := h.spelled(bytes.Clone(m.name))
			if err := checkField(&f); err != nil {
				return usage("%s %s %d %w", h.file, h.file.unit(), line.number, err)
			}
			h.fields = append(h.fields, f)
		}
	}
	if len(h.fields) == 0 && failure != nil {
		return failure
	}
	for _, want := range h.wanted {
		if closestField(h.fields, &want) == nil {
			h.notef("the first lines of %s have no member %.80q", h.file, want.name)
		} else if err := checkWanted(h.fields, []field{want}); err != nil {
			return usage("%s %w", h.file, err)
		}
	}
	return nil
}

func (h *head) notef(format string, args ...any) {
	h.notes = append(h.notes, fmt.Sprintf(format, args...))
}

// takeByPosition picks the separator with which most lines have as many fields as --fields.
func (h *head) takeByPosition(format string) error {
	h.fields = h.givenFields()
	separators, most := h.separators(format), 0
	best := separators[0]
	for _, separator := range separators {
		fitting := 0
		for _, line := range h.lines {
			if len(h.split(line, separator, h.Format != TSV)) == len(h.fields) {
				fitting++
			}
		}
		if fitting > most {
			best, most = separator, fitting
		}
	}
	h.settle(format, best, len(h.fields))
	h.noteSeparator(format)
	if h.SkipLines != nil {
		return nil
	}
	return h.skipRepeatedHeader()
}

func (h *head) noteSeparator(format string) {
	if s := h.file.separator(); format != "" && s != h.separators(format)[0] {
		h.notef("%s has '%s' between its fields", h.file, cell.Escape([]byte(s)))
	}
}

// takeByHeader finds the line and the separator that give the wanted names.
func (h *head) takeByHeader(format string) error {
	separators := h.separators(format)
	for i, line := range h.lines {
		for _, separator := range separators {
			fields := h.headerFields(h.split(line, separator, h.Format != TSV))
			if h.namesAnyWanted(fields) {
				return h.takeHeader(format, i, separator, fields)
			}
		}
	}
	// The first line, then, for the sake of the message.
	best, names := separators[0], [][]byte(nil)
	for _, separator := range separators {
		if split := h.split(h.lines[0], separator, h.Format != TSV); len(split) > len(names) {
			best, names = separator, split
		}
	}
	if names == nil {
		return h.file.errorAt(h.lines[0].number, errors.New("should be the header, but its quotes are wrong or hold a line end"))
	}
	return h.takeHeader(format, 0, best, h.headerFields(names))
}

func (h *head) namesAnyWanted(fields []field) bool {
	return hasRole(fields, rowKey) ||
		slices.ContainsFunc(h.wanted, func(want field) bool { return closestField(fields, &want) != nil })
}

func (r *rules) headerFields(names [][]byte) (fields []field) {
	for _, name := range names {
		f := r.spelled(bytes.TrimSpace(name))
		if len(f.name) == 0 {
			f.role = unnamed
		}
		fields = append(fields, f)
	}
	return fields
}

func (h *head) takeHeader(format string, index int, separator string, fields []field) error {
	f, line := h.file, h.lines[index]
	h.settle(format, separator, len(fields))
	h.fields, f.Header, f.Start, f.StartLines = fields, line.text, line.end, line.number
	if err := h.checkHeader(); err != nil {
		return usage("%s line %d, the header, %w", f, line.number, err)
	}
	// A title fills fewer fields than the header. Anything else may be data.
	filled := func(line headLine) int {
		return len(slices.DeleteFunc(h.split(line, separator, false), func(b []byte) bool { return len(bytes.Trim(b, `"`)) == 0 }))
	}
	for _, above := range h.lines[:index] {
		if filled(above) >= filled(line) {
			return usage("%s line %d looks like the header, but line %d above it has too many fields to be a title; pass --skip-lines %d to leave out what is above",
				f, line.number, above.number, line.number-1)
		}
	}
	if err := h.checkSpaces(line, h.lines[index+1:]); err != nil {
		return err
	}
	h.noteSeparator(format)
	if index > 0 {
		f.Skipped += int64(index)
		h.notef("the header of %s is on line %d; the title above it is passed over", f, line.number)
	}
	return nil
}

func (h *head) checkHeader() error {
	const remedy = "fix it, or name the fields with --fields and skip it with --skip-lines"
	if f := h.file; f.Format == TSV && h.Format == "" && anyQuoted(bytes.Split(f.Header, []byte(f.separator()))) {
		return errQuotedTSV
	}
	for _, f := range h.fields {
		switch {
		case !utf8.Valid(f.name) && !h.AnyBytes:
			return errNotUTF8
		case bytes.ContainsFunc(f.name, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }):
			return fmt.Errorf("has an invisible character in the name %.80q; %s", f.name, remedy)
		case h.file.isUndecoded(f.name) && !h.AnyBytes:
			return errUndecoded
		}
	}
	lacks := func(name string) bool {
		return !slices.ContainsFunc(h.fields, func(f field) bool { return f.isCalled([]byte(name)) })
	}
	if len(h.families) == 0 && !slices.ContainsFunc(CellFields[:TagsField], lacks) {
		return fmt.Errorf("has the fields of a cell, but not just as scan writes them: on the first line, %s; "+
			"restore that and see --skip-lines, or pass --family to read the lines as rows", strings.Join(CellFields, ","))
	}
	return cmp.Or(checkWanted(h.fields, h.wanted), checkFields(h.fields))
}

// checkSpaces asks the user about a file whose values have spaces around them where its names do.
func (h *head) checkSpaces(header headLine, later []headLine) error {
	f := h.file
	padded := func(field []byte) bool { return len(trimSpaces(field)) < len(field) }
	names := h.split(header, f.separator(), f.Format == CSV)
	for i := 0; i < len(later) && h.Spaces == ""; i++ {
		for n, value := range h.split(later[i], f.separator(), f.Format == CSV) {
			if n < len(names) && padded(names[n]) && padded(value) {
				return usage("%s line %d has spaces around the value %.80q, as the header has around its name; "+
					"pass --spaces trim if they only line up the fields, or --spaces keep if they are part of the values", f, later[i].number, value)
			}
		}
	}
	return nil
}

func anyQuoted(fields [][]byte) bool {
	return slices.ContainsFunc(fields, func(f []byte) bool { return len(f) > 0 && f[0] == '"' })
}
