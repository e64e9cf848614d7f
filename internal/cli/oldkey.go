package cli

import (
	"bytes"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/rows/transform"
)

// newKeyOf returns the key that a table gives to an old row.
func newKeyOf(s streams, schema *snapshot.Schema, old []byte) ([]byte, error) {
	key, err := transform.RequireKey(schema)
	if err != nil {
		return nil, err
	}
	if len(key.Columns()) > 0 {
		return nil, fault.Newf(fault.ErrUsage, "the table's key is %s, which needs the row's columns; "+
			"pass them to hshift key encode, or search with hshift scan --old-key --prefix", key)
	}
	row, err := key.NewEvaluator().Eval(old, nil)
	if err != nil {
		return nil, fault.Newf(fault.ErrUsage, "%s cannot be an old key of this table: %w", escaped(old), err)
	}
	var decoded []byte
	if inverse, err := key.Inverse(); err == nil {
		decoded, _ = inverse.NewDecoder().Decode(row)
	}
	if !bytes.Equal(decoded, old) {
		s.Notef("the new key is %s, which other old keys may have become too", escaped(row))
	}
	return row, nil
}
