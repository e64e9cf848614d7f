package hdfs

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hshift/hshift/internal/hadoop/hadooppb"
	"github.com/hshift/hshift/internal/hbase/pb"
)

const (
	clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
	maxReply       = 128 << 20 // Hadoop's own limit

	// A connection opens with version 9, and the way in which it authenticates.
	plainMagic = "hrpc\x09\x00\x00"
	saslMagic  = "hrpc\x09\x00\xdf"

	contextCallID = -3
	saslCallID    = -33
)

type rpcCall struct {
	client      []byte
	id, retries int32
	method      string
	request     []byte
}

// frame returns the call's header and the parts, each after its size, and all after theirs.
func (c rpcCall) frame(parts ...[]byte) []byte {
	header := &hadooppb.RpcRequestHeaderProto{
		RpcKind: hadooppb.RpcRequestHeaderProto_RPC_PROTOCOL_BUFFER.Enum(), RpcOp: hadooppb.RpcRequestHeaderProto_RPC_FINAL_PACKET.Enum(),
		CallId: &c.id, ClientId: pb.Present(c.client), RetryCount: &c.retries,
	}
	frame := protowire.AppendBytes(make([]byte, 4), pb.Marshal(header))
	for _, part := range parts {
		frame = protowire.AppendBytes(frame, part)
	}
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

// readSized reads a size, and so many bytes into a buffer that grows only as they arrive.
func readSized(r io.Reader, into *bytes.Buffer, limit uint32, tooLarge error) error {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return err
	} else if size > limit {
		return tooLarge
	}
	_, err := io.CopyN(into, r, int64(size))
	return err
}

// readReply returns the next reply. An exception has no body.
func readReply(r io.Reader) (header *hadooppb.RpcResponseHeaderProto, body []byte, err error) {
	var frame bytes.Buffer
	if err := readSized(r, &frame, maxReply, errNotNamenode); err != nil {
		return nil, nil, err
	}
	header = new(hadooppb.RpcResponseHeaderProto)
	data, n := protowire.ConsumeBytes(frame.Bytes())
	if n < 0 || pb.Unmarshal(data, header) != nil || header.Status == nil {
		return nil, nil, errNotNamenode
	}
	if header.GetStatus() == hadooppb.RpcResponseHeaderProto_SUCCESS {
		if body, n = protowire.ConsumeBytes(frame.Bytes()[n:]); n < 0 {
			return nil, nil, errNotNamenode
		}
	}
	return header, body, nil
}

// An rpcConn is a connection to one NameNode, with any number of calls in flight.
type rpcConn struct {
	stream  io.ReadWriter // the connection, perhaps within SASL
	sending sync.Mutex
	pending sync.Map // of call ids to channels for their rpcReply
	broken  context.Context
	fail    context.CancelCauseFunc
}

type rpcReply struct {
	body []byte
	err  error
}

// A bufferedConn reads through a buffer, and writes at once.
type bufferedConn struct {
	io.Reader
	io.Writer
}

func (c *Client) dialNamenode(ctx context.Context, address string, timeout time.Duration) (*rpcConn, error) {
	conn, err := (&net.Dialer{Timeout: min(timeout, dialTimeout)}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(replyTimeout)) // fails only if what follows will
	var stream io.ReadWriter = bufferedConn{bufio.NewReader(conn), conn}
	opening, hello := []byte(plainMagic), &hadooppb.IpcConnectionContextProto{Protocol: new(clientProtocol)}
	if c.security == nil {
		hello.UserInfo = &hadooppb.UserInformationProto{EffectiveUser: &c.user}
	} else {
		opening = nil
		stream, err = c.security.authenticate(ctx, stream, address)
	}
	if err == nil {
		_, err = stream.Write(append(opening, rpcCall{id: contextCallID, retries: -1}.frame(pb.Marshal(hello))...))
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	_ = conn.SetDeadline(time.Time{})
	return newRPCConn(conn, stream), nil
}

func newRPCConn(conn net.Conn, stream io.ReadWriter) *rpcConn {
	c := &rpcConn{stream: stream}
	c.broken, c.fail = context.WithCancelCause(context.Background())
	context.AfterFunc(c.broken, func() { _ = conn.Close() })
	go func() { c.fail(c.receive()) }()
	return c
}

// err returns why the connection has ended, if it has.
func (c *rpcConn) err() error { return context.Cause(c.broken) }

func (c *rpcConn) receive() error {
	for {
		header, body, err := readReply(c.stream)
		if err != nil {
			return err
		}
		if header.GetStatus() == hadooppb.RpcResponseHeaderProto_FATAL {
			return replyError(header)
		}
		if waiting, ok := c.pending.LoadAndDelete(int32(header.GetCallId())); ok {
			waiting.(chan rpcReply) <- rpcReply{body, replyError(header)}
		}
	}
}

func (c *rpcConn) call(ctx context.Context, call rpcCall, timeout time.Duration) ([]byte, error) {
	replied := make(chan rpcReply, 1)
	c.pending.Store(call.id, replied)
	defer c.pending.Delete(call.id)
	defer time.AfterFunc(timeout, func() { c.fail(os.ErrDeadlineExceeded) }).Stop()
	method := &hadooppb.RequestHeaderProto{MethodName: &call.method, DeclaringClassProtocolName: new(clientProtocol), ClientProtocolVersion: new(uint64(1))}
	c.sending.Lock()
	// If this fails, so does receive, which may yet hear from the NameNode why it hung up.
	_, _ = c.stream.Write(call.frame(pb.Marshal(method), call.request))
	c.sending.Unlock()
	select {
	case reply := <-replied:
		return reply.body, reply.err
	case <-c.broken.Done():
		return nil, c.err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
