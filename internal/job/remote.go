package job

import "github.com/hshift/hshift/internal/storage"

// Scratch returns the directory of the job's runs. An engine may keep files
// there too, which go when the job ends.
func (w *Worker) Scratch() storage.Path { return w.scratch }

// StoredBytes returns the size of the job's source, by which an engine judges how long its tasks are.
func (w *Worker) StoredBytes() (sum int64) {
	for _, r := range w.plan.SourceRegions {
		sum += r.StoredBytes
	}
	return sum
}
