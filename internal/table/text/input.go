package text

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hbase/hfile"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
)

const (
	maxFamilies = 1000
	maxNotes    = 5
)

// A Manifest is what Open found out, and all that Reopen needs beside the Import.
type Manifest struct {
	// Format names the Format of the files, unless they are text.
	Format string `json:"format,omitempty"`
	Files  []File `json:"files"`
	Lines  int64  `json:"lines"`
	// Cells says that a line is a cell. If not, the next three say which fields a line has.
	Cells         bool `json:"cells,omitempty"`
	HasKey        bool `json:"has_key,omitempty"`
	HasTimestamps bool `json:"has_timestamps,omitempty"`
	HasTTLs       bool `json:"has_ttls,omitempty"`
	// HasMarkers says that the cells of a Format are not all puts.
	HasMarkers bool `json:"has_markers,omitempty"`
	// Spellings are the names of the fields that match in any letter case.
	Spellings [][]byte `json:"spellings,omitempty"`
	// Timestamp is that of cells whose line has none, or -1 until it is chosen.
	Timestamp  int64  `json:"timestamp"`
	Descriptor []byte `json:"schema"`
	Tags       []bool `json:"tags"` // for each family, whether its cells may have any
}

// An Input is text that has been opened. It implements job.Input.
type Input struct {
	Manifest
	// Notes tell the user what was passed over or worked out.
	Notes []string

	rules       *rules
	format      Format // nil for text
	schema      *snapshot.Schema
	dirs        []storage.Path
	cuts        []cut
	fingerprint string
	scanMemory  int64
	zstdForm    hfile.ZstdForm
}

// Options say how to open text.
type Options struct {
	Import
	Reading Reading
	// Format is nil for text.
	Format Format
	// Raw says that delete markers are wanted.
	Raw bool
	// Mentioned are columns that flags name, and that the files need not have.
	Mentioned []string
	// TypesOutput says that the types are also those of the job's output, and so may name what the files lack.
	TypesOutput bool
	// Name stands for the file in messages, if it is a copy of a stream.
	Name    string
	Workers int
	// Begin and Advance follow the pass over the files, in bytes. Advance is called from many goroutines.
	Begin, Advance func(int64)

	chunkSize func(fileSize int64) int64
}

// Open reads a file, all files below a directory, or those that match a pattern.
func Open(ctx context.Context, p storage.Path, o Options) (*Input, error) {
	rules, err := newRules(o.Import)
	if err != nil {
		return nil, err
	}
	in := &Input{rules: rules, format: o.Format, Manifest: Manifest{Timestamp: *cmp.Or(o.Timestamp, new(int64(-1)))}, dirs: []storage.Path{p}}
	var total int64
	err = walk(ctx, p, func(file storage.Path, size int64) error {
		in.Files = append(in.Files, File{URL: file.String(), Name: o.Name, Size: size, path: file})
		total += size
		return nil
	})
	if err != nil {
		return nil, err
	} else if len(in.Files) == 0 {
		return nil, fmt.Errorf("%s names no file; those whose names begin with . or _ are passed over", p)
	}
	read := in.readText
	if o.Format != nil {
		read = in.readOutlines
	}
	families, err := read(ctx, o, in.want(o), total)
	if err != nil {
		return nil, err
	}
	if len(families) == 0 {
		return nil, fmt.Errorf("%s holds no cell, so the table would have no family", cmp.Or(o.Name, p.String()))
	}
	in.makeSchema(cmp.Or(o.Name, p.Base()), families)
	return in, nil
}

// want returns the fields that the files must have, and settles the spelling of all that flags name.
func (in *Input) want(o Options) []field {
	r := in.rules
	wanted := r.wantedFields(o.Reading)
	for _, f := range wanted {
		in.Spellings = append(in.Spellings, f.name)
	}
	for _, text := range o.Mentioned {
		// What is wrong with a name is for its stage to say.
		if name, err := cell.Unescape(strings.TrimSpace(text)); err == nil && bytes.IndexByte(name, ':') > 0 {
			in.Spellings = append(in.Spellings, name)
		}
	}
	if r.spell(in.Spellings); o.TypesOutput {
		wanted = slices.Delete(wanted, len(r.named)-len(r.types), len(r.named))
		r.named = r.named[:len(r.named)-len(r.types)]
	}
	return wanted
}

// readText makes the first pass over text, and returns its families, each with whether it has tags.
func (in *Input) readText(ctx context.Context, o Options, wanted []field, size int64) (map[string]bool, error) {
	families, err := in.examine(ctx, o, wanted)
	if err != nil {
		return nil, err
	}
	if o.chunkSize == nil {
		o.chunkSize = ChunkSize
	}
	o.Begin(size)
	return families, in.survey(ctx, o, families)
}

