// SPDX-License-Identifier: GPL-2.0
/*
 * Lets the next soft device that is added act as the driver named in "act_as". It takes
 * on that driver's limits, and its operations are wrapped so that it misbehaves as the
 * driver's source says, towards ib_core's rdma_rw as well as towards us. Whatever would
 * hang, warn or corrupt on the real driver counts in "driver_faults".
 *
 * One device acts at a time. It holds the module, whose code ib_core may be running.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <rdma/iw_cm.h>

#include "drivers.h"

enum habit {
	NEEDS_SIGNALS = BIT(0), /* on every work request */
	NEEDS_SIGNALLED_READS = BIT(1),
	REFUSES_LOCAL_INV = BIT(2),
	NO_FLUSH_BEFORE_RTR = BIT(3),
	BREAKS_LONG_LISTS = BIT(4), /* of more than 512 pages */
	SWAPS_REPLY_DEPTHS = BIT(5),
	REPORTS_OWN_IRD = BIT(6), /* to an acceptor; 1 if the peer issues no RDMA Reads */
	REPORTS_NO_DEPTHS = BIT(7), /* its limits to an acceptor, and 0 to a connector */
	/* The rest are circumstances rather than drivers. */
	PEER_IS_DEAD = BIT(8), /* an orderly close would take a minute */
	TERMINATING = BIT(9), /* the QP refuses the error state */
	LARGE_HOST_PAGES = BIT(10), /* the device's pages are a quarter of the host's */
	SWIOTLB = BIT(11), /* bouncing moves a part of a page, which leaves a gap */
	IWPMD = BIT(12), /* the port mapper moves a listener to the next port */
};

struct part {
	const char *name;
	enum rdma_driver_id driver;
	u32 habits;
	/* Its limits, where not 0 */
	u32 max_sge, max_sge_rd, max_sgl_rd, max_mr_pages;
	u32 deepest_qp; /* less than it claims */
};

#define CXGB4(habits) RDMA_DRIVER_CXGB4, NEEDS_SIGNALLED_READS | SWAPS_REPLY_DEPTHS | (habits), 4, 1
#define IRDMA(habits) RDMA_DRIVER_IRDMA, BREAKS_LONG_LISTS | REPORTS_OWN_IRD | (habits), 3, 1
#define MLX5(habits) RDMA_DRIVER_MLX5, habits, 30, 30, 3

static const struct part parts[] = {
	{ "bnxt_re", RDMA_DRIVER_BNXT_RE, 0, 6, 6, .max_mr_pages = 512 },
	{ "cxgb4", CXGB4(0), .max_mr_pages = 128 },
	{ "cxgb4-dead-peer", CXGB4(PEER_IS_DEAD) },
	{ "cxgb4-iwpmd", CXGB4(IWPMD) },
	{ "cxgb4-swiotlb", CXGB4(SWIOTLB) },
	{ "cxgb4-terminating", CXGB4(TERMINATING) },
	{ "erdma", RDMA_DRIVER_ERDMA, REPORTS_NO_DEPTHS, 6, 1, .max_mr_pages = 512 },
	{ "hns", RDMA_DRIVER_HNS, REFUSES_LOCAL_INV, .max_mr_pages = 512 },
	{ "irdma", IRDMA(0), .max_mr_pages = 262144 },
	{ "irdma-large-pages", IRDMA(LARGE_HOST_PAGES), .max_mr_pages = 262144 },
	{ "mlx4", RDMA_DRIVER_MLX4, 0, 30, 30, .max_mr_pages = 511, .deepest_qp = 128 },
	{ "mlx5", MLX5(0), .deepest_qp = 128 },
	{ "mlx5-swiotlb", MLX5(SWIOTLB) },
	{ "qedr", RDMA_DRIVER_QEDR, NO_FLUSH_BEFORE_RTR, 4, 4 },
	{ "rxe", RDMA_DRIVER_RXE, NO_FLUSH_BEFORE_RTR },
	{ "siw", RDMA_DRIVER_SIW, NEEDS_SIGNALS, 6, 1, .max_mr_pages = 256 },
};

static const struct part *next_part, *part;
static struct ib_device *actor;
static typeof(actor->ops) real_ops;
/* The states that each QP has been in, by its number. No test has this many at once. */
static unsigned long qp_states[256];

