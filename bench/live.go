//go:build linux

package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hshift/hshift/test/cluster"
)

// The standard table is loaded into the cluster under one name, and copied to another.
const liveSource, liveTarget = "events", "copy"

// In these cases the CPU time and the memory are the client's alone.
var liveCases = []benchCase{
	{
		name: "rowcounter", title: "Live table: RowCounter",
		input: (*bench).liveTable, command: rowCounter,
	},
	{
		name: "count", title: "Live table: `hshift count`",
		input: (*bench).liveTable, command: liveCount, check: countsRight,
		against: []string{"rowcounter"},
	},
	{
		name: "live-copy", title: "Live table to live table: hshift, same key, `--no-verify`",
		input: (*bench).liveTable, command: liveMigrate("--no-verify"), check: verifyCopy,
		against: []string{"copytable"},
	},
	{
		name: "live-rekey", title: "Live table to live table: hshift, new key, verified",
		input: (*bench).liveTable, command: liveMigrate("--key", key, "--regions", regions), once: true,
		against: []string{"copytable"},
	},
	{
		name: "copytable", title: "Live table to live table: CopyTable, into the same regions",
		input: (*bench).liveTable, command: copyTable, check: verifyCopy, once: true,
	},
}

// liveTable starts the cluster if need be, and returns the directory of what it serves as liveSource.
func (b *bench) liveTable() (string, error) {
	dir, err := b.standardTable()
	if err != nil || b.loaded {
		return dir, err
	}
	if err := b.startCluster(); err != nil {
		return "", err
	}
	b.loaded = true
	return dir, run(b.onCluster("migrate", dir, url(liveSource), "--no-verify"))
}

func (b *bench) startCluster() (err error) {
	if b.cluster != nil {
		return nil
	}
	log.Println("starting HBase")
	if err := cluster.Installed(); err != nil {
		return err
	}
	// With the optimising compiler, and room for CopyTable's puts.
	b.cluster, err = cluster.StartWith(func(confDir, heap string) cluster.JVM {
		return cluster.JVM{ClassPath: []string{confDir}, Flags: []string{"-Xmx" + strings.Replace(heap, "2g", "4g", 1), "-XX:+UseParallelGC"}}
	})
	return err
}

func (b *bench) stopCluster() {
	if b.cluster != nil {
		b.cluster.Stop(false)
	}
}

func url(table string) string { return "hbase:///" + table }

func (b *bench) onCluster(args ...string) *exec.Cmd {
	cmd := exec.Command(b.hshift, args...)
	cmd.Env = append(cmd.Environ(), "HBASE_CONF_DIR="+b.cluster.ConfDir(), "HADOOP_CONF_DIR="+b.cluster.ConfDir())
	return cmd
}

// dropCopy removes what the last run has left in the cluster.
func (b *bench) dropCopy() error {
	tables, err := b.onCluster("table", "list", "hbase:///").Output()
	if err != nil || !slices.Contains(strings.Fields(string(tables)), liveTarget) {
		return err
	}
	if err := run(b.onCluster("clean", url(liveTarget))); err != nil {
		return err
	}
	return run(b.onCluster("table", "drop", url(liveTarget), "--yes"))
}

func liveCount(b *bench, _, output string) (*exec.Cmd, error) {
	return b.onCluster("count", url(liveSource)), os.Mkdir(output, 0o755)
}

func liveMigrate(flags ...string) func(*bench, string, string) (*exec.Cmd, error) {
	return func(b *bench, _, output string) (*exec.Cmd, error) {
		if err := b.dropCopy(); err != nil {
			return nil, err
		}
		return b.onCluster(append([]string{"migrate", url(liveSource), url(liveTarget)}, flags...)...), os.Mkdir(output, 0o755)
	}
}

func verifyCopy(b *bench, input, _ string) error {
	return run(b.onCluster("verify", input, url(liveTarget)))
}

func countsRight(b *bench, _, _ string) error {
	said, err := b.onCluster("count", url(liveSource)).Output()
	if err == nil && !strings.HasPrefix(string(said), fmt.Sprint(b.rows, " row(s)")) {
		err = fmt.Errorf("hshift counts %s", said)
	}
	return err
}

// tool returns the command of one of HBase's MapReduce tools, in the local runner and on all cores.
func (b *bench) tool(name string, args ...string) *exec.Cmd {
	jvm := cluster.JVM{ClassPath: []string{b.cluster.ConfDir()}, Flags: []string{"-Xmx2g", "-XX:+UseParallelGC"}}
	return jvm.Command("org.apache.hadoop.hbase.mapreduce."+name, append([]string{
		fmt.Sprint("-Dmapreduce.local.map.tasks.maximum=", runtime.NumCPU()),
		"-Dmapreduce.jobtracker.staging.root.dir=" + filepath.Join(b.workDir(), "staging"),
	}, args...)...)
}

func rowCounter(b *bench, _, output string) (*exec.Cmd, error) {
	return b.tool("RowCounter", fmt.Sprint("--expectedCount=", b.rows), liveSource), os.Mkdir(output, 0o755)
}

func copyTable(b *bench, input, output string) (*exec.Cmd, error) {
	splits, err := exec.Command(b.hshift, "splits", input, "--regions", "4").Output()
	if err != nil {
		return nil, err
	}
	if err := b.dropCopy(); err != nil {
		return nil, err
	}
	file := filepath.Join(b.workDir(), "splits")
	create := b.onCluster("table", "create", url(liveTarget), "--splits-file", file, "--family", "cf COMPRESSION=SNAPPY DATA_BLOCK_ENCODING=FAST_DIFF")
	return b.tool("CopyTable", "--new.name="+liveTarget, liveSource), errors.Join(os.WriteFile(file, splits, 0o644), run(create), os.Mkdir(output, 0o755))
}
