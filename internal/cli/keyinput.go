package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
)

const byteOrderMark = "\uFEFF"

// eachKey calls use with each argument or, if there are none, with each line of stdin that is not empty.
func eachKey(ctx context.Context, s streams, args []string, use func(key []byte) error) error {
	useText := func(text string) error {
		key, err := parseRow(text)
		if err == nil {
			err = use(key)
		}
		if err != nil {
			return fmt.Errorf("key %.200s: %w", text, err)
		}
		return nil
	}
	for _, arg := range args {
		if err := useText(arg); err != nil {
			return err
		}
	}
	if len(args) > 0 {
		return nil
	}
	// Spaces cannot be refused or trimmed, since scan prints those of a key as they are.
	noteSpace := sync.OnceFunc(func() { s.Notef("a line begins or ends with a space, which counts as part of its key") })
	return eachLine(ctx, s.in, func(line string) error {
		if strings.ContainsFunc(line, unicode.IsControl) {
			return fault.Newf(fault.ErrUsage, `it holds a tab or another control character; give one key on each line, in UTF-8, with such bytes as \xNN`)
		}
		if strings.Trim(line, " ") != line {
			noteSpace()
		}
		return useText(line)
	})
}

// eachLine calls use with each line that is not empty. An interrupt ends its wait for the next.
func eachLine(ctx context.Context, stdin io.Reader, use func(line string) error) error {
	in, out := io.Pipe()
	defer in.Close()
	go func() {
		_, err := io.Copy(out, stdin)
		out.CloseWithError(err)
	}()
	defer context.AfterFunc(ctx, func() { out.CloseWithError(ctx.Err()) })()

	lines, number := bufio.NewScanner(in), 1
	lines.Buffer(nil, len(`\xNN`)*cell.MaxRowLength+len(byteOrderMark+"\r\n"))
	for ; lines.Scan() && lines.Err() == nil; number++ {
		if line := strings.TrimPrefix(lines.Text(), byteOrderMark); line != "" {
			if err := use(line); err != nil {
				return fmt.Errorf("line %d of stdin: %w", number, err)
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fault.Newf(fault.ErrUsage, "line %d of stdin is longer than any row key; give one key on each line", number)
	}
	return lines.Err()
}

// parseRow reads a row key that is written with the HBase shell's escapes.
func parseRow(text string) ([]byte, error) {
	row, err := cell.Unescape(text)
	if err != nil {
		return nil, fault.Newf(fault.ErrUsage, "%w", err)
	}
	if len(row) == 0 || len(row) > cell.MaxRowLength {
		return nil, fault.Newf(fault.ErrUsage, "it has %d bytes, but a row key has 1 to %d", len(row), cell.MaxRowLength)
	}
	return row, nil
}

// rowArgument reads a ROW.
func rowArgument(text string) ([]byte, error) {
	row, err := parseRow(text)
	if err != nil {
		return nil, fmt.Errorf("ROW: %w", err)
	}
	return row, nil
}
