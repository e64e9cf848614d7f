package cluster

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/hshift/hshift/cell"
)

// T is the part of testing.TB that a Shell needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A Shell does through a judge what an operator does in HBase's shell. Each
// method returns when its work is complete, and a failure ends the test.
//
// Keys, qualifiers and values are given and returned as plain bytes in strings.
// Scan, Get and MapKeys deal in the text of `hshift scan --format tsv`. A
// location is a URL or a local path.
type Shell struct {
	t     T
	judge *Judge
}

// Shell returns a shell whose failures end t.
func (j *Judge) Shell(t T) Shell { return Shell{t, j} }

func (s Shell) do(body string, header ...string) string {
	s.t.Helper()
	answer, err := s.judge.call(header, body)
	if err != nil {
		s.t.Fatalf("HBase: %s: %v", strings.Join(header, " "), err)
	}
	return answer
}

// Unique returns prefix with a suffix that no other table or snapshot has, even
// on a cluster that many test runs share.
func Unique(prefix string) string {
	return prefix + "_" + strings.ToLower(rand.Text()[:8])
}

// A Schema describes a table to create. Settings are NAME=VALUE, separated by
// spaces.
type Schema struct {
	// Families each hold a name and then settings: "a VERSIONS=3 COMPRESSION=GZ".
	Families []string
	// Settings are the table's. Compaction is off, so that files stay as they
	// were flushed and references survive, unless COMPACTION_ENABLED=true.
	Settings string
	Splits   []string
}

// Create creates a table, and its namespace if need be.
func (s Shell) Create(table string, schema Schema) {
	s.t.Helper()
	body := line(strings.Fields("table COMPACTION_ENABLED=false " + schema.Settings)...)
	for _, family := range schema.Families {
		body += line(strings.Fields("family " + family)...)
	}
	for _, key := range schema.Splits {
		body += line("split", escape(key))
	}
	s.do(body, "create", table)
}

// Describe returns each family with the settings in force, in the form of
// Schema.Families.
func (s Shell) Describe(table string) []string {
	s.t.Helper()
	return lines(s.do("", "describe", table))
}

// Settings returns NAME=VALUE for each of a table's own settings, and
// "coprocessor=CLASS PRIORITY {PROPERTIES}" for each coprocessor.
func (s Shell) Settings(table string) []string {
	s.t.Helper()
	return lines(s.do("", "settings", table))
}

// Enabled says of each table whose name begins with prefix whether it is enabled.
func (s Shell) Enabled(prefix string) map[string]bool {
	s.t.Helper()
	tables := map[string]bool{}
	for _, state := range lines(s.do("", "states", prefix)) {
		name, enabled, _ := strings.Cut(state, "\t")
		tables[name] = enabled == "true"
	}
	return tables
}

// Move moves the region that holds row to the other region server.
func (s Shell) Move(table, row string) {
	s.t.Helper()
	s.do("", "move", table, escape(row))
}

// Drop disables and deletes a table.
func (s Shell) Drop(table string) {
	s.t.Helper()
	s.do("", "drop", table)
}

// A Cell is a put or a delete marker.
type Cell struct {
	Row       string
	Column    string // family:qualifier
	Timestamp int64
	// Type is Put (also if empty), Delete, DeleteColumn, DeleteFamily or
	// DeleteFamilyVersion.
	Type  string
	Value string
	TTL   int64 // in milliseconds; 0 for none
}

func cellLines(cells []Cell) string {
	var body strings.Builder
	for _, c := range cells {
		fmt.Fprintf(&body, "%s\t%s\t%d\t%s\t%s\t%d\n",
			escape(c.Row), escape(c.Column), c.Timestamp, cmp.Or(c.Type, "Put"), escape(c.Value), c.TTL)
	}
	return body.String()
}

// Mutate sends cells as Puts and Deletes.
func (s Shell) Mutate(table string, cells ...Cell) {
	s.t.Helper()
	s.do(cellLines(cells), "mutate", table)
}

// WriteFiles has HBase's own writer put cells into a bulk-load directory, with
// the settings of the table's families.
func (s Shell) WriteFiles(table, dir string, cells ...Cell) {
	s.t.Helper()
	s.do(cellLines(cells), "write-files", table, url(dir))
}

// OutputFormat has HFileOutputFormat2 write sorted cells into a bulk-load
// directory: a file for each family, with the settings of the table's.
func (s Shell) OutputFormat(table, dir string, cells ...Cell) {
	s.t.Helper()
	s.do(cellLines(cells), "output-format", table, url(dir))
}

