package hdfs

import (
	"cmp"
	"context"
	"crypto/cipher"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadooppb"
)

// cleanupTimeout is how long an interrupted writer tries to remove its file.
const cleanupTimeout = 2 * time.Second

// lingering returns a context that ends a moment after ctx, for undoing what was done under that.
func lingering(ctx context.Context) (context.Context, func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cleanupTimeout, cancel) })
	return late, func() { stop(); cancel() }
}

// A Placement says where a new file's blocks go. Fields that are zero leave the choice to the cluster.
type Placement struct {
	// Hosts are favored nodes, by host name. One that runs no live DataNode is passed over.
	Hosts []string `json:"hosts,omitempty"`
	// Replication is the number of replicas.
	Replication int `json:"replication,omitempty"`
	// Policy names a storage policy, such as ALL_SSD. As in HBase, one that the cluster does not take is no error.
	Policy string `json:"policy,omitempty"`
}

// A Writer fills a new file. It ends with Commit or Abort, and is not safe for concurrent use.
type Writer struct {
	client      *Client
	ctx         context.Context
	name        string
	id          uint64
	blockSize   int64
	replication int
	hosts       []string
	cipher      cipher.Stream // nil outside encryption zones

	written int64
	filling *packet
	err     error // the first failure, or fs.ErrClosed
	ended   bool

	// A goroutine sends the packets, so that pipelines live and are mended while the caller does other things.
	queue     chan *packet
	stop      context.CancelFunc
	stopped   chan struct{}
	streamErr error // once stopped
}

// Create begins a file that must not exist, and makes its directories. Even
// in an erasure-coded directory the file is replicated.
func (c *Client) Create(ctx context.Context, name string, placement Placement) (*Writer, error) {
	replication, blockSize, err := c.layout(ctx)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	} else if blockSize <= 0 || blockSize%chunkSize != 0 {
		return nil, fault.Newf(fault.ErrUsage, "dfs.blocksize is %d; give a multiple of %d", blockSize, chunkSize)
	}
	w := &Writer{client: c, ctx: ctx, name: name, blockSize: blockSize, replication: cmp.Or(placement.Replication, replication)}
	for _, host := range placement.Hosts {
		if !strings.Contains(host, ":") { // the NameNode would take the rest for a port
			w.hosts = append(w.hosts, host)
		}
	}
	info, err := w.create()
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	w.id = info.GetFileId()
	if err := w.prepare(info, placement.Policy); err != nil {
		w.remove()
		return nil, err
	}
	streaming, stop := context.WithCancel(ctx)
	w.queue, w.stop, w.stopped = make(chan *packet, 1), stop, make(chan struct{})
	release := c.lease.hold(c.renewLease)
	go func() {
		defer close(w.stopped)
		defer release()
		w.streamErr = w.stream(streaming)
	}()
	return w, nil
}

// create waits for the answer for a moment even if it is interrupted, since the file must then be removed.
func (w *Writer) create() (*hadooppb.HdfsFileStatusProto, error) {
	ctx, stop := lingering(w.ctx)
	defer stop()
	// Directories that create made itself would get their parent's permissions, whatever the umask.
	request := &hadooppb.CreateRequestProto{
		Src: &w.name, ClientName: &w.client.name, CreateParent: new(false), Replication: new(uint32(w.replication)), BlockSize: &w.blockSize,
		CreateFlag:            new(uint32(hadooppb.CreateFlagProto_CREATE | hadooppb.CreateFlagProto_SHOULD_REPLICATE)),
		CryptoProtocolVersion: []hadooppb.CryptoProtocolVersionProto{hadooppb.CryptoProtocolVersionProto_ENCRYPTION_ZONES},
	}
	request.Masked, request.Unmasked = w.client.modes(0o666)
	for tries := 1; ; tries++ {
		// If a file stands where the directory should, create says so better.
		if err := w.client.makeDirs(w.ctx, path.Dir(w.name), tries > 1); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		var response hadooppb.StatusResponseProto
		err := w.client.call(ctx, "create", request, &response)
		if err == nil && response.Fs == nil {
			err = errNotNamenode
		}
		if !errors.Is(err, fs.ErrNotExist) || tries > 3 { // another process may remove the directory in between
			return response.Fs, err
		}
	}
}

