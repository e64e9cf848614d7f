package secured_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// onYARN has tasks that can only have worked by their tokens: the user has no
// ticket cache, and the keytab's key is nowhere among YARN's files.
func (s *site) onYARN(t *testing.T) {
	harness.Slow(t)
	if err := cluster.EnginesInstalled(); err != nil {
		harness.Missing(t, err)
	}
	yarn, err := s.StartYARN(t.TempDir())
	succeed(t, err)
	defer yarn.Stop()
	source, target := s.table(t, 400), s.newName()
	s.judge.Shell(t).Grant(cluster.Alice, "A", source)
	r := s.stranger(t).with("HADOOP_HOME="+yarn.Home).run("migrate", url(source), url(target), "--key", prefixed, "--regions", "2", "--memory", "64M",
		"--engine", "yarn", "--queue", cluster.Queue, "--workers", "1", "--keytab", s.kdc.Keytab(cluster.Alice))
	holdsAll(t, r.Stderr, "the read tasks run as app", "the write tasks run as app", "the confirm tasks run as app")
	s.sameButPrefixed(t, target, source)

	keys, err := keytab.Load(s.kdc.Keytab(cluster.Alice))
	succeed(t, err)
	shipped := 0
	succeed(t, filepath.WalkDir(yarn.Home, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if entry.Name() == "hshift-launch" {
			shipped++
		}
		data, err := os.ReadFile(name)
		for _, e := range keys.Entries {
			if bytes.Contains(data, e.Key.KeyValue) {
				t.Errorf("%s holds the user's key", name)
			}
		}
		return err
	}))
	if shipped == 0 {
		t.Error("YARN has not kept the files that were shipped, so they were not searched")
	}
}
