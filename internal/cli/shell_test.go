package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

func TestFamilySpecs(t *testing.T) {
	for text, want := range map[string]string{
		"a": "{a []}",
		" a,versions = 1_0  in_memory=TRUE\tTTL= Blocksize=8k x.Y=\\x20 metadata:k=v": "{a [{VERSIONS 10 false} {IN_MEMORY true false} {TTL  false} " +
			"{BLOCKSIZE 8192 false} {x.Y   true} {k v false}]}",
		"":                 "bare name",
		"VERSIONS=3":       "bare name",
		"{NAME => 'a'}":    "bare name",
		"a,b":              "repeat the flag",
		"a:q":              "bad family name",
		"a VERSION=3":      "VERSIONS",
		"a VERSIONS=0":     "the least is 1",
		"a VERSIONS => 3":  "no arrow",
		"a IN_MEMORY=yes":  "true, false",
		"a COMPRESSION='x": "no quotes",
	} {
		spec, err := parseFamilySpec(text)
		got := fmt.Sprint(spec)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s; want %s", text, got, want)
		}
	}
}

func FuzzTableSettings(f *testing.F) {
	f.Add("a VERSIONS=3,TTL=forever x.y=1")
	f.Add("hdfs://nn/a.jar|a.B|7|k=v,l=w")
	f.Fuzz(func(t *testing.T, text string) {
		if spec, err := parseFamilySpec(text); err == nil && snapshot.CheckFamilyName(spec.name) != nil {
			t.Fatalf("%q gives the family %q", text, spec.name)
		}
		if c, err := parseCoprocessor(text); err == nil {
			if again, err := parseCoprocessor(string(c)); err != nil || again != c || !javaClassPattern.MatchString(c.Class()) {
				t.Fatalf("%q gives %q, and that %q, %v", text, c, again, err)
			}
		}
	})
}

// putBatches returns each batch that put makes of text, in the tsv format.
func putBatches(text string, failAt int) (batches []string, err error) {
	o := putOptions{timestamp: hbase.Latest - 1, raw: true}
	err = o.putLines(strings.NewReader(text), &snapshot.Schema{Families: []snapshot.Family{{Name: "a"}}}, func(cells []*cell.Cell) error {
		var batch []byte
		for _, c := range cells {
			batch = view(asBytes).appendTSV(batch, c)
		}
		if batches = append(batches, string(batch)); len(batches) == failAt {
			return errors.New("injected")
		}
		return nil
	})
	return batches, err
}

func TestPutKeepsRowsWholeAndSaysWhatWasWritten(t *testing.T) {
	line := func(row string) string { return row + "\ta:q\t1\tPut\t" + strings.Repeat("v", putBatch*2/3) + "\n" }
	first, second := line("a")+line("b")+line("b"), line("c")
	if batches, err := putBatches(first+second, 0); err != nil || len(batches) != 2 || batches[0] != first || batches[1] != second {
		t.Errorf("%d batches, %v", len(batches), err)
	}
	if _, err := putBatches(first+"\n"+second, 2); !strings.Contains(fmt.Sprint(err), "lines 4 to 5 may be written in part") {
		t.Errorf("a failed write gives %v", err)
	}
	for bad, want := range map[string]string{
		"r a:q 1 Put v":               "five fields",
		"r\ta:q\t1\tPut\tv\tw":        "five fields",
		"r\x00\t\x00":                 "UTF-8",
		"\ta:q\t1\tPut\tv":            "0 bytes",
		"r\ta:q\t-1\tPut\tv":          "timestamp",
		"r\ta:q\t1\tSet\tv":           "none of",
		"r\ta:q\t1\tPut\tC:\\dir":     "VALUE",
		"r\ta:q\t1\tDelete\tv":        "no value",
		"r\ta:q\t1\tDeleteFamily\t\n": "no qualifier",
	} {
		batches, err := putBatches(first+second+bad, 0)
		if text := fmt.Sprint(err); len(batches) != 1 || !strings.Contains(text, want) || !strings.Contains(text, "line 5: ") || !strings.Contains(text, "lines 1 to 3 were") {
			t.Errorf("%q gives %d batches and %v", bad, len(batches), err)
		}
	}
}

func FuzzPutLines(f *testing.F) {
	f.Add("\uFEFFr\\x00\ta:q:\t\tput\tv \r\n\nr\ta:\t5\tDeleteFamily\t")
	f.Fuzz(func(t *testing.T, text string) {
		batches, err := putBatches(text, 0)
		if err != nil {
			return
		}
		printed := strings.Join(batches, "")
		if again, err := putBatches(printed, 0); err != nil || strings.Join(again, "") != printed {
			t.Fatalf("%q gives %q, and that %q, %v", text, printed, again, err)
		}
	})
}
