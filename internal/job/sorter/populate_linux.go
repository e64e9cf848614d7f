package sorter

import "golang.org/x/sys/unix"

// populate maps all pages of fresh memory in one call. Loading from a page before storing to it would take two faults.
func populate(memory []byte) {
	if unix.Madvise(memory, unix.MADV_POPULATE_WRITE) != nil { // as before Linux 5.14
		clear(memory)
	}
}
