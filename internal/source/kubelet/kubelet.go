// Package kubelet asks the kubelet's pod-resources API which container holds which device.
package kubelet

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	api "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/inflight"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/rpc"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/source/cgroup"
)

// maxAnswer replaces gRPC's limit of 4 MiB, which a large node's answer exceeds.
const maxAnswer = 64 << 20

// Source reads the claims of a node's pods.
type Source struct {
	root   hostfs.FS
	socket string    // empty when the source is off
	pods   *podCache // nil unless their metadata is wanted
	hosts  cgroup.Reader

	mu     sync.Mutex
	conn   *rpc.Conn
	closed bool
}

// New returns the source. It touches nothing.
func New(m source.Machine, cfg config.Config) *Source {
	s := &Source{root: m.FS}
	if !m.Offline {
		s.socket = cfg.Workloads.KubeletSocket
	}
	if cfg.Workloads.AsksAPIServer() {
		s.pods = &podCache{machine: m, labels: cfg.Workloads.PodLabels}
	}
	return s
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context) (source.Report, error) {
	if s.socket == "" {
		return source.Report{}, source.ErrAbsent
	}
	pods, err := s.list(ctx)
	if status.Code(err) == codes.Unavailable {
		pods, err = s.list(ctx) // the connection may have been to a kubelet that has since restarted
	}
	if err != nil {
		return source.Report{}, fmt.Errorf("workloads.kubelet_socket %s: %w", s.socket, err)
	}
	var report source.Report
	for _, pod := range pods {
		for _, container := range pod.GetContainers() {
			holder := model.Workload{Namespace: pod.GetNamespace(), Pod: pod.GetName(), Container: container.GetName()}
			report.Claims = s.appendClaims(report.Claims, holder, container)
		}
	}
	if s.pods != nil {
		if report.Pods, err = s.pods.lookUp(ctx, report.Claims); err != nil {
			report.Problem("pod metadata", err)
		}
	}
	groups := s.findGroups(report.Claims)
	report.WorkloadHosts, report.ProcessOwners = s.hosts.Read(groups), processOwners(report.Claims, groups)
	return report, nil
}

// Close ends the connection, and with it a read that is waiting.
func (s *Source) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.disconnect()
	return nil
}

func (s *Source) appendClaims(claims []model.Claim, holder model.Workload, container *api.ContainerResources) []model.Claim {
	for _, devices := range container.GetDevices() {
		for _, id := range devices.GetDeviceIds() {
			claims = append(claims, model.Claim{Resource: devices.GetResourceName(), Device: s.deviceName(id), Workload: holder})
		}
	}
	for _, claim := range container.GetDynamicResources() {
		for _, device := range claim.GetClaimResources() {
			claims = append(claims, model.Claim{Resource: device.GetDriverName(), Device: device.GetDeviceName(), Workload: holder})
		}
	}
	return claims
}

// deviceName gives the device file for the one sort of id that only sysfs can
// explain: AMD's plugin names a partition after its platform device.
func (s *Source) deviceName(id string) string {
	if strings.HasPrefix(id, "amdgpu_xcp") && !strings.Contains(id, "/") {
		if nodes := s.root.Match("/sys/devices/platform/"+id+"/drm", "renderD*"); len(nodes) == 1 {
			return "dri/" + nodes[0]
		}
	}
	return id
}

func (s *Source) list(ctx context.Context) ([]*api.PodResources, error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	answer, err := api.NewPodResourcesListerClient(conn).List(ctx, &api.ListPodResourcesRequest{})
	if err == nil {
		return answer.GetPodResources(), nil
	}
	// gRPC would back off for up to two minutes. A new connection tries at the next read.
	s.disconnect()
	if status.Code(err) == codes.DeadlineExceeded || ctx.Err() != nil {
		return nil, inflight.ErrLate
	}
	return nil, err
}

// connect holds the lock while it dials, which on a Unix socket never waits.
func (s *Source) connect(ctx context.Context) (conn *rpc.Conn, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, net.ErrClosed
	}
	if s.conn == nil {
		s.conn, err = rpc.Dial(ctx, func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", s.socket)
		}, maxAnswer)
	}
	return s.conn, err
}

func (s *Source) disconnect() {
	s.mu.Lock()
	conn := s.conn
	s.conn = nil
	s.mu.Unlock()
	if conn != nil {
		_ = conn.Close() // it fails only when called twice
	}
}
