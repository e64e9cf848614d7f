// Package hbase is a small client of HBase's RPC protocol. It works with HBase 2,
// and reads from HBase 1.4.
//
// Every call has a deadline, and is tried again for as long as the class of its
// failure says that this may help and hbase.client.operation.timeout (3 minutes)
// allows. A change is never made twice: either it carries a nonce, or it fails
// with ErrUncertain once it may have reached a server. Errors are single lines
// that say what was being done.
package hbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
	"github.com/hshift/hshift/internal/hadoop/keystore"
	"github.com/hshift/hshift/internal/hbase/pb"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

// connectTimeout is how long a cluster may take to show that it is alive.
const connectTimeout = 10 * time.Second

// A Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	config
	confDir    string
	nonceGroup int64
	idle       pool
	security   atomic.Pointer[security] // nil on an open cluster
	learnt     atomic.Pointer[[]string] // more bootstrap servers, which one of those has named
	hungUp     atomic.Bool              // a server has closed a connection in place of its first reply
	created    sync.Map                 // when this client made a table, by its deniedTable

	// What the master says of its cluster.
	id, version  string
	major, minor int

	mu      sync.Mutex
	master  string                          // HOST:PORT, or empty if it must be looked up
	meta    string                          // likewise
	regions map[snapshot.TableName][]Region // sorted, with gaps but no overlaps
}

