package hbase

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/pb"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

func TestExceptionsAreOneLineAndClassedByName(t *testing.T) {
	const hbase = "org.apache.hadoop.hbase."
	for _, c := range []struct {
		class, trace string
		doNotRetry   bool
		is           error
		want         string
	}{
		{hbase + "DoNotRetryIOException", hbase + "DoNotRetryIOException: java.io.IOException: no\x1B[2J way: sorry\n\tat X", true, nil, "HBase refuses: no [2J way: sorry"},
		{hbase + "master.TableStateManager$TableStateNotFoundException", "t", true, ErrNoTable, "the table does not exist"},
		{"java.io.IOException", "NotServingRegionException", false, errUnknownException, "HBase failed with IOException: NotServingRegionException; see"},
		{"x.NewException", strings.Repeat("long", 1000), true, nil, "HBase failed with NewException: longlong"},
	} {
		err := newException(c.class, c.trace, c.doNotRetry)
		if text := err.Error(); !errors.Is(errors.Unwrap(err), c.is) || !strings.HasPrefix(text, c.want) || len(text) > 500 || strings.Contains(text, "\n") {
			t.Errorf("%s gives %q of class %v", c.class, text, errors.Unwrap(err))
		}
	}
}

func appendCell(block []byte, c *cell.Cell) []byte {
	key := slices.Concat(binary.BigEndian.AppendUint16(nil, uint16(len(c.Row))), c.Row, []byte{byte(len(c.Family))}, c.Family, c.Qualifier)
	key = append(binary.BigEndian.AppendUint64(key, uint64(c.Timestamp)), byte(c.Type))
	encoded := slices.Concat(binary.BigEndian.AppendUint64(nil, uint64(len(key))<<32|uint64(len(c.Value))), key, c.Value)
	if c.Tags != nil {
		encoded = append(binary.BigEndian.AppendUint16(encoded, uint16(len(c.Tags))), c.Tags...)
	}
	return appendFrame(block, encoded)
}

func metaBlock() []byte {
	info := snapshot.RegionInfo{Table: snapshot.TableName{Namespace: "n", Qualifier: "t"}, ID: 1, End: []byte("m")}
	block := appendCell(nil, &cell.Cell{Row: []byte("n:t,,1"), Family: []byte("info"), Qualifier: []byte("regioninfo"), Value: append([]byte("PBUF"), pb.Marshal(info.Proto())...)})
	return appendCell(block, &cell.Cell{Row: []byte("n:t,,1"), Family: []byte("info"), Qualifier: []byte("server"), Value: []byte("h:1"), Tags: []byte{0, 1, 8}})
}

func FuzzCellBlock(f *testing.F) {
	f.Add(metaBlock())
	f.Fuzz(func(t *testing.T, block []byte) {
		if _, err := parseMetaRows(block); err != nil && !errors.Is(err, fault.ErrCorrupt) {
			t.Fatal(err)
		}
		var c cell.Cell
		if rest, err := parseCell(block, &c); err == nil && !bytes.Equal(append(appendCell(nil, &c), rest...), block) {
			t.Fatalf("%s is not what the block held", &c)
		}
	})
}

// parserOf returns a function that reads a reply's body as parse would be given it.
func parserOf[T, M any, P pb.Pointer[M]](parse func(P) T) func([]byte) error {
	return func(body []byte) error {
		_, err := pb.Decode(body, func(m P) (T, error) { return parse(m), nil })
		return err
	}
}

