//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hfile"
)

const standardRows = 10_000_000

func (b *bench) standardTable() (string, error) { return b.generated(b.rows) }
func (b *bench) doubleTable() (string, error)   { return b.generated(2 * b.rows) }

func (b *bench) generated(rows int) (string, error) {
	return b.cached(fmt.Sprint("rows-", rows), func(dir string) error {
		return run(exec.Command(b.hshift, "gen", dir, "--rows", fmt.Sprint(rows)))
	})
}

// wideRow returns a bulk-load directory with one row of three families, which
// at the standard size holds 1 GiB of values.
func (b *bench) wideRow() (string, error) {
	const valueSize = 1 << 10
	cells := int64(b.rows)*(1<<30/valueSize)/standardRows/3 + 1
	return b.cached(fmt.Sprint("wide-", cells), func(dir string) error {
		for _, family := range []string{"a", "b", "c"} {
			if err := writeWideFamily(filepath.Join(dir, family), cells, valueSize); err != nil {
				return err
			}
		}
		return nil
	})
}

func writeWideFamily(dir string, cells int64, valueSize int) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, "1"))
	if err != nil {
		return err
	}
	defer file.Close()
	w, err := hfile.NewWriter(file, hfile.WriterOptions{BulkLoad: true})
	if err != nil {
		return err
	}
	c := cell.Cell{Row: []byte("the only row"), Family: []byte(filepath.Base(dir)), Type: cell.Put, Value: make([]byte, valueSize)}
	random := rand.NewChaCha8([32]byte{})
	for i := range uint64(cells) {
		c.Qualifier = binary.BigEndian.AppendUint64(c.Qualifier[:0], i)
		_, _ = random.Read(c.Value) // It never fails.
		if err := w.Append(&c); err != nil {
			return err
		}
	}
	_, err = w.Finish()
	return err
}

// cached returns the directory of an input, which it makes unless an earlier
// run has.
func (b *bench) cached(name string, write func(dir string) error) (string, error) {
	dir, partial := filepath.Join(b.dir, name), filepath.Join(b.workDir(), name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	log.Println("making", dir)
	if err := emptyDir(b.workDir()); err != nil {
		return "", err
	}
	if err := write(partial); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}
