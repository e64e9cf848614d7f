package cli

import (
	"errors"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/cell"
)

// filterHelp belongs in the help of each command that has a filterFlag.
const filterHelp = `A FILTER is written as in the HBase shell, within double quotes:
  "PrefixFilter('user') AND ValueFilter(=, 'substring:error')"
  "SingleColumnValueFilter('cf', 'age', >=, 'binary:18', true, true)"`

// filterFlag adds --filter. An empty or a second one is refused, since either would let more through than was meant.
func filterFlag(cmd *cobra.Command, target *string) {
	parsedFlag(cmd, target, "filter", "FILTER", "only the cells that pass this filter of the HBase shell", func(text string) (string, error) {
		switch {
		case *target != "":
			return "", errors.New("there is a filter already; join the two with AND or OR")
		case text == "":
			return "", errors.New("the filter is empty")
		}
		return escapeStray(text), nil
	})
}

// escapeStray writes as \xNN each byte that is not UTF-8, since a plan is stored as JSON.
func escapeStray(text string) string {
	var out []byte
	for len(text) > 0 {
		r, n := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && n == 1 {
			out = cell.AppendEscaped(out, []byte(text[:1]))
		} else {
			out = append(out, text[:n]...)
		}
		text = text[n:]
	}
	return string(out)
}
