package hbase_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func textFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	succeed(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// randomLines returns lines whose fields are, by their letters, a key, a value or a timestamp.
func randomLines(rng *rand.Rand, rows int, fields, separator string) string {
	values := []string{"", "plain", " spaces ", `"quoted"`, `5" disk`, `back\slash \x00`, "ünï", "a,b;c", "007"}
	var text strings.Builder
	for _, row := range rng.Perm(rows) {
		var line []string
		for _, kind := range fields {
			line = append(line, map[rune]string{
				'k': fmt.Sprintf("%c%d", "aZé"[row%2], row),
				'v': values[rng.IntN(len(values))],
				'V': fmt.Sprint("never empty ", row),
				't': fmt.Sprint(past + rng.IntN(1000)),
			}[kind])
		}
		text.WriteString(strings.Join(line, separator) + "\n")
	}
	return text.String()
}

// TestImportTsv has a case for each option in the table of docs/from-hbase-tools.md.
func TestImportTsv(t *testing.T) {
	sh, rng := shell(t), seeded(1)
	const plain, stamp = "HBASE_ROW_KEY,a:x,b:y,a:z", "1700000000123"
	fixed := []string{"-Dimporttsv.timestamp=" + stamp}
	binaryTTL := string(binary.BigEndian.AppendUint64(nil, 1<<44+1<<8))
	for _, c := range []struct {
		name, columns, text string
		theirs, ours        []string
		cells               int
		bulk, create, slow  bool
	}{
		{
			name: "columns, timestamp and bulk.output", columns: "a:x,HBASE_ROW_KEY,b,a:with:colon", text: randomLines(rng, 300, "vkvv", "\t"),
			theirs: fixed, ours: []string{"--timestamp", stamp}, bulk: true, cells: 900,
		},
		{
			name: "HBASE_TS_KEY, separator and skip.empty.columns", columns: "HBASE_ROW_KEY,HBASE_TS_KEY,a:x,b:y", text: randomLines(rng, 300, "ktVv", "|"),
			theirs: []string{"-Dimporttsv.separator=|", "-Dimporttsv.skip.empty.columns=true"}, ours: []string{"--separator", "|", "--skip-empty"}, cells: 500,
		},
		{
			name: "create.table", columns: plain, text: randomLines(rng, 10, "kvvv", "\t"),
			theirs: append(fixed, "-Dcreate.table=yes"), ours: []string{"--timestamp", stamp}, bulk: true, create: true, cells: 30, slow: true,
		},
		{
			// ImportTsv wants the 8 bytes of a long, and loses the TTL on the way to bulk output.
			name: "HBASE_CELL_TTL", columns: "HBASE_ROW_KEY,a:x,HBASE_CELL_TTL", text: "r1\tv\t" + binaryTTL + "\nr2\tw\t" + string(make([]byte, 8)) + "\n",
			theirs: fixed, ours: []string{"--timestamp", stamp, "--any-bytes", "--type", "HBASE_CELL_TTL=string"}, cells: 2, slow: true,
		},
		{
			name: "skip.bad.lines", columns: plain, text: "no separator\n" + randomLines(rng, 50, "kvvv", "\t") + "k\ttoo\tmany\tfields\there\n\tno\tkey\there\nshort\tline\n",
			theirs: append(fixed, "-Dimporttsv.skip.bad.lines=true"),
			ours:   []string{"--timestamp", stamp, "--short-lines", "--max-errors", "all", "--reject-file", filepath.Join(t.TempDir(), "bad")}, cells: 151, slow: true,
		},
		{
			name: "versions of one key", columns: "HBASE_ROW_KEY,HBASE_TS_KEY,a:x,b:y", text: "r\t5\tA\tB\nr\t9\tC\tD\ns\t1\tE\tF\nr\t7\tG\tH\nr\t6\tI\tJ\n",
			ours: []string{"--on-collision", "merge"}, cells: 6, slow: true,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.slow {
				harness.Slow(t)
			}
			sh, file := shell(t), textFile(t, "input.txt", c.text)
			theirs, ours := newName(t), newName(t)
			if !c.create {
				schema := cluster.Schema{Families: []string{"a VERSIONS=3", "b TTL=2000000000"}}
				sh.Create(theirs, schema)
				sh.Create(ours, schema)
			}
			args, output := slices.Concat(c.theirs, []string{"-Dimporttsv.columns=" + c.columns}), filepath.Join(t.TempDir(), "hfiles")
			if c.bulk {
				args = append(args, "-Dimporttsv.bulk.output=file://"+output)
			}
			succeed(t, sh.ImportTsv(append(args, theirs, "file://"+file)...))
			flags := append([]string{"--format", "tsv", "--fields", c.columns}, c.ours...)
			if c.bulk {
				succeed(t, sh.CompleteBulkLoad(output, theirs))
			}
			if c.bulk && !c.create {
				dir, _ := migrate(t, file, append(flags, "--layout", "bulkload")...)
				succeed(t, sh.CompleteBulkLoad(dir, ours))
			} else {
				hshift(t, append([]string{"migrate", file, "hbase:///" + ours}, flags...)...)
			}
			want := sh.Scan(theirs, withTags)
			if sameCells(t, "hshift's table", sh.Scan(ours, withTags), want); strings.Count(want, "\n") < c.cells {
				t.Fatalf("both tables have only these cells:\n%.2000s", want)
			}
			if c.create {
				sameCells(t, "the families", strings.Join(sh.Describe(ours), "\n"), strings.Join(sh.Describe(theirs), "\n"))
			}
			if strings.Contains(c.columns, "HBASE_CELL_TTL") {
				holdsAll(t, "the cells", want, "\t8=")
			}
			hshift(t, append([]string{"verify", file, "hbase:///" + theirs}, flags...)...)
		})
	}

	t.Run("dry.run, and skip.bad.lines=false", func(t *testing.T) {
		harness.Slow(t)
		table := create(t, cluster.Schema{Families: []string{"a", "b"}})
		good := "r\t1\t2\t3\n"
		for text, code := range map[string]int{good: 0, good + "bad\n": 1} {
			file := textFile(t, "input.tsv", text)
			err := sh.ImportTsv("-Dimporttsv.dry.run=true", "-Dimporttsv.skip.bad.lines=false", "-Dimporttsv.columns="+plain, table, "file://"+file)
			r := harness.Run(t, command(t, "migrate", file, "hbase:///"+table, "--fields", plain, "--dry-run"))
			if (err != nil) != (code != 0) || r.Code != code || sh.Scan(table, allVersions) != "" {
				t.Errorf("%q: ImportTsv says %v; hshift ends with %d: %s", text, err, r.Code, r.Stderr)
			}
		}
	})
}

