//go:build linux

package hdfs_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/storage/storagetest"
	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

const newKey = "bitreverse(key[0:4]) + key[4:]"

// largeBlocks keep a test's file in one block.
var largeBlocks = cluster.Properties{"dfs.blocksize": "64m"}

func TestFailingDataNodes(t *testing.T) {
	s := start(t, cluster.Layout{DataNodes: 5})
	s.run(t, "one dies in mid-block and stays dead", s.oneDies)
	for name, test := range map[string]func(*testing.T){
		"the first and the last of a pipeline": s.endsDie,
		"one dies as a block is closed":        s.diesAtClose,
		"rolling restart":                      s.rollingRestart,
		"the only replica restarts":            s.onlyReplicaRestarts,
		"the only replica is lost":             s.onlyReplicaIsLost,
		"one hangs":                            s.oneHangs,
		"damaged replicas":                     s.damagedReplicas,
	} {
		if harness.All() {
			s.run(t, name, test)
		}
	}
}

// holding waits until a node has some bytes in a block that is being written.
func (s site) holding(t *testing.T, node int, data []byte) {
	t.Helper()
	harness.Await(t, 2*time.Minute, fmt.Sprintf("DataNode %d holds %d bytes", node, len(data)), func() bool { return len(s.replicas(node, data)) > 0 })
}

// beginOn returns a writer whose pipeline is the nodes, and has carried the first MiB of data.
func (s site) beginOn(t *testing.T, p storage.Path, data []byte, nodes ...int) storage.Writer {
	t.Helper()
	placement := storage.Placement{Replication: len(nodes)}
	for _, i := range nodes {
		placement.Hosts = append(placement.Hosts, s.Hosts[i])
	}
	w := begin(t, p, placement)
	write(t, w, data[:1<<20])
	for _, i := range nodes {
		s.holding(t, i, data[:1<<20])
	}
	time.Sleep(200 * time.Millisecond) // for the acknowledgements, without which the block would just be begun anew
	return w
}

// finish checks that the file ends up whole on three nodes other than the dead ones.
func (s site) finish(t *testing.T, p storage.Path, w storage.Writer, data []byte, done int, dead ...int) {
	t.Helper()
	write(t, w, data[done:])
	succeed(t, w.Commit())
	whole := 0
	for i := range s.Hosts {
		if !slices.Contains(dead, i) {
			whole += len(s.replicas(i, data))
		}
	}
	if whole != 3 {
		t.Errorf("the file has %d whole replicas", whole)
	}
	s.javaReads(t, p, data)
	storagetest.Expect(t, s.path(t, nil, p.Name), data)
}

func (s site) oneDies(t *testing.T) {
	p, data := s.dir(t, largeBlocks).Join("file"), random(5<<20+77)
	w := s.beginOn(t, p, data, 0, 1, 2)
	s.DataNode(1).Kill()
	s.finish(t, p, w, data, 1<<20, 1)

	// The NameNode goes on offering the dead node for ten minutes.
	source, target := s.dir(t, nil).String(), s.dir(t, nil).String()
	s.hshift(t, "gen", source, "--rows", "60000")
	s.hshift(t, "migrate", source, target, "--key", newKey, "--regions", "4", "--memory", "4M")
	local := filepath.Join(t.TempDir(), "target")
	s.Tools.Run(t, cluster.FsShell, "-get", target, local)
	s.hshift(t, "verify", source, local, "--key", newKey)
}

func (s site) endsDie(t *testing.T) {
	p, data := s.dir(t, largeBlocks).Join("file"), random(9<<20+1)
	w := s.beginOn(t, p, data, 0, 1, 2)
	s.DataNode(0).Kill()
	s.DataNode(2).Kill()
	s.finish(t, p, w, data, 1<<20, 0, 2)
}

// diesAtClose holds the last packet up at a node that hangs, and then kills that.
func (s site) diesAtClose(t *testing.T) {
	p, data := s.dir(t, largeBlocks).Join("file"), random(1<<20)
	w := s.beginOn(t, p, data, 0, 1, 2)
	succeed(t, s.DataNode(2).Signal(syscall.SIGSTOP))
	defer time.AfterFunc(time.Second, s.DataNode(2).Kill).Stop()
	succeed(t, w.Commit())
	s.javaReads(t, p, data)
	<-s.DataNode(2).Exited()
	log, err := os.ReadFile(s.DataNode(0).Log)
	if err != nil || !bytes.Contains(log, []byte("Recover failed close")) {
		t.Errorf("the block was not recovered while it was being closed (%v)", err)
	}
}

