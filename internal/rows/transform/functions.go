package transform

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/table/source"
)

// A Function is a program's own map or reduce function.
type Function func(*Row, *Output) error

// Functions is a job that is compiled into the running program.
type Functions struct {
	Name        string
	Families    []string
	Map, Reduce Function
}

// A Program is what a plan records of Functions.
type Program struct {
	Job      string   `json:"job,omitempty" flag:"the program's job"`
	Families []string `json:"families,omitempty" flag:"its list of families"` // escaped
	Maps     bool     `json:"maps,omitempty" flag:"its map function"`
	Reduces  bool     `json:"reduces,omitempty" flag:"its reduce function"`
}

// Program returns the record of f.
func (f Functions) Program() Program {
	p := Program{Job: f.Name, Maps: f.Map != nil, Reduces: f.Reduce != nil}
	for _, family := range f.Families {
		p.Families = append(p.Families, cell.Escape([]byte(family)))
	}
	return p
}

// CheckProgram makes sure that the running program has the functions that the Spec was made with.
func (s *Spec) CheckProgram(f Functions) error {
	have := f.Program()
	switch {
	case s.Job == "":
		return nil
	case have.Job == "":
		return fmt.Errorf("the plan needs the functions of job %q, and this program has none; run the program that began the job", s.Job)
	case have.Job != s.Job:
		return fmt.Errorf("the plan needs the functions of job %q, and this program has those of %q; run the program that began the job", s.Job, have.Job)
	case have.Maps != s.Maps || have.Reduces != s.Reduces || !slices.Equal(have.Families, s.Families):
		return fmt.Errorf("job %q of this program has other functions or families than the plan's; run the program that began the job", s.Job)
	}
	return nil
}

// A Row is what a Function is given. The zero value is empty, and must be closed after use.
type Row struct {
	buffer sortBuffer
	key    []byte
	newest int64
	err    error
}

// Add copies a cell into the row.
func (r *Row) Add(c *cell.Cell) error {
	if len(r.key) == 0 {
		r.key, r.newest = append(r.key, c.Row...), c.Timestamp
	}
	r.newest = max(r.newest, c.Timestamp)
	return r.buffer.Add(c)
}

// Reset empties the row.
func (r *Row) Reset() { r.buffer.Reset(); r.key = r.key[:0] }

// Close releases what a wide row took.
func (r *Row) Close() { r.buffer.Close() }

// Key returns the row's key, with no room for an append to share.
func (r *Row) Key() []byte { return slices.Clip(r.key) }

// Cells yields the cells in order. Each is a copy of the buffered one's fields, for the taker to change.
func (r *Row) Cells() iter.Seq[*cell.Cell] {
	return func(yield func(*cell.Cell) bool) {
		cells := r.buffer.Cursor()
		var c cell.Cell
		for cells.Next() {
			c = *cells.Cell()
			if !yield(&c) {
				return
			}
		}
		r.err = cmp.Or(r.err, cells.Err())
	}
}

// Value returns the newest value of FAMILY:QUALIFIER, or nil.
func (r *Row) Value(column string) []byte {
	family, qualifier, ok := strings.Cut(column, ":")
	if !ok {
		r.err = cmp.Or(r.err, fault.Newf(fault.ErrPermanent, "it asked for the column %q, which is not FAMILY:QUALIFIER", column))
		return nil
	}
	cells := r.buffer.Cursor()
	for cells.Next() {
		if c := cells.Cell(); string(c.Qualifier) == qualifier && string(c.Family) == family {
			return c.Value // a cursor's own, if the row is in a file
		}
	}
	r.err = cmp.Or(r.err, cells.Err())
	return nil
}

// An Output takes what a Function makes. Its first error ends the job when the function returns.
type Output struct {
	put       func(*cell.Cell) error
	families  map[string]bool // nil for any
	timestamp int64
	made      *int64
	cell      cell.Cell
	name      []byte
	err       error
}

