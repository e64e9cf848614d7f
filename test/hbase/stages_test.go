package hbase_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func TestExampleAccessLog(t *testing.T) {
	sh, traffic := shell(t), newName(t)
	log := create(t, cluster.Schema{Families: []string{"log"}, Splits: []string{"001500"}})
	type sums struct {
		requests, bytes, errors, newest int64
		path                            string
	}
	rng, users := rand.New(rand.NewPCG(1, 2)), map[string]*sums{}
	var cells, deletes []cluster.Cell
	for i := range int64(4000) {
		user, size, status := fmt.Sprintf("user%04d", rng.IntN(1+rng.IntN(1000))), rng.Int64N(1<<33), cluster.Pick(rng, 200, 200, 404, 503)
		row, path := fmt.Sprintf("%06d|%s", i, user), fmt.Sprintf("/page/%04d", i)
		for column, value := range map[string]any{"log:bytes": size, "log:status": status, "log:path": path} {
			cells = append(cells, cluster.Cell{Row: row, Column: column, Timestamp: past + i, Value: fmt.Sprint(value)})
		}
		if i%10 == 0 {
			deletes = append(deletes, cluster.Cell{Row: row, Column: "log:", Timestamp: past + i, Type: "DeleteFamily"})
			continue
		}
		if users[user] == nil {
			users[user] = new(sums)
		}
		s := users[user]
		*s = sums{s.requests + 1, s.bytes + size, s.errors + int64(status/500), past + i, path}
	}
	sh.Mutate(log, cells...)
	sh.Flush(log)
	sh.Mutate(log, deletes...)

	harness.Output(t, harness.Script(t, "access-log.sh", command(t, served(log), served(traffic))))
	var want []cluster.Cell
	long := func(n int64) string { return cell.Escape(binary.BigEndian.AppendUint64(nil, uint64(n))) }
	for _, user := range slices.Sorted(maps.Keys(users)) {
		s := users[user]
		for _, c := range [][2]string{{"bytes", long(s.bytes)}, {"errors", long(s.errors)}, {"last_path", s.path}, {"requests", long(s.requests)}} {
			want = append(want, cluster.Cell{Row: user, Column: "sum:" + c[0], Timestamp: s.newest, Value: c[1]})
		}
	}
	sameCells(t, "the sums", sh.Scan(traffic, allVersions), asScanned(want))
	checkBalance(t, traffic, 20)
	hshift(t, "clean", served(traffic))
}

func TestLiveTargetGoesByTheReshapedSchema(t *testing.T) {
	sh := shell(t)
	source := create(t, cluster.Schema{Families: []string{"a VERSIONS=2", "b"}})
	sh.Mutate(source, evenCells(20, "a", "b")...)
	target := create(t, cluster.Schema{Families: []string{"n", "z VERSIONS=2"}})
	from := exported(t, source)
	refused(t, 1, []string{"migrate", from, served(target), "--drop", "b", "--rename", "a=y"}, "has no family y")
	refused(t, 1, []string{"migrate", from, served(target), "--drop", "b", "--rename", "a=n"}, "family n", "VERSIONS 1")

	stages := []string{from, served(target), "--drop", "b", "--rename", "a=z", "--prefix", "001", "--where", `col("b:q") >= "b000018"`, "--set", `n:b=upper(col("b:q"))`}
	loaded(t, append([]string{"migrate"}, stages...)...)
	var want []cluster.Cell
	for _, i := range []int{18, 19} {
		want = append(want, cluster.Cell{Row: rowKey(i), Column: "n:b", Timestamp: past, Value: fmt.Sprintf("B%06d", i)},
			cluster.Cell{Row: rowKey(i), Column: "z:q", Timestamp: past, Value: fmt.Sprintf("a%06d", i)})
	}
	sameCells(t, "the reshaped table", sh.Scan(target, allVersions), asScanned(want))
	if out := hshift(t, append([]string{"verify"}, stages...)...); !strings.Contains(out, "Equal: 2 rows") {
		t.Errorf("verify says %s", out)
	}
	hshift(t, "clean", served(target))
}
