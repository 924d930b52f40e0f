// Makes each PCI function with Mellanox's subsystem vendor look like a ConnectX-7
// with one InfiniBand port, and registers it with the kernel's own ib_core. It is
// only for the test guest, and is never shipped.
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_verbs.h>

// The parameters are indexed by card, which is the function's subsystem device id.
#define CARDS 8

// How often the link has changed state: it is down while this is odd. With one
// number, the state and the link_downed counter change together.
static unsigned int link_changes[CARDS];
module_param_array(link_changes, uint, NULL, 0644);

// While this is set, each query of the firmware blocks in D state.
static bool hung[CARDS];
module_param_array(hung, bool, NULL, 0644);

struct adapter {
	struct ib_device ib;
	unsigned int card;
};

// wait_for_firmware returns the card's number.
static unsigned int wait_for_firmware(struct ib_device *ib)
{
	unsigned int card = container_of(ib, struct adapter, ib)->card;

	while (READ_ONCE(hung[card]))
		msleep(200);
	return card;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	return 0;
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	bool down = READ_ONCE(link_changes[wait_for_firmware(ib)]) % 2;

	attr->state = down ? IB_PORT_DOWN : IB_PORT_ACTIVE;
	attr->phys_state = down ? IB_PORT_PHYS_STATE_POLLING : IB_PORT_PHYS_STATE_LINK_UP;
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_NDR;
	attr->max_mtu = attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = attr->pkey_tbl_len = 1;
	return 0;
}

static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
	gid->global.interface_id = ib->node_guid;
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

// It claims no management datagrams, for which ib_core would create queue pairs.
static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_CAP_PROT_IB;
	immutable->gid_tbl_len = immutable->pkey_tbl_len = 1;
	return 0;
}

static void get_dev_fw_str(struct ib_device *ib, char *version)
{
	strscpy(version, "28.43.1014", IB_FW_VERSION_NAME_MAX);
}

// Card n has received 1000 * (n + 1) words of four bytes, which tells the cards apart.
static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc, const struct ib_grh *grh,
		       const struct ib_mad *in, struct ib_mad *out, size_t *size, u16 *pkey_index)
{
	struct ib_pma_portcounters *counters = (void *)((struct ib_pma_mad *)out)->data;
	unsigned int card = wait_for_firmware(ib);

	if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS) {
		counters->link_downed_counter = (READ_ONCE(link_changes[card]) + 1) / 2;
		counters->port_rcv_data = cpu_to_be32(1000 * (card + 1));
	}
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static const struct ib_device_ops ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX5,
	.query_device = query_device,
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.get_port_immutable = get_port_immutable,
	.get_dev_fw_str = get_dev_fw_str,
	.process_mad = process_mad,
};

static int probe(struct pci_dev *function, const struct pci_device_id *id)
{
	struct adapter *adapter;
	int err;

	if (function->subsystem_device >= CARDS)
		return -ENODEV;
	function->vendor = PCI_VENDOR_ID_MELLANOX;
	function->device = 0x1021;
	function->class = 0x020700;

	adapter = ib_alloc_device(adapter, ib);
	if (!adapter)
		return -ENOMEM;
	adapter->card = function->subsystem_device;
	adapter->ib.node_type = RDMA_NODE_IB_CA;
	adapter->ib.node_guid = cpu_to_be64(adapter->card + 1);
	adapter->ib.phys_port_cnt = 1;
	adapter->ib.num_comp_vectors = 1;
	adapter->ib.dev.parent = &function->dev;
	ib_set_device_ops(&adapter->ib, &ops);
	pci_set_drvdata(function, adapter);

	// ib_core gives it the lowest free number, as it does for the real driver.
	err = ib_register_device(&adapter->ib, "mlx5_%d", NULL);
	if (err)
		ib_dealloc_device(&adapter->ib);
	return err;
}

static void remove(struct pci_dev *function)
{
	struct adapter *adapter = pci_get_drvdata(function);

	ib_unregister_device(&adapter->ib);
	ib_dealloc_device(&adapter->ib);
}

static const struct pci_device_id ids[] = {
	{ PCI_DEVICE_SUB(PCI_ANY_ID, PCI_ANY_ID, PCI_VENDOR_ID_MELLANOX, PCI_ANY_ID) },
	{}
};

static struct pci_driver fake = { .name = "mlx5_core", .id_table = ids, .probe = probe, .remove = remove };
module_pci_driver(fake);

MODULE_DESCRIPTION("Fake InfiniBand adapters for tests");
MODULE_LICENSE("Dual MIT/GPL");