// Put adds a cell with the timestamp of the newest that the function was given.
func (o *Output) Put(key []byte, column string, value []byte) {
	colon := strings.IndexByte(column, ':')
	if colon < 0 {
		o.err = cmp.Or(o.err, fault.Newf(fault.ErrPermanent, "it put the column %q, which is not FAMILY:QUALIFIER", column))
		return
	}
	o.name = append(o.name[:0], column...)
	o.cell = cell.Cell{Row: key, Family: o.name[:colon], Qualifier: o.name[colon+1:], Timestamp: o.timestamp, Value: value}
	o.Add(&o.cell)
}

// Add copies a cell. A Type of 0 stands for Put.
func (o *Output) Add(c *cell.Cell) {
	if o.err != nil {
		return
	}
	o.cell = *c
	if c.Type == 0 {
		o.cell.Type = cell.Put
	}
	if err := o.check(&o.cell); err != nil {
		o.err = fault.Newf(fault.ErrPermanent, "it made the cell %.200s, %w", &o.cell, err)
		return
	}
	*o.made++
	o.err = o.put(&o.cell)
}

func (o *Output) check(c *cell.Cell) error {
	switch {
	case len(c.Row) == 0 || len(c.Row) > cell.MaxRowLength:
		return fmt.Errorf("whose key has %d bytes, and HBase allows 1 to %d", len(c.Row), cell.MaxRowLength)
	case c.Type != cell.Put:
		return errors.New("and only puts can be made")
	case c.Timestamp < 0 || c.Timestamp == math.MaxInt64:
		return errors.New("whose timestamp HBase does not take")
	case o.families != nil && !o.families[string(c.Family)]:
		return fmt.Errorf("whose family is none of %q; name it in the job's Families", slices.Sorted(maps.Keys(o.families)))
	}
	tags, sound := c.Tags, len(c.Tags) <= math.MaxInt16
	for sound && len(tags) > 0 {
		_, tags, sound = source.CutTag(tags)
	}
	if !sound {
		return errors.New("whose tags are malformed")
	}
	return nil
}

// Call runs f on a row. What goes wrong in it is of the class fault.ErrPermanent, so that a
// job is not left to be resumed with a corrected function and half of the old one's work.
func (f Function) Call(role string, row *Row, out *Output) (err error) {
	returned := false
	defer func() {
		if !returned {
			err = fault.Newf(fault.ErrPermanent, "panic: %v%s", recover(), callers())
		}
		if err != nil {
			err = fmt.Errorf("%s failed on row %s: %w", role, cell.Escape(row.key), err)
		}
	}()
	out.timestamp = row.newest
	if err = f(row, out); err != nil {
		err = fault.Newf(fault.ErrPermanent, "%w", err)
	}
	returned = true
	return cmp.Or(row.err, out.err, err)
}

// callers lists the frames between a panic and Call.
func callers() string {
	var text strings.Builder
	pcs := make([]uintptr, 32)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasSuffix(frame.Function, "transform.Function.Call") {
			break
		}
		if !strings.HasPrefix(frame.Function, "runtime.") {
			fmt.Fprintf(&text, "\n    %s (%s:%d)", frame.Function, frame.File, frame.Line)
		}
	}
	return text.String()
}

// compileProgram gives the chain the families that a program's functions write to.
func (c *Chain) compileProgram(input *snapshot.Schema) error {
	if c.spec.Job == "" {
		return nil
	}
	switch {
	case c.spec.Reduces && len(c.spec.Rename) > 0:
		return usage("--rename does not go with job %q, whose reduce function names the columns", c.spec.Job)
	case c.spec.Maps && len(c.options.Key.Columns()) > 0:
		return usage("--key cannot read columns in job %q, since it is applied to the keys that the map function makes", c.spec.Job)
	}
	c.mixes = true
	if len(c.spec.Families) > 0 {
		c.schema.Families = nil
	}
	for _, text := range c.spec.Families {
		family, err := cell.Unescape(text)
		if err == nil {
			err = snapshot.CheckFamilyName(string(family))
		}
		if err != nil {
			return usage("job %q: %w", c.spec.Job, err)
		}
		if old := input.Clone().Family(string(family)); old != nil && c.schema.Family(old.Name) == nil {
			c.schema.Families = append(c.schema.Families, *old)
		}
		c.addFamily(string(family), input)
	}
	if !c.spec.Reduces {
		c.mapped = familySet(c.schema)
	}
	return nil
}
