package pci

// builtinNames serves where pci.ids is missing or older than the device. The
// names follow libdrm's amdgpu.ids, so they match what ROCm prints.
var builtinNames = map[string]string{
	"1002:738c": "AMD Instinct MI100",
	"1002:738e": "AMD Instinct MI100",
	"1002:7408": "AMD Instinct MI250X",
	"1002:740c": "AMD Instinct MI250X / MI250",
	"1002:740f": "AMD Instinct MI210",
	"1002:74a0": "AMD Instinct MI300A",
	"1002:74a1": "AMD Instinct MI300X",
	"1002:74a2": "AMD Instinct MI308X",
	"1002:74a5": "AMD Instinct MI325X",
	"1002:74a8": "AMD Instinct MI308X HF",
	"1002:74a9": "AMD Instinct MI300X HF",
	"1002:74b5": "AMD Instinct MI300X VF",
	"1002:74b6": "AMD Instinct MI308X",
	"1002:74b9": "AMD Instinct MI325X VF",
	"1002:74bd": "AMD Instinct MI300X HF",
	"1002:75a0": "AMD Instinct MI350X",
	"1002:75a3": "AMD Instinct MI355X",
	"1002:75b0": "AMD Instinct MI350X VF",
	"1002:75b3": "AMD Instinct MI355X VF",
}
