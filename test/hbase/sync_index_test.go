package hbase_test

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
	"github.com/hshift/hshift/test/solr"
)

func TestSyncKeepsAnIndexInSolr(t *testing.T) {
	harness.Slow(t)
	server := solr.Start(t)
	collection, withTable := server.Create(t, solr.Usual, 2), server.URL(server.Create(t, solr.Usual, 1))
	f := follow(t, []string{"a VERSIONS=2"}, reverseKey, []cluster.Cell{at("r1", past, "A"), at("r2", past, "A"), at("r3", past, "B")}, "--index", "a:q="+withTable)
	hshift(t, "index", "build", served(f.to), server.URL(collection), "--column", "a:q")
	want := func(entries ...string) {
		t.Helper()
		var reply struct {
			Response struct{ Docs []map[string]any }
		}
		server.Ask(t, collection+"/select?wt=json&q="+url.QueryEscape("*:* -id:hshift"), "", &reply)
		var got []string
		for _, doc := range reply.Response.Docs {
			got = append(got, fmt.Sprint(doc["hshift_key_s"], "=", doc["a_q_s"]))
		}
		if slices.Sort(got); !slices.Equal(got, entries) {
			t.Fatalf("Solr has %q, want %q", got, entries)
		}
	}
	f.write(at("r1", past+1, "B"), marker("DeleteFamily", "r2", past), at("r4", past, "C"))
	f.round("--index", server.URL(collection))
	want("1r=B", "3r=B", "4r=C")
	f.write(marker("Delete", "r1", past+1))
	f.round("--verify", "all")
	want("1r=A", "3r=B", "4r=C")
	hshift(t, "index", "verify", served(f.to), withTable)

	// The comparison inside the downtime asks Solr for the rows that were written just before it.
	proxy, through := rpcProxy(t, f.from)
	args := []string{"sync", through, served(f.to), "--final", "--read", "seek"}
	process := interrupt(t, proxy, moment{"ModifyTable", 1}, args, func(*cluster.Daemon) { shell(t).BulkLoad(f.from, at("r1", past+2, "D"), at("r5", past, "E")) })
	succeed(t, process.Wait())
	want("1r=D", "3r=B", "4r=C", "5r=E")
	hshift(t, "clean", served(f.to)) // while the proxy, by which it knows the source, is there
}

func TestSyncKeepsTheObserversIndex(t *testing.T) {
	harness.Slow(t)
	f := follow(t, []string{"a"}, reverseKey, largeCells(past, "a"))
	f.indexes["list"] = newName(t)
	hshift(t, "index", "attach", served(f.to), served(f.indexes["list"]), "--column", "a:q", "--style", "list", "--jar", observerJar(t))
	f.write(largeCells(past+1, "b")...)
	if round := f.round(); round.Files == 0 {
		t.Errorf("the round did %+v, want a bulk load, which the observer does not see", round)
	}
	f.write(at(rowKey(1), past+2, "a"), marker("DeleteColumn", rowKey(2), past+2))
	f.round()
}

func TestSyncKeepsAnIndexWithStages(t *testing.T) {
	harness.Slow(t)
	state := func(row string, timestamp int64, value string) cluster.Cell {
		return cluster.Cell{Row: row, Column: "b:state", Timestamp: timestamp, Value: value}
	}
	f := follow(t, []string{"a", "b"}, reverseKey, []cluster.Cell{at("r1", past, "a"), state("r1", past, "open"), at("r2", past, "a"), state("r2", past, "done")})
	index := newName(t)
	hshift(t, "index", "build", served(f.to), served(index), "--column", "a:big", "--where", `col("b:state") == "open"`, "--set", `a:big=upper(col("a:q"))`)
	hshift(t, "clean", served(index))
	failsWith(t, command(t, "index", "attach", served(f.to), served(index), "--jar", observerJar(t)), 1, "does not evaluate stages")
	want := func(rows ...string) {
		t.Helper()
		if got := slices.Sorted(maps.Keys(f.newest(index, "cf:rk"))); !slices.Equal(got, rows) {
			t.Fatalf("the index has the rows %q, want %q", got, rows)
		}
	}
	want("A\x00\x001r")
	f.write(state("r1", past+1, "done"), state("r2", past+1, "open")) // in a family that the index does not show
	f.round("--index", served(index))
	want("A\x00\x002r")
	f.write(at("r2", past+1, "b"), at("r3", past, "c"), state("r3", past, "open"), at("r4", past, "d"), state("r4", past, "done"))
	f.cutOver()
	want("B\x00\x002r", "C\x00\x003r")
}
