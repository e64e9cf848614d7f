package parquet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

const maxDepth = 100

// A node is a field of a file's schema, at any depth.
type node struct {
	*format.SchemaElement
	path     string
	children []*node
	// defined and repeats are the levels at which it is present, and at which it repeats.
	defined, repeats byte
	// index and end span its leaves among those of the file.
	index, end int
	kind       kind // of a leaf
}

func (n *node) isLeaf() bool { return len(n.children) == 0 }

func (n *node) isRepeated() bool { return n.RepetitionType.V == format.Repeated }

// isFlat reports whether a field of the row has one plain value.
func (n *node) isFlat() bool { return len(n.children)+int(n.repeats) == 0 }

// is reports whether the node has an annotation, in its present form or the older one.
func is[T format.LogicalTypeValue](n *node, older ...deprecated.ConvertedType) bool {
	_, found := n.LogicalType.Value.(T)
	return found || n.ConvertedType.Valid && slices.Contains(older, n.ConvertedType.V)
}

func (f *file) readSchema() error {
	if len(f.meta.Schema) < 2 {
		return errors.New("it has no column")
	}
	root := &node{SchemaElement: &f.meta.Schema[0]}
	rest, err := f.readChildren(root, f.meta.Schema[1:], 0)
	if f.fields = root.children; err == nil && len(rest) > 0 {
		err = errors.New("its schema has fields that belong nowhere")
	}
	return err
}

// readChildren takes a group's fields from the start of the list, and returns the rest.
func (f *file) readChildren(group *node, list []format.SchemaElement, depth int) (_ []format.SchemaElement, err error) {
	if depth > maxDepth {
		return nil, unsupported("has fields that are nested more than %d deep", maxDepth)
	}
	for range group.NumChildren.V {
		if len(list) == 0 {
			return nil, errors.New("its schema is not complete")
		}
		n := &node{SchemaElement: &list[0], path: list[0].Name, defined: group.defined, repeats: group.repeats, index: len(f.leaves)}
		if list = list[1:]; depth > 0 {
			n.path = group.path + "." + n.Name
		}
		if n.RepetitionType.V != format.Required {
			n.defined++
		}
		if n.isRepeated() {
			n.repeats++
		}
		switch {
		case n.NumChildren.V > 0:
			list, err = f.readChildren(n, list, depth+1)
		case !n.Type.Valid:
			err = fmt.Errorf("field %q has no type", n.path)
		default:
			n.kind, err = kindOf(n)
			f.leaves = append(f.leaves, n)
		}
		if err != nil {
			return nil, err
		}
		n.end, group.children = len(f.leaves), append(group.children, n)
	}
	return list, nil
}
