// Package many does to every table that a pattern matches what the other packages do to one. The
// tables take turns, so each has all of the memory and the bandwidth, and one's failure stops no other.
package many

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/live"
)

// IsPattern reports whether a location stands for several live tables.
func IsPattern(at endpoint.Location) bool {
	return at.Kind == endpoint.Live && strings.Contains(at.String(), "*")
}

// ArePatterns reports whether a source and its target go table by table. One table with a pattern for a target
// counts, since that is how an operator repeats the one that has failed.
func ArePatterns(source, target endpoint.Location) bool {
	return source.Kind == endpoint.Live && strings.Contains(source.String()+target.String(), "*")
}

// IsTargets reports whether a location stands for the targets of several jobs: live tables, or directories.
func IsTargets(at endpoint.Location) bool {
	return IsPattern(at) || at.Kind == endpoint.Files && strings.Contains(at.String(), "*")
}

// IsJobs is like IsTargets, and also takes a whole cluster.
func IsJobs(at endpoint.Location) bool {
	cluster, err := hbase.ParseCluster(at.String())
	return IsTargets(at) || err == nil && cluster.ZNode == ""
}

// A pattern is the URL of a live table, with * for any text in its name.
type pattern struct {
	cluster              string // with a slash at its end
	namespace, qualifier string
}

func parsePattern(at endpoint.Location) (p pattern, err error) {
	text := strings.TrimRight(strings.TrimSpace(at.String()), "/")
	slash := strings.LastIndexByte(text, '/')
	p = pattern{text[:slash+1], snapshot.DefaultNamespace, text[slash+1:]}
	if namespace, qualifier, ok := strings.Cut(p.qualifier, ":"); ok {
		p.namespace, p.qualifier = namespace, qualifier
	}
	// With a letter for each star it must be a table's URL, so nothing else is special to path.Match.
	if _, err := hbase.ParseURL(p.cluster + strings.ReplaceAll(text[slash+1:], "*", "x")); err != nil {
		return p, fault.Newf(fault.ErrUsage, "a pattern is a live table's URL with * in the table's name, such as 'hbase://zk/shop:*'")
	}
	return p, nil
}

func (p pattern) matches(table snapshot.TableName) bool {
	namespace, _ := path.Match(p.namespace, table.Namespace)
	qualifier, _ := path.Match(p.qualifier, table.Qualifier)
	return namespace && qualifier
}

func (p pattern) at(table snapshot.TableName) endpoint.Location {
	return endpoint.Parse(p.cluster + table.String())
}

// reach returns some table of the cluster, which need not exist.
func (p pattern) reach(ctx context.Context, s *endpoint.Session, confDir string) (*live.Table, error) {
	return s.Live(ctx, endpoint.Parse(p.cluster+"any"), confDir)
}

// tables lists those that match, without the ones that hshift makes for its own use.
func tables(ctx context.Context, s *endpoint.Session, at endpoint.Location, confDir string) (found []endpoint.Location, err error) {
	p, err := parsePattern(at)
	if err != nil {
		return nil, err
	}
	cluster, err := p.reach(ctx, s, confDir)
	if err != nil {
		return nil, err
	}
	all, err := cluster.Client.Tables(ctx)
	for _, table := range all {
		if p.matches(table) && !strings.HasPrefix(table.Qualifier, live.RehearsalPrefix) {
			found = append(found, p.at(table))
		}
	}
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("no table matches %s; `hshift table list` shows them all, and '*:*' matches every namespace", at)
	}
	return found, err
}

// fill gives the last star of a target the table's name, and one before it its namespace. In a live target the colon parts the two.
func fill(target endpoint.Location, table snapshot.TableName) (endpoint.Location, error) {
	text := target.String()
	last := strings.LastIndexByte(text, '*')
	switch {
	case last < 0:
		return target, fault.Newf(fault.ErrUsage, "the source is a pattern, so the target %s needs a * for each table's name", target)
	case target.Kind == endpoint.Live && strings.Contains(text[last:], ":"):
		return target, fault.Newf(fault.ErrUsage, "the target %s has a * only for the namespace; give it one for the table's name too", target)
	}
	return endpoint.Parse(strings.ReplaceAll(text[:last], "*", table.Namespace) + table.Qualifier + text[last+1:]), nil
}
