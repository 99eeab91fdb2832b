/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_LISTEN_LISTENER_H
#define _SMBRDMA_LISTEN_LISTENER_H

#include <linux/kref.h>
#include <linux/poll.h>
#include <rdma/rdma_cm.h>

#include "conn/conn.h"

struct smbrdma_listener {
	/* Guards the fields from params to shut_down. A connection's lock nests inside it. */
	spinlock_t lock;
	struct smbrdma_params params; /* only its options and callback change */
	struct smbrdma_network *allow;
	unsigned int nr_allow;
	unsigned int backlog;
	struct list_head handshaking; /* struct smbrdma_child: still negotiating */
	struct list_head accept_queue; /* struct smbrdma_child: negotiated */
	unsigned int nr_queued;
	u64 requests;
	u64 refused;
	bool shut_down;

	/* Guarded by smbrdma_listeners_lock */
	struct list_head endpoints;

	/* Fixed from the start */
	u64 id;
	struct smbrdma_owner owner;
	struct smbrdma_options ports; /* fixed, so that new settings move no endpoint */
	wait_queue_head_t wait;
	struct kref refs; /* held by its owner, and by each connection that it admitted */
};

/* An address, and the RDMA device to which rdma_cm binds it */
struct smbrdma_binding {
	struct smbrdma_address address;
	enum smbrdma_transport transport;
	u32 device_index;
	char device[SMBRDMA_DEVICE_NAME_SIZE];
};

/* One address of a listener, with its listening rdma_cm ID */
struct smbrdma_endpoint {
	struct list_head node;
	struct smbrdma_listener *listener;
	unsigned long serial; /* increases along the list, so that a dump can resume */
	struct smbrdma_binding binding;
	int ifindex;
	struct rdma_cm_id *cm_id; /* NULL if listening failed */
	int error; /* why it failed, or 0 */
	u16 mapped_port; /* the TCP port to which iwpmd has moved it, or 0 */
	u8 tos; /* that of the ID */
	bool wanted; /* reconcile()'s mark: the address still exists */
	bool stale; /* the ID must be replaced; set by its handler, with no lock */
};

/*
 * Guards smbrdma_listeners, indexed by ID, and their endpoints. No rdma_cm handler may
 * take it, since its holder waits for handlers when it destroys an ID.
 */
extern struct mutex smbrdma_listeners_lock;
extern struct xarray smbrdma_listeners;

/* listener.c */
int smbrdma_listener_connect_request(struct smbrdma_endpoint *endpoint, struct rdma_cm_id *id,
				     const struct rdma_conn_param *request);
void smbrdma_listener_update(struct smbrdma_listener *listener,
			     const struct smbrdma_options *options, unsigned int backlog);
bool smbrdma_listener_readable(struct smbrdma_listener *listener);
void smbrdma_listener_put(struct smbrdma_listener *listener);

/* endpoint.c */
int smbrdma_trial_bind(struct net *net, const struct smbrdma_address *address, bool v6only,
		       struct smbrdma_binding *binding);
void smbrdma_endpoint_remove(struct smbrdma_endpoint *endpoint);
int smbrdma_endpoints_open(struct smbrdma_listener *listener);
void smbrdma_endpoints_close(struct smbrdma_listener *listener);
void smbrdma_endpoints_refresh(void);
int smbrdma_endpoints_init(void);
void smbrdma_endpoints_exit(void);

/* departure.c */
int smbrdma_release_address(struct net *net, const struct smbrdma_address *address);
bool smbrdma_address_is_released(struct net *net, const struct smbrdma_address *address);
void smbrdma_address_added(struct net *net, const struct smbrdma_address *address);
void smbrdma_address_removed(struct net_device *netdev, const struct smbrdma_address *address);
void smbrdma_departures_exit(void);

/* local_address.c */
struct smbrdma_ifaddr {
	struct smbrdma_address address;
	int ifindex;
	bool tentative;
};

int smbrdma_list_addresses(struct net *net, struct smbrdma_ifaddr **list);
int smbrdma_check_local_address(struct net *net, const struct smbrdma_address *address);
int smbrdma_address_events_init(void);
void smbrdma_address_events_exit(void);

#endif /* _SMBRDMA_LISTEN_LISTENER_H */
