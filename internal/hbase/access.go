package hbase

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hbase/pb"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

// actionLetters are the shell's letters for the actions, by their numbers.
const actionLetters = "RWXCA"

// ErrSuperuser is HBase's refusal of a grant to a user who needs none.
var ErrSuperuser = errors.New("the user is a superuser")

// The AccessController words its refusals in several ways, which all have these parts.
var (
	deniedUser   = regexp.MustCompile(`user(?:=| ')([^'@/, ]+)`)
	deniedAction = regexp.MustCompile(`action[=:] ?\[?(READ|WRITE|EXEC|CREATE|ADMIN)`)
	deniedScope  = regexp.MustCompile(`(scope|table|tableName|namespace)[=:] ?([\w.:-]+)`)
)

// denial says which permission is missing, on what, and how to grant it.
func denial(message string) error {
	if strings.Contains(message, "revoking superusers") {
		return &exception{ErrSuperuser, message}
	}
	who, action, scope := deniedUser.FindStringSubmatch(message), deniedAction.FindStringSubmatch(message), deniedScope.FindStringSubmatch(message)
	if who == nil || action == nil {
		return &exception{ErrDenied, "access is denied (" + message + "); ask for the permission, or act as another user (kinit, or HADOOP_USER_NAME without Kerberos)"}
	}
	class, on, argument := ErrDenied, "the cluster", ""
	switch {
	case scope == nil || scope[2] == "GLOBAL":
	case scope[1] == "namespace" || scope[1] == "scope" && strings.Contains(message, "namespace="+scope[2]):
		on, argument = "namespace "+scope[2], ", '@"+scope[2]+"'"
	default:
		table := strings.TrimPrefix(scope[2], "default:")
		class, on, argument = deniedTable(table), "table "+table, ", '"+table+"'"
	}
	letter := strings.Replace(action[1][:1], "E", "X", 1)
	return &exception{class, fmt.Sprintf("user %s lacks HBase's %s permission on %s; an administrator gives it with grant '%[1]s', '%[4]s'%[5]s, naming also what the user has there already",
		who[1], action[1], on, letter, argument)}
}

// A deniedTable is an ErrDenied that names a table.
type deniedTable string

func (deniedTable) Error() string { return ErrDenied.Error() }

func (deniedTable) Unwrap() error { return ErrDenied }

// grantDelay is how long the servers get to learn through ZooKeeper that the creator of a table may use it.
const grantDelay = 15 * time.Second

// noteCreated passes on the outcome of creating a table.
func (c *Client) noteCreated(table snapshot.TableName, err error) error {
	if err == nil {
		c.created.Store(deniedTable(table.String()), time.Now())
	}
	return err
}

// awaitsGrant reports whether err denies the use of a table that c has only just created.
func (c *Client) awaitsGrant(err error) bool {
	table, _ := errors.AsType[deniedTable](err)
	at, ok := c.created.Load(table)
	return ok && time.Since(at.(time.Time)) < grantDelay
}

// A Grant is what a user, or a @group, may do to a table or to some of its columns.
type Grant struct {
	User              string
	Actions           string // of RWXCA
	Family, Qualifier string // empty for all
}

// Statement returns the shell's command that gives the grant on a table.
func (g Grant) Statement(table snapshot.TableName) string {
	var arguments []string
	for _, text := range []string{g.User, g.Actions, table.String(), g.Family, g.Qualifier} {
		if escaped := cell.Escape([]byte(text)); strings.ContainsAny(escaped, `\'`) {
			arguments = append(arguments, `"`+strings.NewReplacer(`"`, `\x22`, "#", `\x23`).Replace(escaped)+`"`)
		} else if text != "" {
			arguments = append(arguments, "'"+text+"'")
		}
	}
	return "grant " + strings.Join(arguments, ", ")
}

