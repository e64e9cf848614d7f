package hbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/pb"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

// A State says whether a table is served.
type State string

// The states of a table, by their names in pb.TableState.
const (
	Enabled   State = "ENABLED"
	Disabled  State = "DISABLED"
	Disabling State = "DISABLING"
	Enabling  State = "ENABLING"
)

// Tables returns the names of the users' tables, sorted.
func (c *Client) Tables(ctx context.Context) ([]snapshot.TableName, error) {
	var out pb.GetTableNamesResponse
	err := c.callMaster(ctx, "GetTableNames", nil, &out)
	names, err := convertReply(err, out.TableNames, snapshot.TableNameFromProto)
	slices.SortFunc(names, func(a, b snapshot.TableName) int { return strings.Compare(a.String(), b.String()) })
	return names, failed(err, "list the tables")
}

// CheckNamespace returns ErrNoNamespace unless the namespace exists.
func (c *Client) CheckNamespace(ctx context.Context, namespace string) error {
	err := c.callMaster(ctx, "GetNamespaceDescriptor", &pb.GetNamespaceDescriptorRequest{NamespaceName: &namespace}, nil)
	if errors.Is(err, ErrNoNamespace) {
		return fault.Newf(ErrNoNamespace, "namespace %s does not exist; check the name, or create it with `hshift migrate --create-namespace`", namespace)
	}
	if errors.Is(err, ErrDenied) { // only its administrators may ask, and what follows fails by itself
		return nil
	}
	return failed(err, "look up namespace %s", namespace)
}

// CreateNamespace creates one with no settings.
func (c *Client) CreateNamespace(ctx context.Context, namespace string) error {
	in := &pb.CreateNamespaceRequest{NamespaceDescriptor: &pb.NamespaceDescriptor{Name: []byte(namespace)}, NonceGroup: &c.nonceGroup, Nonce: new(newNonce())}
	return failed(c.runProcedure(ctx, "CreateNamespace", in), "create namespace %s", namespace)
}

// Schema returns a table's schema, or ErrNoTable.
func (c *Client) Schema(ctx context.Context, table snapshot.TableName) (*snapshot.Schema, error) {
	var out pb.GetTableDescriptorsResponse
	err := c.callMaster(ctx, "GetTableDescriptors", &pb.GetTableDescriptorsRequest{TableNames: []*pb.TableName{table.Proto()}, IncludeSysTables: new(true)}, &out)
	schemas, err := convertReply(err, out.TableSchema, snapshot.UnmarshalSchema)
	switch {
	case len(schemas) > 0:
		return schemas[0], nil
	case err != nil && !errors.Is(err, ErrNoTable):
		return nil, failed(err, "look up table %s", table)
	}
	if err := c.CheckNamespace(ctx, table.Namespace); errors.Is(err, ErrNoNamespace) {
		return nil, fault.Newf(ErrNoTable, "%w", err)
	}
	return nil, fault.Newf(ErrNoTable, "table %s does not exist; 'hshift table list' shows those that do", table)
}

// Exists reports whether a table exists.
func (c *Client) Exists(ctx context.Context, table snapshot.TableName) (bool, error) {
	_, err := c.Schema(ctx, table)
	if errors.Is(err, ErrNoTable) {
		return false, nil
	}
	return err == nil, err
}

// State returns a table's state, or ErrNoTable.
func (c *Client) State(ctx context.Context, table snapshot.TableName) (_ State, err error) {
	if _, err := c.Schema(ctx, table); err != nil && !errors.Is(err, ErrDenied) {
		return "", err
	}
	out := &pb.GetTableStateResponse{TableState: &pb.TableState{}}
	if c.AtLeast(2, 0) {
		err = c.callMaster(ctx, "GetTableState", &pb.GetTableStateRequest{TableName: table.Proto()}, out)
	} else {
		err = c.retry(ctx, func() error { return c.readZNode(ctx, "table/"+table.String(), out.TableState) })
	}
	name, known := pb.TableState_State_name[int32(out.TableState.GetState())]
	if err == nil && !known {
		err = badReply(fmt.Errorf("table state %d is unknown", out.TableState.GetState()))
	}
	if err != nil {
		return "", failed(err, "look up table %s", table)
	}
	return State(name), nil
}

// CheckEnabled returns ErrNoTable or ErrDisabled unless a table is served, or
// about to be.
func (c *Client) CheckEnabled(ctx context.Context, table snapshot.TableName) error {
	state, err := c.State(ctx, table)
	if state == Disabled || state == Disabling {
		return fault.Newf(ErrDisabled, "table %s is disabled; 'hshift table enable' enables it", table)
	}
	return err
}

// RefuseSystem guards HBase's own tables. The master would drop hbase:namespace if asked, though it needs that table.
func RefuseSystem(table snapshot.TableName) error {
	if table.Namespace == "hbase" {
		return fault.Newf(fault.ErrUsage, "table %s is in HBase's own namespace, whose tables hshift does not make, change or remove; use the HBase shell", table)
	}
	return nil
}

