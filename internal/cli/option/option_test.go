package option

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/hshift/hshift/internal/words"
)

// checkParser takes the value that each text must give, or a part of the error.
func checkParser[T any](t *testing.T, parse func(string) (T, error), cases map[string]any) {
	t.Helper()
	for text, want := range cases {
		got, err := parse(text)
		if part, refused := want.(string); refused {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%.60q gives %v, %.200v; want an error with %q", text, got, err, part)
			}
		} else if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestParseSize(t *testing.T) {
	checkParser(t, ParseSize, map[string]any{
		"0": 0, "010": 10, "512 B": 512, "7 bytes": 7, "64k": 64 << 10, "256MiB": 256 << 20, "256Mi": 256 << 20,
		"1g": 1 << 30, " 10\u00A0GB ": int64(10 << 30), "1.5G": 3 << 29, ".5t": int64(1 << 39), "010.5k": 10752, "1P": int64(1 << 50),
		"": "write a size", "-1G": "write a size", "1e3": "write a size", "10 GBit": "write a size", "1 0": "write a size",
		"1,5G": "comma", "1.5": "needs a unit", "8192P": "too large",
	})
}

func TestParseCount(t *testing.T) {
	checkParser(t, func(text string) (int64, error) { return ParseCount[int64](text, 1, math.MaxInt64) }, map[string]any{
		"010": 10, " 20_000 ": 20000, "1,234,567": 1234567, "+5": 5,
		"": "whole number", "1,5": "whole number", "1.000": "whole number", "0x10": "whole number",
		"0": "least is 1", "-99999999999999999999": "least is 1", "9223372036854775808": "most is",
	})
}

func TestParseInstant(t *testing.T) {
	const midnight, hour int64 = 1709251200000, 3600_000 // 1 March 2024, UTC
	checkParser(t, parseInstant, map[string]any{
		"1709251200000": midnight, "1709251200s": midnight, "1709251200ms": midnight / 1000, "100": 100,
		"2024-03-01": midnight, " 2024/3/1 ": midnight, "2024-03-01 9:30": midnight + 19*hour/2,
		"2024-03-01t01:00:00z": midnight + hour, "2024-03-01 01:00 UTC": midnight + hour,
		"2024-03-01T00:00:07.25Z": midnight + 7250, "2024-03-01 00:00:07,250": midnight + 7250,
		"2024-03-01T05:30:00+05:30": midnight, "2024-03-01 00:00:00 -0100": midnight + hour, "2024-03-01T02:00+02": midnight,
		words.Instant(midnight + 1): midnight + 1,

		"1709251200": "looks like seconds", "20240301": "could be a date", "20240301120000": "could be a date",
		"01/03/2024": "day or the month", "1.3.24": "day or the month", "2024-02-30": "no such time", "2024-13-01": "no such time",
		"2024-03-01 09:00 CST": "CST is no certain", "2024-03-01 9:00 pm": "24-hour", "2024-03-01-05": "no certain",
		"0": "after the start of 1970", "1969-12-31": "after the start of 1970", "99999999999999999s": "too large",
		"": "write milliseconds", "yesterday": "write milliseconds",
	})
}

func keysOf(keys ...string) (list [][]byte) {
	for _, key := range keys {
		list = append(list, []byte(key))
	}
	return list
}

func TestSplitsFlag(t *testing.T) {
	checkParser(t, func(line string) (keys [][]byte, err error) {
		splits := Splits(&keys, "")
		for flag := range strings.SplitSeq(line, ";") {
			err = cmp.Or(err, splits.Set(strings.TrimPrefix(flag, "--splits=")))
		}
		return keys, err
	}, map[string]any{
		`--splits=b,\x2C;--splits=a`: keysOf(",", "a", "b"),
		`--splits=a,,b`:              "item 2: a split key cannot be empty",
		`--splits=a, b`:              "space",
		`--splits=a;--splits=a`:      "item 2 repeats",
	})
}

func FuzzFlagValues(f *testing.F) {
	for _, seed := range []string{"1.5 GiB", "2024-03-01T05:30:00.5+05:30", "1709251200s", "1,000", "b\r\n\\x00a\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := ParseSize(text); err == nil && size < 0 {
			t.Errorf("the size is %d", size)
		}
		if n, err := ParseCount(text, 1, 9); err == nil && (n < 1 || n > 9) {
			t.Errorf("the count is %d", n)
		}
		if ms, err := parseInstant(text); err == nil && ms <= 0 {
			t.Errorf("the instant is %d", ms)
		}
	})
}
