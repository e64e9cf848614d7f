package hbase_test

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hshift/hshift/internal/hbase"
	tables "github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// served returns the address of a table on the cluster of all tests.
func served(table string) string { return "hbase://" + live.ZooKeeper + "/" + table }

// rpcProxy starts a proxy, and returns it with the address of a table behind it.
func rpcProxy(t *testing.T, table string) (*cluster.Proxy, string) {
	t.Helper()
	proxy, err := live.StartProxy()
	succeed(t, err)
	t.Cleanup(proxy.Stop)
	return proxy, "hbase://" + proxy.ZooKeeper + "/" + table
}

// rpcClient connects with no configuration.
func rpcClient(t *testing.T, location string) (*hbase.Client, tables.TableName) {
	t.Helper()
	url, err := hbase.ParseURL(location)
	succeed(t, err)
	client, err := hbase.Connect(t.Context(), url.Cluster, siteWith(t, nil))
	succeed(t, err)
	t.Cleanup(client.Close)
	return client, url.Table
}

// siteWith returns a configuration directory that has only the given properties.
func siteWith(t *testing.T, properties cluster.Properties) string {
	t.Helper()
	dir := t.TempDir()
	succeed(t, cluster.WriteConf(dir, map[string]cluster.Properties{"hbase-site.xml": properties}))
	return dir
}

// failsWith demands an exit code, and one line on stderr that has the words and nothing of Java.
func failsWith(t *testing.T, cmd *exec.Cmd, code int, words ...string) {
	t.Helper()
	r := harness.Run(t, cmd)
	missing := slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(r.Stderr, word) })
	if r.Code != code || missing || r.Stdout != "" || strings.Count(r.Stderr, "\n") != 1 || strings.Contains(r.Stderr, "org.apache.hadoop.hbase.D") {
		t.Errorf("hshift %.200q: exit code %d, want %d and one line with %q:\n%s%s", cmd.Args[1:], r.Code, code, words, r.Stdout, r.Stderr)
	}
}

func startKeys(regions []hbase.Region) (keys []string) {
	for _, r := range regions[1:] {
		keys = append(keys, string(r.Start))
	}
	return keys
}

func TestRPCRegions(t *testing.T) {
	sh := shell(t)
	name := create(t, cluster.Schema{Families: []string{"a"}, Settings: "REGION_REPLICATION=2", Splits: []string{"\x00,", "m"}})
	client, table := rpcClient(t, served(name))
	ctx := t.Context()
	sh.Mutate(name, cluster.Cell{Row: "n", Column: "a:q", Timestamp: 1}, cluster.Cell{Row: "z", Column: "a:q", Timestamp: 1})
	before, err := client.Regions(ctx, table)
	succeed(t, err)
	for range 2 {
		succeed(t, client.Split(ctx, table, []byte("t"))) // leaves a parent in hbase:meta
	}
	regions, err := client.Regions(ctx, table)
	if want := []string{"\x00,", "m", "t"}; err != nil || !slices.Equal(startKeys(regions), want) || !slices.Equal(sh.Splits(name), want) {
		t.Fatalf("the regions are %v, %v; HBase has the splits %q", regions, err, sh.Splits(name))
	}
	if _, err := client.StoreFiles(ctx, before[2]); !errors.Is(err, hbase.ErrRegionGone) {
		t.Errorf("the parent's files: %v", err)
	}
	if err := client.Split(ctx, table, []byte("x")); err == nil || errors.Is(err, hbase.ErrUncertain) {
		t.Errorf("splitting a region with references: %v", err)
	}

	sh.Mutate(name, cluster.Cell{Row: "b", Column: "a:q", Timestamp: 1}, cluster.Cell{Row: "c", Column: "a:q", Timestamp: 1})
	harness.Await(t, time.Minute, "the region's server has reported both writes", func() bool {
		loads, err := client.RegionLoads(ctx, table)
		succeed(t, err)
		load := loads[regions[1].EncodedName()]
		return load.Writes == 2 && load.Server == regions[1].Server
	})
	succeed(t, client.Flush(ctx, table))
	files, err := client.StoreFiles(ctx, regions[1])
	if want := sh.StoreFiles(name)[0]; err != nil || len(files) != 1 || want.Region != 1 || path.Base(files[0]) != want.Name {
		t.Errorf("the files are %q, %v; want %v", files, err, want)
	}
	if root, err := client.RootDir(ctx); err != nil || root != live.Root() || !strings.HasPrefix(client.Version(), "2.6.") {
		t.Errorf("the root of HBase %s is %s, %v", client.Version(), root, err)
	}
}

