package storage_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/storage/storagetest"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasSuffix(name, "_CONF_DIR") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func locate(t *testing.T, client *storage.Client, location string) storage.Path {
	t.Helper()
	t.Cleanup(func() { must(t, client.Close()) })
	p, err := client.Path(location)
	must(t, err)
	return p
}

func TestConformance(t *testing.T) {
	memory := func() storage.Path { return storage.Path{FS: storage.NewMemory(), Name: "/root"} }
	for name, root := range map[string]storage.Path{
		"Local":   locate(t, storage.NewClient(storage.Config{}), filepath.Join(t.TempDir(), "root")),
		"Capped":  locate(t, storage.NewClient(storage.Config{Bandwidth: 1 << 30}), filepath.Join(t.TempDir(), "root")),
		"Memory":  memory(),
		"Counted": new(storagetest.Faults).Path(memory()),
	} {
		t.Run(name, func(t *testing.T) { storagetest.Conformance(t, root) })
	}
}

func TestLocalSeesThroughLinks(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "source", "data"), 0o777))
	must(t, os.Symlink(filepath.Join(dir, "source", "data"), filepath.Join(dir, "link")))
	must(t, os.Symlink("nowhere", filepath.Join(dir, "broken")))
	t.Chdir(dir)
	client := storage.NewClient(storage.Config{})
	source := locate(t, client, "source/")
	for location, inside := range map[string]bool{
		"link/not/yet": true, "link/../beside": true, "file://" + dir + "/link": true, "FILE:" + dir + "/source": true,
		"source2": false, "source/..": false,
	} {
		if p := locate(t, client, location); source.Contains(p) != inside {
			t.Errorf("%s is %s; inside %s: want %t", location, p, source, inside)
		}
	}
	entries, err := source.Parent().List(t.Context())
	if err != nil || len(entries) != 3 || entries[0].IsDir || !entries[1].IsDir {
		t.Errorf("List = %+v, %v; want the broken link as a file and the other as a directory", entries, err)
	}
}

func TestMemoryTakesAboutTheFilesSize(t *testing.T) {
	piece := make([]byte, 1000)
	for _, pieces := range []int{1, 30000} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		w, err := storage.NewMemory().Create(t.Context(), "/file")
		must(t, err)
		for range pieces {
			_, err := w.Write(piece)
			must(t, err)
		}
		must(t, w.Commit())
		runtime.ReadMemStats(&after)
		if allocated := int(after.TotalAlloc - before.TotalAlloc); allocated > pieces*len(piece)*11/10+16<<10 {
			t.Errorf("a file of %d bytes allocated %d", pieces*len(piece), allocated)
		}
	}
}

func TestBandwidthIsSharedInEachDirection(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) { // on a made-up clock
		client := storage.NewClient(storage.Config{Bandwidth: 100_000})
		start := time.Now()
		var copies errgroup.Group
		for _, name := range []string{"a", "b"} {
			p := locate(t, client.WithConfDir(name), filepath.Join(dir, name))
			must(t, os.WriteFile(p.String(), make([]byte, 500_000), 0o666))
			copies.Go(func() error { _, err := p.ReadFile(t.Context(), 1<<20); return err })
			copies.Go(func() error { return p.Parent().Join("new", name).WriteFile(t.Context(), make([]byte, 500_000)) })
		}
		must(t, copies.Wait())
		if took := time.Since(start).Round(time.Second); took != 10*time.Second {
			t.Errorf("a megabyte each way took %s at 100 kB/s", took)
		}
	})
}

func TestPaceChangesUnderARunningRead(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, make([]byte, 1_000_000), 0o666))
	synctest.Test(t, func(t *testing.T) {
		client := storage.NewClient(storage.Config{Bandwidth: 100_000})
		p, start := locate(t, client, name), time.Now()
		var read errgroup.Group
		read.Go(func() error { _, err := p.ReadFile(t.Context(), 1<<20); return err })
		time.Sleep(5 * time.Second)
		client.SetPace(storage.Pace{Paused: true})
		_, err := p.ReadFile(storage.Unpaced(t.Context()), 1<<20)
		must(t, err)
		time.Sleep(time.Minute)
		client.SetPace(storage.Pace{Bandwidth: 250_000})
		must(t, read.Wait())
		if took := time.Since(start).Round(time.Second); took != 67*time.Second {
			t.Errorf("half at 100 kB/s, a minute's pause and half at 250 kB/s took %s", took)
		}
	})
}

