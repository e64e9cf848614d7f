package job_test

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/storage/storagetest"
)

// A cache remembers which files were begun and which of those were made durable, in order.
type cache struct {
	storage.FS
	mu       sync.Mutex
	unsynced map[string]bool
	synced   []string
}

type cachedWriter struct {
	storage.Writer
	*cache
	name string
}

func (c *cache) Create(ctx context.Context, name string) (storage.Writer, error) {
	w, err := c.FS.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsynced[name] = true
	return cachedWriter{w, c, name}, nil
}

func (w cachedWriter) Commit() error {
	err := w.Writer.Commit()
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		delete(w.unsynced, w.name)
		w.synced = append(w.synced, w.name)
	}
	return err
}

// lose does to a file, if it is there, one of the first so many things that a power cut does.
func lose(t *testing.T, rng *rand.Rand, path storage.Path, ways int) {
	if !must(path.Exists(t.Context()))(t) {
		return
	}
	switch rng.IntN(ways) {
	case 0:
		check(t, path.Remove(t.Context()))
	case 1:
		edit(t, path, func(data []byte) []byte { return data[:len(data)*rng.IntN(4)/4] })
	default:
		edit(t, path, func(data []byte) []byte { clear(data[len(data)/3 : len(data)*2/3]); return data })
	}
}

// What was not synced may be lost, and the job must not care. If the disk also
// loses what it claimed to have synced, the job may fail, but must say where.
func TestPowerCut(t *testing.T) {
	for name, lies := range map[string]bool{"unsynced writes": false, "a disk that lies": true} {
		t.Run(name, func(t *testing.T) {
			r := spilling(t)
			for n := 1; ; n++ {
				rng := rand.New(rand.NewPCG(uint64(n), 0))
				r.to = memoryDir()
				faults := &storagetest.Faults{FailAt: n, Only: []storagetest.Op{storagetest.Write, storagetest.Commit}, Crash: true}
				disk, cut := &cache{FS: faults.Wrap(r.to.FS), unsynced: map[string]bool{}}, r
				cut.to.FS = disk
				if _, _ = cut.do(t.Context()); !faults.Fired() {
					return
				}
				for _, name := range slices.Sorted(maps.Keys(disk.unsynced)) {
					lose(t, rng, storage.Path{FS: r.to.FS, Name: name}, 3)
				}
				if last := len(disk.synced) - 1 - rng.IntN(4); lies && last > 0 {
					lose(t, rng, storage.Path{FS: r.to.FS, Name: disk.synced[last]}, 2)
				}
				report, err := r.do(t.Context())
				switch {
				case err == nil:
					checkDone(t, r, report)
				case lies && strings.Contains(err.Error(), r.to.Name) && (errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fs.ErrNotExist)):
					notReadable(t, r.to)
				default:
					t.Fatalf("after a cut at write %d: %v", n, err)
				}
			}
		})
	}
}
