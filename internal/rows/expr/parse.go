package expr

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hshift/hshift/internal/fault"
)

// A source is the text of an expression as the user wrote it.
type source string

// errorAt returns an error that shows the text with a caret under the byte at offset.
func (s source) errorAt(offset int, format string, args ...any) error {
	const context = 70 // characters shown on each side
	offset = min(offset, len(s))
	before, after := Visible(string(s[:offset])), Visible(string(s[offset:]))
	if len(before) > context {
		before = append([]rune("..."), before[len(before)-context:]...)
	}
	if len(after) > context {
		after = append(after[:context], []rune("...")...)
	}
	return fault.Newf(fault.ErrUsage, "%s\n    %s%s\n    %*s^",
		fmt.Sprintf(format, args...), string(before), string(after), len(before), "")
}

// Visible turns line ends and control characters into spaces, so that a caret lines up.
func Visible(text string) []rune {
	return []rune(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text))
}

// offset turns a position in the tree that parse returned into an offset in the text.
func offset(pos token.Pos) int { return int(pos) - 1 }

var leadingZero = regexp.MustCompile(`(?:^|[^\w.])(0[\d_]+)`)

// parse returns Go's syntax tree, whose string literals are read with unquote.
func (s source) parse() (ast.Expr, error) {
	if len(s) > maxLength {
		return nil, s.errorAt(maxLength, "the expression is longer than %d bytes", maxLength)
	}
	text, err := s.normalize()
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, fault.Newf(fault.ErrUsage, "the expression is empty; write key to keep the key as it is")
	}
	if m := leadingZero.FindStringSubmatchIndex(text); m != nil {
		return nil, s.errorAt(m[2], "%s could be decimal, octal or text: remove the leading zero, or put it in quotes", text[m[2]:m[3]])
	}
	tree, err := parser.ParseExprFrom(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if list := (scanner.ErrorList{}); errors.As(err, &list) {
		at := list[0].Pos.Offset
		return nil, s.errorAt(at, "%s", explainSyntax(list[0].Msg, strings.TrimSpace(text[min(at, len(text)):])))
	}
	return tree, err
}

// normalize returns text of the same length for Go's parser. All white space
// becomes blanks, so that a line may end anywhere, and every quoted text becomes
// a blank Go string, so that single quotes serve as well as double ones.
func (s source) normalize() (string, error) {
	var out strings.Builder
	depth := 0
	for out.Len() < len(s) {
		at := out.Len()
		rest := string(s[at:])
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r == '"' || r == '\'' || r == '`':
			length := quotedLength(rest)
			if length < 0 {
				return "", s.errorAt(at, "the text that begins here has no closing %c", r)
			}
			out.WriteString(`"` + strings.Repeat(" ", length-2) + `"`)
			continue
		case unicode.IsSpace(r) || r == '\uFEFF':
			out.WriteString(strings.Repeat(" ", size))
			continue
		case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*"):
			return "", s.errorAt(at, "an expression cannot hold comments; / divides whole numbers")
		case strings.ContainsRune("([{", r):
			if depth++; depth > maxNesting {
				return "", s.errorAt(at, "brackets are nested more than %d deep", maxNesting)
			}
		case strings.ContainsRune(")]}", r):
			depth--
		}
		out.WriteString(rest[:size])
	}
	return out.String(), nil
}

// quotedLength returns the length of the quoted text that begins s, or -1 if it has no end.
func quotedLength(s string) int {
	for i := 1; i < len(s); i++ {
		if s[i] == s[0] {
			return i + 1
		}
		if s[i] == '\\' && s[0] != '`' {
			i++
		}
	}
	return -1
}

// unquote returns the bytes of a string literal.
func (s source) unquote(literal *ast.BasicLit) ([]byte, error) {
	start := offset(literal.Pos())
	end := start + len(literal.Value) - 1
	mark, rest := s[start], string(s[start+1:end])
	var out []byte
	for rest != "" {
		if rest[0] != '\\' || mark == '`' {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		r, multibyte, tail, err := strconv.UnquoteChar(rest, mark)
		switch {
		case err != nil:
			return nil, s.errorAt(end-len(rest), `bad escape: write a byte as \xNN and a backslash as \\`)
		case multibyte:
			out = utf8.AppendRune(out, r)
		default:
			out = append(out, byte(r))
		}
		rest = tail
	}
	return out, nil
}
