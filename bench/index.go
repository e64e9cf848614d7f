//go:build linux

package main

import (
	"os/exec"
	"path/filepath"
)

var indexCase = benchCase{
	name: "indexed", title: "hshift, new key and an index on `cf:ip` in the same pass, verified",
	input: (*bench).standardTable, command: rekeyAndIndex, check: verifyIndex,
	against: []string{"verified"},
}

func rekeyAndIndex(b *bench, input, output string) (*exec.Cmd, error) {
	return rekey("--index", "cf:ip="+filepath.Join(output, "index"))(b, input, filepath.Join(output, "table"))
}

func verifyIndex(b *bench, _, output string) error {
	return run(exec.Command(b.hshift, "index", "verify", filepath.Join(output, "table"), filepath.Join(output, "index")))
}
