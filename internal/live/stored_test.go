package live

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hshift/hshift/internal/delta"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/sorter"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/transform"
)

func TestStoredSyncStateIsRead(t *testing.T) {
	work, err := storage.Local("../../testdata/v1")
	if err != nil {
		t.Fatal(err)
	}
	indexes := []string{"hbase://zk/users_by_age"}
	want := &SyncState{
		Job: "JOB", ZstdForm: "hadoop", Table: "hbase://zk/users", Root: "hdfs://cluster/hbase", Indexes: indexes, Shared: true, Rounds: 3,
		Settings: job.Settings{Source: "hdfs://cluster/hbase/.hbase-snapshot/base", Key: "key", Layout: "bulkload", Spec: transform.Spec{Columns: []string{"a"}}},
		Base:     Moment{Snapshot: "base", Fingerprint: "0123", Taken: 1000, AsOf: 1001, Expires: 9000},
		Pending:  &Moment{Snapshot: "pending", Taken: 2000, AsOf: 2001},
		CutOver:  &Moment{Snapshot: "cut-over", Taken: 3000, AsOf: 3001},
		Reverses: "forward",
		Markers:  delta.Markers{{Name: "6G6NCHJD3FIQWCHB5TEPT4HAEQ", Stats: sorter.Stats{Size: 91, Weight: 24, LargestBlock: 36}, Count: 1, Newest: 1}},
	}
	target := &Target{work: work}
	got, err := target.SyncState(t.Context())
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("the state (error %v; -want +got):\n%s", err, diff)
	}
	companions, err := target.readCompanions(t.Context())
	if diff := cmp.Diff(Companions{Indexes: indexes, Shared: true}, companions); err != nil || diff != "" {
		t.Errorf("the companions (error %v; -want +got):\n%s", err, diff)
	}
}
