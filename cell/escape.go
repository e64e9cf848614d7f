package cell

import (
	"fmt"
	"strconv"
)

// Escape writes bytes as HBase's Bytes.toStringBinary does: printable ASCII
// stays, while the backslash and all else become \xNN.
func Escape(b []byte) string {
	return string(AppendEscaped(nil, b))
}

// AppendEscaped appends the Escape of b to dst.
func AppendEscaped(dst, b []byte) []byte {
	const digits = "0123456789ABCDEF"
	for _, c := range b {
		if c >= ' ' && c <= '~' && c != '\\' {
			dst = append(dst, c)
		} else {
			dst = append(dst, '\\', 'x', digits[c>>4], digits[c&15])
		}
	}
	return dst
}

// Unescape is the inverse of Escape. It takes hex digits in either case and
// leaves other text, UTF-8 included, as it is. A backslash that does not begin
// \xNN is an error, since guessing would address another row.
func Unescape(s string) ([]byte, error) {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] != '\\' {
			out = append(out, s[i])
			continue
		}
		escape := s[i:min(i+4, len(s))]
		n, err := strconv.ParseUint(escape[min(2, len(escape)):], 16, 8)
		if len(escape) < 4 || escape[1] != 'x' || err != nil {
			return nil, fmt.Errorf(`bad escape %s at character %d: write a byte as \xNN and a backslash as \x5C`, escape, i+1)
		}
		out = append(out, byte(n))
		i += 3
	}
	return out, nil
}
