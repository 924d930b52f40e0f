package slurm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/hostlist"
)

func TestSlurmsNumbers(t *testing.T) {
	// The minor numbers are not in the order of the bus, as on many machines.
	nvidia := []gresDevice{{file: "/dev/nvidia2", address: "0000:18:00.0"}, {file: "/dev/nvidia0", address: "0000:2a:00.0"}, {file: "/dev/nvidia1", address: "0000:3a:00.0"}}
	amd := []gresDevice{{file: "/dev/dri/renderD129", address: "0000:18:00.0"}, {file: "/dev/dri/renderD128", address: "0000:2a:00.0"}}
	order := func(text string) (string, error) {
		conf, err := parseGRESConf(text, "gpu07")
		if err != nil {
			return "", err
		}
		files, err := conf.order(nvidia, amd)
		return strings.ReplaceAll(strings.Join(files, " "), "/dev/", ""), err
	}
	for text, want := range map[string]string{
		"Name=gpu File=/dev/nvidia[0-2] # all":                                                              "nvidia0 nvidia1 nvidia2",
		"name=gpu \\\n file=/dev/nvidia1\nName=gpu File=/dev/nvidia2\nName=nic File=/dev/eth0":              "nvidia1 nvidia2",
		"NodeName=a,gpu[1-9] Name=gpu File=/dev/nvidia0\nNodeName=gpu[01,05-09] Name=gpu File=/dev/nvidia2": "nvidia2",
		"AutoDetect=nvml":   "nvidia2 nvidia0 nvidia1",
		"AutoDetect=nvidia": "nvidia0 nvidia1 nvidia2",
		"AutoDetect=NVML\nName=gpu File=/dev/nvidia[1-2]":                                          "nvidia2 nvidia1",
		"NodeName=gpu07 AutoDetect=off Name=gpu File=/dev/nvidia[0-2]\nAutoDetect=nvml":            "nvidia0 nvidia1 nvidia2",
		"Name = gpu  File = \"/dev/nvidia1\"\r\nName=gpu \\ # next\r\n File=/dev/nvidia0\r\n":      "nvidia1 nvidia0",
		"# off \\\nName=gpu File=/dev/nvidia1\nName=gpu Type=a\\#1 File=/dev/nvidia0 Type=\"\" \\": "nvidia1 nvidia0",
		"NodeName=gpu07 Name=gpu File=/dev/nvidia0\nName=gpu File=/dev/nvidia1":                    "nvidia1 nvidia0",
		"Name=gpu AutoDetect=nvml File=/dev/nvidia[0-2]":                                           "nvidia0 nvidia1 nvidia2",
		"Name=gpu MultipleFiles=/dev/dri/renderD128,/dev/dri/card1":                                "dri/renderD128",
		"Name=gpu File=/dev/nvidia[0-1]\nName=shard Count=8":                                       "nvidia0 nvidia1",
	} {
		got, err := order(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"Include other.conf": "Include is not followed",
		"AutoDetect=oneapi":  "is not known",
		"AutoDetect=rsmi":    "not in the order of the bus",
		"AutoDetect=nvml\nName=gpu File=/dev/nvidia[0-3]":                        "a GPU that is not found",
		"Name=gpu Type=a File=/dev/nvidia0\nName=gpu Type=b File=/dev/nvidia1":   "several types",
		"Name=gpu File=/dev/nvidia[0-1]\nName=shard Count=8 File=/dev/nvidia1":   "shards",
		"Name=gpu MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap[12,13]": "MIG",
		"NodeName=a[0-999]b[0-999] Name=gpu":                                     "more than 65536 hosts",
		"Name=gpu File=/dev/nvidia[0-1":                                          "a bracket without its partner",
		"Name=gpu MultipleFiles=,":                                               "names no file",
	} {
		_, err := order(text)
		require.ErrorContains(t, err, want, text)
	}
	nvidia[1].partitioned = true
	_, err := order("AutoDetect=nvml")
	require.ErrorContains(t, err, "partitioned")
}

func FuzzGRESConf(f *testing.F) {
	f.Add("AutoDetect=nvml\nNodeName=n[01-03],x Name=gpu File=/dev/nvidia[0,2-3]")
	f.Fuzz(func(t *testing.T, text string) {
		conf, _ := parseGRESConf(text, "n01")
		files, _ := conf.order(nil, nil)
		assert.LessOrEqual(t, len(files), hostlist.Max)
	})
}

func FuzzParseRecord(f *testing.F) {
	f.Add("job=7\x00user=ada\x00gpus=0,1\x00cuda=GPU-a,1\x00")
	f.Fuzz(func(t *testing.T, text string) {
		r, _ := parseRecord([]byte(text))
		devices, _ := r.devices(func(string) ([]string, error) { return []string{"a"}, nil })
		assert.LessOrEqual(t, len(devices), len(r.numbers))
		assert.LessOrEqual(t, len(r.owner.Account), maxJobLength)
	})
}
