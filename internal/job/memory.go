package job

import (
	"runtime"
	"slices"
	"sync"

	"github.com/hshift/hshift/internal/job/sorter"
	"github.com/hshift/hshift/internal/storage"
)

const (
	// residentBuffer is the sort buffer when runs stay in memory. It is reused
	// and about fits the processor's cache, where a larger one would only add fresh pages.
	residentBuffer = 32 << 20
	// leastResidentBuffer is what that shrinks to, so that the buffers of many workers leave room for the runs.
	leastResidentBuffer = 2 << 20
	// maxResidentFanIn is for runs in memory, which need no file and no buffer.
	maxResidentFanIn = 4096
	// usualFanIn is exceeded only where that saves a round of merges.
	usualFanIn = 128
	// maxOpenRuns is for all workers together, since on HDFS each holds a thread of a DataNode.
	maxOpenRuns = 768
	// leastFanIn is the number of runs that a task may open however many workers there are.
	leastFanIn = 8
	// leastTaskMemory stands for what every task holds: a compressor, a run's writer and the like.
	leastTaskMemory = 3 << 20
	// spareMemory is what tasks may take of the allowance that a process has on top of its budget.
	spareMemory = 12 << 20
)

// Fit returns how many tasks may run at once, if each holds so many bytes of
// blocks and writes so many files. Those get a fifth of the descriptors; the
// source's files get a quarter, and runs half.
func (r Resources) Fit(blocks int64, files int) int {
	byMemory := (r.Memory/4 + spareMemory) / max(blocks, leastTaskMemory)
	byFiles := storage.MaxOpenFiles() / 5 / max(files, leastFanIn/2)
	return max(1, min(r.Workers, int(byMemory), byFiles))
}

// A memory divides a process's budget among its tasks. A quarter is left for
// the blocks of the files being read and written.
type memory struct {
	Resources
	bufferSize int64
	holdsRuns  bool            // all of them, by the estimate
	resident   storage.Path    // holds the runs that stay in memory
	buckets    *sorter.Buckets // set if Read tasks scatter
	scattered  sync.Map        // their runs, by name

	mu         sync.Mutex
	room       int64 // for more runs
	buffers    []*sorter.Buffer
	scatterers []*sorter.Scatterer
	mergers    []*sorter.Merger
}

func newMemory(r Resources, sortBytes int64) *memory {
	share := r.Memory * 3 / 4 / int64(r.Workers)
	return &memory{
		Resources:  r,
		bufferSize: min(share, 2*sortBytes+1<<20, sorter.MaxBufferSize),
		resident:   storage.Path{FS: storage.NewMemory(), Name: "/"},
	}
}

// keepRunsIfTheyFit trades large sort buffers for room to hold runs, if at least
// half of them fit. Only the driver's process may do so, since no other could
// read them. The runs that find no room go to scratch.
func (m *memory) keepRunsIfTheyFit(sortBytes int64) {
	buffer := min(m.bufferSize, max(residentBuffer, sortBytes/(usualFanIn/4)))
	if fits := (m.Memory*7/8 - sortBytes - sortBytes/16) / int64(m.Workers); fits >= max(leastResidentBuffer, 2*sortBytes/maxResidentFanIn) {
		buffer = min(buffer, fits)
	}
	if room := m.Memory*7/8 - buffer*int64(m.Workers); room >= sortBytes/2 {
		m.bufferSize, m.room, m.holdsRuns = buffer, room, room >= sortBytes
	}
}

// reserve takes room for a run, if there is enough. A negative size gives it back.
func (m *memory) reserve(size int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if size > m.room {
		return false
	}
	m.room -= size
	return true
}

// release forgets a run. The room of a scattered one does not come back, since its memory is interleaved with that of others.
func (m *memory) release(r Run) {
	if _, scattered := m.scattered.LoadAndDelete(r.Name); r.InMemory && !scattered {
		m.reserve(-r.Size)
	}
}

// fanIn returns how many of these runs one task can read at once, up to most.
func (m *memory) fanIn(runs []Run, most int) int {
	if !slices.ContainsFunc(runs, func(r Run) bool { return !r.InMemory }) {
		return maxResidentFanIn
	}
	each := sorter.Stats{}.ReaderMemory()
	for _, r := range runs {
		each = max(each, r.ReaderMemory())
	}
	fit := int(m.Memory / 2 / int64(m.Workers) / each)
	return max(2, min(fit, most, max(leastFanIn, min(maxOpenRuns, storage.MaxOpenFiles()/2)/m.Workers)))
}

// borrow takes an item from one of m's free lists, or makes one. Call giveBack when done.
func borrow[T any](m *memory, free *[]T, create func() T) (item T, giveBack func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if n := len(*free); n > 0 {
		item, *free = (*free)[n-1], (*free)[:n-1]
	} else {
		item = create()
	}
	return item, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		*free = append(*free, item)
	}
}

func (m *memory) buffer() (*sorter.Buffer, func()) {
	return borrow(m, &m.buffers, func() *sorter.Buffer { return sorter.NewBuffer(int(m.bufferSize)) })
}

// collectGarbage is called when a sort buffer has been full. Left alone, the collector
// lets garbage pile up to the size of the buffers, so that a long job would take
// more memory than a short one. It has no pointers to follow in them, and is quick.
func (m *memory) collectGarbage() {
	if !m.holdsRuns && m.bufferSize >= residentBuffer/2 {
		runtime.GC()
	}
}

// dropBuffers lets go of the sort buffers, whose phase is over, so that their memory serves the next.
func (m *memory) dropBuffers() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.scatterers = nil; len(m.buffers) > 0 {
		m.buffers = nil
		m.collectGarbage()
	}
}

func (m *memory) merger() (*sorter.Merger, func()) {
	return borrow(m, &m.mergers, func() *sorter.Merger { return new(sorter.Merger) })
}