static int set_act_as(const char *name, const struct kernel_param *param)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		if (sysfs_streq(name, parts[i].name)) {
			WRITE_ONCE(next_part, &parts[i]);
			return 0;
		}
	}
	return -EINVAL;
}

module_param_call(act_as, set_act_as, NULL, NULL, 0200);
MODULE_PARM_DESC(act_as, "The driver as which the next soft device acts");

static bool ignore_quirks;
module_param(ignore_quirks, bool, 0644);
MODULE_PARM_DESC(ignore_quirks, "Make no allowance for that driver");

static unsigned int driver_faults;
module_param(driver_faults, uint, 0644);
MODULE_PARM_DESC(driver_faults, "Calls that the real driver would not have survived");

static unsigned int qps_created;
module_param(qps_created, uint, 0644);
MODULE_PARM_DESC(qps_created, "Attempts to create a QP on the acting device");

static unsigned int hold_qp;
module_param(hold_qp, uint, 0644);
MODULE_PARM_DESC(hold_qp, "Pause, for up to a minute, the attempt with this number");

static unsigned int listen_tos;
module_param(listen_tos, uint, 0444);
MODULE_PARM_DESC(listen_tos, "The type of service of its latest iWARP listener");

static void count(unsigned int *counter)
{
	unsigned int old = READ_ONCE(*counter);

	while (!try_cmpxchg(counter, &old, old + 1))
		;
}

static bool fault_if(enum habit habit, bool condition)
{
	if (!(part->habits & habit) || !condition)
		return false;
	count(&driver_faults);
	return true;
}

/* The management QP, and those of a test's peer in user space, are left alone. */
static bool is_ours(const struct ib_qp *qp)
{
	return qp->qp_type == IB_QPT_RC && !qp->uobject;
}

static unsigned long *states_of(const struct ib_qp *qp)
{
	return &qp_states[qp->qp_num % ARRAY_SIZE(qp_states)];
}

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	int err, waits = 6000;

	if (attr->qp_type != IB_QPT_RC || udata)
		return real_ops.create_qp(qp, attr, udata);

	count(&qps_created);
	while (READ_ONCE(hold_qp) == READ_ONCE(qps_created) && waits--)
		fsleep(10 * USEC_PER_MSEC);
	if (part->deepest_qp && attr->cap.max_send_wr > part->deepest_qp)
		return -ENOMEM;

	err = real_ops.create_qp(qp, attr, udata);
	if (!err)
		WRITE_ONCE(*states_of(qp), 0);
	return err;
}

static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	int err = real_ops.modify_qp(qp, attr, mask, udata);

	if (err || !is_ours(qp) || !(mask & IB_QP_STATE))
		return err;

	fault_if(PEER_IS_DEAD,
		 attr->qp_state == IB_QPS_SQD && !test_bit(IB_QPS_ERR, states_of(qp)));
	set_bit(attr->qp_state, states_of(qp));
	return part->habits & TERMINATING && attr->qp_state == IB_QPS_ERR ? -EINVAL : 0;
}

static bool is_read(const struct ib_send_wr *wr)
{
	return wr->opcode == IB_WR_RDMA_READ || wr->opcode == IB_WR_RDMA_READ_WITH_INV;
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *first,
		     const struct ib_send_wr **bad)
{
	const struct ib_send_wr *wr;

	for (wr = is_ours(qp) ? first : NULL; wr; wr = wr->next) {
		bool drain_marker = wr->opcode == IB_WR_RDMA_WRITE && !wr->num_sge;
		bool signalled = wr->send_flags & IB_SEND_SIGNALED;

		fault_if(NEEDS_SIGNALS, !signalled && !drain_marker);
		fault_if(NEEDS_SIGNALLED_READS,
			 is_read(wr) && !signalled && !(wr->next && is_read(wr->next)));
		fault_if(NO_FLUSH_BEFORE_RTR, drain_marker && !test_bit(IB_QPS_RTR, states_of(qp)));
		if (fault_if(REFUSES_LOCAL_INV, wr->opcode == IB_WR_LOCAL_INV)) {
			*bad = first;
			return -EINVAL;
		}
	}
	return real_ops.post_send(qp, first, bad);
}

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 entries)
{
	if (entries > pd->device->attrs.max_fast_reg_page_list_len ||
	    fault_if(BREAKS_LONG_LISTS, entries > 512))
		return ERR_PTR(-EINVAL);
	/* The soft device still maps whole pages of the host, so it needs fewer. */
	return real_ops.alloc_mr(pd, type, part->habits & LARGE_HOST_PAGES ? entries / 4 : entries);
}

