package cli

import (
	"errors"

	"github.com/spf13/cobra"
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
		return text, nil
	})
}
