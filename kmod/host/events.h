/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_HOST_EVENTS_H
#define _SMBRDMA_HOST_EVENTS_H

#include <linux/notifier.h>

struct net;

enum smbrdma_event {
	/* The subject is a struct ib_device. */
	SMBRDMA_EVENT_DEVICE_ADDED,
	SMBRDMA_EVENT_DEVICE_REMOVED,
	SMBRDMA_EVENT_DEVICE_CHANGED,
	/* The subject is a struct smbrdma_listener. */
	SMBRDMA_EVENT_LISTENER_ADDED,
	SMBRDMA_EVENT_LISTENER_REMOVED,
	/* The subject is a struct smbrdma_endpoint. */
	SMBRDMA_EVENT_ENDPOINT_ADDED,
	SMBRDMA_EVENT_ENDPOINT_REMOVED,
	/* The subject is a struct smbrdma_snapshot. */
	SMBRDMA_EVENT_CONN_ESTABLISHED,
	SMBRDMA_EVENT_CONN_ENDED,
	SMBRDMA_NR_EVENTS
};

/* A notifier's data. Its action is an enum smbrdma_event. */
struct smbrdma_event_info {
	struct net *net; /* NULL for a device, whose events concern every namespace */
	const void *subject;
};

void smbrdma_events_subscribe(struct notifier_block *block);
void smbrdma_events_unsubscribe(struct notifier_block *block);
void smbrdma_events_publish(enum smbrdma_event event, struct net *net, const void *subject);

#endif /* _SMBRDMA_HOST_EVENTS_H */
