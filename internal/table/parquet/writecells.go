package parquet

import (
	"encoding/base64"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/rows/verify"
	"github.com/hshift/hshift/internal/table/text"
)

// A Writer writes one file. Cells come in HBase's order.
type Writer interface {
	Append(c *cell.Cell, newRow bool) error
	Finish() (Summary, error)
}

// A Summary describes a finished file.
type Summary struct {
	// Written is the digest of its cells, of which without Options.Digest only the count is set.
	Written verify.Digest
	// Older counts the versions that it leaves out.
	Older int64
	// Lacking is set if there were cells that the file has no column for, so that it is of no use.
	Lacking Columns
}

// A digester makes the digest of what is written, or read back.
type digester struct {
	hasher verify.Hasher
	digest verify.Digest
	hashes bool
}

func (d *digester) take(c *cell.Cell, newRow bool) {
	if d.hashes {
		d.digest.Add(d.hasher.Digest(c, newRow))
	} else {
		d.digest.Cells++
	}
}

type cellWriter struct {
	output
	digester
	started bool
}

// NewCellWriter writes a row for each cell, and the table's schema beside them.
func NewCellWriter(w io.Writer, schema *snapshot.Schema, zstdForm string, o Options) Writer {
	few := func(node parquet.Node) parquet.Node { return parquet.Encoded(node, &parquet.RLEDictionary) }
	family := parquet.String()
	if slices.ContainsFunc(schema.Families, func(f snapshot.Family) bool { return !utf8.ValidString(f.Name) }) {
		family = parquet.Leaf(parquet.ByteArrayType)
	}
	var fields []namedNode
	for i, node := range []parquet.Node{bytesNode(), few(family), bytesNode(), parquet.Int(64), few(parquet.String()), bytesNode(), parquet.Optional(bytesNode())} {
		fields = append(fields, namedNode{text.CellFields[i], node})
	}
	return &cellWriter{digester: digester{hashes: o.Digest}, output: newOutput(w, fields, o, parquet.KeyValueMetadata(versionKey, version),
		parquet.KeyValueMetadata(schemaKey, base64.StdEncoding.EncodeToString(schema.Marshal())), parquet.KeyValueMetadata(zstdFormKey, zstdForm))}
}

func (w *cellWriter) Append(c *cell.Cell, newRow bool) error {
	// Where a row group begins with a row, a task that reads the file can begin too.
	if w.started {
		if err := w.endRow(newRow); err != nil {
			return err
		}
	}
	w.started = true
	w.take(c, newRow)
	w.add(text.RowField, parquet.ByteArrayValue(w.keep(c.Row)), 0, 0)
	w.add(text.FamilyField, parquet.ByteArrayValue(w.keep(c.Family)), 0, 0)
	w.add(text.QualifierField, parquet.ByteArrayValue(w.keep(c.Qualifier)), 0, 0)
	w.add(text.TimestampField, parquet.Int64Value(c.Timestamp), 0, 0)
	w.add(text.TypeField, parquet.ByteArrayValue(w.keep([]byte(c.Type.String()))), 0, 0)
	w.add(text.ValueField, parquet.ByteArrayValue(w.keep(c.Value)), 0, 0)
	if len(c.Tags) > 0 {
		w.add(text.TagsField, parquet.ByteArrayValue(w.keep(c.Tags)), 0, 1)
	} else {
		w.add(text.TagsField, parquet.NullValue(), 0, 0)
	}
	return nil
}

func (w *cellWriter) Finish() (Summary, error) { return Summary{Written: w.digest}, w.finish() }
