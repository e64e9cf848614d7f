package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/engine"
	"github.com/hshift/hshift/internal/expr"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoopconf"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
)

const (
	defaultMemory = 2 << 30
	minMemory     = 1 << 20
	// workerMemory is the least with which one more worker pays.
	workerMemory = 8 << 20
	maxWorkers   = 1024
)

const keyHelp = `An EXPR makes the new key of the old one, in Go's syntax:
  bitreverse(key[0:4]) + key[4:]             spread a counter
  salt(key, 16) + key                        one bucket byte, as Phoenix's
  hex(md5(key))[0:4] + key                   a hash in front
  field(key, "|", 1) + "|" + field(key, "|", 0)   swap two fields
  col("cf:age") + "\x00" + key               a column's newest value in front`

// jobOptions are the flags that migrate and verify share.
type jobOptions struct {
	source     sourceOptions
	settings   job.Settings
	resources  job.Resources
	collisions string
	asOf       int64
	bandwidth  int64
	targetConf string
}

func newJobOptions() jobOptions {
	return jobOptions{settings: job.Settings{Key: "key"}, resources: job.Resources{Memory: defaultMemory}, collisions: "fail"}
}

// addTransformFlags adds the flags that decide which cells the target has.
func (o *jobOptions) addTransformFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.settings.Key, "key", o.settings.Key, "the new row key, as an `EXPR`")
	choiceFlag(cmd, &o.collisions, "on-collision", "when two rows get one key", "fail", "merge")
	cmd.Flags().BoolVar(&o.settings.Raw, "raw", false, "take delete markers and the cells that they hide too")
	instantFlag(cmd, &o.asOf, "as-of", "the time by which TTLs run out (default when the job began)")
}

// addRunFlags adds the flags that say where the job runs and what it may use.
func (o *jobOptions) addRunFlags(cmd *cobra.Command) {
	sizeFlag(cmd, &o.resources.Memory, "memory", "the memory to sort in")
	countFlag(cmd, &o.resources.Workers, "workers", 1, maxWorkers, "tasks to run at once (default one for each core)")
	cmd.Flags().StringVar(&o.settings.Scratch, "scratch", "", "the `DIR` for what does not fit in memory")
	_ = cmd.MarkFlagDirname("scratch") // fails only for a flag that is absent
	sizeFlag(cmd, &o.bandwidth, "bandwidth", "read at most this much a second, and write at most as much")
	o.source.addFlags(cmd)
	confDirFlag(cmd, &o.targetConf, "target-conf", "target")
}

// open makes a job's options of the flags. Call done when the job is over; it may be called twice.
func (o *jobOptions) open(ctx context.Context, s streams, source, target string) (options job.Options, done func(), err error) {
	key, err := expr.Compile(o.settings.Key)
	if err != nil {
		return options, nil, err
	}
	options = job.Options{Settings: o.settings, Engine: engine.Local{}}
	options.Key, options.Merge = key.String(), o.collisions == "merge"
	if o.asOf != 0 {
		options.AsOf = &o.asOf
	}
	if options.Resources, err = claimResources(o.resources); err != nil {
		return options, nil, err
	}
	if options.Conf, err = hadoopconf.Load(o.targetConf); err != nil {
		return options, nil, err
	}
	client, display := storage.NewClient(storage.Config{Bandwidth: o.bandwidth}), newProgress(s)
	done = sync.OnceFunc(func() {
		display.stop()
		client.Close()
	})
	options.Storage, options.Observer = client.WithConfDir(o.targetConf), display
	if err := o.locate(ctx, s, client, &options, source, target); err != nil {
		done()
		return options, nil, err
	}
	return options, done, nil
}

// locate spells places in full, so that a job resumes from any working directory.
func (o *jobOptions) locate(ctx context.Context, s streams, client *storage.Client, options *job.Options, source, target string) (err error) {
	if options.Target, err = options.Storage.Path(target); err != nil {
		return err
	}
	if options.Scratch != "" {
		scratch, err := options.Storage.Path(options.Scratch)
		if err != nil {
			return err
		}
		options.Scratch = scratch.String()
	}
	if options.Source, err = o.source.open(ctx, s, client, source); err == nil {
		options.Settings.Source = options.Source.Path.String()
	}
	return err
}

// claimResources fills in the workers, and tells the garbage collector of the budget.
func claimResources(r job.Resources) (job.Resources, error) {
	if r.Memory < minMemory {
		return r, fault.Newf(fault.ErrUsage, "--memory is %s, and the least is %s; a number needs a unit, as in 512M", formatSize(r.Memory), formatSize(minMemory))
	}
	if r.Workers == 0 {
		r.Workers = int(max(min(int64(runtime.GOMAXPROCS(0)), r.Memory/workerMemory), 1))
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(r.Memory + r.Memory/8 + 48<<20)
	}
	return r, nil
}
