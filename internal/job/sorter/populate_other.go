//go:build !linux

package sorter

func populate(memory []byte) { clear(memory) }
