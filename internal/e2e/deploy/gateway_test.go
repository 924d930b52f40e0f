//go:build integration

package deploy

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
)

func TestGatewayPassesOnWhatAgentsSend(t *testing.T) {
	node, sink, prometheus := demo.New(t), e2e.StartSink(t), e2e.StartPrometheus(t, outOfOrder)
	address := e2e.FreeAddress(t)
	e2e.Start(t, collector(t, newSettings(t).environ(
		"HWACCEL_GATEWAY_HTTP_ENDPOINT="+address,
		"HWACCEL_GATEWAY_GRPC_ENDPOINT="+e2e.FreeAddress(t),
		"HWACCEL_OTLP_ENDPOINT="+prometheus.OTLP(),
	), shipped("gateway.yaml")))
	e2e.Start(t, collector(t, newSettings(t).environ("HWACCEL_OTLP_ENDPOINT=http://"+address),
		shipped("config.yaml"), shipped("otlp.yaml"), inline(node.Config()), inline(often), inline(witness(sink))))

	assert.Equal(t, 670.0, prometheus.Value(`hw_power_watts{job="hwaccel", instance="simulated-h100", hw_name="gpu7"}`))
	sink.Next()
	awaitScrapes(t, prometheus, sink.Scrapes())
}

// loopbackCertificate returns the files of httptest's self-signed certificate for 127.0.0.1.
func loopbackCertificate(t *testing.T) (cert, key string) {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	server.Close()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		return e2e.WriteFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", server.Certificate().Raw), write("PRIVATE KEY", der)
}

func TestGatewayTakesDataOnlyOverTLSWithAToken(t *testing.T) {
	node, prometheus := demo.New(t), e2e.StartPrometheus(t, outOfOrder)
	cert, key := loopbackCertificate(t)
	overHTTP, overGRPC, s := e2e.FreeAddress(t), e2e.FreeAddress(t), newSettings(t)
	e2e.Start(t, collector(t, s.environ(
		"HWACCEL_GATEWAY_HTTP_ENDPOINT="+overHTTP,
		"HWACCEL_GATEWAY_GRPC_ENDPOINT="+overGRPC,
		"HWACCEL_GATEWAY_CERT_FILE="+cert,
		"HWACCEL_GATEWAY_KEY_FILE="+key,
		"HWACCEL_GATEWAY_TOKENS_FILE="+e2e.WriteFile(t, "tokens", "old\r\n\nnew\n"),
		"HWACCEL_OTLP_ENDPOINT="+prometheus.OTLP(),
	), shipped("gateway.yaml"), shipped("gateway-auth.yaml")))
	assertHealthy(t, s.health)

	status, answer := e2e.Get("http://" + overHTTP + "/v1/metrics")
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, answer, "HTTPS")

	for token, accepted := range map[string]bool{"old": true, "new": true, "wrong": false, "": false} {
		agent := e2e.Start(t, collector(t, newSettings(t).environ(
			"HWACCEL_OTLP_ENDPOINT=https://"+overHTTP, "HWACCEL_OTLP_CA_FILE="+cert, "K8S_NODE_NAME=node-"+token,
		), shipped("config.yaml"), shipped("otlp.yaml"), inline(node.Config()), inline(often), inline(fmt.Sprintf(`
exporters:
  otlp_http: {headers: {Authorization: "Bearer %[1]s"}}
  otlp_grpc: {endpoint: %[2]q, tls: {ca_file: %[3]q}, headers: {Authorization: "Bearer %[1]s"}}
processors: {resource: {attributes: [{key: service.name, value: grpc, action: upsert}]}}
service: {pipelines: {metrics/grpc: {receivers: [hwaccel], processors: [resource], exporters: [otlp_grpc]}}}`, token, overGRPC, cert))))
		query := fmt.Sprintf(`count(hw_power_watts{instance="node-%s", hw_name="gpu7"})`, token)
		if accepted {
			prometheus.Await(query + " == 2")
		} else {
			e2e.Until(t, "both listeners refuse the agent", func() bool {
				return regexp.MustCompile(`"otlp_http".*Unauthenticated`).MatchString(agent.Log()) &&
					regexp.MustCompile(`"otlp_grpc".*Unauthenticated`).MatchString(agent.Log())
			})
			assert.Empty(t, prometheus.Query(query))
		}
		agent.Stop()
	}
}
