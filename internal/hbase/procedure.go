package hbase

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/pb"
)

// procedureTimeout is how long the master may work on one change.
const procedureTimeout = 30 * time.Minute

// submit asks the master for a change. It is an ErrUncertain if an attempt was
// cut off and no later one was answered.
func (c *Client) submit(ctx context.Context, req request) error {
	inDoubt := false
	err := c.retry(ctx, func() error {
		err := c.sendToMaster(ctx, req)
		inDoubt = errors.Is(err, errAborted) || inDoubt && (errors.Is(err, errUnavailable) || ctx.Err() != nil)
		return err
	})
	if inDoubt && !errors.Is(err, ErrUncertain) {
		return uncertain(err)
	}
	return err
}

// runProcedure submits a procedure and waits for its end. The request must have a nonce.
func (c *Client) runProcedure(ctx context.Context, method string, in proto.Message) error {
	var out pb.GetProcedureResultRequest
	if err := c.submit(ctx, request{method: method, in: in, out: &out}); err != nil {
		return err
	}
	if out.ProcId == nil {
		return badReply(errors.New("the procedure's id is missing"))
	}
	return c.awaitProcedure(ctx, *out.ProcId)
}

func (c *Client) awaitProcedure(ctx context.Context, id int64) error {
	return await(ctx, func() (bool, error) {
		var out pb.GetProcedureResultResponse
		if err := c.callMaster(ctx, "getProcedureResult", &pb.GetProcedureResultRequest{ProcId: &id}, &out); err != nil {
			return false, err
		}
		return parseProcedureResult(&out)
	})
}

func parseProcedureResult(m *pb.GetProcedureResultResponse) (done bool, _ error) {
	switch cause := m.Exception.GetGenericException(); {
	case m.GetState() == pb.GetProcedureResultResponse_RUNNING:
		return false, nil
	case m.GetState() != pb.GetProcedureResultResponse_FINISHED:
		return true, uncertain(errors.New("the master has forgotten the procedure"))
	case m.Exception != nil:
		return true, newException(cause.GetClassName(), cause.GetMessage(), true)
	}
	return true, nil
}

// await polls a change that the master has accepted. Once that is done, the error of poll is the change's own.
func await(ctx context.Context, poll func() (done bool, _ error)) error {
	for began := time.Now(); ; {
		done, err := poll()
		switch {
		case done:
			return err
		case err == nil && time.Since(began) > procedureTimeout:
			err = fmt.Errorf("it has not finished within %s", procedureTimeout)
		case err == nil:
			// Asking is cheap for the master, so the end is seen at most a sixteenth late.
			err = clock.Sleep(ctx, min(10*time.Millisecond+time.Since(began)/16, time.Second))
		}
		if err != nil {
			return fault.Newf(ErrUncertain, "%w; the master has accepted the request and may still carry it out", err)
		}
	}
}
