package job

import (
	"context"

	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/transform"
)

// PlanIn returns the plan of the job in dir, or nil if there is none.
func PlanIn(ctx context.Context, dir storage.Path) (*Plan, error) {
	_, plan, _, err := load(ctx, dir)
	return plan, err
}

// Chain returns the stages that the settings give a table's rows, as of an instant.
func (s Settings) Chain(table *source.Table, asOf int64) (*transform.Chain, error) {
	return s.chain(TableInput(table), asOf)
}
