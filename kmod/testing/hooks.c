// SPDX-License-Identifier: GPL-2.0
/* The module parameters that drive the test hooks; 0 turns each one off. */
#include <linux/atomic.h>
#include <linux/delay.h>
#include <linux/minmax.h>
#include <linux/moduleparam.h>
#include <rdma/ib_verbs.h>

#include "hooks.h"

static unsigned int limits[SMBRDMA_NR_HOOKS];
module_param_named(max_sge, limits[SMBRDMA_HOOK_MAX_SGE], uint, 0644);
MODULE_PARM_DESC(max_sge, "Scatter entries in a send");
module_param_named(max_qp_wr, limits[SMBRDMA_HOOK_MAX_QP_WR], uint, 0644);
MODULE_PARM_DESC(max_qp_wr, "Depth of each queue");
module_param_named(max_region_pages, limits[SMBRDMA_HOOK_MAX_MR_PAGES], uint, 0644);
MODULE_PARM_DESC(max_region_pages, "Pages in a memory region");
module_param_named(refuse_qp_above, limits[SMBRDMA_HOOK_REFUSE_QP_ABOVE], uint, 0644);
MODULE_PARM_DESC(refuse_qp_above, "Fail to create a deeper QP than this");

static unsigned int established_delay_ms;
module_param(established_delay_ms, uint, 0644);
MODULE_PARM_DESC(established_delay_ms, "Hold back the ESTABLISHED event");

static unsigned int poll_delay_ms;
module_param(poll_delay_ms, uint, 0644);
MODULE_PARM_DESC(poll_delay_ms, "Stay in a new CQ's handler after polling it empty");

static unsigned int device_node;
module_param(device_node, uint, 0644);
MODULE_PARM_DESC(device_node, "The NUMA node of every device");

static unsigned int fail_nth;
module_param(fail_nth, uint, 0644);
MODULE_PARM_DESC(fail_nth, "Count down allocations, mappings and posts; fail the last");

/* Read-only after loading, since a mapping must be unmapped the way that it was made. */
static bool bounce;
module_param(bounce, bool, 0444);
MODULE_PARM_DESC(bounce, "Bounce, merge and audit DMA on soft devices");

/* For the benchmark of what observing costs. Change it only while no request is pending. */
static bool unobserved;
module_param(unobserved, bool, 0644);
MODULE_PARM_DESC(unobserved, "Follow no SMB2 request, and sample no operation");

bool smbrdma_hook_unobserved(void)
{
	return READ_ONCE(unobserved);
}

bool smbrdma_hook_bounce(void)
{
	return bounce;
}

u32 smbrdma_hook_limit(enum smbrdma_hook hook, u32 value)
{
	return min_not_zero(value, READ_ONCE(limits[hook]));
}

int smbrdma_hook_node(int node)
{
	unsigned int forced = READ_ONCE(device_node);

	return forced && forced < nr_node_ids && node_online(forced) ? forced : node;
}

bool smbrdma_hook_fail(void)
{
	unsigned int left = READ_ONCE(fail_nth);

	while (left && !try_cmpxchg(&fail_nth, &left, left - 1))
		;
	return left == 1;
}

void smbrdma_hook_delay_established(void)
{
	unsigned int delay = READ_ONCE(established_delay_ms);

	if (delay)
		msleep(delay);
}

static int (*core_poll)(struct irq_poll *iop, int budget);

/* Lingers in ib_core's poll handler, as when an interrupt or the hypervisor takes the CPU. */
static int delayed_poll(struct irq_poll *iop, int budget)
{
	int done = core_poll(iop, budget);

	if (done < budget) {
		mdelay(READ_ONCE(poll_delay_ms));
		/* KASAN reports this read if the CQ has gone. */
		WARN_ON_ONCE(READ_ONCE(iop->weight) < budget);
	}
	return done;
}

void smbrdma_hook_delay_polling(struct ib_cq *cq)
{
	if (!READ_ONCE(poll_delay_ms))
		return;
	core_poll = cq->iop.poll;
	cq->iop.poll = delayed_poll;
}