// examine looks at the head of each file, and returns the families that they name.
func (in *Input) examine(ctx context.Context, o Options, wanted []field) (families map[string]bool, err error) {
	r := in.rules
	if fields := r.givenFields(); fields != nil {
		if err := cmp.Or(checkWanted(fields, wanted), checkFields(fields)); err != nil {
			return nil, usage("--fields %w", err)
		}
	}
	heads := make([]head, len(in.Files))
	err = source.ForEach(ctx, len(heads), 4*o.Workers, func(i int) error {
		h := head{rules: r, file: &in.Files[i], wanted: wanted}
		err := h.examine(ctx)
		heads[i] = head{file: h.file, fields: h.fields, notes: h.notes}
		return err
	})
	if err != nil {
		return nil, err
	}
	if heads = slices.DeleteFunc(heads, func(h head) bool { return h.file.Format == "" }); len(heads) == 0 {
		return nil, fmt.Errorf("%s is empty: there is no line to import", in.Files[0].String())
	}
	return in.familiesOf(heads, o.Reading)
}

// familiesOf takes in the heads of all files, and returns the families that they name.
func (in *Input) familiesOf(heads []head, reading Reading) (map[string]bool, error) {
	if err := in.combineHeads(heads, reading); err != nil {
		return nil, err
	}
	families := map[string]bool{}
	for _, name := range in.rules.families {
		families[string(name)] = in.HasTTLs
	}
	for _, h := range heads {
		for _, f := range h.fields {
			if f.role == stored && f.family != nil {
				families[string(f.family)] = in.HasTTLs
			}
		}
		in.Notes = append(in.Notes, h.notes...)
	}
	if more := len(in.Notes) - maxNotes; more > 0 {
		in.Notes = append(in.Notes[:maxNotes], fmt.Sprintf("there are %d more such notes", more))
	}
	return families, nil
}

// combineHeads notes which fields the lines have, and makes sure that the files make one table with keys.
func (in *Input) combineHeads(heads []head, reading Reading) error {
	r, first := in.rules, heads[0]
	in.Cells, in.HasKey = first.file.Cells, first.file.Cells || r.KeyField != ""
	in.HasTimestamps, in.HasTTLs = r.TimestampField != "", r.TTLField != ""
	spellings := map[string]field{}
	for _, h := range heads {
		if h.file.Cells != in.Cells {
			return usage("of %s and %s, one has a cell on each line, as scan writes them, and the other a row; import them apart", first.file, h.file)
		}
		in.HasKey = in.HasKey || hasRole(h.fields, rowKey)
		in.HasTimestamps = in.HasTimestamps || hasRole(h.fields, timestamp)
		in.HasTTLs = in.HasTTLs || hasRole(h.fields, ttl)
		for _, f := range h.fields {
			other, seen := spellings[string(bytes.ToLower(f.name))]
			if seen && (h.file.Header != nil || in.format != nil) && !bytes.Equal(other.name, f.name) && compareColumns(closestField(append(slices.Clip(h.fields), f), &other), &other) != 0 {
				return usage("%s has the field %.80q where an earlier file has %.80q; letter case counts, since names become qualifiers: "+
					"make the files agree, or choose a spelling by naming the field in a flag, such as --type", h.file, f.name, other.name)
			}
			spellings[string(bytes.ToLower(f.name))] = f
		}
	}
	switch {
	case in.Cells && in.format != nil && (len(r.named)+len(r.families) > 0 || r.Timestamp != nil || r.SkipEmpty):
		return usage("%s holds whole cells, and so takes no flags about families, fields and timestamps; --columns selects and --rename renames", first.file)
	case in.Cells && (len(r.named) > 0 || r.Timestamp != nil || r.SkipEmpty || r.ShortLines):
		return usage("%s has a cell on each line, as scan writes them, and so takes no flags about fields and timestamps; "+
			"with --family its lines are read as rows", first.file)
	case in.HasTimestamps && r.Timestamp != nil:
		return usage("--timestamp and the field HBASE_TS_KEY ask for different things; leave out one")
	case reading.Key && !in.HasKey:
		return usage(`no field of %s is the row key; make one of its fields, as in --key 'col("NAME")', or name one with --key-field. It has %s`,
			first.file, listNames(first.fields))
	}
	return nil
}

