package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/table/source"
)

// CellFields are those of a cell as scan writes it, and the columns of a file of cells. The last may be absent.
var CellFields = []string{"row", "family", "qualifier", "timestamp", "type", "value", "tags"}

// The places in CellFields.
const (
	RowField = iota
	FamilyField
	QualifierField
	TimestampField
	TypeField
	ValueField
	TagsField
)

// A cellParser reads the lines that scan writes. A cell lasts until the next call.
type cellParser struct {
	cell      cell.Cell
	ttl       int64 // of the cell, or 0
	parts     [TagsField + 1][]byte
	objects   objectParser
	unescaped []byte
	family    []byte // the last that was found sound
}

func (p *cellParser) parse(r *reader, format string) (*cell.Cell, error) {
	if format == JSONL {
		return p.fromObject(r.text)
	}
	fields, err := r.split()
	if err != nil {
		return nil, err
	}
	return p.fromFields(fields, format)
}

func (p *cellParser) fromFields(fields [][]byte, format string) (*cell.Cell, error) {
	clear(p.parts[:])
	least := TagsField
	if format == TSV {
		least--
	}
	if len(fields) != least && len(fields) != least+1 {
		return nil, fmt.Errorf("has %d fields, where a cell as scan writes it has %d, or with tags %d", len(fields), least, least+1)
	}
	copy(p.parts[:], fields)
	if format == TSV {
		copy(p.parts[TimestampField:], fields[2:])
		var found bool
		if p.parts[FamilyField], p.parts[QualifierField], found = bytes.Cut(fields[1], []byte{':'}); !found {
			return nil, fmt.Errorf("has %.80q where FAMILY:QUALIFIER belongs", fields[1])
		}
	}
	return p.fromParts()
}

func (p *cellParser) fromObject(line []byte) (*cell.Cell, error) {
	members, err := p.objects.parse(line)
	if err != nil {
		return nil, err
	}
	clear(p.parts[:])
	for _, m := range members {
		i := slices.Index(CellFields, view(m.name))
		if i < 0 || p.parts[i] != nil {
			return nil, fmt.Errorf("has the member %.80q twice, or it is none of a cell as scan writes it", m.name)
		}
		p.parts[i] = m.value
	}
	if i := slices.IndexFunc(p.parts[:TagsField], func(part []byte) bool { return part == nil }); i >= 0 {
		return nil, fmt.Errorf("lacks the member %q", CellFields[i])
	}
	return p.fromParts()
}

func (p *cellParser) fromParts() (_ *cell.Cell, err error) {
	p.unescaped = p.unescaped[:0]
	for i, part := range &p.parts {
		if bytes.IndexByte(part, '\\') < 0 {
			continue
		}
		all, ok := appendUnescaped(p.unescaped, part)
		if !ok {
			return nil, fmt.Errorf(`has a bad escape in its %s; write a byte as \xNN and a backslash as \x5C`, CellFields[i])
		}
		p.parts[i], p.unescaped = all[len(p.unescaped):], all
	}
	c := &p.cell
	c.Row, c.Family, c.Qualifier, c.Value, c.Tags = p.parts[RowField], p.parts[FamilyField], p.parts[QualifierField], p.parts[ValueField], p.parts[TagsField]
	if c.Timestamp, err = strconv.ParseInt(view(p.parts[TimestampField]), 10, 64); err != nil {
		return nil, fmt.Errorf("has the timestamp %.40q, which is no whole number of milliseconds; a spreadsheet may have rounded it", p.parts[TimestampField])
	}
	if c.Type = CellType(p.parts[TypeField]); c.Type == 0 {
		return nil, fmt.Errorf("has the type %.40q, which is none of %v", p.parts[TypeField], cellTypes)
	}
	return c, p.check()
}

var cellTypes = []cell.Type{cell.Put, cell.Delete, cell.DeleteFamilyVersion, cell.DeleteColumn, cell.DeleteFamily}

// CellType returns the type that the HBase shell calls so, or 0.
func CellType(name []byte) cell.Type {
	for _, t := range cellTypes {
		if t.String() == string(name) {
			return t
		}
	}
	return 0
}

// check refuses a cell that HBase would not store.
func (p *cellParser) check() error {
	c := &p.cell
	if !slices.Contains(cellTypes, c.Type) {
		return fmt.Errorf("has a type that is none of %v", cellTypes)
	}
	if len(c.Qualifier) > 0 && (c.Type == cell.DeleteFamily || c.Type == cell.DeleteFamilyVersion) {
		return fmt.Errorf("has a %s marker with a qualifier", c.Type)
	}
	if len(c.Family) == 0 || !bytes.Equal(c.Family, p.family) {
		if err := snapshot.CheckFamilyName(string(c.Family)); err != nil {
			return fmt.Errorf("has a %w", err)
		}
		p.family = append(p.family[:0], c.Family...)
	}
	if err := checkRow(c.Row); err != nil {
		return err
	}
	return p.readTags()
}

var errTags = errors.New("has tags that are not as HBase stores them, or that point to a MOB file")

