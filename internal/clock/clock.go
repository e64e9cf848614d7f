// Package clock waits in a way that an interrupt can end.
package clock

import (
	"context"
	"time"
)

// Sleep returns nil after d, or ctx's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