// BulkLoad writes cells into files and loads those.
func (s Shell) BulkLoad(table string, cells ...Cell) {
	s.t.Helper()
	dir := s.judge.cluster.HDFS + Unique("/tmp/bulk")
	s.WriteFiles(table, dir, cells...)
	s.do("", "completebulkload", table, dir)
}

// Flush writes a table's memstores to files.
func (s Shell) Flush(table string) {
	s.t.Helper()
	s.do("", "flush", table)
}

// Split splits the region that holds row. HBase refuses a region that still has
// references: Compact first. The same goes for Merge.
func (s Shell) Split(table, row string) {
	s.t.Helper()
	s.do("", "split", table, escape(row))
}

// SplitAtMidkey splits the first region where HBase sees fit.
func (s Shell) SplitAtMidkey(table string) {
	s.t.Helper()
	s.do("", "split-at-midkey", table)
}

// Merge merges a region, counted from 0, with the next.
func (s Shell) Merge(table string, region int) {
	s.t.Helper()
	s.do("", "merge", table, strconv.Itoa(region))
}

// Compact major-compacts a table.
func (s Shell) Compact(table string) {
	s.t.Helper()
	s.do("", "compact", table)
}

// Splits returns the start key of every region but the first.
func (s Shell) Splits(table string) []string {
	s.t.Helper()
	return unescapeKeys(s.do("", "splits", table))
}

// SplitKeys returns where an algorithm of RegionSplitter, such as HexStringSplit,
// cuts a number of regions.
func (s Shell) SplitKeys(algorithm string, regions int) []string {
	s.t.Helper()
	return unescapeKeys(s.do("", "split-keys", algorithm, strconv.Itoa(regions)))
}

// Master returns the HOST:PORT of the active master.
func (s Shell) Master() string {
	s.t.Helper()
	return strings.TrimSpace(s.do("", "master"))
}

func unescapeKeys(answer string) []string {
	keys := lines(answer)
	for i, key := range keys {
		row, _ := cell.Unescape(key) // HBase escaped it.
		keys[i] = string(row)
	}
	return keys
}

// A StoreFile is an HFile, a link or a reference in a region's directory.
type StoreFile struct {
	Region       int // counted from 0
	Family, Name string
	// The rest is what HBase finds in the HFile that holds the data.
	Size                   int64
	Codec, Encoding, Bloom string
}

// StoreFiles lists the files of a table's regions.
func (s Shell) StoreFiles(table string) []StoreFile {
	s.t.Helper()
	var files []StoreFile
	for _, text := range lines(s.do("", "store-files", table)) {
		var f StoreFile
		if _, err := fmt.Sscan(text, &f.Region, &f.Family, &f.Name, &f.Size, &f.Codec, &f.Encoding, &f.Bloom); err != nil {
			s.t.Fatalf("store file %q: %v", text, err)
		}
		files = append(files, f)
	}
	return files
}

// Snapshot flushes a table and takes a snapshot of it.
func (s Shell) Snapshot(table, name string) {
	s.t.Helper()
	s.do("", "snapshot", table, name, "2")
}

// SnapshotV1 is Snapshot with the old manifest, whose version number is 0.
func (s Shell) SnapshotV1(table, name string) {
	s.t.Helper()
	s.do("", "snapshot", table, name, "0")
}

// Snapshots returns the names of the snapshots that the master lists.
func (s Shell) Snapshots() []string {
	s.t.Helper()
	return lines(s.do("", "snapshots"))
}

// Clone makes a new table from a snapshot.
func (s Shell) Clone(snapshot, table string) {
	s.t.Helper()
	s.do("", "clone", table, snapshot)
}

// Export runs ExportSnapshot from the cluster's root to a location.
func (s Shell) Export(snapshot, to string) {
	s.t.Helper()
	s.do("", "export-snapshot", snapshot, s.judge.cluster.Root(), url(to))
}

// Import runs ExportSnapshot from a location to the cluster's root.
func (s Shell) Import(snapshot, from string) {
	s.t.Helper()
	s.do("", "export-snapshot", snapshot, url(from), s.judge.cluster.Root())
}

// Copy copies a directory to a location that does not exist yet.
func (s Shell) Copy(from, to string) {
	s.t.Helper()
	s.do("", "copy", url(from), url(to))
}

// CompleteBulkLoad runs completebulkload into an existing table, and returns
// the tool's error, which some tests expect.
func (s Shell) CompleteBulkLoad(dir, table string) error {
	_, err := s.judge.call([]string{"completebulkload", table, url(dir)}, "")
	return err
}

func escape(bytes string) string { return cell.Escape([]byte(bytes)) }

func line(fields ...string) string { return strings.Join(fields, "\t") + "\n" }

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func url(location string) string {
	if strings.Contains(location, "://") {
		return location
	}
	return "file://" + location
}
