package tpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"syscall"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/rpc"
)

const (
	getMetric  = "/tpu.monitoring.runtime.RuntimeMetricService/GetRuntimeMetric"
	maxMessage = 1 << 20
)

// metric is one of the runtime's metrics.
type metric int

const (
	dutyCycle metric = iota
	memoryUsed
	memoryTotal
	metricCount
)

var metricNames = [metricCount]string{
	dutyCycle:   "tpu.runtime.tensorcore.dutycycle.percent",
	memoryUsed:  "tpu.runtime.hbm.memory.usage.bytes",
	memoryTotal: "tpu.runtime.hbm.memory.total.bytes",
}

// response is the result from one endpoint. It may hold values as well as an error.
type response struct {
	endpoint string
	metrics  [metricCount]gauges
	err      error
}

func query(ctx context.Context, endpoint string) response {
	a := response{endpoint: endpoint}
	var idle atomic.Bool // the server runs in a job's process, so a refusal means that there is no job
	dial := func(ctx context.Context) (net.Conn, error) {
		c, err := new(net.Dialer).DialContext(ctx, "tcp", endpoint)
		// Dialing localhost gives EADDRNOTAVAIL where IPv6 is disabled.
		idle.Store(errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.EADDRNOTAVAIL))
		return c, err
	}
	conn, err := rpc.Dial(ctx, dial, maxMessage)
	if err != nil {
		if !idle.Load() {
			a.err = err
		}
		return a
	}
	defer conn.Close()
	for m, name := range metricNames {
		a.metrics[m], err = get(ctx, conn, name)
		switch {
		case idle.Load():
			return a
		case status.Code(err) == codes.DeadlineExceeded, status.Code(err) == codes.Canceled:
			a.err = inflight.ErrLate
			return a
		case err != nil && status.Code(err) != codes.NotFound: // a job that is starting has no metrics yet
			a.err = cmp.Or(a.err, fmt.Errorf("%s: %.300s", name, status.Convert(err).Message()))
		}
	}
	return a
}

// get needs no generated code: on the wire, a MetricRequest is a wrapped string
// and a MetricResponse is a wrapped message.
func get(ctx context.Context, conn *rpc.Conn, name string) (gauges, error) {
	var reply wrapperspb.BytesValue
	if err := conn.Invoke(ctx, getMetric, wrapperspb.String(name), &reply); err != nil {
		return nil, err
	}
	return parseGauges(reply.GetValue())
}