func TestRPCChangesAreMadeOnce(t *testing.T) {
	sh := shell(t)
	table := cluster.Unique("t")
	proxy, url := rpcProxy(t, table)
	lose := func(method string) { proxy.InjectAt(method, 1, cluster.Fault{DropReply: true}) }
	calls := func(method string, want int) {
		t.Helper()
		if got := proxy.Count(method); got != want {
			t.Errorf("%s was called %d times, want %d", method, got, want)
		}
	}

	lose("CreateTable") // without its nonce, the second request would find the table there
	hshift(t, "table", "create", url, "--family", "a VERSIONS=9")
	dropLater(t, table)
	calls("CreateTable", 2)
	lose("Snapshot")
	hshift(t, "snapshot", "create", url, table)
	calls("Snapshot", 2)
	lose("DeleteSnapshot")
	failsWith(t, command(t, "snapshot", "delete", "hbase://"+proxy.ZooKeeper, table, "--yes"), 1, "may have been carried out")
	calls("DeleteSnapshot", 1)

	lose("Multi")
	hshift(t, "put", url, "r", "a:fixed", "v", "--timestamp", "5")
	calls("Multi", 2)
	lose("Multi")
	failsWith(t, command(t, "put", url, "r", "a:lost", "v"), 1, "may have been carried out")
	calls("Multi", 1)
	proxy.InjectAt("Multi", 1, cluster.Fault{Exception: "org.apache.hadoop.hbase.CallQueueTooBigException"})
	hshift(t, "put", url, "r", "a:refused", "v")
	calls("Multi", 2)
	proxy.InjectAt("Multi", 1, cluster.Fault{Stall: true})
	failsWith(t, command(t, "put", url, "r", "a:stalled", "v", "--conf", siteWith(t, cluster.Properties{"hbase.rpc.timeout": "2000"})), 1, "no reply within 2s", "may have been")
	if got := sh.Scan(table, cluster.Query{Versions: cluster.AllVersions}); strings.Count(got, "\n") != 4 {
		t.Errorf("want one version of each of four columns:\n%s", got)
	}
}

func TestRPCBulkLoadIsNotSentAgain(t *testing.T) {
	sh := shell(t)
	name := create(t, cluster.Schema{Families: []string{"a"}})
	dir := hdfsDir(t)
	sh.WriteFiles(name, dir.String(), cluster.Cell{Row: "r", Column: "a:q", Timestamp: 1, Value: "v"})
	proxy, url := rpcProxy(t, name)
	client, table := rpcClient(t, url)
	ctx := t.Context()
	entries, err := dir.Join("a").List(ctx)
	succeed(t, err)
	regions, err := client.Regions(ctx, table)
	succeed(t, err)
	token, err := client.PrepareBulkLoad(ctx, table)
	succeed(t, err)

	sh.Move(name, "r") // so the first call is refused, and the second is carried out
	proxy.InjectAt("BulkLoadHFile", 2, cluster.Fault{DropReply: true})
	_, err = client.BulkLoad(ctx, regions[0], token, []hbase.BulkFile{{Family: "a", Path: dir.Join("a", entries[0].Name).String()}}, true)
	if !errors.Is(err, hbase.ErrUncertain) || len(sh.StoreFiles(name)) != 1 {
		t.Errorf("%v; the table has %v", err, sh.StoreFiles(name))
	}
	succeed(t, client.CleanupBulkLoad(ctx, table, token))
	if left, _ := locate(t, live.ConfDir(), token).Parent().List(ctx); strings.Contains(fmt.Sprint(left), path.Base(token)) {
		t.Errorf("%s is still there", token)
	}
}

