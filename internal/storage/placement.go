package storage

import (
	"context"

	"github.com/hshift/hshift/internal/hadoop/hdfs"
)

// A Placement says where HDFS should keep a new file's blocks. Other file systems ignore it.
type Placement = hdfs.Placement

// A placement travels in the context, so that it passes every wrapper of a file system.
type placementKey struct{}

// CreatePlaced is Create with a placement.
func (p Path) CreatePlaced(ctx context.Context, placement Placement) (Writer, error) {
	return p.Create(context.WithValue(ctx, placementKey{}, placement))
}

// BytesByHost returns how many of a file's bytes each host holds a replica of, by
// the host name of its DataNode, in lower case. It returns nil for a file outside HDFS.
func (c *Client) BytesByHost(ctx context.Context, p Path) (map[string]int64, error) {
	h := c.hdfsOf(p)
	if h == nil {
		return nil, nil
	}
	held, err := h.client.BytesByHost(ctx, p.Name)
	return held, pathError("locate", h, p.Name, err)
}
