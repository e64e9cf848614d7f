// Package index says what a secondary index holds: its definition, the bytes
// of its entries, and the attributes in which its table records both.
package index

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/expr"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/transform"
)

// A Style is a layout of an index table.
type Style string

const (
	// Rows has one row for each value and data key.
	Rows Style = "rows"
	// List has one row for each value, with the data keys joined by commas.
	List Style = "list"
)

// A Column is a column of the data table. Its strings may be binary.
type Column struct {
	Family, Qualifier string
}

// ParseColumn reads FAMILY:QUALIFIER, with the HBase shell's escapes.
func ParseColumn(text string) (Column, error) {
	name, err := cell.Unescape(text)
	if err != nil {
		return Column{}, err
	}
	family, qualifier, ok := strings.Cut(string(name), ":")
	if !ok || family == "" {
		return Column{}, errors.New("write a column as FAMILY:QUALIFIER, such as cf:age")
	}
	return Column{family, qualifier}, nil
}

// Name returns the bytes of FAMILY:QUALIFIER.
func (c Column) Name() string { return c.Family + ":" + c.Qualifier }

// String is the inverse of ParseColumn. It holds no comma, so that it can stand in a list.
func (c Column) String() string {
	return strings.ReplaceAll(cell.Escape([]byte(c.Name())), ",", `\x2C`)
}

// Holds reports whether x is a cell of the column.
func (c Column) Holds(x *cell.Cell) bool {
	return string(x.Qualifier) == c.Qualifier && string(x.Family) == c.Family
}

// MarshalText implements encoding.TextMarshaler.
func (c Column) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Column) UnmarshalText(text []byte) (err error) {
	*c, err = ParseColumn(string(text))
	return err
}

// A Definition says what an index holds. Make one with Define.
type Definition struct {
	// Column is what rows are found by. Only its newest value counts.
	Column Column `json:"column"`
	Style  Style  `json:"style"`
	// Cover lists the columns whose newest values are copied into each entry, ordered by Name.
	Cover []Column `json:"cover,omitempty"`
	// Key is the expression that makes an index row's key of its plain key, or "" if they are the same.
	Key string `json:"key,omitempty"`
	// Stages select and reshape the data's rows before they are indexed. The columns go by their new names.
	Stages transform.Spec `json:"stages,omitzero"`
}

// Define checks a definition and returns it in its one canonical spelling.
func Define(d Definition) (Definition, error) {
	d.Cover = slices.Compact(slices.SortedFunc(slices.Values(d.Cover), func(a, b Column) int { return strings.Compare(a.Name(), b.Name()) }))
	switch {
	case d.Style != Rows && d.Style != List:
		return d, fault.Newf(fault.ErrUsage, "an index's style is %s or %s, not %q", Rows, List, d.Style)
	case d.Column.Family == "":
		return d, fault.Newf(fault.ErrUsage, "an index needs a column, such as cf:age")
	case d.Style == List && len(d.Cover) > 0:
		return d, fault.Newf(fault.ErrUsage, "an index of style %s has no place for covered columns; use the style %s", List, Rows)
	case d.Stages.MakesRows() || d.Stages.Job != "":
		return d, fault.Newf(fault.ErrUsage, "an index's entries name the rows of its table, so its stages cannot make other rows")
	case d.Key == "":
		return d, nil
	}
	key, err := expr.Compile(d.Key)
	switch {
	case err != nil:
		return d, err
	case len(key.Columns()) > 0:
		return d, fault.Newf(fault.ErrUsage, "an index's key function cannot read columns; `key` in it is the indexed value and what follows")
	case d.Style == Rows && !key.OneToOne():
		return d, fault.Newf(fault.ErrUsage, "the index's key function %s could give two entries one key; keep all of `key` in it, as in salt(key, 8) + key", key)
	}
	d.Key = key.String()
	if key.IsIdentity() {
		d.Key = ""
	}
	return d, nil
}

// String describes the index in a line. Equal definitions give equal lines, and no others do.
func (d Definition) String() string {
	text := fmt.Sprintf("%s, style %s", d.Column, d.Style)
	if len(d.Cover) > 0 {
		text += ", covering " + d.coverText()
	}
	if d.Key != "" {
		text += ", key " + d.Key
	}
	if d.HasStages() {
		text += ", after " + d.Stages.Flags()
	}
	return text
}

// Suits refuses a data table that lacks a family which the index or its stages read.
func (d *Definition) Suits(data *snapshot.Schema) error {
	_, err := d.Chain(data, 0)
	return err
}

func (d *Definition) checkFamilies(data *snapshot.Schema) error {
	for _, c := range d.Columns() {
		switch {
		case data.Family(c.Family) != nil:
		case d.HasStages():
			return fault.Newf(fault.ErrUsage, "the index reads column %s, but of table %s its stages leave only the families %v", c, data.Name, data.Families)
		default:
			return fault.Newf(fault.ErrUsage, "the index reads column %s, but table %s has no family %s", c, data.Name, cell.Escape([]byte(c.Family)))
		}
	}
	return nil
}