func (p *cellParser) readTags() error {
	p.ttl = 0
	if len(p.cell.Tags) > math.MaxUint16 {
		return errTags
	}
	for tags := p.cell.Tags; len(tags) > 0; {
		tag, rest, ok := source.CutTag(tags)
		if !ok || tag[2] == source.TagMOBReference || tag[2] == source.TagTTL && len(tag) != 3+8 {
			return errTags
		}
		if tag[2] == source.TagTTL && p.ttl == 0 {
			p.ttl = asLong(tag[3:])
		}
		tags = rest
	}
	return nil
}

// A cellCursor makes a row of the lines that have one key and follow each other in HBase's order.
type cellCursor struct {
	records
	parser       cellParser
	raw, history bool
	families     map[string]snapshot.Settings
	again        func() *cellCursor // opens the range once more
	aheads       []*cellCursor

	last         cell.Cell // the key of the last sound line, copied
	lastFile     *File
	settings     snapshot.Settings // of its family
	keepsDeleted bool
	versions     int // of its column that were shown
}

func (c *cellCursor) Next() bool {
	for c.newRow = false; c.nextRecord(); {
		if err := c.parse(); err != nil {
			c.failure = c.reject(err)
			continue
		}
		c.cell = c.parser.cell
		c.follow()
		whole := c.raw || c.history && c.keepsDeleted
		if c.cell.Type != cell.Put && !whole {
			c.failure = c.file.errorAt(c.number, errMarker)
			break
		}
		c.counts.Read++
		if c.expired(c.cell.Timestamp, c.parser.ttl) || !whole && c.isSurplus() {
			c.counts.Hidden++
			continue
		}
		c.versions++
		return c.failure == nil
	}
	return false
}

var errMarker = errors.New("is a delete marker; pass --raw to import markers and the cells that they hide")

// parse leaves the current record's cell in the parser.
func (c *cellCursor) parse() error {
	if c.decoded != nil {
		c.parser.cell = *c.decoded.Cell()
		return c.parser.check()
	}
	_, err := c.parser.parse(c.reader, c.file.Format)
	return cmp.Or(c.checkRecord(), err)
}

// isSurplus reports whether the family's VERSIONS or TTL hide the current cell.
func (c *cellCursor) isSurplus() bool {
	s := &c.settings
	return c.versions >= s.Versions || s.TTL != snapshot.Forever && c.versions >= s.MinVersions && c.cell.Timestamp < c.asOf-int64(s.TTL)*1000
}

// follow notes where the current cell stands to the last.
func (c *cellCursor) follow() {
	now, last := &c.cell, &c.last
	if c.lastFile != c.file || !bytes.Equal(now.Row, last.Row) || cell.Compare(now, last) <= 0 {
		c.newRow, c.lastFile, c.versions = true, c.file, 0
		last.Row = append(last.Row[:0], now.Row...)
		c.origin.set(c.file.Base + c.number)
	}
	if !bytes.Equal(now.Family, last.Family) {
		var known bool
		if c.settings, known = c.families[string(now.Family)]; !known {
			c.failure = c.file.changed()
		}
		c.keepsDeleted = c.settings.KeepsDeleted()
	}
	if !(expr.Column{Family: last.Family, Qualifier: last.Qualifier}).Holds(now) {
		c.versions = 0
		last.Family = append(last.Family[:0], now.Family...)
		last.Qualifier = append(last.Qualifier[:0], now.Qualifier...)
	}
	last.Timestamp, last.Type = now.Timestamp, now.Type
}

// Reject cannot set a row aside that has many lines.
func (c *cellCursor) Reject(cause error) error {
	c.failure = c.file.errorAt(c.number, fmt.Errorf("begins the row %s, which %w", cell.Escape(c.cell.Row), cause))
	return c.failure
}

// Look reads ahead with a second cursor, so that no row has to fit in memory.
func (c *cellCursor) Look(columns []expr.Column) transform.Lookup {
	ahead := c.again()
	c.aheads = append(c.aheads, ahead)
	values := make([][]byte, len(columns))
	buffers := slices.Repeat([][]byte{{}}, len(columns)) // not nil, which stands for a missing column
	more := ahead.Next()
	return func() ([][]byte, error) {
		if len(columns) > 0 && (c.raw || c.input.HasMarkers) {
			return nil, usage("an expression cannot read columns of a raw scan's cells, in which deleted values still stand; import it first, and reshape the table")
		}
		clear(values)
		for ; more && bytes.Compare(ahead.Origin(), c.Origin()) <= 0; more = ahead.Next() {
			for i, column := range columns {
				if values[i] == nil && ahead.origin == c.origin && column.Holds(&ahead.cell) {
					buffers[i] = append(buffers[i][:0], ahead.cell.Value...)
					values[i] = buffers[i]
				}
			}
		}
		return values, ahead.Err()
	}
}

func (c *cellCursor) Close() {
	c.records.Close()
	for _, ahead := range c.aheads {
		ahead.Close()
	}
}
