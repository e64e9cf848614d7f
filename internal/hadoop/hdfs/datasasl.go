package hdfs

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hshift/hshift/internal/hadoop/hadooppb"
	"github.com/hshift/hshift/internal/hadoop/sasl"
	"github.com/hshift/hshift/internal/hbase/pb"
)

const (
	transferMagic = "\xde\xad\xbe\xef"
	transferURI   = "hdfs/0"
	encryptWire   = "dfs.encrypt.data.transfer"
)

// transferLogin returns how to prove ourselves to a DataNode, or nil if it does not
// ask. If the cluster encrypts all transfers, that is with the key that it returns.
func (c *Client) transferLogin(ctx context.Context, node *datanode, token *hadooppb.TokenProto) (sasl.Mechanism, *hadooppb.DataEncryptionKeyProto, error) {
	server, err := c.serverDefaults(ctx)
	if err != nil {
		return nil, nil, err
	}
	if server.GetEncryptDataTransfer() { // otherwise there is no key, and a Router refuses the question
		key, err := c.currentWireKey(ctx)
		if err != nil {
			return nil, nil, err
		}
		if key != nil {
			user := fmt.Sprint(key.GetKeyId(), " ", key.GetBlockPoolId(), " ", base64.StdEncoding.EncodeToString(key.Nonce))
			return sasl.NewNamedDigest(user, key.EncryptionKey, transferURI, sasl.Demand(encryptWire, sasl.Privacy)), key, nil
		}
	}
	const privilegedPorts = 1024 // where a DataNode has proved itself by binding
	switch s := c.security; {
	case s != nil && c.conf.Is(encryptWire, "true"):
		return sasl.NewDigest(token.GetIdentifier(), token.GetPassword(), transferURI, sasl.Demand(encryptWire, sasl.Privacy)), nil, nil
	case s != nil && s.transfer.Least() != 0 && node.GetId().GetXferPort() >= privilegedPorts:
		return sasl.NewDigest(token.GetIdentifier(), token.GetPassword(), transferURI, s.transfer), nil, nil
	}
	return nil, nil, nil
}

func (c *Client) currentWireKey(ctx context.Context) (*hadooppb.DataEncryptionKeyProto, error) {
	fetch := func() (*hadooppb.DataEncryptionKeyProto, error) {
		var response hadooppb.GetDataEncryptionKeyResponseProto
		err := c.call(ctx, "getDataEncryptionKey", &hadooppb.EmptyProto{}, &response)
		return response.DataEncryptionKey, err
	}
	key, err := c.wireKey.get(fetch)
	if key != nil && key.GetExpiryDate() < time.Now().UnixMilli() {
		c.wireKey.forget(key)
		return c.wireKey.get(fetch)
	}
	return key, err
}

// transferRefusal tells a disagreement about protection, which holds for all DataNodes, from the failure of one.
func transferRefusal(node *datanode, err error) error {
	if errors.Is(err, sasl.ErrRefused) {
		return fmt.Errorf("DataNode %s: %w", transferAddress(node, true), err)
	}
	return blame(node, err)
}

// authenticate runs the handshake, and protects what follows as agreed.
func (d *dataConn) authenticate(login sasl.Mechanism) error {
	reply, err := d.exchange([]byte(transferMagic), nil, nil)
	if err != nil {
		return err
	}
	response, _, err := login.Step(reply.Payload)
	if err != nil {
		return err
	}
	var ciphers []*hadooppb.CipherOptionProto
	if login.Protection() == sasl.Privacy {
		ciphers = append(ciphers, &hadooppb.CipherOptionProto{Suite: hadooppb.CipherSuiteProto_AES_CTR_NOPADDING.Enum()})
	}
	if reply, err = d.exchange(nil, response, ciphers); err != nil {
		return err
	}
	if _, _, err := login.Step(reply.Payload); err != nil {
		return err
	}
	switch {
	case d.start != d.end: // it would count as protected
		return errNotDatanode
	case len(ciphers) > 0 && len(reply.CipherOption) > 0:
		return d.encrypt(login, reply.CipherOption[0])
	case login.Protection() > sasl.Authentication:
		stream := &wrappedStream{Reader: sasl.Reader{Mechanism: login, Next: tokenReader(d.conn)}, conn: d.conn, frame: func(token []byte) []byte {
			return append(binary.BigEndian.AppendUint32(nil, uint32(len(token))), token...)
		}}
		d.in, d.out = stream, stream
	}
	return nil
}

func (d *dataConn) exchange(prefix, payload []byte, ciphers []*hadooppb.CipherOptionProto) (*hadooppb.DataTransferEncryptorMessageProto, error) {
	if err := d.send(prefix, &hadooppb.DataTransferEncryptorMessageProto{Status: new(int32(0)), Payload: pb.Present(payload), CipherOption: ciphers}); err != nil {
		return nil, err
	}
	reply := new(hadooppb.DataTransferEncryptorMessageProto)
	if err := d.receive(reply); err != nil {
		return nil, err
	}
	if reply.GetStatus() != 0 {
		return nil, statusError("it refuses the handshake: " + firstLine(reply.GetMessage()))
	}
	return reply, nil
}

// encrypt goes over to AES, with the DataNode's keys. Their names are from its side.
func (d *dataConn) encrypt(login sasl.Mechanism, option *hadooppb.CipherOptionProto) error {
	stream := func(wrapped, iv []byte) (cipher.Stream, error) {
		key, err := login.Unwrap(wrapped)
		if err != nil {
			return nil, err
		}
		block, err := aes.NewCipher(key)
		if err != nil || len(iv) != aes.BlockSize || option.GetSuite() != hadooppb.CipherSuiteProto_AES_CTR_NOPADDING {
			return nil, errNotDatanode
		}
		return cipher.NewCTR(block, iv), nil
	}
	out, err := stream(option.InKey, option.InIv)
	if err != nil {
		return err
	}
	in, err := stream(option.OutKey, option.OutIv)
	d.in, d.out = cipher.StreamReader{S: in, R: d.conn}, cipher.StreamWriter{S: out, W: d.conn}
	return err
}

// tokenReader returns a function that reads wrapped tokens, each after its size, into one buffer.
func tokenReader(r io.Reader) func() ([]byte, error) {
	var token bytes.Buffer
	return func() ([]byte, error) {
		token.Reset()
		err := readSized(r, &token, 2*maxPacket, errNotDatanode)
		return token.Bytes(), err
	}
}
