/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_HOST_ADDRESS_H
#define _SMBRDMA_HOST_ADDRESS_H

#include <linux/smbrdma.h>

/* Writes sizeof(struct sockaddr_in6) bytes to @sa, and returns how many are in use. */
int smbrdma_address_export(void *sa, const struct smbrdma_address *address);
void smbrdma_address_map_to_ipv6(struct smbrdma_address *address);

bool smbrdma_address_is_any(const struct smbrdma_address *address);
bool smbrdma_address_is_loopback(const struct smbrdma_address *address);
bool smbrdma_address_same_host(const struct smbrdma_address *a, const struct smbrdma_address *b);

bool smbrdma_networks_valid(const struct smbrdma_network *networks, unsigned int count);
bool smbrdma_networks_contain(const struct smbrdma_network *networks, unsigned int count,
			      const struct smbrdma_address *address);

#endif /* _SMBRDMA_HOST_ADDRESS_H */