func TestRPCRetriesAreBounded(t *testing.T) {
	table := create(t, cluster.Schema{Families: []string{"a"}})
	proxy, url := rpcProxy(t, table)
	impatient := siteWith(t, cluster.Properties{"hbase.client.operation.timeout": "500"})
	for class, want := range map[string]string{
		"org.apache.hadoop.hbase.NotServingRegionException":      "not online; gave up after 500ms",
		"org.apache.hadoop.hbase.security.AccessDeniedException": "HADOOP_USER_NAME",
		"java.io.IOException": "IOException: injected;",
	} {
		proxy.Inject(func(call cluster.Call) (fault cluster.Fault) {
			if call.Method == "Scan" && call.User == "ada" {
				fault.Exception = class
			}
			return fault
		})
		cmd := command(t, "get", url, "r", "--source-conf", impatient)
		cmd.Env = append(cmd.Env, "HADOOP_USER_NAME=ada")
		failsWith(t, cmd, 1, table, want)
	}
}

func TestRPCFindsTheCluster(t *testing.T) {
	table := create(t, cluster.Schema{Families: []string{"a"}})
	shell(t).Mutate(table, cluster.Cell{Row: "r", Column: "a:q", Timestamp: 1, Value: "v"})
	dead, err := cluster.FreeAddresses(1)
	succeed(t, err)
	for _, args := range [][]string{
		{"hbase:///" + table},
		{"HBASE://" + dead[0] + "," + live.ZooKeeper + "/hbase/default:" + table, "--source-conf", siteWith(t, nil)},
		{"hbase:///" + table, "--source-conf", siteWith(t, cluster.Properties{"hbase.masters": dead[0] + "," + shell(t).Master()})},
	} {
		sameCells(t, args[0], scan(t, args[0], args[1:]...), "r\ta:q\t1\tPut\tv\n")
	}
}

func TestRPCSaysWhyItCannotConnect(t *testing.T) {
	shell(t)
	closed, err := cluster.FreeAddresses(1)
	succeed(t, err)
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	defer mute.Close()
	behind := func(method string, fault cluster.Fault) string {
		proxy, url := rpcProxy(t, "t")
		proxy.Inject(func(call cluster.Call) cluster.Fault { return map[string]cluster.Fault{method: fault}[call.Method] })
		return url
	}
	secured := cluster.Fault{Exception: "org.apache.hadoop.hbase.security.AccessDeniedException", Fatal: true}
	cases := map[string][]string{
		"hbase://" + closed[0] + "/t":                                {"no answer from ZooKeeper", "refused"},
		"hbase://" + mute.Addr().String() + "/t":                     {"no answer from ZooKeeper", "timed out"},
		"hbase://" + strings.TrimPrefix(live.HDFS, "hdfs://") + "/t": {"no answer from ZooKeeper"},
		served("elsewhere/t"):                                        {"no HBase under /elsewhere"},
		served("nowhere:t"):                                          {"namespace nowhere does not exist"},
		served("hbase:meta"):                                         {"use the HBase shell"},
		served("nothing"):                                            {"table nothing does not exist"},
		behind("GetClusterStatus", secured):                          {"Kerberos"},
		behind("GetClusterStatus", cluster.Fault{DropRequest: true}): {"the connection was closed", "check that the cluster is running"},
		behind("Meta", cluster.Fault{Stall: true}):                   {"do not answer"},
	}
	var group sync.WaitGroup // most of them only wait
	for url, words := range cases {
		cmd := command(t, "get", url, "r")
		group.Go(func() { failsWith(t, cmd, 1, words...) })
	}
	group.Wait()
}
