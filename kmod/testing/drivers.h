/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks by which a soft device acts as another driver; see drivers.c. */
#ifndef _SMBRDMA_TESTING_DRIVERS_H
#define _SMBRDMA_TESTING_DRIVERS_H

#include <rdma/ib_verbs.h>

#ifdef CONFIG_SMBRDMA_TEST_HOOKS
void smbrdma_hook_device_added(struct ib_device *device);
void smbrdma_hook_device_removed(struct ib_device *device);
enum rdma_driver_id smbrdma_hook_driver(const struct ib_device *device);
bool smbrdma_hook_ignore_quirks(const struct ib_device *device);
void smbrdma_hook_depths(const struct ib_device *device, bool acceptor, u32 *ird, u32 *ord);
#else
static inline void smbrdma_hook_device_added(struct ib_device *device)
{
}

static inline void smbrdma_hook_device_removed(struct ib_device *device)
{
}

static inline enum rdma_driver_id smbrdma_hook_driver(const struct ib_device *device)
{
	return device->ops.driver_id;
}

static inline bool smbrdma_hook_ignore_quirks(const struct ib_device *device)
{
	return false;
}

static inline void smbrdma_hook_depths(const struct ib_device *device, bool acceptor, u32 *ird,
				       u32 *ord)
{
}
#endif

#endif /* _SMBRDMA_TESTING_DRIVERS_H */
