package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/rows/expr"
)

const exampleOrders = "../../examples/orders"

// TestScanOfOldKeys compares scans of the source with those of its re-keyed copies.
func TestScanOfOldKeys(t *testing.T) {
	seed := rand.Uint64()
	t.Log("seed", seed)
	r := rand.New(rand.NewPCG(seed, 0))
	scan := func(args ...string) []string {
		return slices.Collect(strings.Lines(mustRun(t, append([]string{"scan", "--format=tsv"}, args...)...)))
	}
	rowOf := func(line string) (row []byte, rest string) {
		text, rest, _ := strings.Cut(line, "\t")
		row, _ = cell.Unescape(text)
		return row, rest
	}
	all := scan(exampleOrders)
	for _, src := range []string{`salt(key, 5) + key`, `bitreverse(key[0:4]) + key[4:]`, `key[3:] + key[:3]`} {
		target := filepath.Join(t.TempDir(), "out")
		mustRun(t, "migrate", exampleOrders, target, "--key", src, "--regions=5", "--block-size=1K")
		key, _ := expr.Compile(src)
		for i := range 6 {
			at := r.IntN(len(all) - 300)
			start, _ := rowOf(all[at])
			stop, _ := rowOf(all[at+100+r.IntN(200)])
			bounds := [][]string{
				{"--start", cell.Escape(start), "--stop", cell.Escape(stop)}, {"--start", cell.Escape(start)}, {"--prefix", cell.Escape(start[:3+r.IntN(3)])},
			}[i%3]
			want, got := scan(append(bounds, exampleOrders)...), scan(append(bounds, target, "--old-key")...)
			for i, line := range want {
				old, rest := rowOf(line)
				row, _ := key.NewEvaluator().Eval(old, nil)
				want[i] = cell.Escape(row) + "\t" + rest
			}
			slices.Sort(want)
			if slices.Sort(got); len(got) == 0 || !slices.Equal(got, want) {
				t.Fatalf("%s, %q: got %d cells, want %d", src, bounds, len(got), len(want))
			}
			if got, want := mustRun(t, append([]string{"count", target, "--old-key"}, bounds...)...), mustRun(t, append([]string{"count", exampleOrders}, bounds...)...); got != want {
				t.Fatalf("%s, %q: count says %s, want %s", src, bounds, got, want)
			}
			part := filepath.Join(t.TempDir(), "part")
			mustRun(t, append([]string{"migrate", target, part, "--old-key"}, bounds...)...)
			if got = slices.Sorted(slices.Values(scan(part))); !slices.Equal(got, want) {
				t.Fatalf("%s, %q: migrate wrote %d cells, want %d", src, bounds, len(got), len(want))
			}
		}
	}
}

// noteTaker prints notes, and expects no progress.
type noteTaker struct {
	job.Observer
	strings.Builder
}

func (n *noteTaker) Note(text string) { fmt.Fprintf(n, "note: %s\n", text) }

func TestKeysFromStdin(t *testing.T) {
	for _, c := range []struct{ stdin, want string }{
		{"\uFEFFa\r\n\r\n\\x00\r\nlast", `["a" "\x00" "last"] <nil> `},
		{"", `[] <nil> `},
		{" a\nb \n", `[" a" "b "] <nil> note: a line begins or ends with a space, which counts as part of its key` + "\n"},
		{"a\n\nrow\tcf:q\n", `["a"] line 3 of stdin: it holds a tab`},
		{"\xFF\xFEa\x00\n", `[] line 1 of stdin: it holds a tab or another control character`},
		{"a\n" + strings.Repeat("b", 200_000), `["a"] line 2 of stdin is longer than any row key`},
		{strings.Repeat("b", 40_000), `: it has 40000 bytes`},
	} {
		var keys []string
		var notes noteTaker
		session := &endpoint.Session{Config: endpoint.Config{Observer: &notes}}
		err := eachKey(t.Context(), streams{in: strings.NewReader(c.stdin), Session: session}, nil, func(key []byte) error {
			keys = append(keys, string(key))
			return nil
		})
		if got := fmt.Sprintf("%q %v %s", keys, err, &notes); !strings.Contains(got, c.want) {
			t.Errorf("%.20q:\n got %.300s\nwant %s", c.stdin, got, c.want)
		}
	}
}

func TestInterruptEndsWaitForStdin(t *testing.T) {
	stdin, typing := io.Pipe()
	defer typing.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		fmt.Fprint(typing, "half a li")
		interrupt()
	}()
	err := eachLine(ctx, stdin, func(line string) error { return fmt.Errorf("got the line %q", line) })
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
