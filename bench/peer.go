//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// peer returns the command of the MapReduce job. It runs in Hadoop's local
// runner, so it pays for no cluster and no network, on all cores and with the
// fastest settings that were found.
func (b *bench) peer(input, output string) (*exec.Cmd, error) {
	if err := cluster.Installed(); err != nil {
		return nil, err
	}
	snapshots, err := os.ReadDir(filepath.Join(input, ".hbase-snapshot"))
	if err != nil {
		return nil, err
	}
	dir, cores := filepath.Join(b.workDir(), "peer"), fmt.Sprint(runtime.NumCPU())
	tmp := filepath.Join(dir, "tmp")
	err = cluster.WriteConf(dir, map[string]cluster.Properties{
		"core-site.xml": {"hadoop.tmp.dir": tmp, "io.file.buffer.size": "131072"},
		"hbase-site.xml": {
			"hbase.rootdir":                             "file://" + input,
			"hbase.fs.tmp.dir":                          tmp,
			"hbase.unsafe.stream.capability.enforce":    "false",
			"hbase.bulkload.locality.sensitive.enabled": "false",
		},
		"mapred-site.xml": {
			"mapreduce.local.map.tasks.maximum":             cores,
			"mapreduce.local.reduce.tasks.maximum":          cores,
			"mapreduce.task.io.sort.mb":                     "1024",
			"mapreduce.client.progressmonitor.pollinterval": "100",
			"mapreduce.jobtracker.staging.root.dir":         tmp,
		},
	})
	if err != nil {
		return nil, err
	}
	if err := cluster.Compile(filepath.Join(harness.Root(), "bench", "peer"), dir); err != nil {
		return nil, err
	}
	jvm := cluster.JVM{
		ClassPath: []string{dir},
		Flags:     []string{"-Xmx8g", "-Xms8g", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages"},
	}
	return jvm.Command("peer.Peer", snapshots[0].Name(), output, regions), nil
}
