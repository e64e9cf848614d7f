package secured_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func (s *site) onYARN(t *testing.T) {
	harness.Slow(t)
	if err := cluster.EnginesInstalled(); err != nil {
		harness.Missing(t, err)
	}
	yarn, err := s.StartYARN(t.TempDir())
	succeed(t, err)
	defer yarn.Stop()
	s.onEngine(t, []string{"HADOOP_HOME=" + yarn.Home}, "--engine", "yarn", "--queue", cluster.Queue)

	shipped := 0
	succeed(t, filepath.WalkDir(yarn.Home, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if entry.Name() == "hshift-launch" {
			shipped++
		}
		data, err := os.ReadFile(name)
		s.holdsNoKey(t, name, data)
		return err
	}))
	if shipped == 0 {
		t.Error("YARN has not kept the files that were shipped, so they were not searched")
	}
}

func (s *site) onSpark(t *testing.T) {
	harness.Slow(t)
	// Executors inherit the driver's environment here, which they would not on a real node.
	s.onEngine(t, cluster.SparkEnv(t, s.ConfDir()), "--engine", "spark", "--engine-option", "spark.executorEnv.KRB5CCNAME=FILE:/nonexistent")
}

// onEngine has tasks that can only have worked by their tokens, since the user has no ticket cache.
func (s *site) onEngine(t *testing.T, env []string, flags ...string) {
	source, target := s.table(t, 400), s.newName()
	s.judge.Shell(t).Grant(cluster.Alice, "A", source)
	r := s.stranger(t).with(env...).run(append([]string{"migrate", url(source), url(target), "--key", prefixed, "--regions", "2",
		"--memory", "64M", "--workers", "1", "--keytab", s.kdc.Keytab(cluster.Alice), "--json"}, flags...)...)
	holdsAll(t, r.Stderr, "the read tasks run as app", "the write tasks run as app", "the confirm tasks run as app")
	s.sameButPrefixed(t, target, source)

	s.holdsNoKey(t, "the report", []byte(r.Stdout+r.Stderr))
	var result struct{ Load struct{ Staging string } }
	succeed(t, json.Unmarshal([]byte(r.Stdout), &result))
	if s.searchForKey(t, s.path(t, cluster.Alice, result.Load.Staging)) == 0 {
		t.Error("there is no plan or journal to search")
	}
}

// searchForKey returns the number of files.
func (s *site) searchForKey(t *testing.T, dir storage.Path) (files int) {
	entries, err := dir.List(t.Context())
	succeed(t, err)
	for _, e := range entries {
		if path := dir.Join(e.Name); e.IsDir {
			files += s.searchForKey(t, path)
		} else {
			data, err := path.ReadFile(t.Context(), 1<<26)
			succeed(t, err)
			s.holdsNoKey(t, path.String(), data)
			files++
		}
	}
	return files
}

func (s *site) holdsNoKey(t *testing.T, what string, data []byte) {
	keys, err := keytab.Load(s.kdc.Keytab(cluster.Alice))
	succeed(t, err)
	for _, e := range keys.Entries {
		key := e.Key.KeyValue
		for _, form := range [][]byte{key, hex.AppendEncode(nil, key), base64.RawStdEncoding.AppendEncode(nil, key)} {
			if bytes.Contains(data, form) {
				t.Errorf("%s holds the user's key", what)
			}
		}
	}
}
