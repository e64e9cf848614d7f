package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/cli/metrics"
	"github.com/hshift/hshift/internal/cli/render"
	"github.com/hshift/hshift/internal/endpoint"
)

// streams is where a verb writes. Writes to out are not buffered. They need not
// be checked, since a failed one fails the command; but a verb with much to
// print should stop at the first error and return it.
type streams struct {
	in      io.Reader
	out     io.Writer        // results
	err     io.Writer        // progress and notes
	json    bool             // --json was given
	oneLine bool             // each document is to take one line
	ask     io.Writer        // questions, which --quiet does not hide
	metrics *metrics.Metrics // or nil
	*endpoint.Session
}

// action makes a command's RunE of a verb's run function.
func action(run func(ctx context.Context, s streams, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		log := cmd.ErrOrStderr()
		if quiet, _ := cmd.Flags().GetBool("quiet"); quiet {
			log = io.Discard
		}
		progress := render.NewProgress(log)
		defer progress.Stop()
		s := streams{in: cmd.InOrStdin(), out: cmd.OutOrStdout(), err: progress, ask: cmd.ErrOrStderr()}
		config := endpoint.Config{Observer: progress, Stdin: s.in, Expect: progress.Expect}
		// These fail only for a flag that the verb lacks.
		s.json, _ = cmd.Flags().GetBool("json")
		config.AllowUnencrypted, _ = cmd.Flags().GetBool(unencryptedFlag)
		config.Login.Keytab, _ = cmd.Flags().GetString("keytab")
		config.Login.Principal, _ = cmd.Flags().GetString("principal")
		if s.metrics, err = metrics.Start(metricsOptions(cmd, args), progress); err != nil {
			return err
		} else if s.metrics != nil {
			config.Observer, config.Traffic = s.metrics, &s.metrics.Traffic
		}
		defer func() {
			if err := s.metrics.Stop(exitCode(err)); err != nil { // the work itself is done
				progress.Note(err.Error())
			}
		}()
		return endpoint.Run(cmd.Context(), config, func(ctx context.Context, session *endpoint.Session) error {
			s.Session = session
			defer config.Observer.Phase("", 0, 0)
			return run(ctx, s, args)
		})
	}
}

// at returns the spec of the source that an argument names.
func at(spec endpoint.SourceSpec, location string) endpoint.SourceSpec {
	spec.Location = endpoint.Parse(location)
	return spec
}

// print writes a verb's result: as JSON if that was asked for, else with text.
// Errors of stdout are left to the frame, so that they hide none of the verb's.
func (s streams) print(result any, text func(w io.Writer)) error {
	s.Observer.Phase("", 0, 0)
	var buf bytes.Buffer
	if s.json {
		encoder := json.NewEncoder(&buf)
		encoder.SetEscapeHTML(false)
		if !s.oneLine {
			encoder.SetIndent("", "  ")
		}
		if err := encoder.Encode(result); err != nil {
			return err
		}
	} else {
		text(&buf)
	}
	fmt.Fprint(s.out, &buf)
	return nil
}

// done prints the result of a change, with a sentence as its text.
func (s streams) done(result any, format string, args ...any) error {
	return s.print(result, func(w io.Writer) { fmt.Fprintf(w, format+"\n", args...) })
}
