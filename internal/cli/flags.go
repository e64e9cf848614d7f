package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/cell"
)

// The functions named somethingFlag add a flag to a command. What the target
// holds at that moment is the default, which help shows unless it is zero.

// A flagValue is a flag whose text is read by a function.
type flagValue struct {
	kind, text string
	set        func(string) error
}

func (v *flagValue) Type() string   { return v.kind }
func (v *flagValue) String() string { return v.text }

func (v *flagValue) Set(text string) error {
	v.text = text
	return v.set(text)
}

// parsedFlag adds a flag that parse reads. Help calls its value kind, and the
// shell completes it from choices only.
func parsedFlag[T any](cmd *cobra.Command, target *T, name, kind, usage string, parse func(string) (T, error), choices ...string) {
	cmd.Flags().Var(&flagValue{kind: kind, set: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}, name, usage)
	// This fails only for a flag that is absent or has a completion already.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func showDefault(cmd *cobra.Command, name, text string) { cmd.Flags().Lookup(name).DefValue = text }

// The values of the flags that set a family's attributes, in HBase's spelling.
func compressionNames() []string { return []string{"NONE", "GZ", "SNAPPY", "LZ4", "ZSTD"} }
func encodingNames() []string    { return []string{"NONE", "PREFIX", "DIFF", "FAST_DIFF", "ROW_INDEX_V1"} }
func bloomNames() []string       { return []string{"NONE", "ROW", "ROWCOL", "ROWPREFIX_FIXED_LENGTH"} }

// choiceFlag adds a flag that takes one of the choices, in any letter case and
// with or without hyphens and underscores. The target gets the choice as it is spelled here.
func choiceFlag[T ~string](cmd *cobra.Command, target *T, name, usage string, choices ...string) {
	list := strings.Join(choices[:len(choices)-1], ", ") + " or " + choices[len(choices)-1]
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	parsedFlag(cmd, target, name, "NAME", usage+": "+list, func(text string) (T, error) {
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(bare(choice), bare(text)) })
		if i < 0 {
			return "", errors.New("choose " + list)
		}
		return T(choices[i]), nil
	}, choices...)
	showDefault(cmd, name, string(*target))
}

// keyFlag adds a flag that takes bytes with the HBase shell's escapes.
func keyFlag(cmd *cobra.Command, target *[]byte, name, usage string) {
	parsedFlag(cmd, target, name, "KEY", usage, cell.Unescape)
}

// countFlag adds a flag that takes a whole number from least to most.
func countFlag[T int | int64](cmd *cobra.Command, target *T, name string, least, most T, usage string) {
	parsedFlag(cmd, target, name, "N", usage, func(text string) (T, error) { return parseCount(text, least, most) })
	showDefault(cmd, name, formatCount(*target))
}

// optionalCountFlag adds a flag for which 0 is a value, so that the target stays nil unless it is given.
func optionalCountFlag(cmd *cobra.Command, target **int64, name, usage string) {
	parsedFlag(cmd, target, name, "N", usage, func(text string) (*int64, error) {
		n, err := parseCount[int64](text, 0, math.MaxInt64)
		return &n, err
	})
}

var countPattern = regexp.MustCompile(`^[+-]?(\d+(_\d+)*|[1-9]\d{0,2}(,\d{3})+)$`)

// parseCount reads a decimal number, also where it has a leading zero.
func parseCount[T int | int64](text string, least, most T) (T, error) {
	text = strings.TrimSpace(text)
	if !countPattern.MatchString(text) {
		return 0, errors.New("write a whole number, such as 20000, 20_000 or 20,000")
	}
	n, err := strconv.ParseInt(strings.NewReplacer("_", "", ",", "").Replace(text), 10, 64)
	switch {
	case n < int64(least):
		return 0, fmt.Errorf("the least is %s", formatCount(least))
	case n > int64(most) || err != nil:
		return 0, fmt.Errorf("the most is %s", formatCount(most))
	}
	return T(n), nil
}

// sizeHelp belongs in the help of each command that has a sizeFlag.
const sizeHelp = `A SIZE is bytes, or a number and a unit: 256MiB, 1.5g, 10 GB. As in HBase, units
are powers of 1024 however they are written, so 1G, 1GB and 1GiB are the same.`

// sizeFlag adds a flag that takes a number of bytes.
func sizeFlag(cmd *cobra.Command, target *int64, name, usage string) {
	parsedFlag(cmd, target, name, "SIZE", usage, parseSize)
	if *target != 0 {
		showDefault(cmd, name, formatSize(*target))
	}
}

var sizePattern = regexp.MustCompile(`^(\d{1,30}(?:\.\d{1,30})?|\.\d{1,30}) ?(?:([kmgtp])(?:i?b?)|b|bytes?)?$`)

func parseSize(text string) (int64, error) {
	m := sizePattern.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	switch {
	case strings.Contains(text, ","):
		return 0, errors.New("a comma could mark decimals or thousands; write 1.5G or 1500M")
	case m == nil:
		return 0, errors.New("write a size such as 256MiB or 10G; the units are B, K, M, G, T and P, each 1024 times the one before")
	case m[2] == "" && strings.Contains(m[1], "."):
		return 0, errors.New("a fraction needs a unit, as in 1.5G")
	}
	size, _ := new(big.Rat).SetString(m[1])
	if m[2] != "" {
		size.Mul(size, big.NewRat(1024<<(10*strings.Index("kmgtp", m[2])), 1))
	}
	whole := new(big.Int).Quo(size.Num(), size.Denom())
	if !whole.IsInt64() {
		return 0, errors.New("the size is too large")
	}
	return whole.Int64(), nil
}

// repeatedFlag adds a flag that may be given many times.
func repeatedFlag[T any](cmd *cobra.Command, target *[]T, name, kind, usage string, parse func(string) (T, error)) {
	parsedFlag(cmd, target, name, kind, usage+"; may be repeated", func(text string) ([]T, error) {
		value, err := parse(text)
		return append(*target, value), err
	})
}

func parseCountOrAll[T int | int64](text string, least, most T) (T, error) {
	if strings.EqualFold(text, "all") {
		return most, nil
	}
	return parseCount(text, least, most)
}

func parseMode(text string) (fs.FileMode, error) {
	mode, err := strconv.ParseUint(strings.TrimSpace(text), 8, 9)
	if err != nil {
		return 0, errors.New("write three octal digits, such as 640")
	}
	return fs.FileMode(mode), nil
}
