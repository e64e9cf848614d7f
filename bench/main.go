//go:build linux

// Command bench times hshift beside the MapReduce job that it replaces and
// beside the floor, on one input, and prints a Markdown table.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hshift/hshift/test/harness"
)

func main() {
	log.SetFlags(log.Ltime)
	// The floor runs in a process of its own, to be measured like the rest.
	if len(os.Args) == 4 && os.Args[1] == "floor" {
		if err := floor(os.Args[2], os.Args[3]); err != nil {
			log.Fatal(err)
		}
		return
	}

	var all []string
	for _, c := range cases {
		all = append(all, c.name)
	}
	b := new(bench)
	names := flag.String("cases", strings.Join(all, ","), "the cases to run")
	flag.IntVar(&b.rows, "rows", standardRows, "rows of the standard table; the memory cases scale with it")
	flag.IntVar(&b.runs, "runs", 3, "runs of each fast case, of which the median counts")
	flag.StringVar(&b.dir, "dir", filepath.Join(harness.Root(), ".cache", "bench"), "where the inputs are kept and the outputs written")
	flag.Parse()
	chosen := strings.Split(strings.ReplaceAll(strings.ToLower(*names), " ", ""), ",")
	for _, name := range chosen {
		if !slices.Contains(all, name) {
			log.Fatalf("no case is called %q; there are %s", name, strings.Join(all, ", "))
		}
	}
	if flag.NArg() > 0 || b.rows < 1 || b.runs < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := b.run(chosen); err != nil {
		log.Fatal(err)
	}
}

// A bench is one run of the benchmark.
type bench struct {
	rows, runs int
	dir        string
	hshift     string
}

func (b *bench) run(names []string) (err error) {
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if b.hshift, err = harness.Build(b.dir); err != nil {
		return err
	}
	results := map[string]result{}
	// After a failure, what was measured before it is still worth seeing.
	defer func() { fmt.Print(b.report(results)) }()
	for _, c := range cases {
		if !slices.Contains(names, c.name) {
			continue
		}
		r, err := b.measure(c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		results[c.name] = r
	}
	return os.RemoveAll(b.workDir())
}

// workDir holds what one run of a case writes. It is emptied before each.
func (b *bench) workDir() string { return filepath.Join(b.dir, "work") }
