package catchup

import (
	"testing"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/storage"
)

// A table that was synced from --base has no job. Once it has given its name up, a new table of that name has nothing to show.
func TestFinishedRenameLeavesNothingToCompare(t *testing.T) {
	for _, rename := range []*Rename{nil, {Name: "orders", Kept: "orders_old", Done: true}} {
		table := &live.Target{Work: storage.Path{FS: storage.NewMemory(), Name: "/work"}}
		stored := &State{Settings: job.Settings{Key: "key", Live: "hbase://zk/orders"}, Rename: rename}
		if err := stateFile(table).Overwrite(t.Context(), stored); err != nil {
			t.Fatal(err)
		}
		status, err := StatusOf(t.Context(), table)
		if err != nil {
			t.Fatal(err)
		}
		state, err := stateToCompare(t.Context(), table)
		if want := rename == nil; err != nil || (status != nil) != want || (state != nil) != want {
			t.Errorf("with the rename %+v there is a status: %t, and a state to compare: %t (error %v)", rename, status != nil, state != nil, err)
		}
	}
}
