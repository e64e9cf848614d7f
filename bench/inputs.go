//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const standardRows = 10_000_000

func (b *bench) standardTable() (string, error) { return b.generate(fmt.Sprint("--rows=", b.rows)) }
func (b *bench) doubleTable() (string, error)   { return b.generate(fmt.Sprint("--rows=", 2*b.rows)) }

// tripleTable has more than 2 GB when the standard table has its full size.
func (b *bench) tripleTable() (string, error) { return b.generate(fmt.Sprint("--rows=", 3*b.rows)) }

// wideRow holds 1 GiB of values when the standard table has its full size.
func (b *bench) wideRow() (string, error) {
	columns := int64(b.rows)<<20/standardRows/3 + 1
	return b.generate("--rows=1", "--regions=1", "--families=3", "--value-size=1KiB", fmt.Sprint("--columns=", columns))
}

// generate returns the directory of a table from `hshift gen`, which it runs
// unless an earlier benchmark has.
func (b *bench) generate(flags ...string) (string, error) {
	name := "gen" + strings.Join(flags, "")
	dir, partial := filepath.Join(b.dir, name), filepath.Join(b.workDir(), name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	log.Println("making", dir)
	if err := emptyDir(b.workDir()); err != nil {
		return "", err
	}
	if err := run(exec.Command(b.hshift, append([]string{"gen", partial}, flags...)...)); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}
