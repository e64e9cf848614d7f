package hbase_test

import (
	"fmt"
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

func TestAnIndexWithStagesIsNotKept(t *testing.T) {
	harness.Slow(t)
	f, index := follow(t, []string{"a"}, reverseKey, []cluster.Cell{at("r1", past, "A"), at("r2", past, "A")}), served(newName(t))
	hshift(t, "index", "build", served(f.to), index, "--column", "a:q", "--filter", "PrefixFilter('1')")
	holdsAll(t, "the lookup", hshift(t, "index", "lookup", served(f.to), index, "A"), "1r", "1 row(s)")
	failsWith(t, command(t, "index", "attach", served(f.to), index, "--jar", observerJar(t)), 1, "does not evaluate stages")
	failsWith(t, command(t, "sync", served(f.from), served(f.to), "--index", index), 1, "stages of its own", "--filter")
}
