/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_COMMANDS_PERF_HOST_H
#define CTL_COMMANDS_PERF_HOST_H

#include "lib/json.h"
#include "lib/netlink.h"

/*
 * Returns this host's software, and the device, the interface and, unless it has ended, the terms
 * of the connection @info. If that is NULL, it lists every device. The keys are a released
 * interface: only add to them.
 */
struct json_object *describe_host(struct netlink *nl, const struct smbrdma_info *info);

#endif
