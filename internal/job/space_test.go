package job_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
)

type smallDisk struct {
	storage.FS
	space storage.Space
}

func (d smallDisk) Free(context.Context, string) (storage.Space, error) { return d.space, nil }

// on returns the run with a new target, on a volume that has so many bytes free.
func (r run) on(volume string, free int64) run {
	r.to = memoryDir()
	r.to.FS = smallDisk{r.to.FS, storage.Space{Bytes: free, Volume: volume}}
	return r
}

func (r run) estimate(tb testing.TB) job.EstimateReport {
	o := must(r.options(tb.Context()))(tb)
	return must(must(job.Prepare(tb.Context(), o))(tb).Report())(tb).Estimate
}

func TestSpaceIsCheckedFirst(t *testing.T) {
	r := spilling(t).on("disk", 1000)
	r.fail(t, "has 1000 B free", "--scratch")
	if made := files(t, r.to); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
}

func TestSpaceIsCheckedForTheSumOfTheTables(t *testing.T) {
	r := spilling(t)
	e := r.estimate(t)
	r.claims = job.Claims{}
	// This is enough for two tables, if the first one's scratch files are gone.
	free := (2*e.TargetBytes+e.ScratchBytes)*3/4 + 10
	r.on("one", free).estimate(t)
	second := r.on("one", free)
	second.to = second.to.Join("second")
	second.estimate(t)
	second.estimate(t) // it does not count against itself
	third := r.on("one", free)
	third.to = third.to.Join("third")
	third.fail(t, "this command's other tables")
	r.on("two", free).must(t)
}

func TestSpaceIsCheckedForScratchFilesThatAreWrittenTogether(t *testing.T) {
	r := spilling(t)
	e := r.estimate(t)
	free := (e.TargetBytes+e.ScratchBytes)*3/4 + 10
	check(t, together(t, r.on("one", free), r.on("two", free)))
	if err := together(t, r.on("one", free), r.on("one", free)); err == nil || !strings.Contains(err.Error(), "scratch files") {
		t.Errorf("on one volume: %v", err)
	}
}
