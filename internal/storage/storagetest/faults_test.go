package storagetest

import (
	"errors"
	"syscall"
	"testing"

	"github.com/hshift/hshift/internal/storage"
)

func TestFaults(t *testing.T) {
	for name, c := range map[string]struct {
		faults       *Faults
		want         error
		left, usable bool
	}{
		"none":        {&Faults{FailAt: 99}, nil, true, true},
		"write":       {&Faults{FailAt: 2}, ErrInjected, false, true},
		"crash":       {&Faults{FailAt: 2, Crash: true}, ErrInjected, true, false},
		"lost reply":  {&Faults{FailAt: 1, Only: []Op{Commit}, TakeEffect: true}, ErrInjected, true, true},
		"a full disk": {&Faults{DiskSize: 3}, syscall.ENOSPC, false, true},
	} {
		dir, err := storage.Local(t.TempDir())
		must(t, err)
		p := c.faults.Path(dir.Join("file"))
		if err := p.WriteFile(t.Context(), []byte("data")); !errors.Is(err, c.want) || c.faults.Fired() != (c.want != nil) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		if _, err := p.Exists(t.Context()); exists(t, dir.Join("file")) != c.left || (err == nil) != c.usable {
			t.Errorf("%s: the file is left: %t; the next operation: %v", name, !c.left, err)
		}
		if c.faults.Count(Create, Stat) != 2 {
			t.Errorf("%s: counted %d", name, c.faults.Count(Create, Stat))
		}
	}
}