/* Returns how many entries come before the first gap that bouncing would have left. */
static int entries_before_gap(struct scatterlist *list, int nents)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, nents, i)
		if (!PAGE_ALIGNED(sg_dma_len(sg)))
			return i ?: 1;
	return nents;
}

static int map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int nents, unsigned int *offset)
{
	if (!(mr->page_size & mr->device->attrs.page_size_cap)) {
		count(&driver_faults);
		return -EINVAL;
	}
	mr->page_size = PAGE_SIZE;
	if (part->habits & SWIOTLB)
		nents = entries_before_gap(sg, nents);
	return real_ops.map_mr_sg(mr, sg, nents, offset);
}

static int create_listen(struct iw_cm_id *id, int backlog)
{
	struct sockaddr_storage wanted = id->local_addr;
	int err;

	WRITE_ONCE(listen_tos, id->tos);
	/* The port has the same place in both families. */
	if (part->habits & IWPMD)
		be16_add_cpu(&((struct sockaddr_in *)&id->m_local_addr)->sin_port, 1);
	/* Hardware listens on the mapped address, but siw on the other. */
	id->local_addr = id->m_local_addr;
	err = real_ops.iw_create_listen(id, backlog);
	id->local_addr = wanted;
	return err;
}

static void take_limits(struct ib_device *device)
{
	struct ib_device_attr *attrs = &device->attrs;
	u32 pages = attrs->max_fast_reg_page_list_len;

	attrs->max_send_sge = min_not_zero((u32)attrs->max_send_sge, part->max_sge);
	attrs->max_sge_rd = min_not_zero((u32)attrs->max_sge_rd, part->max_sge_rd);
	attrs->max_sgl_rd = part->max_sgl_rd;
	/* rxe takes the 512 pages that work on irdma, so it may claim as many as irdma does. */
	if (part->habits & BREAKS_LONG_LISTS && device->ops.driver_id == RDMA_DRIVER_RXE)
		pages = 0;
	attrs->max_fast_reg_page_list_len = min_not_zero(pages, part->max_mr_pages);
	if (part->habits & LARGE_HOST_PAGES)
		attrs->page_size_cap = PAGE_SIZE / 4 | SZ_2M;
}

void smbrdma_hook_device_added(struct ib_device *device)
{
	typeof(real_ops) *ops = &device->ops;

	if (!ib_uses_virt_dma(device) || !READ_ONCE(next_part) || cmpxchg(&actor, NULL, device))
		return;

	__module_get(THIS_MODULE);
	part = xchg(&next_part, NULL);
	real_ops = *ops;
	take_limits(device);
	/* The wrappers may be called at once, and need all of the above. */
	smp_wmb();
	ops->create_qp = create_qp;
	ops->modify_qp = modify_qp;
	ops->post_send = post_send;
	ops->alloc_mr = alloc_mr;
	ops->map_mr_sg = map_mr_sg;
	if (ops->iw_create_listen)
		ops->iw_create_listen = create_listen;
}

void smbrdma_hook_device_removed(struct ib_device *device)
{
	if (device != READ_ONCE(actor))
		return;

	device->ops = real_ops;
	/* The management QP posts under a spinlock, so this waits for its last wrapped call. */
	synchronize_rcu();
	WRITE_ONCE(actor, NULL);
	module_put(THIS_MODULE);
}

enum rdma_driver_id smbrdma_hook_driver(const struct ib_device *device)
{
	return device == READ_ONCE(actor) ? part->driver : device->ops.driver_id;
}

bool smbrdma_hook_ignore_quirks(const struct ib_device *device)
{
	return device == READ_ONCE(actor) && READ_ONCE(ignore_quirks);
}

/* Turns the depths in one of siw's events into those that the driver would report. */
void smbrdma_hook_depths(const struct ib_device *device, bool acceptor, u32 *ird, u32 *ord)
{
	u32 habits = device == READ_ONCE(actor) ? part->habits : 0;

	if (habits & SWAPS_REPLY_DEPTHS && !acceptor)
		swap(*ird, *ord);
	if (habits & REPORTS_OWN_IRD && acceptor) {
		*ord = *ird ? 127 : 1;
		*ird = 0;
	}
	if (habits & REPORTS_NO_DEPTHS) {
		*ird = acceptor ? 128 : 0;
		*ord = *ird;
	}
}
