// Package parquet reads Parquet files as a job's input, and writes a table as Parquet.
//
// parquet-go writes the files. For reading it lends its structures and its
// encodings, while the way from page to page is here (column.go): its own
// reader trusts the sizes in a file, so that a damaged one can end the process,
// and it holds more than a page of each column. docs/parquet.md is the reference for users.
package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/hfile"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/table/text"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	maxFooter      = 256 << 20
	// partSize is about how many bytes of values a large row group is cut into.
	partSize = 16 << 20
)

// The keys under which a file of cells describes its table.
const (
	versionKey  = "hshift.cells"
	schemaKey   = "hshift.schema"
	zstdFormKey = "hshift.zstd-form"
	version     = "1"
)

// Format implements text.Format.
type Format struct{}

// Name implements text.Format.
func (Format) Name() string { return "Parquet" }

// Recognizes implements text.Format. A text may begin with the same letters, but has no control character after them.
func (Format) Recognizes(first []byte) bool {
	rest, plain := bytes.CutPrefix(first, []byte(magic))
	if plain && len(rest) > 0 && rest[0] == 0x15 { // how a page's header and a footer begin
		return true
	}
	return (plain || bytes.HasPrefix(first, []byte(encryptedMagic))) && bytes.IndexByte(first, 0) >= 0
}

// Open implements text.Format.
func (Format) Open(in io.ReaderAt, size int64) (text.Container, error) { return open(in, size) }

// A file is a Parquet file whose footer has been read.
type file struct {
	in     io.ReaderAt
	size   int64
	meta   format.FileMetaData
	digest xxh3.Uint128
	fields []*node
	leaves []*node
}

func unsupported(format string, args ...any) error {
	return fault.Newf(fault.ErrUnsupported, format, args...)
}

var errEncrypted = unsupported("is encrypted, which hshift does not read; write it again without Parquet's encryption")

func open(in io.ReaderAt, size int64) (*file, error) {
	var tail [8]byte
	if size < int64(len(magic)+len(tail)) {
		return nil, errors.New("it has no footer")
	} else if err := readAt(in, tail[:], size-8); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(tail[4:]) == encryptedMagic:
		return nil, errEncrypted
	case string(tail[4:]) != magic:
		return nil, errors.New("it does not end with the mark of a Parquet file")
	case length > size-12:
		return nil, fmt.Errorf("its footer would have %d bytes", length)
	case length > maxFooter:
		return nil, unsupported("has a footer above the limit of %d MiB; write it with fewer row groups", maxFooter>>20)
	}
	footer := make([]byte, length)
	if err := readAt(in, footer, size-8-length); err != nil {
		return nil, err
	}
	f := &file{in: in, size: size, digest: xxh3.Hash128(footer)}
	if _, err := unmarshal(footer, &f.meta); err != nil {
		return nil, fmt.Errorf("in its footer: %w", err)
	}
	if f.meta.EncryptionAlgorithm.Value != nil {
		return nil, errEncrypted
	}
	if err := f.readSchema(); err != nil {
		return nil, err
	}
	return f, f.checkRowGroups()
}

func readAt(in io.ReaderAt, p []byte, offset int64) error {
	if n, err := in.ReadAt(p, offset); n < len(p) {
		return fmt.Errorf("at offset %d: %w", offset, err)
	}
	return nil
}

func (f *file) checkRowGroups() error {
	var rows int64
	for i, group := range f.meta.RowGroups {
		if rows += group.NumRows; len(group.Columns) != len(f.leaves) || group.NumRows < 0 || group.NumRows > 1<<36 {
			return fmt.Errorf("row group %d has %d columns and %d rows", i+1, len(group.Columns), group.NumRows)
		}
		for c, leaf := range f.leaves {
			chunk := &group.Columns[c]
			m := &chunk.MetaData
			start := firstPage(m)
			switch {
			case chunk.FilePath != "":
				return unsupported("only describes other files; name those")
			case group.NumRows == 0 && m.NumValues == 0:
			case m.Type != leaf.Type.V || m.NumValues < group.NumRows || leaf.repeats == 0 && m.NumValues != group.NumRows,
				start < 0 || m.TotalCompressedSize <= 0 || m.TotalCompressedSize > f.size-start || m.TotalUncompressedSize < 0:
				return fmt.Errorf("column %q of row group %d is not as the footer describes the others", leaf.path, i+1)
			}
		}
	}
	if f.meta.NumRows != 0 && f.meta.NumRows != rows { // some writers leave it out
		return fmt.Errorf("its row groups have %d rows, not %d", rows, f.meta.NumRows)
	}
	return nil
}

