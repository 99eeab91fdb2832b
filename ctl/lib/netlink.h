/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Requests to the module. Each returns a negative errno on failure, and netlink_error() then says
 * what happened and what to do about it. A handle serves one thread at a time, and outlasts the
 * module: while that is not loaded, requests fail with -ENOPROTOOPT.
 */
#ifndef CTL_LIB_NETLINK_H
#define CTL_LIB_NETLINK_H

#include <linux/smbrdma_netlink.h>

#include "records.h"

struct netlink;

/* Returns NULL only if memory has run out. */
struct netlink *netlink_open(void);
void netlink_close(struct netlink *nl);
const char *netlink_error(const struct netlink *nl);

int netlink_get_settings(struct netlink *nl, struct settings_record *settings);
/* Sets what is present in @set and resets what is present in @reset; all or nothing. */
int netlink_change_settings(struct netlink *nl, const struct settings *set,
			    const struct settings *reset);
int netlink_reset_all_settings(struct netlink *nl);

int netlink_get_stats(struct netlink *nl, struct stats_record *stats);
int netlink_get_conn(struct netlink *nl, uint64_t id, struct conn_record *conn);
int netlink_kill_conn(struct netlink *nl, uint64_t id);
int netlink_release_address(struct netlink *nl, const struct smbrdma_address *address);

/* These return the number of records, in an array that the caller frees. It is NULL on failure. */
int netlink_list_devices(struct netlink *nl, struct device_record **devices);
int netlink_list_listeners(struct netlink *nl, struct listener_record **listeners);
int netlink_list_endpoints(struct netlink *nl, struct endpoint_record **endpoints);
int netlink_list_conns(struct netlink *nl, struct conn_record **conns);
int netlink_list_history(struct netlink *nl, struct conn_record **conns);
/* The pending SMB2 requests that are at least @min_nsec old */
int netlink_list_requests(struct netlink *nl, uint64_t min_nsec, struct request_record **requests);
int netlink_list_histograms(struct netlink *nl, struct histogram_record **histograms);

#endif
