package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/storage"
)

// large is above two parts on S3, and above a block on the tests' HDFS.
const large = 17<<20 + 12345

// Conformance checks that a file system keeps the contract of storage.FS. It
// works below root, which must not exist.
func Conformance(t *testing.T, root storage.Path) {
	for name, check := range map[string]func(*testing.T, storage.Path){
		"RoundTrip": roundTrip, "ReadAt": readAt, "Absent": absent, "List": list, "Names": names,
		"Exclusive": exclusive, "Abort": abort, "Remove": remove, "Rename": rename, "Cancel": cancel,
	} {
		t.Run(name, func(t *testing.T) { check(t, root.Join(name)) })
	}
	must(t, root.Remove(t.Context()))
}

// Random returns n bytes that depend on the seed alone.
func Random(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // never fails
	return data
}

// Expect fails the test unless the file at p holds want.
func Expect(t *testing.T, p storage.Path, want []byte) {
	t.Helper()
	got, err := p.ReadFile(t.Context(), 1<<30)
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s holds %d bytes that differ from the %d written", p, len(got), len(want))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fails checks the class of an error, and that it names its file.
func fails(t *testing.T, p storage.Path, err, class error) {
	t.Helper()
	if err == nil || class != nil && !errors.Is(err, class) || !strings.Contains(err.Error(), p.Base()) {
		t.Errorf("%s: got the error %v, want one that names the file and is %v", p, err, class)
	}
}

func exists(t *testing.T, p storage.Path) bool {
	t.Helper()
	found, err := p.Exists(t.Context())
	must(t, err)
	return found
}

func begin(ctx context.Context, t *testing.T, p storage.Path, data []byte) storage.Writer {
	t.Helper()
	w, err := p.Create(ctx)
	must(t, err)
	_, err = w.Write(data)
	must(t, err)
	return w
}

func roundTrip(t *testing.T, dir storage.Path) {
	free, err := dir.Join("not", "yet").Free(t.Context())
	if err != nil || free.Bytes < large {
		t.Fatalf("Free = %v, %v", free, err)
	}
	if above, err := dir.Free(t.Context()); err != nil || above.Volume != free.Volume {
		t.Fatalf("the directory is on volume %q, and what lies in it on %q; %v", above.Volume, free.Volume, err)
	}
	r := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{0, 1, 511, 65537, 8 << 20, 16 << 20, large} {
		p, data := dir.Join("deep", "down", fmt.Sprint(size)), Random(byte(size), size)
		w := begin(t.Context(), t, p, nil)
		for rest := data; len(rest) > 0; {
			piece := bytes.Clone(rest[:min(len(rest), r.IntN(1<<r.IntN(23)+1))])
			if n, err := w.Write(piece); n != len(piece) || err != nil {
				t.Fatalf("Write of %d bytes = %d, %v", len(piece), n, err)
			}
			clear(piece) // the bytes are the caller's again
			rest = rest[len(piece):]
		}
		must(t, w.Commit())
		w.Abort()
		_, err := w.Write([]byte("late"))
		fails(t, p, err, fs.ErrClosed)
		Expect(t, p, data)
		if entry, err := p.Stat(t.Context()); err != nil || entry != (storage.Entry{Name: p.Base(), Size: int64(size)}) {
			t.Errorf("Stat of %s = %+v, %v", p, entry, err)
		}
	}
}

// readAt has several readers scan, skip and jump at once, judged by bytes.Reader.
func readAt(t *testing.T, dir storage.Path) {
	p, data := dir.Join("file"), Random(2, 3<<20+17)
	must(t, p.WriteFile(t.Context(), data))
	f, err := p.Open(t.Context())
	must(t, err)
	var readers errgroup.Group
	for seed := range uint64(6) {
		readers.Go(func() error {
			r, model, off := rand.New(rand.NewPCG(seed, 2)), bytes.NewReader(data), 0
			for range 60 {
				off = []int{off, off, off, off + r.IntN(70000), r.IntN(len(data)), len(data) + 10 - r.IntN(1000)}[r.IntN(6)]
				got := make([]byte, 1+r.IntN(1<<r.IntN(20)))
				want := bytes.Clone(got)
				n, err := f.ReadAt(got, int64(off))
				wantN, wantErr := model.ReadAt(want, int64(off))
				if n != wantN || !bytes.Equal(got[:n], want[:n]) || (err == nil) != (wantErr == nil) || err != nil && !errors.Is(err, io.EOF) {
					return fmt.Errorf("ReadAt of %d bytes at %d = %d, %w; want %d and the bytes written", len(got), off, n, err, wantN)
				}
				off += n
			}
			return nil
		})
	}
	must(t, readers.Wait())
	_, err = f.ReadAt(make([]byte, 1), -1)
	fails(t, p, err, nil)
	must(t, f.Close())
}

func absent(t *testing.T, dir storage.Path) {
	must(t, dir.Join("file").WriteFile(t.Context(), []byte("x")))
	for _, p := range []storage.Path{dir.Join("fil"), dir.Join("no", "such"), dir.Join("file", "below")} {
		_, err := p.Open(t.Context())
		fails(t, p, err, fs.ErrNotExist)
		_, err = p.Stat(t.Context())
		fails(t, p, err, fs.ErrNotExist)
		listed(t, p)
		must(t, p.Remove(t.Context()))
	}
	listed(t, dir.Join("file"))
	Expect(t, dir.Join("file"), []byte("x"))
	if _, err := dir.Open(t.Context()); err == nil || !strings.Contains(err.Error(), "is a directory") {
		t.Errorf("Open of a directory: %v", err)
	}
}

func listed(t *testing.T, dir storage.Path, want ...storage.Entry) {
	t.Helper()
	if got, err := dir.List(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Errorf("List of %s = %+v, %v; want %+v", dir, got, err, want)
	}
}

func list(t *testing.T, dir storage.Path) {
	// By whole key, as S3 sorts, "a/" would follow "a-b" and "a.b".
	for _, name := range []string{"d/a/x", "d/a/y/z", "d/a.b", "d/a-b", "d/.hidden", "d/B", "d/é", "d2/other"} {
		must(t, dir.Join(name).WriteFile(t.Context(), []byte(name)))
	}
	listed(t, dir.Join("d"), storage.Entry{Name: ".hidden", Size: 9}, storage.Entry{Name: "B", Size: 3}, storage.Entry{Name: "a", IsDir: true},
		storage.Entry{Name: "a-b", Size: 5}, storage.Entry{Name: "a.b", Size: 5}, storage.Entry{Name: "é", Size: 4})
	for _, p := range []storage.Path{dir.Join("d", "a"), {FS: dir.FS, Name: "/"}} {
		if entry, err := p.Stat(t.Context()); err != nil || !entry.IsDir || entry.Size != 0 {
			t.Errorf("Stat of %s = %+v, %v", p, entry, err)
		}
	}
}

func names(t *testing.T, dir storage.Path) {
	for i, name := range []string{"ns=table=0a-1b.2c", "a b+c", "100%25&x", "#;'", "表"} {
		p := dir.Join(fmt.Sprint(i), name, name)
		must(t, p.WriteFile(t.Context(), []byte("x")))
		Expect(t, p, []byte("x"))
		listed(t, p.Parent(), storage.Entry{Name: name, Size: 1})
		listed(t, p.Parent().Parent(), storage.Entry{Name: name, IsDir: true})
		if !dir.Contains(p) || p.Contains(dir) || !strings.HasSuffix(p.String(), "/"+name) {
			t.Errorf("%s is misplaced or misspelled", p)
		}
	}
}

func exclusive(t *testing.T, dir storage.Path) {
	for _, size := range []int{100, 9 << 20} {
		p := dir.Join(fmt.Sprint(size))
		var writers errgroup.Group
		var wins, winner atomic.Int32
		for i := range int32(3) {
			writers.Go(func() error {
				err := p.WriteFile(t.Context(), Random(byte(i), size))
				if err == nil {
					wins.Add(1)
					winner.Store(i)
				} else if !errors.Is(err, fs.ErrExist) {
					return err
				}
				return nil
			})
		}
		must(t, writers.Wait())
		if wins.Load() != 1 {
			t.Fatalf("%d writers of %s succeeded", wins.Load(), p)
		}
		fails(t, p, p.WriteFile(t.Context(), []byte("late")), fs.ErrExist)
		Expect(t, p, Random(byte(winner.Load()), size))
	}
}

func abort(t *testing.T, dir storage.Path) {
	for _, size := range []int{0, 100, large} {
		p := dir.Join(fmt.Sprint(size))
		w := begin(t.Context(), t, p, make([]byte, size))
		w.Abort()
		fails(t, p, w.Commit(), nil)
		if exists(t, p) {
			t.Errorf("Abort left %s", p)
		}
		must(t, p.WriteFile(t.Context(), []byte("second")))
		w.Abort()
		Expect(t, p, []byte("second"))
	}
	// A writer that has lost its name spares the next owner's file.
	p := dir.Join("lost")
	w := begin(t.Context(), t, p, []byte("first"))
	must(t, p.Remove(t.Context()))
	must(t, p.WriteFile(t.Context(), []byte("second")))
	w.Abort()
	Expect(t, p, []byte("second"))
}

func remove(t *testing.T, dir storage.Path) {
	for _, name := range []string{"a/b/c", "a/d", "a2/e", "a.f", "g"} {
		must(t, dir.Join(name).WriteFile(t.Context(), nil))
	}
	must(t, dir.Join("a").Remove(t.Context()))
	must(t, dir.Join("g").Remove(t.Context()))
	for name, want := range map[string]bool{"a/b/c": false, "a/d": false, "a": false, "g": false, "a2/e": true, "a.f": true} {
		if exists(t, dir.Join(name)) != want {
			t.Errorf("%s exists: %t, want %t", name, !want, want)
		}
	}
}

func rename(t *testing.T, dir storage.Path) {
	from, to, taken := dir.Join("from"), dir.Join("to"), dir.Join("taken")
	must(t, from.Join("file").WriteFile(t.Context(), []byte("moved")))
	must(t, taken.WriteFile(t.Context(), []byte("kept")))
	err := dir.FS.Rename(t.Context(), from.Name, to.Name)
	if errors.Is(err, errors.ErrUnsupported) {
		Expect(t, from.Join("file"), []byte("moved"))
		return
	}
	must(t, err)
	listed(t, dir, storage.Entry{Name: "taken", Size: 4}, storage.Entry{Name: "to", IsDir: true})
	if err := dir.FS.Rename(t.Context(), to.Join("file").Name, taken.Name); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Rename onto a file: %v", err)
	}
	fails(t, from, dir.FS.Rename(t.Context(), from.Name, dir.Join("new").Name), fs.ErrNotExist)
	Expect(t, to.Join("file"), []byte("moved"))
	Expect(t, taken, []byte("kept"))
}

func cancel(t *testing.T, dir storage.Path) {
	whole, part := dir.Join("whole"), dir.Join("part")
	must(t, whole.WriteFile(t.Context(), []byte("x")))
	ctx, stop := context.WithCancel(t.Context())
	f, err := whole.Open(ctx)
	must(t, err)
	w := begin(ctx, t, part, make([]byte, large))
	stop()

	_, err = f.ReadAt(make([]byte, 1), 0)
	fails(t, whole, err, context.Canceled)
	must(t, f.Close())
	_, err = w.Write([]byte("x"))
	fails(t, part, err, context.Canceled)
	fails(t, part, w.Commit(), context.Canceled)
	w.Abort()
	_, err = dir.List(ctx)
	fails(t, dir, err, context.Canceled)
	fails(t, whole, whole.Remove(ctx), context.Canceled)
	listed(t, dir, storage.Entry{Name: "whole", Size: 1})
}
