package hbase_test

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/cluster"
)

// A mirrored is a table that one cluster replicates to another, beside one that has nothing to do with the migration.
type mirrored struct {
	*testing.T
	here, there      cluster.Shell
	url              func(table string) string
	id               string
	name, unrelated  string
	peerFlag         []string
	tally, peerTally string
	// taken has the numbers of the application's writes.
	taken []string
	beats int
}

// mirror makes the tables, and has the governed cluster replicate them to the ordinary one: by name, or as all that it has.
func mirror(t *testing.T, governed *cluster.Peer, byName bool) *mirrored {
	m := &mirrored{T: t, here: governed.Shell(t), there: shell(t), id: cluster.Unique("dr"), name: cluster.Unique("t"), unrelated: cluster.Unique("u")}
	m.url = func(table string) string { return governed.URL + "/" + table }
	m.peerFlag = []string{"--peer", m.id + "=" + live.ConfDir()}
	for sh, tally := range map[*cluster.Shell]*string{&m.here: &m.tally, &m.there: &m.peerTally} {
		var coprocessor string
		coprocessor, *tally = tallied(t, *sh)
		sh.Create(m.name, cluster.Schema{
			Families: []string{"a REPLICATION_SCOPE=1 STORAGE_POLICY=HOT", "b"}, Splits: []string{rowKey(50)},
			Settings: coprocessor + compacting + "REGION_REPLICATION=2 OWNER=ada",
		})
		sh.Create(m.unrelated, replicated())
	}
	m.here.Limit(m.name, 100_000)
	m.there.Limit(m.name, 200_000)
	m.here.Grant("@analysts", "R", m.name)
	m.here.GrantColumn("bob", "RW", m.name, "a", "q")
	m.here.MoveToGroup(m.name, "gold")
	if byName {
		m.here.AddPeer(m.id, live.Key(), m.name, m.unrelated)
	} else {
		m.here.AddPeer(m.id, live.Key())
	}
	t.Cleanup(func() {
		m.here.RemovePeer(m.id)
		for table := range m.there.Enabled(m.name) {
			if !t.Failed() {
				m.there.Drop(table)
			}
		}
	})
	dropLater(t, m.unrelated)
	m.here.Mutate(m.name, evenCells(100, "a", "b")...)
	m.here.MoveToGroup(m.unrelated, "gold") // where it shares the server's log
	return m
}

func (m *mirrored) run(args ...string) string {
	m.Helper()
	said := hshift(m.T, args...)
	m.stillReplicates()
	return said
}

func (m *mirrored) stillReplicates() {
	m.Helper()
	m.beats++
	m.here.Mutate(m.unrelated, at(fmt.Sprint("beat ", m.beats), past, "v"))
	awaitCells(m.T, m.there, m.unrelated, m.here.Scan(m.unrelated, allVersions))
}

// replicatedPart leaves out the family that has no scope.
func replicatedPart(cells string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(cells)), func(line string) bool { return strings.Contains(line, "\tb:") }), "")
}

// standsIn demands of a table that it has the cells and the settings in both clusters, and that HBase feeds its copy.
func (m *mirrored) standsIn(table, prefix, cells string, here, there []string) {
	m.Helper()
	sameCells(m.T, "table "+table, m.here.Scan(table, allVersions), cells)
	sameCells(m.T, "the peer's table "+table, m.there.Scan(table, allVersions), replicatedPart(cells))
	sameEstate(m.T, "table "+table, estate(m.here, table, "COMPRESSION"), here)
	sameEstate(m.T, "the peer's table "+table, estate(m.there, table, "COMPRESSION"), there)
	refusesForbidden(m.T, m.here, table)
	m.here.StartClerk(table, prefix)
	m.stillReplicates()
	m.stopClerk()
	awaitCells(m.T, m.there, table, replicatedPart(m.here.Scan(table, allVersions)))
}

func (m *mirrored) stopClerk() { m.taken = append(m.taken, m.here.StopClerk()...) }

// sawEachWriteOnce knows that the first cells were written without numbers.
func (m *mirrored) sawEachWriteOnce(unnumbered int) {
	m.Helper()
	seen, want := slices.Sorted(slices.Values(tallyIn(m.T, m.tally))), slices.Sorted(slices.Values(append(slices.Repeat([]string{"other"}, unnumbered), m.taken...)))
	if m.Logf("the application has made %d writes", len(m.taken)); len(m.taken) < 50 {
		m.Fatal("that is too few")
	}
	sameCells(m.T, "the writes that the coprocessor has seen", strings.Join(seen, "\n"), strings.Join(want, "\n"))
	if slices.Contains(tallyIn(m.T, m.peerTally), "other") {
		m.Error("the peer's coprocessor has seen a write of hshift's")
	}
}

