//go:build linux

package hdfs_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/storage/storagetest"
	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func TestFiles(t *testing.T) {
	harness.Slow(t)
	// With that timeout, DataNodes drop a pipeline that is quiet for some seconds.
	settings := cluster.Properties{"dfs.ls.limit": "3", "dfs.client.socket-timeout": "15000"}
	maps.Copy(settings, encryptedWire)
	s := start(t, cluster.Layout{DataNodes: 5, HDFS: settings})
	finishLongLife := s.beginLongLife(t)
	s.run(t, "conformance", func(t *testing.T) { storagetest.Conformance(t, s.dir(t, nil)) })
	s.run(t, "checksums of other kinds", s.otherChecksums)
	s.run(t, "placement", s.placement)
	s.run(t, "storage policies", s.storagePolicies)
	s.run(t, "default ACLs", s.defaultACLs)
	s.run(t, "a paused writer", s.pausedWriter)
	s.run(t, "viewfs", s.viewFS)
	s.run(t, "erasure coding", s.erasureCoding)
	s.run(t, "an expired wire key", finishLongLife)
}

// readsAnywhere holds reads of any size and place against the bytes.
func readsAnywhere(t *testing.T, p storage.Path, data []byte) {
	t.Helper()
	storagetest.Expect(t, p, data)
	f, err := p.Open(t.Context())
	succeed(t, err)
	defer f.Close()
	r, off := rand.New(rand.NewPCG(1, uint64(len(data)))), 0
	for range 40 {
		if off >= len(data) || r.IntN(2) == 0 {
			off = r.IntN(len(data))
		}
		got := make([]byte, 1+r.IntN(1<<r.IntN(22)))
		n, err := f.ReadAt(got, int64(off))
		if err != nil && !errors.Is(err, io.EOF) || !bytes.Equal(got[:n], data[off:min(len(data), off+len(got))]) {
			t.Fatalf("%s: %d bytes at %d differ (%v)", p, len(got), off, err)
		}
		off += n
	}
}

func (s site) otherChecksums(t *testing.T) {
	for _, options := range [][]string{{"-Ddfs.checksum.type=CRC32"}, {"-Ddfs.checksum.type=NULL"}, {"-Ddfs.bytes-per-checksum=4096"}} {
		p, data := s.dir(t, nil).Join("file"), random(2<<20+100)
		s.javaWrites(t, p, data, options...)
		readsAnywhere(t, p, data)
	}
}

func (s site) placement(t *testing.T) {
	client, data := s.client(t, nil), random(6<<20+5)
	p, err := client.Path(s.dir(t, nil).Join("file").String())
	succeed(t, err)
	writePlaced(t, p, storage.Placement{Hosts: s.Hosts[3:4], Replication: 2}, data)
	want := map[string]int64{}
	harness.Await(t, 2*time.Minute, "all replicas are reported", func() bool {
		return !slices.ContainsFunc(s.blocks(t, p), func(b block) bool { return len(b.nodes) < 2 })
	})
	for i, b := range s.blocks(t, p) {
		if len(b.nodes) != 2 || !slices.Contains(b.nodes, 3) {
			t.Errorf("block %d lies on the nodes %v", i, b.nodes)
		}
		for _, node := range b.nodes {
			want[s.Hosts[node]] += int64(min(1<<20, len(data)-i<<20))
		}
	}
	if got, err := client.BytesByHost(t.Context(), p); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the hosts hold %v (%v), and by fsck %v", got, err, want)
	}
	// A host without a DataNode is passed over.
	writePlaced(t, p.Parent().Join("other"), storage.Placement{Hosts: []string{"127.0.0.99"}}, data)
}

func (s site) storagePolicies(t *testing.T) {
	dir := s.dir(t, nil)
	s.Tools.Run(t, cluster.FsShell, "-mkdir", "-p", dir.Join("fast").Name)
	s.Tools.Run(t, cluster.PolicyAdmin, "-setStoragePolicy", "-path", dir.Join("fast").Name, "-policy", "ALL_SSD")
	for _, c := range []struct {
		name, policy string
		ssds         int
	}{{"plain", "", 0}, {"fast/inherits", "NONE", 3}, {"one", "one_ssd", 1}, {"fast/hot", "HOT", 0}, {"unknown", "NO_SUCH", 0}} {
		data := random(1000)
		writePlaced(t, dir.Join(c.name), storage.Placement{Policy: c.policy}, data)
		var files []string
		for node := range s.Hosts {
			files = append(files, s.replicas(node, data)...)
		}
		if ssds := strings.Count(strings.Join(files, " "), "/ssd/"); len(files) != 3 || ssds != c.ssds {
			t.Errorf("%s: %d of %d replicas lie on SSD, want %d", c.name, ssds, len(files), c.ssds)
		}
	}
}

