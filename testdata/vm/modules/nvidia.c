// Makes each PCI function with NVIDIA's subsystem vendor look like an H100 that
// is bound to NVIDIA's driver. It is only for the test guest, and is never shipped.
#include <linux/module.h>
#include <linux/pci.h>

// A line written to /dev/kmsg has a user's facility, so only a module can log an Xid.
static int log_line(const char *line, const struct kernel_param *param)
{
	pr_warn("%s\n", line);
	return 0;
}
module_param_call(printk, log_line, NULL, NULL, 0200);

static int probe(struct pci_dev *function, const struct pci_device_id *id)
{
	function->vendor = PCI_VENDOR_ID_NVIDIA;
	function->device = 0x2330;
	function->class = PCI_CLASS_DISPLAY_3D << 8;
	return 0;
}

static const struct pci_device_id ids[] = {
	{ PCI_DEVICE_SUB(PCI_ANY_ID, PCI_ANY_ID, PCI_VENDOR_ID_NVIDIA, PCI_ANY_ID) },
	{}
};

static struct pci_driver fake = { .name = "nvidia", .id_table = ids, .probe = probe };
module_pci_driver(fake);

MODULE_DESCRIPTION("Fake GPUs for tests");
MODULE_LICENSE("Dual MIT/GPL");
