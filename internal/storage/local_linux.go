package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack is only a hint: Commit's sync reports what goes wrong.
func startWriteBack(f *os.File, off, n int64) {
	_ = unix.SyncFileRange(int(f.Fd()), off, n, unix.SYNC_FILE_RANGE_WRITE)
}
