package cli

import (
	"context"
	"errors"
	"io"

	"github.com/hshift/hshift/internal/cli/render"
	"github.com/hshift/hshift/internal/many"
	"github.com/hshift/hshift/internal/migrate"
)

const patternHelp = `A * in the name of a live table makes it a pattern; put it in single quotes. In
a TARGET, * stands for the name of each table that the SOURCE matches. The tables
take turns, and one that fails does not stop the others.`

// A tableJSON is what --json says of one of many tables. Its JSON fields are promised.
type tableJSON struct {
	Source string `json:"source,omitempty"`
	Target string `json:"target,omitempty"`
	// Result is the document that the table would give alone.
	Result any      `json:"result,omitempty"`
	Error  *failure `json:"error,omitempty"`
}

func tablesJSON[R any](outcomes []many.Outcome[R]) map[string]any {
	tables := make([]tableJSON, len(outcomes))
	for i, o := range outcomes {
		if tables[i] = (tableJSON{Source: o.Source, Target: o.Target}); o.Result != nil {
			tables[i].Result = documentOf(o.Result)
		}
		if o.Err != nil {
			tables[i].Error = new(newFailure(o.Err, o.Err.Error(), errors.Is(o.Err, many.ErrNotBegun) || errors.Is(o.Err, context.Canceled)))
		}
	}
	return map[string]any{"tables": tables}
}

// documentOf returns what --json prints of a result.
func documentOf(result any) any {
	if verdicts, ok := result.(*[]migrate.Verdict); ok {
		return render.VerdictsJSON(*verdicts)
	}
	return result
}

// printTables prints the outcomes, if the work has come as far as to have some, and returns its error.
func printTables[R any](s streams, outcomes []many.Outcome[R], err error, text func(io.Writer, []many.Outcome[R])) error {
	if outcomes == nil {
		return err
	}
	return errors.Join(err, s.print(tablesJSON(outcomes), func(w io.Writer) { text(w, outcomes) }))
}