// These share a second cluster, which has grants and RSGroups. The last makes that a sink.
func TestStandInWithAPeer(t *testing.T) {
	governed := startPeer(t, cluster.Governed())
	t.Run("the runbook, to GO and back", func(t *testing.T) { runbookWithAPeer(t, governed) })
	t.Run("the name, to GO and back", func(t *testing.T) { takeNameWithAPeer(t, governed) })
	t.Run("another cluster gets what it can take", func(t *testing.T) { settingsBetweenClusters(t, governed) })
	t.Run("a peer gets its own grants, and a sink no GO", func(t *testing.T) { peerIsASink(t, governed) })
}

func runbookWithAPeer(t *testing.T, governed *cluster.Peer) {
	m := mirror(t, governed, true)
	old, second, key := m.name, m.name+"_v2", `"v2" + key`
	here, there, unnumbered := estate(m.here, old, "COMPRESSION"), estate(m.there, old, "COMPRESSION"), len(tallyIn(t, m.tally))
	holdsAll(t, "the old table", strings.Join(here, "\n"), "rsgroup gold", "@analysts", "user=bob", "user=ada", "THROTTLE")
	m.here.StartClerk(old, "")
	words := []string{"hbase:///orders_v2", m.url(second), "hbase:///orders", m.url(old), runbookKey, key, "dr=/etc/hbase/dr", m.peerFlag[1]}
	for _, args := range runbook(t, "sh", words...) {
		switch line := strings.Join(args, " "); {
		case strings.HasSuffix(line, "--dry-run"):
			refused(t, 1, args, "replicates to peer "+m.id, "--peer "+m.id+"=CONF_DIR", "--drop-attribute replication-scope")
			hshift(t, runbook(t, "sh replicated", words...)[0]...)
		case args[0] == "migrate":
			args = append(args, m.peerFlag...)
			when(t, args, []string{"loading copies", "taking snapshot"}, func(p *os.Process) { _ = p.Kill() })
			m.stillReplicates()
			holdsAll(t, line, m.run(args...), "Peer "+m.id+" has the table too, verified")
		case args[0] == "status":
			holdsAll(t, line, hshift(t, args...), "also updates the table on peer "+m.id, "has the source's settings")
		case strings.HasSuffix(line, "--final"):
			holdsAll(t, line, m.run(args...), "the table on peer "+m.id+" equals", "GO: ")
			if m.stopClerk(); args[1] == m.url(old) {
				m.standsIn(second, "v2", m.here.MapKeys(key, m.here.Scan(old, allVersions), false), here, there)
				m.here.StartClerk(second, "v2")
			} else {
				m.standsIn(old, "", m.here.MapKeys("key[2:]", m.here.Scan(second, allVersions), false), here, there)
			}
		default:
			m.run(args...)
		}
	}
	m.sawEachWriteOnce(unnumbered)
	if left := append(m.here.Snapshots(), traces(t, old)...); len(left) > 0 {
		t.Errorf("hshift has left %q", left)
	}
}

func takeNameWithAPeer(t *testing.T, governed *cluster.Peer) {
	m := mirror(t, governed, false)
	name, second, kept := m.name, m.name+"_v2", m.name+"_old"
	here, there, unnumbered := estate(m.here, name, "COMPRESSION"), estate(m.there, name, "COMPRESSION"), len(tallyIn(t, m.tally))
	m.run(append([]string{"migrate", m.url(name), m.url(second), "--compression", "GZ", "--regions", "3"}, m.peerFlag...)...)
	final := []string{"sync", m.url(name), m.url(second), "--final", "--take-name"}
	m.here.StartClerk(name, "")
	// The first kill leaves the name absent here, and the second on the peer.
	when(t, final, []string{"cloning table"}, func(p *os.Process) { _ = p.Kill() })
	m.stopClerk()
	m.stillReplicates()
	when(t, final, []string{"peer " + m.id + ": cloning table"}, func(p *os.Process) { _ = p.Kill() })
	m.stillReplicates()
	holdsAll(t, "the cut-over", m.run(final...), "GO: ")
	m.standsIn(name, "", m.here.Scan(kept, allVersions), here, there)
	for _, sh := range []cluster.Shell{m.here, m.there} {
		if tables := tablesLike(sh, name); tables != "NAME NAME_old" || len(sh.Splits(name)) != 2 {
			t.Fatalf("the tables are %s, and the first has the splits %q", tables, sh.Splits(name))
		}
	}
	m.run("sync", m.url(name), m.url(kept), "--final")
	m.standsIn(name, "", m.here.Scan(second, allVersions), here, there)
	if tables := tablesLike(m.there, name); tables != "NAME NAME_v2" || len(m.there.Splits(name)) != 1 {
		t.Errorf("the peer's tables are %s, and the first has the splits %q", tables, m.there.Splits(name))
	}
	m.sawEachWriteOnce(unnumbered)
	hshift(t, "clean", m.url(name))
	if left := append(m.here.Snapshots(), traces(t, name)...); len(left) > 0 {
		t.Errorf("hshift has left %q", left)
	}
}

