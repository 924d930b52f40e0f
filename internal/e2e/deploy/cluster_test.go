//go:build integration

package deploy

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
)

// cluster is a real kube-apiserver and its etcd. It has no nodes or controllers.
type cluster struct {
	url, token, kubeconfig string
	client                 *http.Client
}

func kubernetesTool(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(e2e.Built(t, "tools/kubernetes/bin/"+name), args...)
	cmd.Env = []string{"HOME=" + t.TempDir()} // never the user's own clusters or proxies
	return cmd
}

func startCluster(t *testing.T, flags ...string) *cluster {
	t.Helper()
	etcd, peer := "http://"+e2e.FreeAddress(t), "http://"+e2e.FreeAddress(t)
	e2e.Start(t, kubernetesTool(t, "etcd", "--data-dir="+t.TempDir(),
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer))
	e2e.Until(t, "etcd is ready", func() bool {
		status, _ := e2e.Get(etcd + "/health")
		return status == http.StatusOK
	})

	address, certs := e2e.FreeAddress(t), t.TempDir()
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	c := &cluster{url: "https://" + address, token: rand.Text()}
	// The server writes this pair itself, and the key can sign service account tokens too.
	cert, key := filepath.Join(certs, "apiserver.crt"), filepath.Join(certs, "apiserver.key")
	e2e.Start(t, kubernetesTool(t, "kube-apiserver", append(flags, "--etcd-servers="+etcd,
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--cert-dir="+certs, "--service-account-key-file="+key, "--service-account-signing-key-file="+key,
		"--service-account-issuer="+c.url, "--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file="+e2e.WriteFile(t, "tokens", c.token+",test,test,system:masters\n"),
		"--allow-privileged", "--disable-admission-plugins=ServiceAccount")...))

	roots := x509.NewCertPool()
	c.client = &http.Client{Timeout: e2e.Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	e2e.Until(t, "kube-apiserver is ready", func() bool {
		pem, _ := os.ReadFile(cert)
		if !roots.AppendCertsFromPEM(pem) {
			return false
		}
		status, _ := c.request(http.MethodGet, "/readyz", "")
		return status == http.StatusOK
	})
	c.kubeconfig = e2e.WriteFile(t, "kubeconfig", fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]`, c.url, cert, c.token))
	return c
}

// request gives the status 0 if nothing answered.
func (c *cluster) request(method, path, body string) (status int, answer string) {
	request, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/yaml")
	response, err := c.client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func (c *cluster) create(t *testing.T, path, manifest string) {
	t.Helper()
	status, answer := c.request(http.MethodPost, path+"?fieldValidation=Strict", manifest)
	require.Equal(t, http.StatusCreated, status, answer)
}

func get[T any](t *testing.T, c *cluster, path string) (object T) {
	t.Helper()
	status, answer := c.request(http.MethodGet, path, "")
	require.Equal(t, http.StatusOK, status, answer)
	require.NoError(t, json.Unmarshal([]byte(answer), &object))
	return object
}

// helmInstall returns the command that installs the chart as the release hwaccel,
// with some of its values files and then a test's own values.
func (c *cluster) helmInstall(t *testing.T, namespace, values string, files ...string) *exec.Cmd {
	t.Helper()
	cmd := kubernetesTool(t, "helm", "install", "hwaccel", e2e.Project("deploy/helm/hwaccel"), "--kubeconfig="+c.kubeconfig,
		"--namespace="+namespace, "--create-namespace")
	for _, file := range files {
		cmd.Args = append(cmd.Args, "--values="+e2e.Project("deploy/helm/hwaccel/values/"+file))
	}
	cmd.Args = append(cmd.Args, "--values="+e2e.WriteFile(t, "values.yaml", values))
	return cmd
}
