package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/text"
)

// errIsText marks the failure to open as a table what is text.
var errIsText = errors.New("the source is text")

// orText returns why p is no table, in words that fit if it is text.
func orText(ctx context.Context, p storage.Path, err error) error {
	if err == nil || !text.Is(ctx, p) {
		return err
	}
	return fault.Newf(errors.Join(errIsText, fault.ErrUsage), "%s is text, which only migrate and verify read, as their SOURCE. "+
		"Make a table of it first, as in `hshift migrate %[1]s DIR --family cf --key 'col(\"id\")'`, and name DIR here; "+
		"with --dry-run, migrate checks and counts its lines and writes nothing", p)
}

// isStream reports whether a location can be read only once.
func isStream(location string) bool {
	info, err := os.Stat(location)
	return location == "-" || err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// openInput gives a job its source: the table that openTable finds, or else text.
func (o *jobOptions) openInput(ctx context.Context, s streams, client *storage.Client, location string, options *job.Options,
	openTable func() (*source.Table, error),
) error {
	flagged := !reflect.ValueOf(options.Import).IsZero()
	errFlags := fault.Newf(fault.ErrUsage, "%s is a table, and --family, --fields and the other flags marked \"text\" are for CSV, TSV and JSON Lines; "+
		"--columns selects families", location)
	if flagged && hbase.IsURL(location) {
		return errFlags
	}
	if !isStream(location) {
		switch table, err := openTable(); {
		case err == nil && flagged:
			return errFlags
		case err == nil:
			options.Source, options.Settings.Source = job.TableInput(table), table.Path.String()
			return nil
		case !flagged && !errors.Is(err, errIsText):
			return err
		}
	}
	if o.source.snapshot != "" || o.source.via == viaScan {
		return fault.Newf(fault.ErrUsage, "--snapshot and --via are for tables, not for text")
	}
	return o.openText(ctx, s, client, location, options)
}

func (o *jobOptions) openText(ctx context.Context, s streams, client *storage.Client, location string, options *job.Options) (err error) {
	open := text.Options{
		Import: options.Import, Reading: o.reading, Workers: options.Workers,
		Begin: func(total int64) { options.Observer.Phase(surveyPhase, 0, total) }, Advance: options.Observer.Advance,
	}
	var path storage.Path
	if isStream(location) {
		open.Name, options.Settings.Source = "stdin", "stdin"
		path, err = spool(ctx, s, location, options)
	} else if path, err = client.WithConfDir(o.source.confDir).Path(location); err == nil {
		options.Settings.Source = path.String()
	}
	if err != nil {
		return err
	}
	input, err := text.Open(ctx, path, open)
	if err != nil {
		return err
	}
	if input.Cells && options.Until != 0 && len(o.reading.Columns) > 0 {
		return fault.Newf(fault.ErrUsage, "in a scan's text, col() reads the newest value whatever --until says; import it first, and reshape the table")
	}
	for _, note := range input.Notes {
		s.note("%s", note)
	}
	options.Source = input
	return nil
}

// spool copies a stream to a file that lasts as long as the command, since tasks read it in parts and more than once.
func spool(ctx context.Context, s streams, location string, options *job.Options) (path storage.Path, err error) {
	dir := options.Scratch
	if dir == "" && !options.Engine.InProcess() {
		return path, fault.Newf(fault.ErrUsage, "the cluster's tasks cannot read stdin; name a directory that they reach with --scratch, and it is copied there")
	}
	if dir == "" {
		if dir, err = os.MkdirTemp("", "hshift-stdin-"); err != nil {
			return path, err
		}
		s.later(func() error { return os.RemoveAll(dir) })
	}
	if path, err = options.Storage.Path(dir); err != nil {
		return path, err
	}
	// Named for the job, whose plan says where tasks find it also after a restart.
	owner := fmt.Sprint(os.Getpid())
	if options.Target.FS != nil {
		owner = options.Target.String()
	}
	path = path.Join(fmt.Sprintf("hshift-stdin-%.8x", sha256.Sum256([]byte(owner))))
	if err := path.Remove(ctx); err != nil {
		return path, err
	}
	out, err := path.Create(ctx)
	if err != nil {
		return path, err
	}
	defer out.Abort()
	s.later(func() error { return path.Remove(context.WithoutCancel(ctx)) })

	// Through a pipe, so that an interrupt ends the wait for more.
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(copyStream(to, s.in, location)) }()
	defer context.AfterFunc(ctx, func() { to.CloseWithError(ctx.Err()) })()
	if _, err := io.CopyBuffer(out, from, make([]byte, 1<<20)); err != nil {
		return path, fmt.Errorf("cannot copy the input: %w; see --scratch", err)
	}
	return path, out.Commit()
}

func copyStream(to io.Writer, stdin io.Reader, location string) error {
	if location != "-" {
		file, err := os.Open(location)
		if err != nil {
			return err
		}
		defer file.Close()
		stdin = file
	}
	_, err := io.Copy(to, stdin)
	return err
}

// likeTarget makes a text that is to be compared with a table agree with it on what the user left open.
func likeTarget(ctx context.Context, s streams, options *job.Options, table *source.Table) error {
	input, ok := options.Source.(*text.Input)
	if !ok {
		return nil
	}
	input = input.Like(table.Schema)
	options.Source = input
	if input.Timestamp >= 0 || input.Cells || input.HasTimestamps {
		return nil
	}
	// An import gives all its cells one timestamp. Of several the commonest leaves the fewest rows to blame.
	cells := table.Scan(ctx, source.ScanOptions{})
	defer cells.Close()
	counts, commonest := map[int64]int{}, int64(0)
	for n := 0; n < 10_000 && cells.Next(); n++ {
		timestamp := cells.Cell().Timestamp
		counts[timestamp]++
		if counts[timestamp] > counts[commonest] {
			commonest = timestamp
		}
	}
	if len(counts) > 0 {
		s.note("the text has no timestamps, so its cells are given the target's, %d; see --timestamp", commonest)
		options.Source = input.At(commonest)
	}
	return cells.Err()
}

func describeSource(r *job.Report) string {
	if r.Text == nil {
		return summarize(r.Before)
	}
	return fmt.Sprintf("%s, %s, %s", plural(r.Text.Files, "file"), plural(r.Text.Lines, "line"), formatSize(r.Before[0].StoredBytes))
}

// printLines tells of the lines that did not simply become rows.
func printLines(w io.Writer, t *job.TextReport) {
	if t == nil {
		return
	}
	if t.Repeated > 0 {
		fmt.Fprintf(w, "Repeated: %s had the key of an earlier one; in each column the later line won.\n", plural(t.Repeated, "line"))
	}
	if t.Valueless > 0 {
		fmt.Fprintf(w, "Empty: %s had no value to store, and made no row.\n", plural(t.Valueless, "line"))
	}
	if t.RejectFile != "" {
		fmt.Fprintf(w, "Rejected: %s, kept in %s. The first: %s\n", plural(t.Rejected, "line"), t.RejectFile, t.FirstRejected)
	} else if t.Rejected > 0 {
		fmt.Fprintf(w, "Bad: %s. The first: %s\n", plural(t.Rejected, "line"), t.FirstRejected)
	}
}