// CreateTable creates a table whose regions begin at the splits, which must be
// ascending, and returns when they are served. It may fail with ErrTableExists or
// ErrNoNamespace.
func (c *Client) CreateTable(ctx context.Context, schema *snapshot.Schema, splits [][]byte) error {
	if err := RefuseSystem(schema.Name); err != nil {
		return err
	}
	schema = schema.Clone()
	for i, f := range schema.Families {
		// HBase 1 has no default for it.
		attributes := map[string]string{snapshot.AttrVersions: "1"}
		maps.Copy(attributes, f.Attributes)
		schema.Families[i].Attributes = attributes
	}
	err := c.CheckNamespace(ctx, schema.Name.Namespace)
	if !errors.Is(err, ErrNoNamespace) { // a user may create tables and yet not see the namespace
		err = c.runProcedure(ctx, "CreateTable", &pb.CreateTableRequest{TableSchema: schema.Marshal(), SplitKeys: splits, NonceGroup: &c.nonceGroup, Nonce: new(newNonce())})
	}
	return failed(c.noteCreated(schema.Name, err), "create table %s", schema.Name)
}

// ModifyTable replaces a table's schema, and returns when its regions have the
// new one. The cells of a family that it lacks are deleted.
func (c *Client) ModifyTable(ctx context.Context, schema *snapshot.Schema) error {
	err := cmp.Or(RefuseSystem(schema.Name), c.needVersion2())
	if err == nil {
		in := &pb.ModifyTableRequest{TableName: schema.Name.Proto(), TableSchema: schema.Marshal(), NonceGroup: &c.nonceGroup, Nonce: new(newNonce())}
		err = c.runProcedure(ctx, "ModifyTable", in)
	}
	return failed(err, "alter table %s", schema.Name)
}

// Annotate sets an attribute of a table that only clients read. The regions stay open, where HBase allows that.
func (c *Client) Annotate(ctx context.Context, table snapshot.TableName, name, value string) error {
	schema, err := c.Schema(ctx, table)
	if err != nil {
		return err
	}
	schema.Attributes[name] = value
	// HBase compares coprocessors by identity, and so takes any to have changed.
	reopen := slices.ContainsFunc(slices.Collect(maps.Keys(schema.Attributes)), snapshot.CoprocessorKey.MatchString)
	in := &pb.ModifyTableRequest{
		TableName: table.Proto(), TableSchema: schema.Marshal(), NonceGroup: &c.nonceGroup, Nonce: new(newNonce()), ReopenRegions: &reopen,
	}
	return failed(c.runProcedure(ctx, "ModifyTable", in), "alter table %s", table)
}

// EnableTable enables a table, unless it is enabled.
func (c *Client) EnableTable(ctx context.Context, table snapshot.TableName) error {
	return c.setState(ctx, table, Enabled, "EnableTable", "enable")
}

// DisableTable disables a table, unless it is disabled.
func (c *Client) DisableTable(ctx context.Context, table snapshot.TableName) error {
	if err := RefuseSystem(table); err != nil {
		return err
	}
	return c.setState(ctx, table, Disabled, "DisableTable", "disable")
}

func (c *Client) setState(ctx context.Context, table snapshot.TableName, want State, method, verb string) error {
	if state, err := c.State(ctx, table); err != nil || state == want {
		return err
	}
	return c.changeTable(ctx, table, method, verb)
}

// changeTable runs a procedure whose only argument is a table.
func (c *Client) changeTable(ctx context.Context, table snapshot.TableName, method, verb string) error {
	in := &pb.DeleteTableRequest{TableName: table.Proto(), NonceGroup: &c.nonceGroup, Nonce: new(newNonce())}
	return failed(c.runProcedure(ctx, method, in), "%s table %s", verb, table)
}

// TruncateTable disables a table if need be, deletes all its cells, and leaves it
// enabled: with the regions that it had if keepSplits is set, else with one.
func (c *Client) TruncateTable(ctx context.Context, table snapshot.TableName, keepSplits bool) error {
	if err := c.needVersion2(); err != nil {
		return failed(err, "truncate table %s", table)
	}
	if err := c.DisableTable(ctx, table); err != nil {
		return err
	}
	in := &pb.TruncateTableRequest{TableName: table.Proto(), PreserveSplits: &keepSplits, NonceGroup: &c.nonceGroup, Nonce: new(newNonce())}
	return failed(c.runProcedure(ctx, "truncateTable", in), "truncate table %s", table)
}

// DropTable disables a table if need be, and deletes it.
func (c *Client) DropTable(ctx context.Context, table snapshot.TableName) error {
	if err := c.DisableTable(ctx, table); err != nil {
		return err
	}
	return c.changeTable(ctx, table, "DeleteTable", "drop")
}
