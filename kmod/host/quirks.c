// SPDX-License-Identifier: GPL-2.0
/*
 * Where each driver departs from the verbs API. The other layers never test a driver's
 * ID. The rows for hardware come from its source, and testing/drivers.c acts them out.
 */
#include <rdma/ib_verbs.h>

#include "quirks.h"
#include "testing/drivers.h"

/* These cost nothing to guard against, so every device is taken to have them. */
#define ASSUMED (SMBRDMA_QUIRK_READS_OVERTAKEN | SMBRDMA_QUIRK_SLOW_CLOSE)

static const struct smbrdma_quirks drivers[] = {
	[RDMA_DRIVER_BNXT_RE] = {},
	[RDMA_DRIVER_CXGB4] = {
		.flags = SMBRDMA_QUIRK_READS_OVERTAKEN | SMBRDMA_QUIRK_SLOW_CLOSE |
			 SMBRDMA_QUIRK_REPLY_DEPTHS_SWAPPED,
	},
	[RDMA_DRIVER_ERDMA] = {},
	[RDMA_DRIVER_HNS] = { .flags = SMBRDMA_QUIRK_NO_LOCAL_INV },
	[RDMA_DRIVER_IRDMA] = {
		.flags = SMBRDMA_QUIRK_NO_REQUEST_DEPTHS,
		/* A longer list may get two levels, which its fast registration treats as one. */
		.max_mr_entries = 512,
	},
	/* These two refuse QPs far shallower than they claim, which qp.c allows of any device. */
	[RDMA_DRIVER_MLX4] = {},
	[RDMA_DRIVER_MLX5] = {},
	/* On RoCE it flushes no QP that never reached RTR. */
	[RDMA_DRIVER_QEDR] = { .flags = SMBRDMA_QUIRK_NO_EARLY_FLUSH },
	/* It flushes no receives of a QP that ran out of memory while connecting. */
	[RDMA_DRIVER_RXE] = {
		.flags = SMBRDMA_QUIRK_NO_EARLY_FLUSH | SMBRDMA_QUIRK_FRAGILE_DATAGRAMS |
			 SMBRDMA_QUIRK_BROKEN_INLINE,
	},
	[RDMA_DRIVER_SIW] = { .flags = SMBRDMA_QUIRK_UNORDERED | SMBRDMA_QUIRK_FALSE_INVALIDATION },
};

static struct smbrdma_quirks row_of(enum rdma_driver_id driver)
{
	return driver < ARRAY_SIZE(drivers) ? drivers[driver] : (struct smbrdma_quirks){};
}

struct smbrdma_quirks smbrdma_quirks_of(const struct ib_device *device)
{
	struct smbrdma_quirks quirks = row_of(smbrdma_hook_driver(device));

	quirks.flags |= ASSUMED;
	if (smbrdma_hook_ignore_quirks(device))
		quirks = (struct smbrdma_quirks){};
	/* A soft device that acts as another keeps what it needs to work at all. */
	if (IS_ENABLED(CONFIG_SMBRDMA_TEST_HOOKS) && device->ops.driver_id == RDMA_DRIVER_SIW)
		quirks.flags |= row_of(RDMA_DRIVER_SIW).flags;
	return quirks;
}
