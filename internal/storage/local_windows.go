package storage

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// syncDir has nothing to call: Windows cannot sync a directory.
func syncDir(string) error { return nil }

func freeSpace(path string) (Space, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return Space{}, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return Space{int64(free), strings.ToUpper(filepath.VolumeName(path))}, err
}

// MaxOpenFiles returns how many files and sockets the process may have open.
func MaxOpenFiles() int { return 1 << 24 }
