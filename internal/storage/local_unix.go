//go:build unix

package storage

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func syncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	err = d.Sync()
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil // network and FUSE mounts may have no such call
	}
	return err
}

func freeSpace(path string) (Space, error) {
	var file unix.Stat_t
	var volume unix.Statfs_t
	err := cmp.Or(unix.Stat(path, &file), unix.Statfs(path, &volume))
	return Space{int64(volume.Bavail * uint64(volume.Bsize)), fmt.Sprint("device ", file.Dev)}, err
}

// MaxOpenFiles returns how many files and sockets the process may have open.
func MaxOpenFiles() int {
	limit := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // fails only for a bad argument
	return int(min(limit.Cur, 1<<30))
}
