package hbase

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hshift/hshift/internal/hbase/snapshot"
)

func TestOnlyTheCreatorOfANewTableWaitsForItsGrant(t *testing.T) {
	for _, c := range []struct {
		table string
		lag   time.Duration
		want  error
		waits bool
	}{
		{"default:new", time.Second, nil, true},
		{"default:new", time.Hour, ErrDenied, true},
		{"default:old", time.Second, ErrDenied, false},
		{"other:new", time.Second, ErrDenied, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, began, attempts := &Client{config: config{operationTimeout: time.Minute}}, time.Now(), 0
			err := errors.Join(client.noteCreated(snapshot.TableName{Namespace: "default", Qualifier: "new"}, nil), client.retry(t.Context(), func() error {
				if attempts++; time.Since(began) < c.lag {
					return newException("AccessDeniedException", "Insufficient permissions for user 'alice' (table="+c.table+", action=READ)", true)
				}
				return nil
			}))
			if !errors.Is(err, c.want) || attempts > 1 != c.waits {
				t.Errorf("%s, granted after %s: %v after %d attempts", c.table, c.lag, err, attempts)
			}
		})
	}
}
