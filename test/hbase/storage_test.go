package hbase_test

import (
	"bytes"
	"testing"

	"github.com/hshift/hshift/internal/storage"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// locate returns a location's Path through a client of its own.
func locate(t *testing.T, confDir, location string) storage.Path {
	t.Helper()
	client := storage.NewClient(storage.Config{ConfDir: confDir})
	t.Cleanup(func() { succeed(t, client.Close()) })
	p, err := client.Path(location)
	succeed(t, err)
	return p
}

func openFile(t *testing.T, p storage.Path) storage.File {
	t.Helper()
	f, err := p.Open(t.Context())
	succeed(t, err)
	t.Cleanup(func() { succeed(t, f.Close()) })
	return f
}

// readInTurns scans the two halves of a file side by side, in small reads.
func readInTurns(t *testing.T, f storage.File, want []byte) {
	t.Helper()
	got, half := make([]byte, len(want)), len(want)/2
	for off := 0; off < half; off += 32 << 10 {
		for _, at := range []int{off, half + off} {
			_, err := f.ReadAt(got[at:at+32<<10], int64(at))
			succeed(t, err)
		}
	}
	if !bytes.Equal(got, want) {
		t.Fatal("the file reads differently from what was written")
	}
}