// defaultACLs wants what hshift makes to have the permissions of what Hadoop makes.
func (s site) defaultACLs(t *testing.T) {
	dir := s.dir(t, nil)
	s.Tools.Run(t, cluster.FsShell, "-mkdir", "-p", dir.Join("acl").Name)
	s.Tools.Run(t, cluster.FsShell, "-chmod", "777", dir.Name)
	s.Tools.Run(t, cluster.FsShell, "-setfacl", "-m", "default:user:hbase:rwx", dir.Join("acl").Name)
	acl := func(p storage.Path) string {
		_, entries, _ := strings.Cut(s.Tools.Run(t, cluster.FsShell, "-getfacl", p.Name), "\n")
		return entries
	}
	for _, parent := range []storage.Path{dir, dir.Join("acl")} {
		ours, theirs := parent.Join("ours", "below", "file"), parent.Join("theirs", "below", "file")
		succeed(t, ours.WriteFile(t.Context(), nil))
		s.javaWrites(t, theirs, nil)
		for ; ours != parent; ours, theirs = ours.Parent(), theirs.Parent() {
			if got, want := acl(ours), acl(theirs); got != want {
				t.Errorf("%s has\n%s\nwant\n%s", ours, got, want)
			}
		}
	}
	const umask = "fs.permissions.umask-mode"
	for i, value := range []string{"077", "u=rwx,g=rx,o=", "a=rwx,o-w"} {
		ours, theirs := s.path(t, cluster.Properties{umask: value}, dir.Join(fmt.Sprint("ours", i)).Name), dir.Join(fmt.Sprint("theirs", i))
		succeed(t, ours.WriteFile(t.Context(), nil))
		if s.javaWrites(t, theirs, nil, "-D"+umask+"="+value); acl(ours) != acl(theirs) {
			t.Errorf("under the umask %s a file has\n%s\nwant\n%s", value, acl(ours), acl(theirs))
		}
	}
	holdsAll(t, acl(dir.Join("acl", "ours", "below")), "user:hbase:rwx\n", "mask::rwx")
}

func (s site) pausedWriter(t *testing.T) {
	p, data := s.dir(t, largeBlocks).Join("file"), random(2<<20)
	renewals := s.renewals(t)
	w := s.beginOn(t, p, data, 0, 1, 2)
	time.Sleep(42 * time.Second) // The NameNode's figures are up to ten seconds old.
	s.finish(t, p, w, data, 1<<20, 3, 4)
	if n := s.renewals(t) - renewals; n < 1 || n > 2 { // Hadoop's tools, which have written before, may add one.
		t.Errorf("the lease was renewed %d times in 42 seconds", n)
	}
	for node := range 3 {
		if log, _ := os.ReadFile(s.DataNode(node).Log); bytes.Contains(log, []byte("Recover RBW replica")) {
			t.Errorf("DataNode %d has dropped the pipeline", node)
		}
	}
}

func (s site) viewFS(t *testing.T) {
	one, two, rest, conf := s.dir(t, nil), s.dir(t, nil), s.dir(t, nil), t.TempDir()
	const table = "fs.viewfs.mounttable.all."
	mounts := cluster.Properties{"fs.defaultFS": "viewfs://all", table + "link./data/in": one.String(), table + "link./out": two.String(), table + "linkFallback": rest.String()}
	succeed(t, cluster.WriteConf(conf, map[string]cluster.Properties{"core-site.xml": mounts}))
	run := func(args ...string) harness.Result {
		cmd := harness.Command(t, args...)
		cmd.Env = append(cmd.Env, "HADOOP_CONF_DIR="+conf)
		return harness.Run(t, cmd)
	}
	for _, args := range [][]string{
		{"gen", "viewfs://all/data/in/table", "--rows", "20000"},
		{"migrate", "viewfs:///data/in/table", "viewfs://all/out/table", "--key", newKey, "--memory", "2M", "--scratch", "viewfs://all/tmp/scratch"},
	} {
		if r := run(args...); r.Code != 0 {
			t.Fatal(r.Stderr)
		}
	}
	// Hadoop finds the table under the same name.
	local := filepath.Join(t.TempDir(), "table")
	s.Tools.Run(t, cluster.FsShell, "-conf", filepath.Join(conf, "core-site.xml"), "-get", "viewfs://all/out/table", local)
	s.hshift(t, "verify", one.Join("table").String(), local, "--key", newKey)
	holdsAll(t, run("count", "viewfs://all/data").Stderr, "mount points", "name a directory within one")
}