func TestTypesAreThoseOfBytes(t *testing.T) {
	numbers := strings.Fields("0 -0.0 1 -1.5 +2 1e-3 0.1 123456789.125 4.9e-324 1.17549435E-38 3.4028235e38 NaN Infinity -Infinity")
	for typ, texts := range map[string][]string{
		"long": strings.Fields("0 -1 +7 007 9223372036854775807 -9223372036854775808"), "int": strings.Fields("0 -1 2147483647 -2147483648"),
		"short": strings.Fields("258 -32768"), "byte": strings.Fields("127 -128"), "boolean": strings.Fields("true FALSE"), "double": numbers, "float": numbers,
		"decimal": strings.Fields("0 0.00 -0.0 127 128 -128 -129 1.50 -32768.5 .5 5. 1E+3 -1.25e-7 123456789012345678901234567890.123456789"),
	} {
		var text, want strings.Builder
		for i, value := range shell(t).ToBytes(typ, texts...) {
			fmt.Fprintf(&text, "%02d,%s\n", i, texts[i])
			fmt.Fprintf(&want, "%02d\tf:v\t1\tPut\t%s\n", i, value)
		}
		dir, _ := migrate(t, textFile(t, "values.csv", text.String()), "--fields", "HBASE_ROW_KEY,f:v", "--type", "f:v="+typ, "--timestamp", "1")
		sameCells(t, typ, scan(t, dir), want.String())
	}
}

// TestTextOnHDFSIntoALiveTable loads a directory, and then more lines into the table that it made.
func TestTextOnHDFSIntoALiveTable(t *testing.T) {
	sh, table := shell(t), newName(t)
	dir := strings.TrimSuffix(live.Root(), "/hbase") + "/" + cluster.Unique("text")
	sh.Copy(filepath.Dir(textFile(t, "part-0", "id;n\r\n2;\"two\nlines\"\r\n1;one\r\n")), dir)
	flags := []string{"--family", "cf", "--key", `"u" + col("id")`, "--drop", "cf:id"}
	if o := loaded(t, append([]string{"migrate", dir, "hbase:///" + table, "--regions", "2"}, flags...)...); !o.Verified || o.Regions != 2 {
		t.Errorf("the outcome is %+v", o)
	}
	hshift(t, append([]string{"verify", dir, "hbase:///" + table}, flags...)...)

	hshift(t, "clean", "hbase:///"+table)
	cmd := command(t, append([]string{"migrate", "-", "hbase:///" + table, "--append", "--max-errors", "1"}, flags...)...)
	cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(`{"id": 1, "n": "uno"}`+"\n"+`{"n": "no id"}`+"\n")
	holdsAll(t, "the result", harness.Output(t, cmd), "Rejected: 1 line, kept in "+filepath.Join(cmd.Dir, table+"-rejected-"))
	cells := strings.Split(sh.Scan(table, allVersions), "\n")
	if len(cells) != 3 || !strings.HasSuffix(cells[0], "\tuno") || !strings.HasSuffix(cells[1], `two\x0Alines`) {
		t.Errorf("the table holds %q", cells)
	}
}
