package snapshot

import "github.com/hshift/hshift/internal/pb"

// These are the messages that HBase's RPCs share with its files.

// Marshal returns HBase's TableName message.
func (n TableName) Marshal() []byte { return n.marshal() }

// UnmarshalTableName is the inverse of TableName.Marshal.
func UnmarshalTableName(data []byte) (TableName, error) { return pb.Decode(data, parseTableName) }

// Marshal returns HBase's RegionInfo message.
func (r RegionInfo) Marshal() []byte { return r.marshal() }

// UnmarshalRegionInfo reads a RegionInfo as hbase:meta keeps it: PBUF and the message.
func UnmarshalRegionInfo(data []byte) (RegionInfo, error) { return decodeMagic(data, parseRegionInfo) }

// UnmarshalDescription is the inverse of Description.Marshal.
func UnmarshalDescription(data []byte) (Description, error) { return pb.Decode(data, parseDescription) }