func cluster(namenodes ...string) *storage.Client {
	return storage.NewClient(storage.Config{Properties: map[string]string{
		"fs.defaultFS": "hdfs://Pair/", "dfs.nameservices": "other, Pair", "dfs.ha.namenodes.Pair": "a,b",
		"dfs.namenode.rpc-address.Pair.a": namenodes[0], "dfs.namenode.rpc-address.Pair.b": namenodes[1],
		"fs.s3a.endpoint": "http://" + namenodes[0],
	}})
}

func TestLocations(t *testing.T) {
	client := cluster("127.0.0.1:1", "127.0.0.1:2")
	for location, want := range map[string]string{
		"hdfs:///hbase/":            "hdfs://Pair/hbase",
		"hdfs:/hbase":               "hdfs://Pair/hbase",
		"HDFS://pair:8020//a/./b":   "hdfs://Pair/a/b",
		"hdfs://LocalHost":          "hdfs://localhost:8020/",
		"hdfs://[::1]:9000/a%20b?c": "hdfs://[::1]:9000/a%20b?c",
		"s3a://bucket/a/../../b/":   "s3://bucket/b",
		"s3://bucket":               "s3://bucket/",
	} {
		p := locate(t, client, location)
		if again := locate(t, client, want); p.String() != want || !p.Contains(again) || !again.Contains(p) {
			t.Errorf("%s is read as %s, want %s", location, p, want)
		}
	}
	root := locate(t, client, "hdfs://Pair/hbase")
	if !root.Contains(locate(t, client, "hdfs://127.0.0.1:2/hbase/data")) {
		t.Error("a NameNode is not taken for its nameservice")
	}
	if root.Contains(locate(t, cluster("127.0.0.1:3", "127.0.0.1:4"), "hdfs://Pair/hbase")) {
		t.Error("two clusters whose nameservices share a name are taken for one")
	}
}

func TestRefusedLocations(t *testing.T) {
	for _, c := range []struct{ location, property, value, want string }{
		{"", "", "", "empty"},
		{"gs://bucket/SECRET", "", "", "gs://"},
		{"file://host/path", "", "", "three slashes"},
		{"hdfs:///path", "fs.defaultFS", "file:///", "fs.defaultFS"},
		{"hdfs://user:SECRET@host/path", "", "", "HADOOP_USER_NAME"},
		{"hdfs://pair/", "dfs.ha.namenodes.pair", "a", "dfs.namenode.rpc-address.pair.a"},
		{"s3://key:SECRET/SECRET@bucket/path", "", "", "AWS_SECRET_ACCESS_KEY"},
		{"s3:///path", "", "", "s3://BUCKET/PATH"},
		{"s3://bucket/", "fs.s3a.endpoint", "http://key:SECRET@127.0.0.1", "endpoint"},
		{"s3://bucket/", "fs.s3a.encryption.algorithm", "SSE-C", "SSE-KMS"},
		{"s3://bucket/", "fs.s3a.bucket.bucket.endpoint", "ftp://127.0.0.1", "endpoint"},
	} {
		_, err := storage.NewClient(storage.Config{Properties: map[string]string{c.property: c.value}}).Path(c.location)
		refused := errors.Is(err, fault.ErrUsage) || errors.Is(err, fault.ErrUnsupported)
		if !refused || !strings.Contains(err.Error(), c.want) || strings.Contains(strings.ReplaceAll(err.Error(), "AWS_SECRET", ""), "SECRET") {
			t.Errorf("%q: got %v, want a refusal that mentions %q and no secret", c.location, err, c.want)
		}
	}
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{"hdfs://host:1/a/../b", "s3a://bucket//x", "hdfs:///x", "hdfs://[::1]/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, location string) {
		client := cluster("127.0.0.1:1", "127.0.0.1:2") // Path dials nothing
		p, err := client.Path(location)
		if err != nil {
			return
		}
		if again, err := client.Path(p.String()); err != nil || again.String() != p.String() || !p.Contains(again) {
			t.Errorf("%q is read as %q, and that as %v, %v", location, p, again, err)
		}
	})
}
