package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hshift/hshift/internal/journal"
)

// Companions is what else a table's job writes.
type Companions struct {
	// Indexes are the live ones of this table.
	Indexes []string `json:"indexes,omitempty"`
	// Shared is as in SyncState.
	Shared bool `json:"shared,omitempty"`
}

const companionsName = "companions"

// RecordCompanions leaves them for sync to find.
func (t *Target) RecordCompanions(ctx context.Context, c Companions) error {
	path := t.work.Join(syncName, companionsName)
	if err := path.Remove(ctx); err != nil {
		return err
	}
	return path.WriteFile(ctx, journal.Seal(companionsName, c))
}

func (t *Target) readCompanions(ctx context.Context) (c Companions, err error) {
	path := t.work.Join(syncName, companionsName)
	line, err := path.ReadFile(ctx, journal.MaxLineSize)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return c, err
	}
	if err := journal.Unseal(companionsName, line, &c); err != nil {
		return c, fmt.Errorf("%s: %w; run the migrate command again", path, err)
	}
	return c, nil
}
