/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_HOST_DEVICE_H
#define _SMBRDMA_HOST_DEVICE_H

#include <net/smbrdma.h>
#include <rdma/rdma_cm.h>

/* The shallowest send or receive queue that a connection can work with */
#define SMBRDMA_MIN_QP_DEPTH 16U

u32 smbrdma_mr_page_size(struct ib_device *device);
u32 smbrdma_mr_max_pages(struct ib_device *device);
bool smbrdma_device_capable(struct ib_device *device);
int smbrdma_device_node(struct ib_device *device);
int smbrdma_device_next_vector(struct ib_device *device);
enum smbrdma_transport smbrdma_transport_of(struct ib_device *device, u32 port);
u16 smbrdma_standard_port(const struct smbrdma_options *options, enum smbrdma_transport transport);
void smbrdma_addresses_of(struct rdma_cm_id *id, struct smbrdma_address *local,
			  struct smbrdma_address *peer);
void smbrdma_cm_id_destroy(struct rdma_cm_id *id);
int smbrdma_port_ifindex(struct ib_device *device, u32 port, const struct net *net);

int smbrdma_devices_visit(unsigned long *index, int (*visit)(struct ib_device *, void *),
			  void *context);
int smbrdma_devices_init(void);
void smbrdma_devices_exit(void);

#endif /* _SMBRDMA_HOST_DEVICE_H */
