package cluster

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Process is one that an engine has started.
type Process struct {
	ID      int
	Command string // its arguments, joined by spaces
}

// Descendants returns the processes below one, parents first. It needs Linux's /proc.
func Descendants(id int) []Process {
	children := map[int][]int{}
	names, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, name := range names {
		stat, _ := os.ReadFile(name) // empty for a process that has ended
		var parent int
		if _, err := fmt.Sscanf(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " %c %d", new(rune), &parent); err == nil {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(name)))
			children[parent] = append(children[parent], child)
		}
	}
	var below []Process
	for ids := children[id]; len(ids) > 0; ids = append(ids[1:], children[ids[0]]...) {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", ids[0]))
		below = append(below, Process{ids[0], strings.ReplaceAll(string(command), "\x00", " ")})
	}
	return below
}

// Kill ends the process as kill -9 does, unless it has ended.
func (p Process) Kill() {
	if process, err := os.FindProcess(p.ID); err == nil {
		_ = process.Kill()
	}
}

// Runs reports whether the process has not ended.
func (p Process) Runs() bool {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.ID)) // empty for one that is only not reaped
	return len(command) > 0
}
