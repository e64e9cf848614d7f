package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hshift/hshift/internal/hadoop/kerberos"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/index/solr"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/storage"
)

// Config describes a Session.
type Config struct {
	Observer job.Observer
	Stdin    io.Reader
	Login    kerberos.Credentials
	// AllowUnencrypted lets cells from an HDFS encryption zone be stored outside one.
	AllowUnencrypted bool
	// Traffic, if set, counts the bytes of files.
	Traffic *storage.Traffic
	// Expect, if set, is told which phases the Observer is likely to see next.
	Expect func(phases []string)
}

// A Session is what one command or call holds: its login, its connections, and
// what must be undone at its end. No two share any of that. It serves one goroutine.
type Session struct {
	Config
	Storage *storage.Client
	Logins  *kerberos.Keyring
	// Claims are given to each live table.
	Claims live.Claims

	clusters map[[2]string]*hbase.Client // by address and configuration
	cleanups *[]func() error
}

// Run calls work with a new session, and ends that.
func Run(ctx context.Context, c Config, work func(context.Context, *Session) error) error {
	s := &Session{Config: c, Logins: &kerberos.Keyring{Given: c.Login}, clusters: map[[2]string]*hbase.Client{}}
	defer s.Logins.Close()
	defer func() {
		for _, client := range s.clusters {
			client.Close()
		}
	}()
	return s.Part(func(s *Session) error { return work(kerberos.WithKeyring(ctx, s.Logins), s) })
}

// Part calls work with a session that has this one's login and connections to HBase, and undoes the rest when work ends.
func (s *Session) Part(work func(*Session) error) error {
	part := *s
	part.cleanups = new([]func() error)
	err := work(part.WithStorage(storage.Config{}))
	for _, cleanup := range slices.Backward(*part.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// WithStorage returns the session with another client for files.
func (s *Session) WithStorage(config storage.Config) *Session {
	config.Logins, config.AllowUnencrypted, config.Traffic = s.Logins, s.AllowUnencrypted, s.Traffic
	derived := *s
	derived.Storage = storage.NewClient(config)
	s.Defer(derived.Storage.Close)
	return &derived
}

// WithoutNotes returns the session for a check whose notes will come again.
func (s *Session) WithoutNotes() *Session {
	quiet := *s
	quiet.Observer = withoutNotes{s.Observer}
	return &quiet
}

type withoutNotes struct{ job.Observer }

func (withoutNotes) Note(string) {}

// Defer has a function called when the session ends, before those given earlier.
func (s *Session) Defer(cleanup func() error) { *s.cleanups = append(*s.cleanups, cleanup) }

// AfterFailure returns a context for what is asked of storage after an interrupt
// or a failure, which may be that it does not answer.
func AfterFailure(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
}

// Notef tells the user something that is not part of the result.
func (s *Session) Notef(format string, args ...any) { s.Observer.Note(fmt.Sprintf(format, args...)) }

// Cluster returns the session's connection to a cluster.
func (s *Session) Cluster(ctx context.Context, cluster hbase.Cluster, confDir string) (*hbase.Client, error) {
	key := [2]string{cluster.String(), confDir}
	if s.clusters[key] == nil {
		client, err := hbase.Connect(ctx, cluster, confDir)
		if err != nil {
			return nil, err
		}
		s.clusters[key] = client
	}
	return s.clusters[key], nil
}

// Live reaches a live table, which need not exist.
func (s *Session) Live(ctx context.Context, at Location, confDir string) (*live.Table, error) {
	if at.Kind != Live {
		_, at.err = hbase.ParseURL(at.text)
	}
	if at.err != nil {
		return nil, at.err
	}
	return s.reach(ctx, at.Table, confDir)
}

func (s *Session) reach(ctx context.Context, url hbase.URL, confDir string) (*live.Table, error) {
	client, err := s.Cluster(ctx, url.Cluster, confDir)
	if err != nil {
		return nil, err
	}
	return &live.Table{URL: url, Client: client, Storage: s.Storage.WithConfDir(confDir), Note: s.Observer.Note, Claims: s.Claims, Reach: s.reach}, nil
}

// Servers reaches a live table whose cells are to be read or written. HBase shows no
// schema to a user who may do only that, so it may have a name and nothing else.
func (s *Session) Servers(ctx context.Context, at Location, confDir string) (*hbase.Client, *snapshot.Schema, error) {
	table, err := s.Live(ctx, at, confDir)
	if err != nil {
		return nil, nil, err
	}
	schema, err := table.Client.Schema(ctx, at.Table.Table)
	if errors.Is(err, hbase.ErrDenied) {
		schema = &snapshot.Schema{Name: at.Table.Table}
	} else if err != nil {
		return nil, nil, err
	}
	return table.Client, schema, table.Client.CheckEnabled(ctx, schema.Name)
}

// Collection reaches a collection in Solr.
func (s *Session) Collection(at Location) (*solr.Collection, error) {
	collection, err := solr.Open(at.text)
	if err == nil {
		s.Defer(func() error { collection.Close(); return nil })
	}
	return collection, err
}
