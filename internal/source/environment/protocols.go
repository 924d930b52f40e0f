package environment

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// fetchers holds the client of each provider's metadata service.
var fetchers = map[string]func(context.Context, *metadataService) (instance, error){
	aws: fetchAWS, azure: fetchAzure, gcp: fetchGCP, oracle: fetchOracle,
}

// gcpValue matches a valid value, and not the HTML page that a proxy may return instead.
var gcpValue = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,127}$`)

func fetchAWS(ctx context.Context, s *metadataService) (instance, error) {
	token, err := s.request(ctx, http.MethodPut, "/latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds", "60")
	if err != nil {
		return instance{}, err
	}
	doc, err := getJSON[struct {
		ID     string `json:"instanceId"`
		Type   string `json:"instanceType"`
		Region string `json:"region"`
		Zone   string `json:"availabilityZone"`
	}](ctx, s, "/latest/dynamic/instance-identity/document", "X-aws-ec2-metadata-token", strings.TrimSpace(string(token)))
	return instance{provider: aws, id: doc.ID, machineType: doc.Type, region: doc.Region, zone: doc.Zone}, err
}

// azureCompute is Azure's document, of which cloud-init keeps a copy.
type azureCompute struct {
	ID       string `json:"vmId"`
	Size     string `json:"vmSize"`
	Location string `json:"location"`
	Zone     string `json:"zone"`
}

func (c azureCompute) instance() instance {
	return instance{provider: azure, id: c.ID, machineType: c.Size, region: c.Location, zone: c.Zone}
}

func fetchAzure(ctx context.Context, s *metadataService) (instance, error) {
	doc, err := getJSON[azureCompute](ctx, s, "/metadata/instance/compute?api-version=2021-08-01&format=json", "Metadata", "true")
	return doc.instance(), err
}

// fetchGCP requests each value separately, since the whole document holds the instance's secrets.
func fetchGCP(ctx context.Context, s *metadataService) (instance, error) {
	var values [3]string
	for i, key := range []string{"id", "machine-type", "zone"} {
		body, err := s.request(ctx, http.MethodGet, "/computeMetadata/v1/instance/"+key, "Metadata-Flavor", "Google")
		if err != nil {
			return instance{}, err
		}
		// projects/123/zones/us-central1-a
		text := strings.TrimSpace(string(body))
		values[i] = text[strings.LastIndex(text, "/")+1:]
		if !gcpValue.MatchString(values[i]) {
			return instance{}, fmt.Errorf("%s: %.40q is not a name", key, text)
		}
	}
	zone := values[2]
	return instance{provider: gcp, id: values[0], machineType: values[1], region: zone[:max(strings.LastIndex(zone, "-"), 0)], zone: zone}, nil
}

func fetchOracle(ctx context.Context, s *metadataService) (instance, error) {
	doc, err := getJSON[struct {
		ID     string `json:"id"`
		Shape  string `json:"shape"`
		Region string `json:"canonicalRegionName"`
		Domain string `json:"availabilityDomain"`
	}](ctx, s, "/opc/v2/instance/", "Authorization", "Bearer Oracle") // a fixed string, and no secret
	return instance{provider: oracle, id: doc.ID, machineType: doc.Shape, region: doc.Region, zone: doc.Domain}, err
}

func getJSON[T any](ctx context.Context, s *metadataService, path, header, value string) (doc T, err error) {
	body, err := s.request(ctx, http.MethodGet, path, header, value)
	if err != nil {
		return doc, err
	}
	if err := json.Unmarshal(body, &doc); err != nil {
		return doc, fmt.Errorf("GET %s: %w", path, err)
	}
	return doc, nil
}
