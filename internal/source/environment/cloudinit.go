package environment

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// cloudInitFile is the world-readable copy. The sensitive one beside it is never opened.
const cloudInitFile = "/run/cloud-init/instance-data.json"

// byCloudName omits nocloud, lxd, vmware and the like, whose instance ids are generated locally.
var byCloudName = map[string]string{
	"akamai": akamai, "linode": akamai, "aliyun": alibaba, "aws": aws, "azure": azure,
	"digitalocean": digitalOcean, "gce": gcp, "hetzner": hetzner, "ibmcloud": ibm,
	"oracle": oracle, "scaleway": scaleway, "upcloud": upCloud, "vultr": vultr,
}

type instanceData struct {
	V1 struct {
		Cloud  string `json:"cloud_name"`
		ID     string `json:"instance_id"`
		Region string `json:"region"`
		Zone   string `json:"availability_zone"`
	} `json:"v1"`
	DS struct {
		Underscored providerData `json:"meta_data"`
		Hyphenated  providerData `json:"meta-data"`
	} `json:"ds"`
}

// providerData is the provider's own metadata, the only place with the instance type.
type providerData struct {
	Underscored string `json:"instance_type"`
	Hyphenated  string `json:"instance-type"`
	IMDS        struct {
		Compute azureCompute `json:"compute"`
	} `json:"imds"`
}

// readCloudInit returns an unknown value until cloud-init has written its file.
func readCloudInit(root hostfs.FS) (model.Opt[instance], error) {
	data, err := root.Read(cloudInitFile)
	if errors.Is(err, fs.ErrNotExist) {
		return model.Opt[instance]{}, nil
	}
	if err != nil {
		return model.Opt[instance]{}, err
	}
	found, err := parseCloudInit(data)
	return model.When(found, err == nil), err
}

func parseCloudInit(data []byte) (instance, error) {
	var doc instanceData
	err := json.Unmarshal(data, &doc)
	// The layout of ds differs by provider, so ignore a field that has an unexpected type.
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); err != nil && (!ok || mismatch.Field == "") {
		return instance{}, err
	}
	provider := byCloudName[doc.V1.Cloud]
	if provider == "" {
		return instance{}, nil
	}
	provided := cmp.Or(doc.DS.Underscored, doc.DS.Hyphenated)
	found := instance{provider: provider, id: doc.V1.ID, machineType: cmp.Or(provided.Underscored, provided.Hyphenated), region: doc.V1.Region, zone: doc.V1.Zone}
	if provider == azure {
		found.zone = "" // cloud-init puts the fault domain here (DataSourceAzure.py)
		return provided.IMDS.Compute.instance().merge(found), nil
	}
	return found, nil
}
