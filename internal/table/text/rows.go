package text

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/table/source"
)

// An item is a field of the current line.
type item struct {
	field
	index     int    // among the line's fields
	oldest    int64  // the least timestamp that its family shows
	value     []byte // nil if the line has none
	isEncoded bool   // by a Format, as its type would be
}

// A rowCursor makes a row of each line.
type rowCursor struct {
	records
	rules    *rules
	families map[string]int64 // the oldest timestamp of each
	laidOut  *File            // whose fields the items are
	objects  objectParser

	items   []item // in the order of their columns
	shown   []*item
	next    int // in shown
	hidden  int64
	renamed item // the value under the qualifier that the line gives
	encoded []byte
	tag     []byte
}

func (in *Input) newRowCursor(r records) *rowCursor {
	c := &rowCursor{records: r, rules: in.rules, families: map[string]int64{}, encoded: []byte{}}
	for name, settings := range in.settings() {
		c.families[name] = c.oldest(settings)
	}
	return c
}

func (c *rowCursor) Next() bool {
	c.newRow = c.next == len(c.shown)
	if c.newRow && !c.nextRow() {
		return false
	}
	it := c.shown[c.next]
	c.cell.Family, c.cell.Qualifier, c.cell.Value = it.family, it.qualifier, it.value
	c.next++
	c.counts.Read++
	return true
}

func (c *rowCursor) nextRow() bool {
	c.next, c.shown = 0, c.shown[:0]
	for c.nextRecord() {
		if err := c.parse(); err != nil {
			c.shown, c.failure = c.shown[:0], c.reject(err)
			continue
		}
		c.counts.Read += c.hidden
		c.counts.Hidden += c.hidden
		if len(c.shown) > 0 {
			c.origin.set(c.file.Base + c.number)
			return true
		} else if c.hidden == 0 {
			c.tally.Valueless++
		}
	}
	return false
}

// Reject takes back the row's cells, since a bad line counts once however many it has.
func (c *rowCursor) Reject(cause error) error {
	c.counts.Read -= int64(c.next) + c.hidden
	c.counts.Hidden -= c.hidden
	c.next, c.failure = len(c.shown), c.reject(cause)
	return c.failure
}

func (c *rowCursor) Look(columns []expr.Column) transform.Lookup {
	values, places := make([][]byte, len(columns)), make([]int, len(columns))
	return func() ([][]byte, error) {
		for i, column := range columns {
			want, found := field{family: column.Family, qualifier: column.Qualifier}, true
			if at := places[i]; at >= len(c.items) || compareColumns(&c.items[at].field, &want) != 0 {
				places[i], found = slices.BinarySearchFunc(c.items, want, func(it item, want field) int { return compareColumns(&it.field, &want) })
			}
			values[i] = nil
			if found {
				values[i] = c.items[places[i]].value
			}
		}
		return values, nil
	}
}

func (c *rowCursor) parse() (err error) {
	if c.decoded != nil {
		c.takeValues()
		return c.makeRow()
	}
	if err := c.checkRecord(); err != nil {
		return err
	}
	if c.file.Format == JSONL {
		err = c.takeMembers()
	} else {
		err = c.takeFields()
	}
	if err != nil {
		return err
	}
	return c.makeRow()
}

func byColumn(a, b item) int { return compareColumns(&a.field, &b.field) }

// layOut makes the items those of the current file's fields.
func (c *rowCursor) layOut() {
	f := c.file
	fields := c.rules.givenFields()
	if f.Header != nil {
		fields = c.rules.headerFields((&head{file: f}).split(headLine{text: f.Header}, f.separator(), f.Format == CSV))
	} else if c.decoded != nil {
		fields = c.rules.decodedFields(c.columns, f.Partition)
	}
	c.laidOut, c.items = f, c.items[:0]
	for i, field := range fields {
		if field.role != skipped {
			c.items = append(c.items, item{field: field, index: i, oldest: c.families[string(field.family)], isEncoded: i < len(c.asText) && !c.asText[i]})
		}
	}
	slices.SortFunc(c.items, byColumn)
}

func (c *rowCursor) takeFields() error {
	if c.laidOut != c.file {
		c.layOut()
	}
	fields, err := c.split()
	switch {
	case err != nil:
		return err
	case !c.quotes && c.rules.Format == "" && anyQuoted(fields):
		return errQuotedTSV
	case len(fields) > c.width || len(fields) < c.width && !c.rules.ShortLines:
		return c.wrongWidth(len(fields))
	}
	for i := range c.items {
		it := &c.items[i]
		it.value = nil
		if null := c.rules.Null; it.index < len(fields) && (null == nil || string(fields[it.index]) != *null) {
			it.value = fields[it.index]
		}
	}
	return nil
}

func (c *rowCursor) takeValues() {
	if c.laidOut != c.file {
		c.layOut()
	}
	values := c.decoded.Values()
	for i := range c.items {
		if it := &c.items[i]; it.index < len(values) {
			it.value = values[it.index]
		} else {
			it.value = c.file.Partition[it.index-len(values)].Value
		}
	}
}

func (c *rowCursor) wrongWidth(width int) error {
	model, remedy := "the header", "--short-lines takes lines that lack their last fields"
	if c.file.Header == nil {
		model = "--fields"
	}
	switch {
	case c.file.Header == nil && c.number == c.file.StartLines+1:
		remedy = "see --separator, and --skip-lines for a title"
	case c.lines > c.number:
		remedy = fmt.Sprintf("a quote joins it with all up to line %d", c.lines)
	case width > c.width && c.quotes:
		remedy = "a value that holds the separator needs quotes"
	case width > c.width:
		remedy = "in TSV no value can hold the separator"
	}
	noun := "fields"
	if width == 1 {
		noun = "field"
	}
	return fmt.Errorf("has %d %s where %s has %d; %s", width, noun, model, c.width, remedy)
}

