package filter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const spanFormat = `\x{%X}-\x{%X}`

// class reads what follows a [.
func (t *translator) class() error {
	t.write("[")
	if t.take("^") {
		t.write("^")
	}
	if t.take("]") {
		return refuse(`a class that begins with ] and not \]`)
	}
	for !t.take("]") {
		if t.has('x') && commentPattern.FindString(t.rest) != "" { // of which Java's releases make different things
			return refuse(`a space or a # within a class, under the flag x,`)
		}
		if members := t.namedClass(); members != "" {
			t.write(members)
			continue
		}
		first, err := t.member()
		last := first
		if err == nil && !strings.HasPrefix(t.rest, "-]") && t.take("-") {
			last, err = t.member()
		}
		switch {
		case err != nil:
			return err
		case last < first:
			return fmt.Errorf("the regular expression's range %c-%c runs backwards", first, last)
		case first < 0xD800 && last > 0xDFFF:
			return refuse("a range that spans the surrogates")
		}
		t.write(t.span(first, last))
	}
	t.write("]")
	return nil
}

func (t *translator) member() (rune, error) {
	switch {
	case t.rest == "":
		return 0, errors.New("the regular expression has a [ that is never closed")
	case t.take("["):
		return 0, refuse("a class within a class, such as [[:alpha:]],")
	case t.take("&&"):
		return 0, refuse("the intersection && of classes")
	}
	return t.character()
}

// namedClasses are spelt out, as the first and last characters of their ranges, since the two libraries differ from Java
// and from each other. Those of Unicode are left out: what they hold depends on the release of Java.
var namedClasses = map[string]string{
	"d": "09", "w": "09AZ__az", "s": "\t\r  ",
	"p{Lower}": "az", "p{Upper}": "AZ", "p{Alpha}": "AZaz", "p{Digit}": "09", "p{Alnum}": "09AZaz", "p{XDigit}": "09AFaf",
	"p{Punct}": "!/:@[`{~", "p{Graph}": "!~", "p{Print}": " ~", "p{Blank}": "\t\t  ", "p{Space}": "\t\r  ",
	"p{Cntrl}": "\x00\x1F\x7F\x7F", "p{ASCII}": "\x00\x7F",
}

var namedClassPattern = regexp.MustCompile(`^\\([dDwWsSpP])(\{[A-Z]\w+\})?`)

// namedClass reads one such as \d, or its complement \D, if that comes next. It returns its members.
func (t *translator) namedClass() (members string) {
	m := namedClassPattern.FindStringSubmatch(t.rest)
	if m == nil {
		return ""
	}
	letter := strings.ToLower(m[1])
	ranges := []rune(namedClasses[letter+m[2]])
	// Java 8 lets \p{Lower} and \p{Upper} keep their case under the flag i, and later releases do not.
	if len(ranges) == 0 || t.has('i') && (m[2] == "{Lower}" || m[2] == "{Upper}") {
		return ""
	}
	if t.take(m[0]); letter != m[1] {
		for i := range ranges {
			ranges[i] += rune(i%2*2 - 1)
		}
		ranges = slices.Concat([]rune{0}, ranges, []rune{unicode.MaxRune})
	}
	for r := range slices.Chunk(ranges, 2) {
		if r[0] <= r[1] {
			members += fmt.Sprintf(spanFormat, r[0], r[1])
		}
	}
	return members
}

// character reads one, which may be escaped.
func (t *translator) character() (rune, error) {
	if !t.take(`\`) {
		return t.next(), nil
	}
	if t.rest == "" {
		return 0, errors.New("the regular expression ends in a backslash")
	}
	r := t.next()
	switch control := strings.IndexRune("tnrfae", r); {
	case control >= 0:
		return rune("\t\n\r\f\a\x1B"[control]), nil
	case r == 'p' || r == 'P':
		return 0, refuse(`a \p{…} other than the POSIX classes, or \p{Lower} or \p{Upper} under the flag i,`)
	case r == 'x':
		return t.hex(r, 2)
	case r == 'u':
		return t.hex(r, 4)
	case r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z':
		return 0, refuse(`\` + string(r))
	}
	return r, nil
}

func (t *translator) hex(letter rune, length int) (rune, error) {
	digits := t.rest[:min(length, len(t.rest))]
	n, err := strconv.ParseUint(digits, 16, 16)
	t.take(digits)
	switch {
	case err != nil || len(digits) < length:
		return 0, refuse(fmt.Sprintf(`\%c without %d hex digits`, letter, length))
	case letter == 'x' && n >= utf8.RuneSelf:
		return 0, fmt.Errorf(`a regular expression matches UTF-8 text, so \x%s cannot be a byte; write \u00%[1]s for the character, or compare with binaryprefix`, digits)
	case !utf8.ValidRune(rune(n)):
		return 0, refuse(`the surrogate \u` + digits)
	}
	return rune(n), nil
}

// span returns the members of a class for the characters from first to last.
func (t *translator) span(first, last rune) string {
	members := fmt.Sprintf(spanFormat, first, last)
	if !t.has('i') {
		return members
	}
	within := func(r rune) bool { return r >= first && r <= last }
	fold := func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }
	cased := unicode.CaseRanges[:2] // ASCII, to which Java keeps without the flag u
	if t.has('u') {
		cased = unicode.CaseRanges
	}
	for _, letters := range cased {
		for r := rune(letters.Lo); r <= rune(letters.Hi); r++ {
			same := within(unicode.ToUpper(r)) || within(fold(r)) || first == last && t.has('u') && fold(r) == fold(first)
			if same && !within(r) {
				members += fmt.Sprintf(spanFormat, r, r)
			}
		}
	}
	return members
}