// rollingRestart has one block, and one reader, outlive every DataNode.
func (s site) rollingRestart(t *testing.T) {
	dir, data := s.dir(t, largeBlocks), random(8<<20+3)
	s.javaWrites(t, dir.Join("old"), data[1:])
	old, err := dir.Join("old").Open(t.Context())
	succeed(t, err)
	defer old.Close()
	w := s.beginOn(t, dir.Join("new"), data, 0, 1, 2)
	for i := range 3 {
		succeed(t, s.ShutDownForUpgrade(i))
		piece := make([]byte, 2<<20)
		if _, err := old.ReadAt(piece, int64(i)<<21); err != nil || !bytes.Equal(piece, data[1+i<<21:][:len(piece)]) {
			t.Fatalf("reading without DataNode %d: %v", i, err)
		}
		write(t, w, data[(i+1)<<20:(i+2)<<20])
		succeed(t, s.StartDataNodes())
	}
	write(t, w, data[4<<20:])
	succeed(t, w.Commit())
	s.javaReads(t, dir.Join("new"), data)
}

func (s site) onlyReplicaRestarts(t *testing.T) {
	patient := cluster.Properties{"dfs.blocksize": "64m", "dfs.client.datanode-restart.timeout": "3m"}
	p, data := s.dir(t, patient).Join("file"), random(2<<20)
	w := s.beginOn(t, p, data, 3)
	succeed(t, s.ShutDownForUpgrade(3))
	succeed(t, s.StartDataNodes())
	write(t, w, data[1<<20:])
	succeed(t, w.Commit())
	s.javaReads(t, p, data)

	s.DataNode(3).Kill()
	read := make(chan error)
	go func() { _, err := p.ReadFile(t.Context(), 1<<30); read <- err }()
	succeed(t, errors.Join(s.StartDataNodes(), <-read))
}

func (s site) onlyReplicaIsLost(t *testing.T) {
	dir, data := s.dir(t, cluster.Properties{"dfs.blocksize": "64m", "dfs.client.datanode-restart.timeout": "1"}), random(2<<20)
	writePlaced(t, dir.Join("old"), storage.Placement{Hosts: s.Hosts[4:], Replication: 1}, data[1:])
	w := s.beginOn(t, dir.Join("new"), data, 4)
	s.DataNode(4).Kill()
	_, _ = w.Write(data[1<<20:]) // Commit has its error too.
	_, errRead := dir.Join("old").ReadFile(t.Context(), 1<<30)
	for _, err := range []error{w.Commit(), errRead} {
		if !errors.Is(err, fault.ErrTransient) {
			t.Fatalf("got %v, want a transient failure", err)
		}
		holdsAll(t, err.Error(), dir.String(), "DataNode "+s.Hosts[4])
	}
}

func (s site) oneHangs(t *testing.T) {
	brisk := cluster.Properties{"dfs.blocksize": "64m", "dfs.client.socket-timeout": "2000"}
	dir, data := s.dir(t, brisk), random(6<<20)
	writePlaced(t, dir.Join("old"), storage.Placement{Hosts: s.Hosts[:2], Replication: 2}, data[1:])
	w := s.beginOn(t, dir.Join("new"), data, 0, 1, 2)
	succeed(t, s.DataNode(0).Signal(syscall.SIGSTOP))
	defer s.DataNode(0).Kill()
	write(t, w, data[1<<20:])
	succeed(t, w.Commit())
	for range 4 { // Each client is told of the replicas in a random order.
		storagetest.Expect(t, s.path(t, brisk, dir.Join("old").Name), data[1:])
	}
	s.DataNode(0).Kill()
	s.javaReads(t, dir.Join("new"), data)
}

func (s site) damagedReplicas(t *testing.T) {
	p, data := s.dir(t, largeBlocks).Join("file"), random(1<<20)
	writePlaced(t, p, storage.Placement{Hosts: s.Hosts[:3]}, data)
	damaged := bytes.Clone(data)
	damaged[700_000] ^= 1
	for node := range 3 {
		for range 3 {
			storagetest.Expect(t, s.path(t, nil, p.Name), data)
		}
		succeed(t, os.WriteFile(s.replicas(node, data)[0], damaged, 0o644))
	}
	_, err := p.ReadFile(t.Context(), 1<<30)
	if !errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fault.ErrTransient) {
		t.Fatalf("got %v, want damage", err)
	}
	holdsAll(t, err.Error(), p.String(), "checksum", "fsck")
}
