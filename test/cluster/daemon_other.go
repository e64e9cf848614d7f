//go:build !linux

package cluster

import "os/exec"

// dieWithParent has no counterpart here: only Kill and Stop end a child.
func dieWithParent(*exec.Cmd) {}
