//go:build linux

package hdfs_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/hshift/hshift/internal/storage/storagetest"
	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// TestRouter has a secured cluster whose DataNodes take only privacy, and a Router before it.
func TestRouter(t *testing.T) {
	harness.Slow(t)
	for _, err := range []error{cluster.KDCInstalled(), cluster.KMSInstalled()} {
		if err != nil {
			harness.Missing(t, err)
		}
	}
	s := start(t, cluster.Layout{DataNodes: 4, Protection: "privacy"})
	router, err := s.StartRouter()
	succeed(t, err)
	t.Setenv("KRB5_CONFIG", s.Security.KDC.Conf())
	gone, err := cluster.FreeAddresses(1)
	succeed(t, err)
	federated := cluster.Properties{
		"hbase.client.keytab.file": s.Security.KDC.Keytab(cluster.Alice), "dfs.blocksize": "16m",
		"dfs.nameservices": "all", "dfs.ha.namenodes.all": "a,b", "dfs.client.failover.random.order": "true",
		"dfs.namenode.rpc-address.all.a": gone[0], "dfs.namenode.rpc-address.all.b": router,
	}
	home, err := s.client(t, federated).Path("hdfs://all/user/" + cluster.Alice)
	succeed(t, err)
	harness.Await(t, 2*time.Minute, "the Router knows the NameNode", func() bool { _, err := home.Stat(t.Context()); return err == nil })
	t.Run("conformance", func(t *testing.T) { storagetest.Conformance(t, home.Join("conformance")) })

	// A pipeline is mended through the Router, with new tokens for each handshake.
	p, data := home.Join("file"), random(3<<20+9)
	w := s.beginOn(t, p, data, 0, 1, 2)
	s.DataNode(0).Kill()
	write(t, w, data[1<<20:])
	succeed(t, w.Commit())
	direct := s.path(t, federated, p.Name)
	s.javaReads(t, direct, data)
	if n := len(s.replicas(3, data)); n != 1 {
		t.Errorf("the spare DataNode has %d whole replicas", n)
	}
	s.javaWrites(t, direct.Parent().Join("theirs"), data)
	readsAnywhere(t, home.Join("theirs"), data)
}

// encryptedWire makes a cluster encrypt all transfers, under keys that last as briefly as it allows.
var encryptedWire = cluster.Properties{
	"dfs.encrypt.data.transfer": "true", "dfs.encrypt.data.transfer.algorithm": "rc4", "dfs.block.access.token.enable": "true",
	"dfs.block.access.key.update.interval": "1", "dfs.block.access.token.lifetime": "1",
}

// beginLongLife starts a client whose own configuration says nothing of encryption. The
// test that it returns uses that client again, once its key and its tokens have expired.
func (s site) beginLongLife(t *testing.T) func(*testing.T) {
	dir, data := s.dir(t, cluster.Properties{"dfs.encrypt.data.transfer": "false"}), random(2<<20+5)
	succeed(t, dir.Join("first").WriteFile(t.Context(), data))
	f, err := dir.Join("first").Open(t.Context())
	succeed(t, err)
	// A key is current for a minute, and is kept for two more.
	expired := time.After(3*time.Minute + 20*time.Second)
	return func(t *testing.T) {
		defer f.Close()
		<-expired
		succeed(t, dir.Join("second").WriteFile(t.Context(), data))
		got := make([]byte, len(data))
		if _, err := f.ReadAt(got, 0); err != nil || !bytes.Equal(got, data) {
			t.Errorf("reading a file whose tokens have expired: %v", err)
		}
		s.javaReads(t, dir.Join("second"), data)
	}
}
