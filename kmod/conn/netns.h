/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_REGISTRY_H
#define _SMBRDMA_REGISTRY_H

#include "internal.h"

struct smbrdma_totals {
	u32 connections;
	u64 requests;
	u64 refused;
	u64 established;
	u64 ends[SMBRDMA_NR_REASONS];
	struct smbrdma_stats stats;
};

typedef int smbrdma_report_visitor(const struct smbrdma_report *report, void *context);

/* Each ID passes through begin, then either refuse, or add and remove. */
void smbrdma_registry_begin(struct net *net, struct smbrdma_report *origin);
void smbrdma_registry_refuse(struct net *net, struct smbrdma_report *origin,
			     enum smbrdma_reason reason);
int smbrdma_registry_add(struct smbrdma_conn *conn);
void smbrdma_registry_established(struct smbrdma_conn *conn);
void smbrdma_registry_remove(struct smbrdma_conn *conn);

struct smbrdma_conn *smbrdma_registry_get(struct net *net, u64 id);
int smbrdma_registry_visit(struct net *net, unsigned long *position, smbrdma_report_visitor *visit,
			   void *context);
int smbrdma_history_visit(struct net *net, unsigned long *position, smbrdma_report_visitor *visit,
			  void *context);
void smbrdma_registry_totals(struct net *net, struct smbrdma_totals *totals);
u32 smbrdma_registry_count_on(struct net *net, u32 device_index);

int smbrdma_registry_init(void);
void smbrdma_registry_exit(void);

#endif /* _SMBRDMA_REGISTRY_H */
