package option

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/table/splits"
)

// MaxWorkers bounds every --workers.
const MaxWorkers = 1024

// BandwidthUsage is that of a cap on a job.
const BandwidthUsage = "read at most this much a second, and write at most as much"

// The values of a family's attributes, in HBase's spelling.
var (
	Compressions = []string{"NONE", "GZ", "SNAPPY", "LZ4", "ZSTD"}
	Encodings    = []string{"NONE", "PREFIX", "DIFF", "FAST_DIFF", "ROW_INDEX_V1"}
	Blooms       = []string{"NONE", "ROW", "ROWCOL", "ROWPREFIX_FIXED_LENGTH"}
)

// ConfDir returns an option that names the configuration of a cluster with the given role.
func ConfDir(target *string, name, role string) Option {
	return Dir(target, name, "`DIR` with the "+role+" cluster's *-site.xml (default $HBASE_CONF_DIR and $HADOOP_CONF_DIR)")
}

// Source returns the options that say which table a SOURCE means.
func Source(spec *endpoint.SourceSpec) []Option {
	spec.SnapshotFlag = "--snapshot"
	options := []Option{
		Text(&spec.Snapshot, "snapshot", "the `NAME` of the snapshot to read, where the source has several"),
		ConfDir(&spec.ConfDir, "source-conf", "source"),
	}
	return append(options, Risks(spec)...)
}

// Risks returns the options that read a table which is otherwise refused.
func Risks(spec *endpoint.SourceSpec) []Option {
	return []Option{
		Switch(&spec.AllowExpired, "allow-expired", "read a snapshot whose TTL has run out, or may during the work"),
		Switch(&spec.SkipEdits, "skip-recovered-edits", "read a table's directory without the writes that HBase has yet to replay"),
	}
}

// BriefSource is Source for a verb that is done in a moment, to which a snapshot's TTL does not matter.
func BriefSource(spec *endpoint.SourceSpec) []Option {
	spec.AllowExpired = true
	return Pick(Source(spec), "snapshot", "source-conf", "skip-recovered-edits")
}

// Via is for the verbs that read a whole table.
func Via(spec *endpoint.SourceSpec) Option {
	return Choice(&spec.Via, "via", "how to read a live table", "snapshot", endpoint.ViaScan).Showing("snapshot")
}

// Target returns the options that say how to reach a TARGET.
func Target(o *endpoint.TargetOptions) []Option {
	return []Option{
		ConfDir(&o.ConfDir, "target-conf", "target"),
		Text(&o.Staging.Dir, "staging", "the `DIR` on a live target's file system where files wait to be loaded (default hbase.fs.tmp.dir)"),
	}
}

// Loading returns the options of the verbs that stage files for a live table.
func Loading(source *endpoint.SourceSpec, o *endpoint.TargetOptions) []Option {
	return []Option{
		Parsed(&o.Staging.Access.Mode, "chmod", "MODE", "the staged files' permissions, in octal", ParseMode),
		Text(&o.Staging.Access.Group, "chgrp", "the `GROUP` to own the staged files"),
		Choice(&source.Labels, "labels", "vouch that visibility labels have the same numbers in the target's cluster, or that the source has none", string(live.SameLabels), string(live.NoLabels)),
	}
}

// Running returns the options that say what a job may use, and how it reaches its two ends.
func Running(r *endpoint.Resources, source *endpoint.SourceSpec, target *endpoint.TargetOptions) []Option {
	return slices.Concat([]Option{
		Parsed(&r.Memory, "memory", "SIZE", "the memory to work in; what does not fit goes to scratch (default a quarter of the machine's, or 2 GiB for a task of an engine)", parseMemory),
		Count(&r.Workers, "workers", 1, MaxWorkers, "tasks to run at once (default one for each core)"),
		Dir(&r.Scratch, "scratch", "the `DIR` for what does not fit in memory"),
		Count(&r.ScratchReplicas, "scratch-replicas", 1, maxReplicas, "the replicas of a scratch file on HDFS (default 2)"),
		Size(&r.Bandwidth, "bandwidth", BandwidthUsage),
	}, Source(source), []Option{Via(source)}, Target(target))
}

// maxReplicas is the default of HDFS's dfs.replication.max.
const maxReplicas = 512

// parseMemory refuses 0, which would stand for the default.
func parseMemory(text string) (int64, error) {
	size, err := ParseSize(text)
	if err == nil && size == 0 {
		err = errors.New("the least is 1 MiB")
	}
	return size, err
}

// Engine returns the options that say who runs a job's tasks.
func Engine(r *endpoint.Resources) []Option {
	return []Option{
		Choice(&r.Engine, "engine", "who runs the tasks", "local", "yarn", "spark").Showing("local"),
		Text(&r.Queue, "queue", "the `NAME` of the YARN queue"),
		Repeated(&r.Options, "engine-option", "NAME=VALUE", "pass NAME=VALUE on, as -D to Hadoop or as --conf to Spark", func(text string) (string, error) { return text, nil }),
	}
}

// Splits returns --splits, which takes keys with commas between them. The target gets them in order.
func Splits(target *[][]byte, usage string) Option {
	keys := splits.Keys{}
	o := Parsed(target, "splits", "KEY,KEY...", usage+` (a comma in a key is \x2C)`, func(text string) ([][]byte, error) {
		for item := range strings.SplitSeq(text, ",") {
			if err := keys.Add(item, fmt.Sprintf("item %d", len(keys)+1)); err != nil {
				return nil, err
			}
		}
		return keys.Sorted(), nil
	})
	o.Repeats = true
	return o
}

// Page returns --html. It finds a mistyped name before the long work.
func Page(target *string) Option {
	return Option{Name: "html", Kind: "FILE", Usage: "also write the report to a local file, as one page that works offline", Set: func(name string) error {
		switch info, err := os.Lstat(name); {
		case name == "" || err == nil && info.IsDir():
			return errors.New("name a file, such as report.html")
		case err == nil && !info.Mode().IsRegular():
			return errors.New("that is a symbolic link or a device, which the page would be written through; name a plain file, such as report.html")
		case err == nil && info.Size() > 0 && !strings.HasPrefix(strings.ToLower(filepath.Ext(name)), ".htm"):
			return errors.New("that file exists, and only one named .html is replaced; give the page a name of its own, such as report.html")
		}
		if info, err := os.Stat(filepath.Dir(name)); err != nil || !info.IsDir() {
			return errors.New("the file must be in a local directory that exists")
		}
		*target = name
		return nil
	}}
}
