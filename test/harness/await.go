package harness

import (
	"testing"
	"time"
)

// Await returns once a condition holds, and fails the test if that takes longer than the limit.
// It asks often at first, so as to catch a job in a short phase.
func Await(t testing.TB, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(5*time.Millisecond+time.Since(start)/50, 200*time.Millisecond)) {
		if time.Since(start) > limit {
			t.Fatal("waited in vain until", what)
		}
	}
}
