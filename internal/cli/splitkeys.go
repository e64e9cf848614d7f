package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
)

const (
	maxSplitsFile = 64 << 20
	byteOrderMark = "\uFEFF"
)

// splitsFlag adds a flag that takes split keys with commas between them, and may
// be repeated. The target gets them in order.
func splitsFlag(cmd *cobra.Command, target *[][]byte, name, usage string) {
	keys := splitKeys{}
	parsedFlag(cmd, target, name, "KEY,KEY...", usage+` (a comma in a key is \x2C)`, func(text string) ([][]byte, error) {
		for item := range strings.SplitSeq(text, ",") {
			if err := keys.add(item, fmt.Sprintf("item %d", len(keys)+1)); err != nil {
				return nil, err
			}
		}
		return keys.sorted(), nil
	})
}

// readSplitsFile returns, in order, the keys of a local file that has one on
// each line, as the HBase shell's SPLITS_FILE has.
func readSplitsFile(name string) ([][]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("splits file: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSplitsFile+1))
	if err != nil {
		return nil, fmt.Errorf("splits file: %w", err)
	}
	keys, err := parseSplitsFile(data)
	if err != nil {
		return nil, fault.Newf(fault.ErrUsage, "splits file %s: %w", name, err)
	}
	return keys, nil
}

func parseSplitsFile(data []byte) ([][]byte, error) {
	switch {
	case len(data) > maxSplitsFile:
		return nil, fmt.Errorf("it is larger than %s", formatSize(maxSplitsFile))
	case bytes.HasPrefix(data, []byte("\xFF\xFE")), bytes.HasPrefix(data, []byte("\xFE\xFF")), bytes.Contains(data, []byte{0}):
		return nil, errors.New(`it is UTF-16 or binary; save it as UTF-8, with other bytes written as \xNN`)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(data), byteOrderMark))
	keys, number := splitKeys{}, 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
		if line == "" {
			continue
		}
		if err := keys.add(line, fmt.Sprintf("line %d", number)); err != nil {
			return nil, err
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no key; write one on each line")
	}
	return keys.sorted(), nil
}

// splitKeys maps each key to the place where it was written.
type splitKeys map[string]string

func (s splitKeys) add(text, place string) error {
	key, err := parseSplitKey(text)
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	if first, ok := s[string(key)]; ok {
		return fmt.Errorf("%s repeats the key of %s, %.80s; remove one of them", place, first, escaped(key))
	}
	s[string(key)] = place
	return nil
}

func (s splitKeys) sorted() [][]byte {
	var keys [][]byte
	for _, key := range slices.Sorted(maps.Keys(s)) {
		keys = append(keys, []byte(key))
	}
	return keys
}

// parseSplitKey refuses what may or may not be meant as part of the key, since
// a wrong guess would move a region's boundary unseen.
func parseSplitKey(text string) ([]byte, error) {
	const quotes = `"'`
	if text == "" {
		return nil, errors.New("a split key cannot be empty")
	}
	invisible := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
	switch first, last := text[0], text[len(text)-1]; {
	case !utf8.ValidString(text):
		return nil, fmt.Errorf(`%.80q is not UTF-8; write such bytes as \xNN`, text)
	case invisible >= 0:
		r, _ := utf8.DecodeRuneInString(text[invisible:])
		return nil, fmt.Errorf("%.80q holds an invisible character; remove it, or write %s if it is part of the key", text, escaped(string(r)))
	case first == ' ' || last == ' ':
		return nil, fmt.Errorf(`"%.80s" begins or ends with a space; remove it, or write \x20 if it is part of the key`, text)
	case len(text) > 1 && first == last && strings.IndexByte(quotes, first) >= 0:
		return nil, fmt.Errorf(`%.80s is in quotes; remove them, or write \x%X if they are part of the key`, text, first)
	}
	key, err := cell.Unescape(text)
	if len(key) > cell.MaxRowLength {
		return nil, fmt.Errorf("the key has %d bytes, and HBase allows at most %d", len(key), cell.MaxRowLength)
	}
	return key, err
}
