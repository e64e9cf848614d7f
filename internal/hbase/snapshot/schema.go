package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hshift/hshift/internal/hbase/pb"
	"github.com/hshift/hshift/internal/storage"
)

// A Schema describes a table. Keys and values of its maps may be binary, so
// store it with Marshal, never as JSON.
type Schema struct {
	Name          TableName
	Attributes    map[string]string
	Configuration map[string]string
	Families      []Family // sorted by name
}

// A Family describes a column family. Its name and maps may be binary.
type Family struct {
	Name          string
	Attributes    map[string]string
	Configuration map[string]string
}

// AttrReadOnly is the key of Schema.Attributes that makes a table refuse puts and deletes, but not bulk loads.
const AttrReadOnly = "READONLY"

// AttrRoute tells applications which table has the rows since a cut-over. It is of one table alone, and never copied.
const AttrRoute = "hshift.route"

// ReadOnly reports whether AttrReadOnly is set.
func (s *Schema) ReadOnly() bool { return strings.EqualFold(s.Attributes[AttrReadOnly], "true") }

// Family returns the family of that name, or nil.
func (s *Schema) Family(name string) *Family {
	i := slices.IndexFunc(s.Families, func(f Family) bool { return f.Name == name })
	if i < 0 {
		return nil
	}
	return &s.Families[i]
}

// Clone returns a copy that shares nothing with s. None of its maps is nil.
func (s *Schema) Clone() *Schema {
	clone := func(m map[string]string) map[string]string { return maps.Collect(maps.All(m)) }
	c := &Schema{s.Name, clone(s.Attributes), clone(s.Configuration), nil}
	for _, f := range s.Families {
		c.Families = append(c.Families, Family{f.Name, clone(f.Attributes), clone(f.Configuration)})
	}
	return c
}

// Check refuses a schema with which HBase would not create a table.
func (s *Schema) Check() error {
	if err := s.Name.check(); err != nil {
		return fmt.Errorf("bad table name %q: %w", s.Name, err)
	}
	if len(s.Families) == 0 {
		return fmt.Errorf("table %s has no column family", s.Name)
	}
	for i, f := range s.Families {
		if s.Family(f.Name) != &s.Families[i] {
			return fmt.Errorf("table %s has family %s twice", s.Name, f)
		}
		if err := f.check(); err != nil {
			return err
		}
	}
	return nil
}

// Marshal returns HBase's TableSchema message. Equal schemas give equal bytes.
func (s *Schema) Marshal() []byte { return pb.Marshal(s.proto()) }

func (s *Schema) proto() *pb.TableSchema {
	m := &pb.TableSchema{TableName: s.Name.Proto(), Attributes: sortedPairs(s.Attributes), Configuration: sortedPairs(s.Configuration)}
	for _, f := range slices.SortedFunc(slices.Values(s.Families), compareFamilies) {
		family := &pb.ColumnFamilySchema{Name: &f.Name, Attributes: sortedPairs(f.Attributes), Configuration: sortedPairs(f.Configuration)}
		m.ColumnFamilies = append(m.ColumnFamilies, family)
	}
	return m
}

// MarshalFile returns the schema as HBase keeps it in a file: PBUF and the message.
func (s *Schema) MarshalFile() []byte {
	return append([]byte(magic), s.Marshal()...)
}

// UnmarshalSchema is the inverse of Marshal. None of the result's maps is nil.
func UnmarshalSchema(data []byte) (*Schema, error) {
	return pb.Decode(data, parseSchema)
}

// ReadSchema reads a file that holds what MarshalFile returns.
func ReadSchema(ctx context.Context, p storage.Path) (*Schema, error) {
	return readFile(ctx, p, func(data []byte) (*Schema, error) { return decodeMagic(data, parseSchema) })
}

func parseSchema(m *pb.TableSchema) (*Schema, error) {
	name, err := TableNameFromProto(m.TableName)
	if err != nil {
		return nil, err
	}
	s := &Schema{Name: name, Attributes: parsePairs(m.Attributes), Configuration: parsePairs(m.Configuration)}
	for _, f := range m.ColumnFamilies {
		if f.Name == nil {
			return nil, corrupt("a family's name is missing")
		}
		s.Families = append(s.Families, Family{*f.Name, parsePairs(f.Attributes), parsePairs(f.Configuration)})
	}
	slices.SortFunc(s.Families, compareFamilies)
	for i := 1; i < len(s.Families); i++ {
		if s.Families[i].Name == s.Families[i-1].Name {
			return nil, corrupt("family %s is there twice", s.Families[i])
		}
	}
	return s, nil
}

func compareFamilies(a, b Family) int { return strings.Compare(a.Name, b.Name) }

func parsePairs(pairs []*pb.NameStringPair) map[string]string {
	values := map[string]string{}
	for _, pair := range pairs {
		values[pair.GetName()] = pair.GetValue()
	}
	return values
}

func sortedPairs(values map[string]string) (pairs []*pb.NameStringPair) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, &pb.NameStringPair{Name: &key, Value: new(values[key])})
	}
	return pairs
}
