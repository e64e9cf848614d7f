//go:build linux

// Package hdfs_test holds hshift's client of HDFS against clusters of several DataNodes, which
// it kills, restarts and damages. Hadoop's own tools read what hshift writes, and write what it reads.
package hdfs_test

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type site struct{ *cluster.MultiNode }

func start(t *testing.T, layout cluster.Layout) site {
	if err := cluster.Installed(); err != nil {
		harness.Missing(t, err)
	}
	m, err := cluster.StartMultiNode(layout)
	succeed(t, err)
	t.Cleanup(func() { m.Stop(t.Failed()) })
	return site{m}
}

// run runs a subtest, and then starts the DataNodes that it has ended.
func (s site) run(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		succeed(t, s.StartDataNodes())
		test(t)
	})
}

// client returns a client of the test's own, which knows of no failed node.
func (s site) client(t *testing.T, changes cluster.Properties) *storage.Client {
	client := storage.NewClient(storage.Config{ConfDir: s.ConfDir(), Properties: changes})
	t.Cleanup(func() { succeed(t, client.Close()) })
	return client
}

// dir returns a new directory, as a new client sees it.
func (s site) dir(t *testing.T, changes cluster.Properties) storage.Path {
	return s.path(t, changes, "/"+cluster.Unique("dir"))
}

func (s site) path(t *testing.T, changes cluster.Properties, name string) storage.Path {
	p, err := s.client(t, changes).Path(s.HDFS + name)
	succeed(t, err)
	return p
}

func (s site) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := harness.Command(t, args...)
	cmd.Env = append(cmd.Env, "HADOOP_CONF_DIR="+s.ConfDir(), "HBASE_CONF_DIR="+s.ConfDir())
	return cmd
}

func (s site) hshift(t *testing.T, args ...string) string {
	t.Helper()
	return harness.Output(t, s.command(t, args...))
}

// javaReads checks a file's bytes through Hadoop's client.
func (s site) javaReads(t *testing.T, p storage.Path, want []byte) {
	t.Helper()
	local := filepath.Join(t.TempDir(), "copy")
	s.Tools.Run(t, cluster.FsShell, "-get", p.String(), local)
	if got, err := os.ReadFile(local); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("Hadoop reads %d bytes in %s that differ from the %d written (%v)", len(got), p, len(want), err)
	}
}

// javaWrites makes a file through Hadoop's client, with its -D options.
func (s site) javaWrites(t *testing.T, p storage.Path, data []byte, options ...string) {
	t.Helper()
	local := filepath.Join(t.TempDir(), "original")
	succeed(t, os.WriteFile(local, data, 0o644))
	s.Tools.Run(t, cluster.FsShell, "-mkdir", "-p", p.Parent().String())
	s.Tools.Run(t, cluster.FsShell, append(options, "-put", local, p.String())...)
}

// A block is as fsck shows it.
type block struct {
	id    string
	nodes []int
}

var (
	blockLine = regexp.MustCompile(`(?m)^\d+\. BP-\S+:(blk_-?\d+)_\d+ .*$`)
	nodeName  = regexp.MustCompile(`DatanodeInfoWithStorage\[([\d.]+):`)
)

func (s site) blocks(t *testing.T, p storage.Path) (all []block) {
	t.Helper()
	for _, line := range blockLine.FindAllStringSubmatch(s.Tools.Run(t, cluster.Fsck, p.Name, "-files", "-blocks", "-locations"), -1) {
		b := block{id: line[1]}
		for _, node := range nodeName.FindAllStringSubmatch(line[0], -1) {
			b.nodes = append(b.nodes, slices.Index(s.Hosts, node[1]))
		}
		all = append(all, b)
	}
	if len(all) == 0 {
		t.Fatalf("fsck shows no block of %s", p)
	}
	return all
}

// replicas returns the files on a DataNode's disks that begin with some bytes.
func (s site) replicas(node int, prefix []byte) (files []string) {
	_ = filepath.WalkDir(s.DataDir(node), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "blk_") {
			if data, _ := os.ReadFile(name); bytes.HasPrefix(data, prefix) { // It may just have moved.
				files = append(files, name)
			}
		}
		return nil
	})
	return files
}

func begin(t *testing.T, p storage.Path, placement storage.Placement) storage.Writer {
	t.Helper()
	w, err := p.CreatePlaced(t.Context(), placement)
	succeed(t, err)
	t.Cleanup(w.Abort)
	return w
}

func write(t *testing.T, w storage.Writer, data []byte) {
	t.Helper()
	_, err := w.Write(data)
	succeed(t, err)
}

func writePlaced(t *testing.T, p storage.Path, placement storage.Placement, data []byte) {
	t.Helper()
	w := begin(t, p, placement)
	write(t, w, data)
	succeed(t, w.Commit())
}

func holdsAll(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

// random is storagetest.Random with bytes that no other test has, so that replicas tells them apart.
func random(n int) []byte {
	data := make([]byte, n)
	rand.Read(data)
	return data
}