func (s site) erasureCoding(t *testing.T) {
	files := map[string][]byte{}
	dirs := map[string]storage.Path{"RS-3-2-1024k": s.dir(t, nil), "XOR-2-1-1024k": s.dir(t, nil), "RS-3-2-64k": s.dir(t, nil)}
	policies := filepath.Join(t.TempDir(), "policies.xml")
	succeed(t, os.WriteFile(policies, []byte(`<configuration><layoutversion>1</layoutversion>
		<schemas><schema id="s"><codec>rs</codec><k>3</k><m>2</m><options> </options></schema></schemas>
		<policies><policy><schema>s</schema><cellsize>65536</cellsize></policy></policies></configuration>`), 0o644))
	s.Tools.Run(t, cluster.ECAdmin, "-addPolicies", "-policyFile", policies)
	for policy, dir := range dirs {
		s.Tools.Run(t, cluster.ECAdmin, "-enablePolicy", "-policy", policy)
		s.Tools.Run(t, cluster.FsShell, "-mkdir", dir.Name)
		s.Tools.Run(t, cluster.ECAdmin, "-setPolicy", "-path", dir.Name, "-policy", policy)
		for _, size := range []int{1, 1<<20 + 1, 3 << 20, 13<<20 + 70_001} { // Within a cell, a stripe and a group, and past them.
			p, data := dir.Join(fmt.Sprint(size)), random(size)
			s.javaWrites(t, p, data, "-Ddfs.blocksize=2m")
			readsAnywhere(t, p, data)
			files[p.Name] = data
		}
	}

	// What hshift writes there is replicated, and a table that Hadoop has striped is a source.
	coded, data := dirs["RS-3-2-1024k"], random(2<<20)
	succeed(t, coded.Join("ours").WriteFile(t.Context(), data))
	s.javaReads(t, coded.Join("ours"), data)
	holdsAll(t, s.Tools.Run(t, cluster.FsShell, "-stat", "%r replicas", coded.Join("ours").Name), "3 replicas")
	table := filepath.Join(t.TempDir(), "table")
	s.hshift(t, "gen", table, "--rows", "200000", "--regions", "2")
	s.Tools.Run(t, cluster.FsShell, "-put", table, coded.Join("table").Name)

	for dead := range 2 { // RS does without two nodes, and XOR without one.
		s.DataNode(dead).Kill()
		for name, data := range files {
			if dead == 0 || !strings.HasPrefix(name, dirs["XOR-2-1-1024k"].Name) {
				readsAnywhere(t, s.path(t, nil, name), data)
			}
		}
	}
	s.hshift(t, "migrate", coded.Join("table").String(), coded.Join("new").String(), "--key", newKey)
	s.hshift(t, "verify", table, coded.Join("new").String(), "--key", newKey)

	s.DataNode(2).Kill()
	impatient := s.path(t, cluster.Properties{"dfs.client.datanode-restart.timeout": "1"}, coded.Join(fmt.Sprint(13<<20+70_001)).Name)
	if _, err := impatient.ReadFile(t.Context(), 1<<30); !errors.Is(err, fault.ErrTransient) {
		t.Errorf("without three of five nodes: %v", err)
	}
}

// renewals returns how many leases the NameNode has been asked to renew.
func (s site) renewals(t *testing.T) int {
	conf, err := s.client(t, nil).Conf()
	succeed(t, err)
	response, err := http.Get("http://" + conf.Get("dfs.namenode.http-address") + "/jmx?qry=Hadoop:service=NameNode,name=RpcDetailedActivity*")
	succeed(t, err)
	defer response.Body.Close()
	var metrics struct {
		Beans []struct{ RenewLeaseNumOps int }
	}
	succeed(t, json.NewDecoder(response.Body).Decode(&metrics))
	return metrics.Beans[0].RenewLeaseNumOps
}
