package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/fault"
)

// outputsVerdict is what verify prints of a job with several outputs.
type outputsVerdict struct {
	Equal   bool            `json:"equal"`
	Outputs []outputVerdict `json:"outputs"`
}

type outputVerdict struct {
	Target string          `json:"target"`
	Result json.RawMessage `json:"result"` // what verify or `index verify` prints of it alone
}

// runFile verifies each output of the job in a file, whose fields are those of migrate.
func (o *verifyOptions) runFile(ctx context.Context, s streams, cmd *cobra.Command, args []string) error {
	base := &migrateOptions{jobOptions: o.jobOptions, file: o.file}
	first, err := base.load(cmd, &s, args, (*migrateOptions).command)
	if err != nil {
		return err
	}
	if len(first.options.others) == 0 {
		return o.verifyOutput(ctx, s, first)
	}
	verdict := outputsVerdict{Equal: true}
	var differences error
	for _, out := range append(others{first}, first.options.others...) {
		var printed bytes.Buffer
		alone := s
		alone.out = &printed
		if err = o.verifyOutput(ctx, alone, out); err != nil {
			err = fmt.Errorf("output %s: %w", out.target, err)
			if !errors.Is(err, fault.ErrDiffers) {
				return err
			}
			verdict.Equal, differences = false, errors.Join(differences, err)
		}
		verdict.Outputs = append(verdict.Outputs, outputVerdict{out.target, printed.Bytes()})
	}
	return errors.Join(differences, s.print(verdict, func(w io.Writer) {
		for _, out := range verdict.Outputs {
			fmt.Fprintf(w, "%s: %s", out.Target, out.Result)
		}
	}))
}

func (o *verifyOptions) verifyOutput(ctx context.Context, s streams, out *output) error {
	options := out.options.jobOptions
	if out.of == nil {
		options.source.raw = false // it is decided for each output
		table := verifyOptions{jobOptions: options, targetSnapshot: o.targetSnapshot}
		return table.run(ctx, s, []string{out.source, out.target})
	}
	index := indexVerifyOptions{asOf: options.asOf, workers: options.resources.Workers, bandwidth: options.bandwidth}
	index.definition.given, index.source.confDir = *options.settings.Index, options.target.confDir
	return index.run(ctx, s, []string{out.of.target, out.target})
}
