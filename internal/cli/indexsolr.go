package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/index"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/solr"
	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
)

// solrHelp belongs in the help of each verb that takes an index in Solr.
const solrHelp = "An index may also be a Solr collection, solr://HOST[:PORT]/COLLECTION."

// solrBuild is the result of `index build` into Solr.
type solrBuild struct {
	Target   string  `json:"target"`
	Entries  int64   `json:"entries"`
	Verified bool    `json:"verified"`
	Seconds  float64 `json:"seconds"`
}

func openSolr(s streams, location string) (*solr.Collection, error) {
	collection, err := solr.Open(location)
	if err == nil {
		s.later(func() error { collection.Close(); return nil })
	}
	return collection, err
}

func (o *migrateOptions) buildInSolr(ctx context.Context, s streams, from, to string) error {
	started := time.Now()
	if err := o.checkFlagsSuitSolr(); err != nil {
		return err
	}
	collection, err := openSolr(s, to)
	if err != nil {
		return err
	}
	display := newProgress(s)
	defer display.stop()
	j := &solr.Job{
		Definition: o.settings.Index, AsOf: cmp.Or(o.asOf, started.UnixMilli()),
		Workers: orCores(o.resources.Workers), Progress: display.Advance,
	}
	if j.Data, err = o.source.open(ctx, display.streams(), s.storage(storage.Config{Bandwidth: o.bandwidth}), from); err != nil {
		return err
	}
	if err := j.Definition.Suits(j.Data.Schema); err != nil {
		return err
	}
	result := solrBuild{Target: collection.URL.String(), Verified: !o.settings.NoVerify}
	if _, err := collection.Vet(ctx, j); err != nil {
		return err
	}
	if o.dryRun {
		return s.done(solrBuild{Target: result.Target}, "%s can take the index on %s.\n\nDry run: nothing was changed.", collection.URL, j.Definition)
	}
	display.Phase("send", 0, 0)
	if result.Entries, err = collection.Build(ctx, j); err != nil {
		return err
	}
	outcome := "did not read them back"
	if result.Verified {
		display.Phase("verify", 0, result.Entries)
		check, err := collection.Check(ctx, j)
		if err != nil {
			return err
		}
		if !check.Equal {
			return fault.Newf(fault.ErrDiffers, "%s does not hold what was sent; does something else write to it, or change its fields?\n%s", collection.URL, check.Faults[0])
		}
		outcome = "verified them"
	}
	display.stop()
	result.Seconds = time.Since(started).Seconds()
	return s.print(result, func(w io.Writer) {
		fmt.Fprintf(w, "Sent %s to %s, and %s.\n", entries(result.Entries), collection.URL, outcome)
	})
}

func (o *migrateOptions) checkFlagsSuitSolr() error {
	plain := newMigrateOptions().settings
	plain.Index, plain.NoVerify = o.settings.Index, o.settings.NoVerify
	if !reflect.DeepEqual(plain, o.settings) || o.splits != nil || o.splitsFile != "" || o.blockSize != 0 || o.target.staging != (live.Staging{}) {
		return fault.Newf(fault.ErrUsage, "Solr has no regions or files, and nothing is sorted for it; leave out the flags about those, such as --regions and --scratch")
	}
	return solr.Suits(o.settings.Index)
}

// openSolrIndex returns a finished index that suits the data and the flags.
func (o *indexedOptions) openSolrIndex(ctx context.Context, s streams, location string, data *snapshot.Schema) (*solr.Collection, *solr.Manifest, error) {
	collection, err := openSolr(s, location)
	if err != nil {
		return nil, nil, err
	}
	manifest, err := collection.Manifest(ctx)
	if err != nil {
		return nil, nil, err
	}
	// The flags are held against the definition as if a table had recorded it.
	_, err = o.definition.of(manifest.Definition.Schema(snapshot.TableName{Namespace: "default", Qualifier: collection.URL.Collection}), data)
	return collection, manifest, err
}

func (o *indexLookupOptions) lookUpInSolr(ctx context.Context, s streams, args []string, data *snapshot.Schema, lookup *index.Lookup) error {
	collection, manifest, err := o.openSolrIndex(ctx, s, args[1], data)
	if err != nil {
		return err
	}
	lookup.Definition = &manifest.Definition
	return o.answer(ctx, s, args[0], lookup, collection.Hits(ctx, lookup.Values))
}

func (o *indexVerifyOptions) checkInSolr(ctx context.Context, display *progress, data *source.Table, location string) (*index.Check, error) {
	collection, manifest, err := o.openSolrIndex(ctx, display.streams(), location, data.Schema)
	if err != nil {
		return nil, err
	}
	display.Phase("compare", 0, 0)
	return collection.Check(ctx, &solr.Job{
		Definition: &manifest.Definition, Data: data, AsOf: cmp.Or(o.asOf, manifest.AsOf),
		Workers: orCores(o.workers), Progress: display.Advance,
	})
}
