/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_NETNS_H
#define _SMBRDMA_CONN_NETNS_H

#include "snapshot.h"

struct net;
struct smbrdma_conn;
struct smbrdma_histograms;

struct smbrdma_totals {
	u32 connections;
	u32 pending; /* SMB2 requests */
	u64 oldest_nsec;
	u64 requests;
	u64 refused;
	u64 established;
	u64 ends[SMBRDMA_NR_REASONS];
	struct smbrdma_stats stats;
};

typedef int smbrdma_snapshot_visitor(const struct smbrdma_snapshot *snapshot, void *context);

/* Each new ID is then either refused, or added, perhaps established, and removed. */
void smbrdma_netns_new_id(struct net *net, struct smbrdma_snapshot *origin);
void smbrdma_netns_refused(struct net *net, struct smbrdma_snapshot *origin,
			   enum smbrdma_reason reason);
int smbrdma_netns_add(struct smbrdma_conn *conn);
void smbrdma_netns_established(struct smbrdma_conn *conn);
void smbrdma_netns_remove(struct smbrdma_conn *conn);

struct smbrdma_conn *smbrdma_netns_find(struct net *net, u64 id);
struct smbrdma_conn *smbrdma_netns_find_from(struct net *net, unsigned long id);
void smbrdma_netns_close_acceptors(struct net *net, const struct smbrdma_address *local,
				   int ifindex, enum smbrdma_reason reason);
int smbrdma_netns_visit_conns(struct net *net, unsigned long *position,
			      smbrdma_snapshot_visitor *visit, void *context);
int smbrdma_netns_visit_history(struct net *net, unsigned long *position,
				smbrdma_snapshot_visitor *visit, void *context);
void smbrdma_netns_totals(struct net *net, struct smbrdma_totals *totals);
struct smbrdma_histograms __percpu *smbrdma_netns_histograms(struct net *net);
u32 smbrdma_netns_count_on_device(struct net *net, u32 device_index);

int smbrdma_netns_init(void);
void smbrdma_netns_exit(void);

#endif /* _SMBRDMA_CONN_NETNS_H */