// makeSchema gives the families HBase's defaults, but lets those of a scan's cells hide no version.
func (in *Input) makeSchema(name string, families map[string]bool) {
	stem, _ := splitName(name)
	schema := source.NewSchema(strings.TrimSuffix(stem, ".parquet"))
	if in.schema != nil { // which the files have brought
		schema.Name, schema.Attributes, schema.Configuration = in.schema.Name, in.schema.Attributes, in.schema.Configuration
	}
	versions := 1
	if in.Cells {
		versions = snapshot.Forever
	}
	for _, name := range slices.Sorted(maps.Keys(families)) {
		attributes := map[string]string{snapshot.AttrVersions: strconv.Itoa(cmp.Or(in.rules.MaxVersions, versions))}
		family := snapshot.Family{Name: name, Attributes: attributes}
		if in.schema != nil && in.schema.Family(name) != nil {
			if family = *in.schema.Family(name); in.rules.MaxVersions != 0 {
				maps.Copy(family.Attributes, attributes)
			}
		}
		schema.Families = append(schema.Families, family)
		in.Tags = append(in.Tags, families[name])
	}
	in.schema, in.Descriptor = schema.Clone(), schema.Marshal()
}

// Reopen returns an input that can Scan the ranges of the one that made the manifest.
func Reopen(m Manifest, im Import, format Format, client *storage.Client) (in *Input, err error) {
	in = &Input{Manifest: m, format: format}
	in.Files = slices.Clone(m.Files)
	for i, f := range in.Files {
		if in.Files[i].path, err = client.Path(f.URL); err != nil {
			return nil, err
		}
	}
	if in.rules, err = newRules(im); err != nil {
		return nil, err
	}
	in.rules.spell(m.Spellings)
	in.schema, err = snapshot.UnmarshalSchema(m.Descriptor)
	return in, err
}

// At returns the input with a timestamp for the lines that have none, unless it has one already.
func (in *Input) At(timestamp int64) *Input {
	stamped := *in
	if in.Timestamp < 0 {
		stamped.Timestamp = timestamp
	}
	return &stamped
}

// Like returns the input with families that keep cells as those of an existing table do.
func (in *Input) Like(table *snapshot.Schema) *Input {
	like := *in
	like.schema = in.schema.Clone()
	for _, f := range like.schema.Families {
		other := table.Family(f.Name)
		if other == nil {
			continue
		}
		for _, name := range []string{snapshot.AttrTTL, snapshot.AttrMinVersions} {
			if value, ok := other.Attributes[name]; ok {
				f.Attributes[name] = value
			}
		}
		if in.rules.MaxVersions == 0 {
			f.Attributes[snapshot.AttrVersions] = cmp.Or(other.Attributes[snapshot.AttrVersions], "1")
		}
	}
	like.Descriptor = like.schema.Marshal()
	return &like
}

func (in *Input) settings() map[string]snapshot.Settings {
	all := map[string]snapshot.Settings{}
	for _, f := range in.schema.Families {
		all[f.Name], _ = f.Settings() // the job refuses a schema that is not sound
	}
	return all
}

// Schema implements job.Input.
func (in *Input) Schema() *snapshot.Schema { return in.schema }

// Dirs implements job.Input.
func (in *Input) Dirs() []storage.Path { return in.dirs }

// FileDirs returns the directories that hold the files.
func (in *Input) FileDirs() (dirs []storage.Path) {
	for _, f := range in.Files {
		dirs = append(dirs, f.path.Parent())
	}
	return slices.CompactFunc(dirs, func(a, b storage.Path) bool { return a.Name == b.Name })
}

// Table implements job.Input.
func (in *Input) Table() *source.Table { return nil }

// Scan implements job.Input. Of the options it heeds Start, Stop, AsOf, Raw and History.
func (in *Input) Scan(ctx context.Context, options source.ScanOptions) transform.Cursor {
	cursor, _ := in.scan(ctx, options)
	return cursor
}

func (in *Input) scan(ctx context.Context, options source.ScanOptions) (transform.Cursor, *records) {
	if !in.Cells {
		c := in.newRowCursor(in.newRecords(ctx, options))
		return c, &c.records
	}
	open := func() *cellCursor {
		return &cellCursor{records: in.newRecords(ctx, options), raw: options.Raw, history: options.History, families: in.settings()}
	}
	c := open()
	c.again = open
	return c, &c.records
}

func (in *Input) startOf(file int64) position {
	return position{file, in.Files[file].Start, in.Files[file].StartLines}
}

// Place names the line that a cursor's Origin stands for.
func (m *Manifest) Place(o []byte) string {
	if len(o) != len(origin{}) {
		return "a line"
	}
	line := (*origin)(o).line()
	f := &m.Files[max(sort.Search(len(m.Files), func(i int) bool { return m.Files[i].Base >= line })-1, 0)]
	return fmt.Sprintf("%s %s %d", f, f.unit(), line-f.Base)
}

// Unit returns what Lines counts: lines, or the rows or records of a Format.
func (m *Manifest) Unit() string { return m.Files[0].unit() }