// reportedWithTally returns a new table, once the master knows that a server runs the tally for it.
func reportedWithTally(t *testing.T, sh cluster.Shell) string {
	table := cluster.Unique("t")
	coprocessor, _ := tallied(t, sh)
	sh.Create(table, cluster.Schema{Families: []string{"a"}, Settings: coprocessor})
	sh.Mutate(table, at("r", past, "v"))
	awaitWrites(t, table, 1)
	return table
}

func settingsBetweenClusters(t *testing.T, governed *cluster.Peer) {
	here, there, from, to := governed.Shell(t), shell(t), cluster.Unique("t"), newName(t)
	coprocessor, _ := tallied(t, here)
	// Only the governed cluster has the judge's classes.
	here.Create(from, cluster.Schema{Families: []string{"a"}, Settings: coprocessor + "coprocessor$2=|judge.Broken|200| REGION_REPLICATION=2 " + fileTracker})
	here.Grant("bob", "R", from)
	here.Limit(from, 100_000)
	here.Mutate(from, evenCells(10, "a")...)
	args := []string{governed.URL + "/" + from, served(to)}
	// The trial begins with a report that still has this table's coprocessor.
	other := reportedWithTally(t, there)
	migration := when(t, append([]string{"migrate"}, args...), []string{"trying the coprocessors"}, func(*os.Process) { there.Drop(other) })
	if migration.Code != 0 {
		t.Fatal(migration.Stderr)
	}
	holdsAll(t, "the migration", migration.Stderr, "does not get coprocessor$2", "judge.Broken cannot be loaded", "grant to bob")
	lacks := []string{"Broken", "grant ", "rsgroup", "file-tracker"}
	sameEstate(t, "the new table", estate(there, to, lacks...), estate(here, from, lacks...))
	holdsAll(t, "the new table", strings.Join(there.Estate(to), " "), "file-tracker.impl=DEFAULT")
	final := append([]string{"sync", "--final"}, args...)
	refused(t, 3, final, "coprocessor judge.Broken: the source has", "grant to bob: the source has R, the target none")
	refused(t, 1, append(final, "--copy-setting", "coprocessors"), "cannot take the setting coprocessor judge.Broken")
	hshift(t, append(final, "--allow-difference", "coprocessors,grants")...)
	refusesForbidden(t, there, to)
	hshift(t, "clean", served(to))

	// The master can load this one, and a region server that tried to start it would abort.
	broken := create(t, cluster.Schema{Families: []string{"a"}, Settings: "coprocessor$1=" + there.CoprocessorJar() + "|judge.Broken|1| fails.in=/" + path.Base(governed.URL)})
	args = []string{"migrate", served(broken), governed.URL + "/" + broken}
	refused(t, 1, args, "does not take the coprocessors judge.Broken", "for another table")
	here.Drop(from)
	refused(t, 1, args, "does not take the coprocessors judge.Broken", "could not start them all")
	for _, role := range []cluster.Role{cluster.RegionServer1, cluster.RegionServer2} {
		select {
		case <-governed.Exited(role):
			t.Fatalf("%s has aborted", role)
		default:
		}
	}
}

func peerIsASink(t *testing.T, governed *cluster.Peer) {
	up, down, id := shell(t), governed.Shell(t), cluster.Unique("dr")
	name := create(t, cluster.Schema{Families: []string{"a REPLICATION_SCOPE=1"}, Settings: compacting})
	down.Create(name, cluster.Schema{Families: []string{"a"}, Settings: compacting})
	down.Grant("bob", "R", name)
	down.MoveToGroup(name, "gold")
	up.AddPeer(id, governed.Key, name)
	defer up.RemovePeer(id)
	up.Mutate(name, evenCells(10, "a")...)
	awaitCells(t, down, name, up.Scan(name, allVersions))

	dropLater(t, name+"_v2")
	hshift(t, "migrate", served(name), served(name+"_v2"), "--peer", id+"="+governed.ConfDir())
	sameEstate(t, "the peer's table", estate(down, name+"_v2"), estate(down, name))
	hshift(t, "clean", served(name+"_v2"))
	dropLater(t, name+"_v3")
	hshift(t, "migrate", served(name), served(name+"_v3"), "--drop-attribute", "replication-scope")
	refused(t, 1, []string{"sync", served(name), served(name + "_v3"), "--final", "--take-name"}, "could not follow the change of names")
	hshift(t, "clean", served(name+"_v3"))

	args := []string{governed.URL + "/" + name, governed.URL + "/" + name + "_own"}
	hshift(t, append([]string{"migrate"}, args...)...)
	final := append([]string{"sync", "--final"}, args...)
	refused(t, 1, final, "another cluster replicates into", "--upstream")
	final = append(final, "--upstream", live.ConfDir())
	refused(t, 1, final, "edits may still arrive")
	up.Mutate(name, at("last", past, "v"))
	hshift(t, "table", "alter", served(name), "--family", "a REPLICATION_SCOPE=0")
	hshift(t, final...)
	sameCells(t, "the sink's new table", down.Scan(name+"_own", allVersions), up.Scan(name, allVersions))
}
