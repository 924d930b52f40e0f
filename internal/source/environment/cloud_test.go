package environment

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

var (
	ec2          = dmi("sys_vendor", "Amazon EC2") + dmi("product_name", "p5.48xlarge") + dmi("board_asset_tag", "i-0abc")
	gce          = dmi("sys_vendor", "Google") + dmi("product_name", "Google Compute Engine")
	hyperV       = dmi("sys_vendor", "Microsoft Corporation") + dmi("product_name", "Virtual Machine")
	azureVM      = hyperV + dmi("chassis_asset_tag", "7783-7084-3265-9085-8269-3286-77")
	oracleVM     = dmi("sys_vendor", "QEMU") + dmi("chassis_asset_tag", "OracleCloud.com")
	xen          = dmi("sys_vendor", "Xen") + dmi("product_name", "HVM domU")
	ec2CloudInit = cloudInit(`{"v1": {"cloud_name": "aws", "instance_id": "i-0abc", "region": "eu-west-1", "availability_zone": "eu-west-1c"}}`)
)

func dmi(name, value string) string { return "-- sys/class/dmi/id/" + name + " --\n" + value + "\n" }

func cloudInit(text string) string { return "-- run/cloud-init/instance-data.json --\n" + text + "\n" }

func instanceOf(e model.Environment) instance {
	return instance{provider: e.Cloud.Provider, id: e.Host.ID, machineType: e.Host.Type, region: e.Cloud.Region, zone: e.Cloud.Zone}
}

func TestCloudFromFiles(t *testing.T) {
	for name, tc := range map[string]struct {
		files    string
		want     instance
		platform string
	}{
		"EC2":              {ec2, instance{"aws", "i-0abc", "p5.48xlarge", "", ""}, "aws_ec2"},
		"EC2, cloud-init":  {ec2 + ec2CloudInit, instance{"aws", "i-0abc", "p5.48xlarge", "eu-west-1", "eu-west-1c"}, "aws_ec2"},
		"EC2 on Xen":       {xen + "-- sys/hypervisor/uuid --\nec2e1916-9099-7caf-fd21-012345abcdef\n", instance{provider: "aws"}, "aws_ec2"},
		"EC2's Xen BIOS":   {xen + dmi("bios_version", "4.11.amazon"), instance{provider: "aws"}, "aws_ec2"},
		"GCE":              {gce, instance{provider: "gcp"}, "gcp_compute_engine"},
		"Azure":            {azureVM, instance{provider: "azure"}, "azure.vm"},
		"Oracle":           {oracleVM, instance{provider: "oracle_cloud"}, "oracle_cloud_compute"},
		"Scaleway":         {dmi("sys_vendor", "Scaleway"), instance{provider: "scaleway_cloud"}, ""},
		"plain Xen":        {files: xen + "-- sys/hypervisor/uuid --\n7d0e1916-9099-7caf-fd21-012345abcdef\n"},
		"plain Hyper-V":    {files: hyperV + dmi("chassis_asset_tag", "1234-5678-9012-3456-7890-1234-56")},
		"Chromebook":       {files: dmi("sys_vendor", "Google") + dmi("product_name", "Eve")},
		"local cloud-init": {files: cloudInit(`{"v1": {"cloud_name": "unknown", "platform": "nocloud", "instance_id": "iid-local01"}}`)},
		"another cloud's":  {gce + ec2CloudInit, instance{provider: "gcp"}, "gcp_compute_engine"},
		"hyphens and nulls": {
			cloudInit(`{"ds": {"meta-data": {"instance-type": "g5.xlarge"}}, "v1": {"cloud_name": "aws", "instance_id": "i-1", "region": null}}`),
			instance{"aws", "i-1", "g5.xlarge", "", ""},
			"aws_ec2",
		},
		"ds of another shape": {
			cloudInit(`{"ds": {"meta_data": "none"}, "v1": {"cloud_name": "gce", "instance_id": "42", "region": "us-east4", "availability_zone": "us-east4-a"}}`),
			instance{"gcp", "42", "", "us-east4", "us-east4-a"},
			"gcp_compute_engine",
		},
		"Azure's fault domain is no zone": {
			azureVM + cloudInit(`{"v1": {"cloud_name": "azure", "instance_id": "a", "region": "eastus", "availability_zone": "0"}}`),
			instance{"azure", "a", "", "eastus", ""},
			"azure.vm",
		},
		"Azure's own document": {
			cloudInit(`{"ds": {"meta_data": {"imds": {"compute": {"vmId": "b", "vmSize": "Standard_ND96", "zone": "2"}}}},
				"v1": {"cloud_name": "azure", "instance_id": "a", "region": "eastus", "availability_zone": "0"}}`),
			instance{"azure", "b", "Standard_ND96", "eastus", "2"},
			"azure.vm",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := read(t, testkit.Machine(testkit.Root(t, tc.files)))
			assert.Equal(t, tc.want, instanceOf(got))
			assert.Equal(t, tc.platform, got.Cloud.Platform)
		})
	}
}

func TestCloudInitThatComesLate(t *testing.T) {
	root := testkit.Root(t, plainHost)
	s := newSource(t, testkit.Machine(root), "")
	assert.Empty(t, readWithoutProblems(t, s).Cloud)

	testkit.Write(t, root, cloudInit(`{"v1": {"cloud_na`))
	report, err := s.Read(t.Context())
	require.NoError(t, err)
	require.Len(t, report.Problems, 1)
	assert.Equal(t, cloudInitFile, report.Problems[0].Subject)
	assert.Equal(t, "node7", report.Environment.Host.Name)

	testkit.Write(t, root, ec2CloudInit)
	assert.Equal(t, instance{"aws", "i-0abc", "", "eu-west-1", "eu-west-1c"}, instanceOf(readWithoutProblems(t, s)))
}

func TestCapturedCloudInit(t *testing.T) {
	root := testkit.Root(t, cloudInit(testkit.Capture(t, "cloud-init/instance-data.documented-ec2.json")))
	want := instance{"aws", "i-0929128ff2f73a2f1", "t2.micro", "us-east-1", "us-east-1b"}
	assert.Equal(t, want, instanceOf(read(t, testkit.Machine(root))))
}

func TestCapturedMachinesAreInNoCloudOrContainer(t *testing.T) {
	for _, name := range []string{
		"hwloc/amd-sparse-numa", "hwloc/dell-mlx4-nvme-pmem", "hwloc/dgx-spark-gb10", "hwloc/huawei-arm64-4numa",
		"hwloc/kvm-pcidomain32", "hwloc/nec-8ve-2mlx5", "ghw/desktop-radeon-sata", "ghw/laptop-i915-nvme",
		"ghw/vm-fake-accel", "ghw/vm-nvidia-p100", "procfs/fixtures",
	} {
		t.Run(name, func(t *testing.T) {
			got := read(t, testkit.Machine(testkit.CaptureRoot(t, name+".tar.gz", ".")))
			assert.Equal(t, model.Environment{Host: model.Host{Arch: "amd64", OS: "linux"}}, got)
		})
	}
}

func FuzzParseCloudInit(f *testing.F) {
	f.Add([]byte(`{"ds": {"meta_data": {"instance_type": 3}}, "v1": {"cloud_name": "aws", "region": "r"}}`))
	f.Add([]byte(`{"v1": {"cloud_name": "nocloud", "instance_id": "iid"}}`))
	f.Add([]byte(`[]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := parseCloudInit(data); err != nil || got.provider == "" {
			assert.Zero(t, got)
		}
	})
}
