package cli

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A docCommand is a use of hshift that a page shows.
type docCommand struct {
	line int
	args []string
	// inline is true of one within a sentence, which may leave things out and have placeholders.
	inline bool
	err    error // of its quoting
}

var (
	inlineCommand  = regexp.MustCompile("`(hshift [^`]+)`")
	commentCommand = regexp.MustCompile(`^(?:#|//)(?:.*:)?\s+(hshift .*)`)
	mentionsHshift = regexp.MustCompile(`(^|[\s/])hshift `)
)

// commandsIn finds the commands in a Markdown page, or in an example's code and comments.
func commandsIn(name, text string) (found []docCommand) {
	lines, fenced := strings.Split(text, "\n"), false
	for i := 0; i < len(lines); i++ {
		number, line := i+1, lines[i]
		comment := commentCommand.FindStringSubmatch(line)
		switch page := path.Ext(name) == ".md"; {
		case page && strings.HasPrefix(strings.TrimSpace(line), "```"):
			fenced = !fenced
			continue
		case page && !fenced && !strings.HasPrefix(line, "    "):
			for _, m := range inlineCommand.FindAllStringSubmatch(line, -1) {
				found = append(found, docCommand{line: number, args: strings.Fields(m[1])[1:], inline: true})
			}
			continue
		case !page && comment != nil:
			line = comment[1]
		}
		for strings.HasSuffix(line, `\`) && i+1 < len(lines) {
			i++
			line = strings.TrimSuffix(line, `\`) + lines[i]
		}
		if !mentionsHshift.MatchString(line) {
			continue
		}
		// A script's own arguments are SOURCE and TARGET.
		pipeline, err := shellWords(strings.Replace(line, `"$@"`, "SOURCE TARGET", 1))
		for _, words := range pipeline {
			if args, ok := hshiftArgs(words); ok {
				found = append(found, docCommand{line: number, args: args, err: err})
			}
		}
	}
	return found
}

// hshiftArgs returns the arguments of a simple command, if its program is hshift.
func hshiftArgs(words []string) ([]string, bool) {
	for i, word := range words {
		if path.Base(word) == "hshift" {
			return words[i+1:], true
		} else if !slices.Contains([]string{"$", "exec", "time", "go", "run"}, word) && !strings.Contains(word, "=") {
			break
		}
	}
	return nil, false
}

var shellToken = regexp.MustCompile(`\s+|'[^']*'|"(?:\\.|[^"\\])*"|\\.|\d?[<>]+\s*\S+|.`)

// shellWords splits a line into simple commands and their words, without redirections and comments.
// It fails on what a shell would not hand on as it stands.
func shellWords(line string) (commands [][]string, err error) {
	var words []string
	inWord := false
	add := func(text string) {
		if !inWord {
			words, inWord = append(words, ""), true
		}
		words[len(words)-1] += text
	}
	for _, token := range shellToken.FindAllString(line, -1) {
		switch quoted := len(token) > 1 && (token[0] == '\'' || token[0] == '"'); {
		case token == "#" && !inWord:
			return append(commands, words), err
		case quoted && token[0] == '"':
			add(strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(token[1 : len(token)-1]))
		case quoted:
			add(token[1 : len(token)-1])
		case token[0] == '\\':
			add(token[1:])
		case strings.TrimSpace(token) == "" || strings.ContainsAny(token, "<>"):
			inWord = false
		case strings.Contains("|;&", token):
			commands, words, inWord = append(commands, words), nil, false
		case strings.Contains(`'"()`, token):
			err = errors.New("the shell would stumble over " + token)
		default:
			add(token)
		}
	}
	return append(commands, words), err
}

func TestCommandsAreFoundInPages(t *testing.T) {
	page := "Run `hshift status TARGET`; hshift is no command here.\n\n" +
		"    $ bin/hshift scan 'a b' --filter \"F('x')\" \\\n        --raw > out # why\n\n" +
		"```sh\ngo build ./cmd/hshift && zcat x | A=1 hshift put ''\nhshift splits --key reverse(key)\n```\n"
	var got [][]string
	for _, c := range commandsIn("page.md", page) {
		if got = append(got, c.args); (c.err != nil) != (c.args[0] == "splits") {
			t.Errorf("%q gives the error %v", c.args, c.err)
		}
	}
	want := [][]string{{"status", "TARGET"}, {"scan", "a b", "--filter", "F('x')", "--raw"}, {"put", ""}, {"splits", "--key", "reversekey"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