func (c *rowCursor) takeMembers() error {
	members, err := c.objects.parse(c.text)
	c.laidOut, c.items = nil, c.items[:0]
	if err != nil {
		return err
	}
	for _, m := range members {
		it := item{field: c.rules.spelled(m.name), value: m.value}
		if null := c.rules.Null; null != nil && string(m.value) == *null {
			it.value = nil
		}
		oldest, known := c.families[string(it.family)]
		it.oldest = oldest
		if !known && it.role == stored {
			return fmt.Errorf("has the member %.80q, which is in none of the families that the first lines show; name all with --family", m.name)
		}
		c.items = append(c.items, it)
	}
	slices.SortFunc(c.items, byColumn)
	for i := 1; i < len(c.items); i++ {
		if a, b := &c.items[i-1].field, &c.items[i].field; compareColumns(a, b) == 0 {
			return fmt.Errorf("has two members for one column, %.80q and %.80q", a.written, b.written)
		}
	}
	return nil
}

// makeRow types the items, and picks those that become cells.
func (c *rowCursor) makeRow() error {
	var special [columnName + 1][]byte
	c.encoded, c.hidden = c.encoded[:0], 0
	for i := range c.items {
		it := &c.items[i]
		if it.typ != nil && !it.isEncoded || len(it.value) == 0 {
			if err := c.encode(it); err != nil {
				return err
			}
		}
		switch {
		case it.value == nil:
		case it.role == stored:
			c.shown = append(c.shown, it)
		case it.role <= columnName:
			special[it.role] = it.value
		case len(it.value) > 0:
			return fmt.Errorf("has a value in field %d, which has no name; give it one", it.index+1)
		}
	}
	c.cell.Row = special[rowKey]
	if c.input.HasKey {
		if err := checkRow(c.cell.Row); err != nil {
			return err
		}
	}
	if c.rules.QualifierField != "" {
		if err := c.rename(special[columnName]); err != nil {
			return err
		}
	}
	return c.setTimes(special[timestamp], special[ttl])
}

// rename moves the value's field to the column that the line names.
func (c *rowCursor) rename(qualifier []byte) error {
	from := slices.IndexFunc(c.shown, func(it *item) bool { return it.renamed })
	if from < 0 {
		return nil
	} else if qualifier == nil {
		return errors.New("has a value and no qualifier for it")
	}
	c.renamed = *c.shown[from]
	c.renamed.qualifier, c.shown = qualifier, slices.Delete(c.shown, from, from+1)
	to, taken := slices.BinarySearchFunc(c.shown, &c.renamed, func(a, b *item) int { return compareColumns(&a.field, &b.field) })
	if taken {
		return fmt.Errorf("has the qualifier %.80q, which is also that of another field; give one of the two a family of its own", qualifier)
	}
	c.shown = slices.Insert(c.shown, to, &c.renamed)
	return nil
}

func (c *rowCursor) encode(it *item) error {
	isText := it.typ == nil || it.typ.append == nil
	if len(it.value) == 0 && (!isText || c.rules.SkipEmpty) {
		it.value = nil
	}
	if isText || it.value == nil {
		return nil
	}
	encoded, ok := it.typ.append(c.encoded, it.value)
	if !ok {
		return fmt.Errorf("has %.80q in field %.80q, which must be %s; see --type", it.value, it.name, it.typ.wants)
	}
	it.value, c.encoded = encoded[len(c.encoded):], encoded
	return nil
}

func checkRow(row []byte) error {
	switch {
	case len(row) == 0:
		return errors.New("has no row key")
	case len(row) > cell.MaxRowLength:
		return fmt.Errorf("has a row key of %d bytes, and HBase allows at most %d", len(row), cell.MaxRowLength)
	}
	return nil
}

// setTimes takes a timestamp and a TTL as longs, and leaves out the cells that have expired.
func (c *rowCursor) setTimes(stamp, life []byte) error {
	c.cell.Timestamp, c.cell.Tags = c.input.Timestamp, nil
	if stamp != nil || c.input.HasTimestamps {
		if len(stamp) == 0 {
			return errors.New("has no timestamp")
		}
		if c.cell.Timestamp = asLong(stamp); c.cell.Timestamp < 0 || c.cell.Timestamp == math.MaxInt64 {
			return errors.New("has a timestamp that HBase does not store; it must be a long from 0 to 2^63-2, in milliseconds")
		}
	}
	var millis int64
	if len(life) > 0 {
		if millis = asLong(life); millis < 0 || millis > math.MaxInt64-c.cell.Timestamp || !c.input.HasTTLs {
			return errors.New("has a TTL that is no long, is negative or never ends, or is not named by --ttl-field; write milliseconds, or 0 for none")
		}
	}
	if millis > 0 {
		c.tag = append(append(c.tag[:0], 0, 1+8, source.TagTTL), life...)
		c.cell.Tags = c.tag
	}
	all, expired := len(c.shown), c.expired(c.cell.Timestamp, millis)
	c.shown = slices.DeleteFunc(c.shown, func(it *item) bool { return expired || c.cell.Timestamp < it.oldest })
	c.hidden = int64(all - len(c.shown))
	return nil
}

// asLong returns -1 for bytes that are no long.
func asLong(b []byte) int64 {
	if len(b) != 8 {
		return -1
	}
	return int64(binary.BigEndian.Uint64(b))
}
