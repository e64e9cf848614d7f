package storage_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"
	"testing/synctest"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/storage/storagetest"
)

func TestWriteFileBeginsAnewAfterATransientFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures, taken := 0, false
		plain := storage.Path{FS: storage.NewMemory(), Name: "/"}
		dir := (&storagetest.Faults{Before: func(op storagetest.Op, _ string) error {
			if op == storagetest.Create && taken && failures == 0 {
				return fs.ErrExist
			} else if op == storagetest.Commit && failures > 0 {
				failures--
				return fault.Newf(fault.ErrTransient, "gone")
			}
			return nil
		}}).Path(plain)
		for n, want := range map[int]error{3: nil, 4: fault.ErrTransient} {
			failures = n
			if err := dir.Join(fmt.Sprint(n)).WriteFile(t.Context(), []byte("x")); !errors.Is(err, want) {
				t.Errorf("after %d failures: %v", n, err)
			}
		}
		storagetest.Expect(t, plain.Join("3"), []byte("x"))
		// A journal would take that for another driver.
		failures, taken = 1, true
		if err := dir.Join("left").WriteFile(t.Context(), nil); errors.Is(err, fs.ErrExist) || err == nil {
			t.Errorf("with the first attempt's file left: %v", err)
		}
	})
}

func TestRemoveIfEmptyLeavesFiles(t *testing.T) {
	root, err := storage.Local(t.TempDir())
	if err == nil {
		err = errors.Join(root.Join("full", "file").WriteFile(t.Context(), nil), os.Mkdir(root.Join("empty").Name, 0o777))
	}
	if err != nil {
		t.Fatal(err)
	}
	for name, stays := range map[string]bool{"full": true, "full/file": true, "empty": false, "absent": false} {
		err := root.Join(name).RemoveIfEmpty(t.Context())
		if exists, _ := root.Join(name).Exists(t.Context()); err != nil || exists != stays {
			t.Errorf("%s: exists is %v, error %v", name, exists, err)
		}
	}
}