func FuzzReply(f *testing.F) {
	frame := func(header *pb.ResponseHeader, body proto.Message, cells []byte) []byte {
		return appendFrame(nil, append(protowire.AppendBytes(protowire.AppendBytes(nil, pb.Marshal(header)), pb.Marshal(body)), cells...))
	}
	one := new(int32(1))
	load := &pb.ServerLoad{RegionLoads: []*pb.RegionLoad{{RegionSpecifier: specifier("t,,1.abc."), ReadRequestsCount: new(int64(3))}}}
	f.Add(frame(&pb.ResponseHeader{CallId: one, CellBlockMeta: &pb.CellBlockMeta{Length: new(int64(len(metaBlock())))}},
		&pb.ScanResponse{ScannerId: new(int64(9)), PartialFlagPerResult: []bool{true}}, metaBlock()))
	f.Add(frame(&pb.ResponseHeader{CallId: new(int32(-1)), Exception: &pb.ExceptionResponse{ExceptionClassName: new("a.BException"), StackTrace: new("a.BException: c\n")}}, nil, nil))
	f.Add(frame(&pb.ResponseHeader{CallId: one}, &pb.ClusterStatus{LiveServers: []*pb.LiveServerInfo{{Server: &pb.ServerName{HostName: new("h")}, ServerLoad: load}, {}}}, nil))
	table := snapshot.TableName{Namespace: "default", Qualifier: "t"}
	parsers := []func([]byte) error{
		parserOf(func(m *pb.GetProcedureResultResponse) bool { done, _ := parseProcedureResult(m); return done }),
		parserOf(parseGrant), parserOf(parseBulkReplication),
		parserOf(func(m *pb.ReplicationPeerDescription) bool { return parsePeer(m).Takes(table, "f") }),
		parserOf(func(m *pb.ClusterStatus) any { return parseLoads(m, table) }),
		parserOf((*pb.ScanResponse).GetScannerId),
		func(body []byte) error {
			_, err := pb.Decode(body, func(m *pb.MultiResponse) ([]error, error) { return parseOutcomes(m.RegionActionResult, 2) })
			return err
		},
		func(body []byte) error {
			_, err := pb.Decode(body, snapshot.TableNameFromProto)
			return err
		},
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := readReply(bytes.NewReader(data), nil)
		if err != nil {
			return
		}
		if r.exception != nil && strings.ContainsAny(r.exception.Error(), "\n\r\x1B") {
			t.Fatalf("%q is not one plain line", r.exception)
		}
		for _, parse := range parsers {
			if err := parse(r.body); err != nil && !errors.Is(err, fault.ErrCorrupt) {
				t.Fatal(err)
			}
		}
	})
}

func FuzzChallenge(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01\x00\x00\x00\x01c\x00\x00\x00\x02m\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		token, err := readChallenge(bytes.NewReader(data), errors.New)
		if err == nil && !bytes.HasPrefix(data[8:], token) || err != nil && strings.ContainsAny(err.Error(), "\n\r\x1B") {
			t.Fatalf("%q, %q", token, err)
		}
	})
}

func FuzzZNode(f *testing.F) {
	f.Add(append([]byte("\xFF\x00\x00\x00\x02idPBUF"), pb.Marshal(&pb.GetActiveMasterResponse{ServerName: &pb.ServerName{HostName: new("h"), Port: new(int64(1))}})...))
	f.Fuzz(func(t *testing.T, data []byte) {
		var m pb.GetActiveMasterResponse
		err := parseZNode(data, &m)
		address(m.ServerName)
		if err != nil && !errors.Is(err, fault.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}

func TestParseCellDoesNotAllocate(t *testing.T) {
	block := metaBlock()
	var c cell.Cell
	if n := testing.AllocsPerRun(10, func() { _, _ = parseCell(block, &c) }); n > 0 || string(c.Qualifier) != "regioninfo" {
		t.Errorf("%v allocations for %s", n, &c)
	}
}

func TestWhatAPeerTakes(t *testing.T) {
	table := snapshot.TableName{Namespace: "n", Qualifier: "t"}
	whole, onlyF := []*pb.TableCF{{TableName: table.Proto()}}, []*pb.TableCF{{TableName: table.Proto(), Families: []string{"f"}}}
	for _, c := range []struct {
		config *pb.ReplicationPeer
		f, g   bool
	}{
		{&pb.ReplicationPeer{}, true, true},
		{&pb.ReplicationPeer{ExcludeTableCfs: onlyF}, false, true},
		{&pb.ReplicationPeer{ReplicateAll: new(true), ExcludeNamespaces: []string{"n"}}, false, false},
		{&pb.ReplicationPeer{ReplicateAll: new(false), Namespaces: []string{"other"}}, false, false},
		{&pb.ReplicationPeer{ReplicateAll: new(false), Namespaces: []string{"n"}}, true, true},
		{&pb.ReplicationPeer{ReplicateAll: new(false), TableCfs: whole}, true, true},
		{&pb.ReplicationPeer{ReplicateAll: new(false), TableCfs: onlyF}, true, false},
	} {
		p := parsePeer(&pb.ReplicationPeerDescription{Config: c.config})
		if f, g := p.Takes(table, "f"), p.Takes(table, "g"); f != c.f || g != c.g {
			t.Errorf("{%v} takes f: %t, and g: %t", c.config, f, g)
		}
	}
}