func firstPage(m *format.ColumnMetaData) int64 {
	if m.DictionaryPageOffset > 0 && (m.DictionaryPageOffset < m.DataPageOffset || m.DataPageOffset == 0) {
		return m.DictionaryPageOffset
	}
	return m.DataPageOffset
}

// holdsCells goes by the columns, so that a file stays one of cells when another program has rewritten it.
func (f *file) holdsCells() bool {
	if len(f.fields) < text.TagsField || len(f.fields) > len(text.CellFields) {
		return false
	}
	for i, n := range f.fields {
		want := format.ByteArray
		if i == text.TimestampField {
			want = format.Int64
		}
		if n.Name != text.CellFields[i] || !n.isFlat() || n.Type.V != want {
			return false
		}
	}
	return true
}

// Columns implements text.Container.
func (f *file) Columns() (columns []text.Column) {
	if f.holdsCells() {
		return nil
	}
	for _, n := range f.fields {
		column := text.Column{Name: n.Name, Type: stringType}
		if n.isFlat() {
			column.Type, column.Loss = n.kind.typ, n.kind.loss
		}
		columns = append(columns, column)
	}
	return columns
}

// Outline implements text.Container. A part starts at the number of its first row.
func (f *file) Outline() (_ *text.Outline, err error) {
	o := &text.Outline{Unit: "row", Digest: fmt.Sprint(f.digest)}
	var rows, largest int64
	for i, group := range f.meta.RowGroups {
		var stored, values int64
		for _, c := range group.Columns {
			stored, values = stored+max(c.MetaData.TotalCompressedSize, 0), values+min(max(c.MetaData.TotalUncompressedSize, 0), 1<<40)
		}
		if group.NumRows == 0 {
			continue
		}
		pieces := min(max(values/partSize, 1), group.NumRows, 1024)
		for p := range pieces {
			from, to := group.NumRows*p/pieces, group.NumRows*(p+1)/pieces
			o.Parts = append(o.Parts, text.Part{Start: rows + from, Rows: to - from, Bytes: stored / pieces})
		}
		if rows += group.NumRows; values > largest {
			largest, o.Memory = values, f.pageMemory(i, values)
		}
	}
	if f.holdsCells() {
		err = f.readTable(o)
	}
	return o, err
}

// pageMemory judges by the first pages of a row group what reading it takes.
func (f *file) pageMemory(group int, values int64) (sum int64) {
	if values < partSize {
		return 2 * values
	}
	var largest int64
	for _, c := range f.newColumns() {
		c.begin(&f.meta.RowGroups[group].Columns[c.index].MetaData)
		for c.readHeader() == nil { // damage is for the reader to report
			size := int64(c.header.UncompressedPageSize)
			sum, largest = sum+size, max(largest, size)
			if c.offset += int64(c.header.CompressedPageSize); c.header.Type != format.DictionaryPage {
				break
			}
		}
	}
	return sum + 2*largest
}

func (f *file) lookUp(key string) string {
	if i := slices.IndexFunc(f.meta.KeyValueMetadata, func(kv format.KeyValue) bool { return kv.Key == key }); i >= 0 {
		return f.meta.KeyValueMetadata[i].Value
	}
	return ""
}

// readTable reads what a file of cells says of its table.
func (f *file) readTable(o *text.Outline) error {
	switch v := f.lookUp(versionKey); v {
	case "":
		return nil
	case version:
	default:
		return unsupported("holds cells in version %.20q of their layout, and this hshift knows only version %s; use a newer one", v, version)
	}
	descriptor, err := base64.StdEncoding.DecodeString(f.lookUp(schemaKey))
	if err == nil {
		o.Schema, err = snapshot.UnmarshalSchema(descriptor)
	}
	if form := f.lookUp(zstdFormKey); form != "" && err == nil {
		o.ZstdForm, err = hfile.ParseZstdForm(form)
	}
	if err != nil {
		return fmt.Errorf("in the description of its table: %w", err)
	}
	return nil
}