// Connect returns a client once the cluster's master and hbase:meta have
// answered, and fails within about 10 s if they do not. The configuration is
// read from confDir or, if that is empty, from where the environment says.
// A secured cluster is entered through the context's kerberos.Keyring.
func Connect(ctx context.Context, cluster Cluster, confDir string) (*Client, error) {
	conf, err := hadoopconf.Load(confDir)
	if err != nil {
		return nil, err
	}
	c := &Client{confDir: confDir, nonceGroup: newNonce(), idle: pool{conns: map[endpoint][]*conn{}}, regions: map[snapshot.TableName][]Region{}}
	if c.config, err = newConfig(cluster, conf); err != nil {
		return nil, err
	}
	if c.secured {
		if err := c.logIn(ctx, conf); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	err = c.checkAlive(ctx)
	// The address may be another name of the configured cluster, even of one that also admits
	// clients without a login, or that of a cluster in the same realm.
	if !c.secured && isSecured(conf) && (errors.Is(err, errSecured) || err == nil && c.isConfigured(ctx, conf)) {
		c.idle.close()
		if err = c.logIn(ctx, conf); err == nil {
			err = c.checkAlive(ctx)
		}
	}
	if err == context.DeadlineExceeded { //nolint:errorlint // a wrapped one names its cause
		err = errors.New("its servers do not answer; check that the cluster is running and not overloaded")
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w; check that the cluster is running", err)
	}
	if err != nil && c.tls == nil && c.hungUp.Load() {
		err = fmt.Errorf("%w; a server that takes only TLS hangs up like this unless hbase-site.xml sets %s", err, clientTLS)
	}
	if err != nil {
		c.Close()
		return nil, failed(err, "reach HBase at %s", cluster)
	}
	return c, nil
}

func (c *Client) checkAlive(ctx context.Context) (err error) {
	// A registry that has never answered is most likely a mistyped address.
	if c.master, err = c.findMaster(ctx); errors.Is(err, errNoAnswer) || errors.Is(err, keystore.ErrRefused) {
		return err
	}
	status, err := c.clusterStatus(ctx, pb.Option_HBASE_VERSION, pb.Option_CLUSTER_ID)
	if err != nil {
		return err
	}
	c.id, c.version = status.GetClusterId().GetClusterId(), oneLine(status.GetHbaseVersion().GetVersion())
	if _, err := fmt.Sscanf(c.version, "%d.%d", &c.major, &c.minor); err != nil {
		return badReply(fmt.Errorf("%q is no version", c.version))
	}
	return c.retry(ctx, func() error {
		// No table's name sorts below the hyphen, so nothing is read.
		return c.scanRegions(ctx, newScan(ScanOptions{Stop: []byte("-,,")}), 1, func(Region) bool { return false })
	})
}

func (c *Client) clusterStatus(ctx context.Context, options ...pb.Option) (*pb.ClusterStatus, error) {
	var out pb.GetClusterStatusResponse
	err := c.callMaster(ctx, "GetClusterStatus", &pb.GetClusterStatusRequest{Options: options}, &out)
	return out.ClusterStatus, err
}

// Close closes the client's connections. Close its scanners first.
func (c *Client) Close() { c.idle.close() }

// Version returns the master's release, such as 2.6.1.
func (c *Client) Version() string { return c.version }

// AtLeast reports whether the master's release is major.minor or later.
func (c *Client) AtLeast(major, minor int) bool {
	return c.major > major || c.major == major && c.minor >= minor
}

// ClusterID returns the id that tells this cluster from others, however it was addressed.
func (c *Client) ClusterID() string { return c.id }

// Patience returns how long the client waits for a region that is not served.
func (c *Client) Patience() time.Duration { return c.operationTimeout }

// User returns the user as whom the client acts.
func (c *Client) User() string {
	if s := c.security.Load(); s != nil {
		return s.login.User()
	}
	return c.user
}

// needVersion2 refuses what HBase 1 does in another way.
func (c *Client) needVersion2() error {
	if c.AtLeast(2, 0) {
		return nil
	}
	return fault.Newf(fault.ErrUnsupported, "hshift does this only on HBase 2, and the cluster runs %s; use HBase's own tools", c.version)
}

// onServer makes one attempt at a call to the master or to hbase:meta, whose
// address is kept in *cached until it fails.
func (c *Client) onServer(ctx context.Context, cached *string, find func(context.Context) (string, error), call func(server string) error) (err error) {
	c.mu.Lock()
	server := *cached
	c.mu.Unlock()
	if server == "" {
		if server, err = find(ctx); err != nil {
			return err
		}
	}
	if err = call(server); isTransient(err) {
		server = ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	*cached = server
	return err
}

// sendToMaster makes one attempt at a call to the active master.
func (c *Client) sendToMaster(ctx context.Context, req request) error {
	return c.onServer(ctx, &c.master, c.findMaster, func(server string) error { return c.send(ctx, endpoint{server, masterService}, req) })
}

func (c *Client) callMaster(ctx context.Context, method string, in, out proto.Message) error {
	return c.retry(ctx, func() error { return c.sendToMaster(ctx, request{method: method, in: in, out: out}) })
}

// newNonce is never 0, which means none. By a nonce and its group the master
// knows a request that is sent again, and answers as it did before.
func newNonce() int64 { return rand.Int64() | 1 }

// RootDir returns the URL of the cluster's root directory: hbase.rootdir if the
// configuration describes this cluster, else where the servers keep hbase:meta.
// If that has no file yet, it is flushed.
func (c *Client) RootDir(ctx context.Context) (string, error) {
	if c.rootDir != "" {
		return c.rootDir, nil
	}
	var out pb.GetStoreFileResponse
	list := func(server string) error {
		to := endpoint{server, adminService}
		if err := c.send(ctx, to, regionRequest("GetStoreFile", metaName, &out)); err != nil || len(out.StoreFile) > 0 {
			return err
		}
		return cmp.Or(c.send(ctx, to, regionRequest("FlushRegion", metaName, nil)), fault.Newf(errUnknownException, "hbase:meta has no file"))
	}
	err := c.retry(ctx, func() error { return c.onServer(ctx, &c.meta, c.findMeta, list) })
	if err == nil {
		if root, _, ok := strings.Cut(out.StoreFile[0], "/data/hbase/meta/"); ok && qualify(root, "") != "" {
			return qualify(root, ""), nil
		}
		err = fmt.Errorf("hbase:meta lies at %s", oneLine(out.StoreFile[0]))
	}
	return "", fmt.Errorf("cannot find the cluster's root directory: %w; set HBASE_CONF_DIR to a configuration with its hbase.rootdir", err)
}