// Columns returns the indexed column, and then the covered ones.
func (d *Definition) Columns() []Column { return append([]Column{d.Column}, d.Cover...) }

// The attributes of an index table. Those with nothing to say are absent.
const (
	AttrVersion = "hshift.index"
	AttrColumn  = "hshift.index.column"
	AttrStyle   = "hshift.index.style"
	AttrCover   = "hshift.index.cover"
	AttrKey     = "hshift.index.key"
	attrStages  = "hshift.index.stages"
)

// NewestVersion is the greatest that Version returns.
const NewestVersion = 2

// Version returns that of the form in which the index is recorded. It is the
// oldest that will do, so that only a release which would misread the index refuses it.
func (d *Definition) Version() int {
	if d.HasStages() {
		return NewestVersion
	}
	return 1
}

// TableName returns the name that the index of a table has unless it is given one.
func (d *Definition) TableName(data snapshot.TableName) snapshot.TableName {
	data.Qualifier += "_by_" + notInName.ReplaceAllString(cmp.Or(d.Column.Qualifier, d.Column.Family), "_")
	return data
}

var notInName = regexp.MustCompile(`[^\w.-]+`)

// Schema returns the schema of an empty index table.
func (d *Definition) Schema(name snapshot.TableName) *snapshot.Schema {
	attributes := map[string]string{AttrVersion: strconv.Itoa(d.Version()), AttrColumn: d.Column.String(), AttrStyle: string(d.Style)}
	if len(d.Cover) > 0 {
		attributes[AttrCover] = d.coverText()
	}
	if d.Key != "" {
		attributes[AttrKey] = d.Key
	}
	if d.HasStages() {
		text, _ := json.Marshal(d.Stages) // it holds only strings and numbers
		attributes[attrStages] = string(text)
	}
	// Rows are found by scanning a prefix, which no bloom filter serves, and neighbours share that prefix.
	family := map[string]string{snapshot.AttrVersions: "1", snapshot.AttrBloom: "NONE", snapshot.AttrEncoding: "FAST_DIFF"}
	if d.Style == List {
		family[snapshot.AttrBloom], family[snapshot.AttrEncoding] = "ROW", "NONE"
	}
	return &snapshot.Schema{
		Name: name, Attributes: attributes, Configuration: map[string]string{},
		Families: []snapshot.Family{{Name: Family, Attributes: family, Configuration: map[string]string{}}},
	}
}

func (d *Definition) coverText() string {
	var names []string
	for _, c := range d.Cover {
		names = append(names, c.String())
	}
	return strings.Join(names, ",")
}

// Stored returns the definition that a table's attributes record, or nil if they record none.
func Stored(table *snapshot.Schema) (*Definition, error) {
	version, ok := table.Attributes[AttrVersion]
	if !ok {
		return nil, nil
	}
	number, err := strconv.Atoi(version)
	if err != nil || number > NewestVersion {
		return nil, fault.Newf(fault.ErrUnsupported, "table %s is an index of version %q, and this hshift knows only versions up to %d", table.Name, version, NewestVersion)
	}
	d, err := parseAttributes(table.Attributes)
	if err == nil && d.Version() != number {
		err = fmt.Errorf("they are not those of version %d", number)
	}
	if err != nil {
		return nil, fault.Newf(fault.ErrCorrupt, "the %s attributes of table %s: %s", AttrVersion, table.Name, err.Error())
	}
	if key, ok := table.Attributes[transform.KeyAttribute]; ok && key != d.Key {
		return nil, fault.Newf(fault.ErrUnsupported, "table %s was an index until its rows got the key %s; build the index anew with --index-key", table.Name, key)
	}
	return &d, nil
}

func parseAttributes(attributes map[string]string) (d Definition, err error) {
	d.Style, d.Key = Style(attributes[AttrStyle]), attributes[AttrKey]
	if d.Column, err = ParseColumn(attributes[AttrColumn]); err != nil {
		return d, fmt.Errorf("%s: %w", AttrColumn, err)
	}
	for _, text := range strings.FieldsFunc(attributes[AttrCover], func(r rune) bool { return r == ',' }) {
		c, err := ParseColumn(text)
		if err != nil {
			return d, fmt.Errorf("%s: %w", AttrCover, err)
		}
		d.Cover = append(d.Cover, c)
	}
	if err := json.Unmarshal([]byte(cmp.Or(attributes[attrStages], "{}")), &d.Stages); err != nil {
		return d, fmt.Errorf("%s: %w", attrStages, err)
	}
	return Define(d)
}
