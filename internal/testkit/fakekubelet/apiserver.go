package fakekubelet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	api "k8s.io/kubelet/pkg/apis/podresources/v1"
)

// PodResources is a pod as the kubelet lists it.
type PodResources = api.PodResources

// APIServer lists the metadata of one node's pods, and refuses any other request.
type APIServer struct {
	// Kubeconfig is a file that points at it.
	Kubeconfig string

	requests, failure atomic.Int32
}

// NewAPIServer starts a server, which stops when the test ends.
func NewAPIServer(tb testing.TB, node string, pods ...metav1.PartialObjectMetadata) *APIServer {
	tb.Helper()
	s := &APIServer{Kubeconfig: filepath.Join(tb.TempDir(), "kubeconfig")}
	body, err := json.Marshal(metav1.PartialObjectMetadataList{Items: pods})
	require.NoError(tb, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		switch status := int(s.failure.Load()); {
		case status != 0:
			w.WriteHeader(status)
		case r.URL.Path != "/api/v1/pods" || r.URL.Query().Get("fieldSelector") != "spec.nodeName="+node:
			w.WriteHeader(http.StatusBadRequest)
		default:
			_, _ = w.Write(body)
		}
	}))
	tb.Cleanup(server.Close)
	const config = `{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],"clusters":[{"name":"c","cluster":{"server":%q}}]}`
	require.NoError(tb, os.WriteFile(s.Kubeconfig, fmt.Appendf(nil, config, server.URL), 0o600))
	return s
}

// Fail answers the requests that follow with an HTTP status.
func (s *APIServer) Fail(status int32) { s.failure.Store(status) }

// Requests returns how many have come.
func (s *APIServer) Requests() int { return int(s.requests.Load()) }

// Metadata returns a pod. Its controller is Kind/name or empty, and each label is key=value.
func Metadata(namespace, name, uid, controller string, labels ...string) metav1.PartialObjectMetadata {
	pod := metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(uid), Labels: map[string]string{}}
	if kind, name, found := strings.Cut(controller, "/"); found {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: name, Controller: new(true)}}
	}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		pod.Labels[key] = value
	}
	return metav1.PartialObjectMetadata{ObjectMeta: pod}
}
