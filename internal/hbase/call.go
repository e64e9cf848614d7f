package hbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/keystore"
	"github.com/hshift/hshift/internal/hadoop/sasl"
	"github.com/hshift/hshift/internal/hbase/pb"
)

// A request is one call of a method.
type request struct {
	method string
	// in is sent, and out receives the reply. Either may be nil.
	in, out proto.Message
	// once marks a call that must not be sent again if it may have arrived.
	once    bool
	timeout time.Duration // 0 is the configured one
	buffer  []byte        // may be used for the reply
	reply   *reply        // if set, receives the reply with its cells
	guard   func() error  // see WriteOptions
}

// send makes one attempt at a call. The class of its error tells retry what to do.
func (c *Client) send(ctx context.Context, to endpoint, req request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	conn := c.idle.take(to, req.once)
	if conn == nil {
		var err error
		if conn, err = c.connect(ctx, to); err != nil {
			return err
		}
	}
	first := conn.lastID == 0
	r, err := conn.exchange(ctx, req, cmp.Or(req.timeout, c.callTimeout))
	if err != nil || r.id == fatalCallID || ctx.Err() != nil {
		conn.close()
	} else {
		c.idle.put(to, conn)
	}
	if stopped, ok := errors.AsType[guardError](err); ok {
		return stopped.error
	}
	if first {
		c.noteHangUp(err)
		if refusal := c.explainTLS(err); isRefusal(refusal) {
			return fmt.Errorf("server %s: %w", to.server, refusal)
		}
	}
	if err != nil {
		return req.classify(fault.Newf(errAborted, "server %s: %w", to.server, cmp.Or(ctx.Err(), networkCause(err))))
	}
	if req.reply != nil {
		*req.reply = r
	}
	if r.exception != nil || req.out == nil {
		return req.classify(r.exception)
	}
	return badReply(pb.Unmarshal(r.body, req.out))
}

// classify keeps retry from sending again what must arrive only once.
func (req request) classify(err error) error {
	if req.once && (errors.Is(err, errAborted) || errors.Is(err, errUnknownException)) {
		return uncertain(err)
	}
	return err
}

func uncertain(err error) error {
	return fault.Newf(ErrUncertain, "%w; the request may have been carried out, so look before you repeat it", err)
}

// badReply turns what is wrong with a reply, if anything, into a fault.ErrCorrupt.
func badReply(err error) error {
	if err == nil {
		return nil
	}
	return fault.Newf(fault.ErrCorrupt, "the server's reply makes no sense: %w", err)
}

// convertReply converts a repeated field of a reply, unless the call failed.
func convertReply[M, T any](err error, field []M, convert func(M) (T, error)) ([]T, error) {
	if err != nil {
		return nil, err
	}
	values, err := pb.ConvertAll(field, convert)
	return values, badReply(err)
}

// retry runs attempt until it succeeds, fails for good, or the operation timeout passes.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	const maxUnknown = 5 // such an exception seldom goes away
	began, unknown := time.Now(), 0
	var previous error
	for pause := (clock.Backoff{Next: 10 * time.Millisecond, Most: time.Second}); ; {
		err := attempt()
		if errors.Is(err, errUnknownException) {
			unknown++
		}
		switch {
		case err == nil || errors.Is(err, ErrUncertain):
			return err
		case ctx.Err() != nil:
			return interrupted(ctx, cmp.Or(previous, err))
		case !isTransient(err) && !c.awaitsGrant(err) || unknown == maxUnknown:
			return err
		case time.Since(began) >= c.operationTimeout:
			// The class is dropped, or a retry around this one would start over.
			return fmt.Errorf("%s; gave up after %s (hbase.client.operation.timeout), so check the cluster's health", err.Error(), c.operationTimeout)
		}
		previous = err
		if pause.Sleep(ctx) != nil {
			return interrupted(ctx, err)
		}
	}
}

func isTransient(err error) bool {
	return errors.Is(err, errUnavailable) || errors.Is(err, errAborted) || errors.Is(err, errUnknownException)
}

// interrupted returns the error of a context that has ended, and for a deadline
// also what the wait was for.
func interrupted(ctx context.Context, last error) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && !errors.Is(last, context.DeadlineExceeded) {
		return fault.Newf(context.DeadlineExceeded, "%s", last.Error())
	}
	return ctx.Err()
}

// connect returns a new connection. Unless it is refused for good, its error is an errUnavailable.
func (c *Client) connect(ctx context.Context, to endpoint) (*conn, error) {
	conn, err := c.open(ctx, to)
	switch err = c.explainTLS(err); {
	case isRefusal(err):
		return nil, fmt.Errorf("server %s: %w", to.server, err)
	case err != nil:
		return nil, fault.Newf(errUnavailable, "server %s: %w", to.server, networkCause(err))
	}
	return conn, nil
}

func (c *Client) open(ctx context.Context, to endpoint) (*conn, error) {
	s := c.security.Load()
	if s == nil {
		return c.dial(ctx, to)
	}
	var refusal error
	for _, property := range s.principalsOf(to.service) {
		conn, err := c.dial(ctx, to)
		if err != nil {
			return nil, err
		}
		if err = s.authenticate(ctx, conn, to, property, c.callTimeout); err == nil {
			return conn, nil
		}
		if conn.close(); !errors.Is(err, sasl.ErrRefused) {
			c.noteHangUp(err)
			return nil, err
		}
		refusal = cmp.Or(refusal, err)
	}
	return nil, refusal
}

// isRefusal reports whether a connection has failed over a login or a certificate, which no retry cures.
func isRefusal(err error) bool {
	return errors.Is(err, sasl.ErrRefused) || errors.Is(err, keystore.ErrRefused)
}

func (c *Client) explainTLS(err error) error {
	if c.tls == nil {
		return err
	}
	return c.tls.Explain(err)
}

// noteHangUp is given the error of a new connection's first exchange.
func (c *Client) noteHangUp(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		c.hungUp.Store(true)
	}
}
