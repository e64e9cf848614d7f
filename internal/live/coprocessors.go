package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

var errInconclusive = errors.New("the trial has shown nothing")

// RehearseCoprocessors refuses coprocessors from another cluster that a region server here cannot start.
// They are tried on a table whose settings keep the server from aborting, as it otherwise would.
func (t *Target) RehearseCoprocessors(ctx context.Context, like *snapshot.Schema) error {
	schema := &snapshot.Schema{Name: t.rehearsalName(), Attributes: maps.Clone(like.Attributes), Configuration: like.Configuration, Families: like.Clone().Families}
	classes := schema.CoprocessorClasses()
	if classes == nil {
		return nil
	}
	schema.HoldScope()
	maps.DeleteFunc(schema.Attributes, func(name, _ string) bool { return name == attrOwner || name == attrReplicas })
	schema.Attributes["hbase.coprocessor.abortonerror"], schema.Attributes["hbase.table.sanity.checks"] = "false", "true"
	t.Notef("trying the coprocessors on the temporary table %s", schema.Name)
	err := t.tryCoprocessors(ctx, schema)
	if errors.Is(err, errInconclusive) { // the first report may be older than the drop of a table; the next is not
		err = t.tryCoprocessors(ctx, schema)
	}
	if err != nil {
		err = fmt.Errorf("the cluster of table %s does not take the coprocessors %s: %w", t.URL.Table, escaped(strings.Join(classes, ", ")), err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanupTimeout)
	defer cancel()
	return errors.Join(err, t.endRehearsal(ctx))
}

func (t *Target) tryCoprocessors(ctx context.Context, schema *snapshot.Schema) error {
	if err := t.endRehearsal(ctx); err != nil {
		return err
	}
	before, _, err := t.awaitReport(ctx, schema.Name, false)
	if err == nil {
		err = t.Client.CreateTable(ctx, schema, nil)
	}
	if err != nil {
		return err
	}
	after, server, err := t.awaitReport(ctx, schema.Name, true)
	if err != nil {
		return err
	}
	for _, class := range schema.CoprocessorClasses() {
		if !after.Has(server, class) {
			return errors.New("a region server could not start them all, and its log says why; install what they need, or see --drop-attribute")
		}
		if !before.Has(server, class) {
			continue
		}
		// A server reports a class once, so the trial has shown nothing.
		if inUse, err := t.isInUse(ctx, schema.Attributes[schema.FindCoprocessor(class)]); err != nil || !inUse {
			return cmp.Or(err, fault.Newf(errInconclusive, "server %s runs %s for another table, but with another jar, priority or arguments, so it cannot show whether these work; "+
				"pass --drop-attribute coprocessors, and add it to the new table once you know that they do", server, escaped(class)))
		}
	}
	return nil
}

// awaitReport waits until the servers, which report every few seconds, say that the table is open, or that it is not.
func (t *Target) awaitReport(ctx context.Context, table snapshot.TableName, open bool) (hbase.Running, string, error) {
	for began := time.Now(); time.Since(began) < t.Client.Patience(); {
		running, holder, err := t.Client.Coprocessors(ctx, table)
		if err == nil && (holder != "") != open {
			if err = clock.Sleep(ctx, 200*time.Millisecond); err == nil {
				continue
			}
		}
		return running, holder, err
	}
	return nil, "", fmt.Errorf("the region servers do not report on table %s; check the cluster's health", table)
}

// isInUse reports whether an enabled table of the cluster has a coprocessor with just this jar, class, priority and arguments.
func (t *Target) isInUse(ctx context.Context, coprocessor string) (bool, error) {
	tables, err := t.Client.Tables(ctx)
	for _, table := range tables {
		// One that is gone by now, or closed to the user, proves nothing.
		schema, err := t.Client.Schema(ctx, table)
		if err != nil || table == t.rehearsalName() || schema.Attributes[schema.FindCoprocessor(snapshot.Coprocessor(coprocessor).Class())] != coprocessor {
			continue
		}
		if state, err := t.Client.State(ctx, table); err == nil && state == hbase.Enabled {
			return true, nil
		}
	}
	return false, err
}