// Grants returns the grants on a table itself, sorted. It needs HBase 2.2, and the ADMIN permission.
func (c *Client) Grants(ctx context.Context, table snapshot.TableName) ([]Grant, error) {
	var out pb.GetUserPermissionsResponse
	err := c.callMaster(ctx, "GetUserPermissions", &pb.GetUserPermissionsRequest{Type: pb.Permission_Table.Enum(), TableName: table.Proto()}, &out)
	grants, err := convertReply(err, out.UserPermission, func(m *pb.UserPermission) (Grant, error) { return parseGrant(m), nil })
	slices.SortFunc(grants, func(a, b Grant) int { return strings.Compare(a.Statement(table), b.Statement(table)) })
	return grants, failed(err, "list the grants on %s", table)
}

// SetGrant replaces what the grant's user may do to its columns of a table, which need not exist yet. No actions revoke all.
func (c *Client) SetGrant(ctx context.Context, table snapshot.TableName, g Grant) error {
	method, permission := "Grant", &pb.TablePermission{TableName: table.Proto()}
	if g.Actions == "" {
		method, g.Actions = "Revoke", actionLetters
	}
	for _, letter := range g.Actions {
		permission.Action = append(permission.Action, pb.Permission_Action(strings.IndexRune(actionLetters, letter)))
	}
	if g.Family != "" {
		permission.Family = &g.Family
	}
	if g.Qualifier != "" {
		permission.Qualifier = &g.Qualifier
	}
	in := &pb.GrantRequest{UserPermission: &pb.UserPermission{User: &g.User, Permission: &pb.Permission{Type: pb.Permission_Table.Enum(), TablePermission: permission}}}
	return failed(c.callMaster(ctx, method, in, nil), "change what %s may do to table %s", g.User, table)
}

// IsSuperuser reports whether a user may do everything anyway. HBase tells that only by refusing to change what
// they may do, so this revokes their rights on a family that no table can have.
func (c *Client) IsSuperuser(ctx context.Context, table snapshot.TableName, user string) (bool, error) {
	err := c.SetGrant(ctx, table, Grant{User: user, Family: ".hshift"})
	if errors.Is(err, ErrSuperuser) {
		return true, nil
	}
	return false, err
}

func parseGrant(m *pb.UserPermission) Grant {
	permission := m.Permission.GetTablePermission()
	g := Grant{User: m.GetUser(), Family: permission.GetFamily(), Qualifier: permission.GetQualifier()}
	for i, letter := range actionLetters {
		if slices.Contains(permission.GetAction(), pb.Permission_Action(i)) {
			g.Actions += string(letter)
		}
	}
	return g
}

// Guards say what a cluster enforces.
type Guards struct{ Grants, Labels bool }

// Guards asks the master what the cluster enforces.
func (c *Client) Guards(ctx context.Context) (Guards, error) {
	var out pb.SecurityCapabilitiesResponse
	err := c.callMaster(ctx, "getSecurityCapabilities", nil, &out)
	guards := Guards{
		Grants: slices.Contains(out.Capabilities, pb.SecurityCapabilitiesResponse_AUTHORIZATION),
		Labels: slices.Contains(out.Capabilities, pb.SecurityCapabilitiesResponse_CELL_VISIBILITY),
	}
	return guards, failed(err, "ask what the cluster enforces")
}

// CheckReadsAll fails unless the user may read the whole table. To one who may
// read some columns, a scan shows those and says nothing of the rest. It needs HBase 2.2.
func (c *Client) CheckReadsAll(ctx context.Context, table snapshot.TableName) error {
	read := &pb.TablePermission{TableName: table.Proto(), Action: []pb.Permission_Action{pb.Permission_READ}}
	in := &pb.HasUserPermissionsRequest{Permission: []*pb.Permission{{Type: pb.Permission_Table.Enum(), TablePermission: read}}}
	var out pb.HasUserPermissionsResponse
	err := c.callMaster(ctx, "HasUserPermissions", in, &out)
	if err == nil && !slices.Equal(out.HasUserPermission, []bool{true}) {
		err = denial(fmt.Sprintf("user=%s, table=%s, action=READ", c.User(), table))
	}
	return failed(err, "read all of %s", table)
}
