package migrate

import (
	"maps"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
)

// Claims are what the migrations that have been checked, and not yet run, will use up. The zero value has none.
type Claims struct {
	quotas live.Claims
	space  job.Claims
}

// clone returns claims to which a migration can add. It takes nil for none.
func (c *Claims) clone() *Claims {
	own := &Claims{live.Claims{}, job.Claims{}}
	if c != nil {
		maps.Copy(own.quotas, c.quotas)
		maps.Copy(own.space, c.space)
	}
	return own
}