func (w *Writer) prepare(info *hadooppb.HdfsFileStatusProto, policy string) error {
	if policy = strings.ToUpper(strings.TrimSpace(policy)); policy != "" && policy != "NONE" {
		err := w.client.call(w.ctx, "setStoragePolicy", &hadooppb.SetStoragePolicyRequestProto{Src: &w.name, PolicyName: &policy}, &hadooppb.EmptyProto{})
		if err != nil && !errors.As(err, new(*remoteError)) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	key, err := w.client.cipherOf(w.ctx, info.FileEncryptionInfo)
	if key != nil {
		w.cipher = key.at(0)
	}
	return cmp.Or(w.ctx.Err(), err)
}

func (w *Writer) Write(data []byte) (done int, _ error) {
	w.err = cmp.Or(w.err, w.ctx.Err())
	for w.err == nil && done < len(data) {
		if w.filling == nil {
			w.filling = newPacket(w.written % w.blockSize)
		}
		p := w.filling
		room := p.buffer[dataAt+p.size : dataAt+min(packetSize, w.blockSize-p.offset)]
		n := copy(room, data[done:])
		if w.cipher != nil {
			w.cipher.XORKeyStream(room[:n], room[:n])
		}
		p.size, w.written, done = p.size+n, w.written+int64(n), done+n
		if n == len(room) {
			w.flush()
		}
	}
	return done, w.err
}

func (w *Writer) flush() {
	select {
	case w.queue <- w.filling:
		w.filling = nil
	case <-w.stopped:
		w.err = cmp.Or(w.ctx.Err(), w.streamErr)
	}
}

// Commit returns when the DataNodes have all of the file, and the NameNode has closed it.
func (w *Writer) Commit() error {
	if w.err = cmp.Or(w.err, w.ctx.Err()); w.err == nil && w.filling != nil {
		w.flush()
	}
	if w.err != nil {
		return w.err
	}
	close(w.queue)
	<-w.stopped
	if w.stop(); w.streamErr != nil {
		w.err = cmp.Or(w.ctx.Err(), w.streamErr)
		return w.err
	}
	w.ended, w.err = true, fs.ErrClosed
	return nil
}

// Abort removes the file, as far as it can. After a Commit that succeeded it does nothing.
func (w *Writer) Abort() {
	if w.ended {
		return
	}
	w.ended, w.err = true, fs.ErrClosed
	w.stop()
	<-w.stopped
	w.remove()
}

// remove spares a name that has passed to another writer.
func (w *Writer) remove() {
	ctx, stop := lingering(w.ctx)
	defer stop()
	if info, err := w.client.fileInfo(ctx, w.name); err == nil && info.GetFileId() == w.id {
		_ = w.client.Remove(ctx, w.name)
	}
}

// stream sends the queue's packets block by block, and closes the file.
func (w *Writer) stream(ctx context.Context) error {
	var last *hadooppb.ExtendedBlockProto
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first, more := <-w.queue:
			if !more {
				return w.complete(ctx, last)
			}
			b := &blockWriter{Writer: w, previous: last}
			if err := b.write(ctx, first); err != nil {
				return err
			}
			last = b.current(b.acked)
		}
	}
}

// complete waits until DataNodes have reported the last blocks to the NameNode.
func (w *Writer) complete(ctx context.Context, last *hadooppb.ExtendedBlockProto) error {
	request := &hadooppb.CompleteRequestProto{Src: &w.name, ClientName: &w.client.name, Last: last, FileId: &w.id}
	pause := clock.Backoff{Next: time.Millisecond, Most: time.Second}
	for began := time.Now(); time.Since(began) < failoverTimeout; {
		var closed hadooppb.ResultResponseProto
		if err := w.client.call(ctx, "complete", request, &closed); err != nil || closed.GetResult() {
			return err
		}
		if err := pause.Sleep(ctx); err != nil {
			return err
		}
	}
	return fault.Newf(fault.ErrTransient, "no DataNode has reported its last block to the NameNode in %s", failoverTimeout)
}
