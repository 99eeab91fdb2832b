// SPDX-License-Identifier: GPL-2.0
/* struct smbrdma_address: conversions, comparisons, and matching against networks. */
#include <linux/in.h>
#include <net/ipv6.h>
#include <net/smbrdma.h>

#include "address.h"

static struct in6_addr as_ipv6(const u8 *addr)
{
	struct in6_addr ipv6;

	memcpy(&ipv6, addr, sizeof(ipv6));
	return ipv6;
}

static __be32 as_ipv4(const u8 *addr)
{
	return as_ipv6(addr).s6_addr32[0];
}

/**
 * smbrdma_address_from_sockaddr() - convert a socket address
 * @address: the result; an IPv4-mapped address becomes plain IPv4
 * @sa: an AF_INET or AF_INET6 address
 * @length: its size in bytes
 *
 * Context: Any context.
 * Return: 0, -EINVAL if @length is too short, or -EAFNOSUPPORT.
 */
int smbrdma_address_from_sockaddr(struct smbrdma_address *address, const struct sockaddr *sa,
				  int length)
{
	const struct sockaddr_in6 *sin6 = (const struct sockaddr_in6 *)sa;
	const struct sockaddr_in *sin = (const struct sockaddr_in *)sa;

	memset(address, 0, sizeof(*address));
	if (length < (int)sizeof(*sin))
		return -EINVAL;

	if (sa->sa_family == AF_INET) {
		address->family = AF_INET;
		address->port = ntohs(sin->sin_port);
		memcpy(address->addr, &sin->sin_addr, sizeof(sin->sin_addr));
		return 0;
	}
	if (sa->sa_family != AF_INET6)
		return -EAFNOSUPPORT;
	if (length < SIN6_LEN_RFC2133)
		return -EINVAL;

	address->port = ntohs(sin6->sin6_port);
	if (ipv6_addr_v4mapped(&sin6->sin6_addr)) {
		address->family = AF_INET;
		memcpy(address->addr, &sin6->sin6_addr.s6_addr32[3], sizeof(__be32));
		return 0;
	}

	address->family = AF_INET6;
	memcpy(address->addr, &sin6->sin6_addr, sizeof(address->addr));
	if (length >= sizeof(*sin6) && ipv6_addr_type(&sin6->sin6_addr) & IPV6_ADDR_LINKLOCAL)
		address->scope = sin6->sin6_scope_id;
	return 0;
}
EXPORT_SYMBOL_GPL(smbrdma_address_from_sockaddr);

int smbrdma_address_export(void *sa, const struct smbrdma_address *address)
{
	struct sockaddr_in6 *sin6 = sa;
	struct sockaddr_in *sin = sa;

	memset(sin6, 0, sizeof(*sin6));
	if (address->family != AF_INET6) {
		sin->sin_family = AF_INET;
		sin->sin_port = htons(address->port);
		sin->sin_addr.s_addr = as_ipv4(address->addr);
		return sizeof(*sin);
	}

	sin6->sin6_family = AF_INET6;
	sin6->sin6_port = htons(address->port);
	sin6->sin6_addr = as_ipv6(address->addr);
	sin6->sin6_scope_id = address->scope;
	return sizeof(*sin6);
}

/**
 * smbrdma_address_to_sockaddr() - convert to a socket address
 * @storage: the result; unused bytes are zeroed
 * @address: what to convert; any family but AF_INET6 counts as AF_INET
 *
 * Context: Any context.
 * Return: The length of the result.
 */
int smbrdma_address_to_sockaddr(struct sockaddr_storage *storage,
				const struct smbrdma_address *address)
{
	memset(storage, 0, sizeof(*storage));
	return smbrdma_address_export(storage, address);
}
EXPORT_SYMBOL_GPL(smbrdma_address_to_sockaddr);

/* Makes an IPv4 address IPv4-mapped, as an AF_INET6 socket reports it. */
void smbrdma_address_map_to_ipv6(struct smbrdma_address *address)
{
	struct in6_addr mapped;

	if (address->family == AF_INET) {
		ipv6_addr_set_v4mapped(as_ipv4(address->addr), &mapped);
		memcpy(address->addr, &mapped, sizeof(mapped));
	}
	address->family = AF_INET6;
}

bool smbrdma_address_is_any(const struct smbrdma_address *address)
{
	return !memchr_inv(address->addr, 0, sizeof(address->addr));
}

bool smbrdma_address_is_loopback(const struct smbrdma_address *address)
{
	struct in6_addr ipv6 = as_ipv6(address->addr);

	if (address->family == AF_INET6)
		return ipv6_addr_loopback(&ipv6);
	return ipv4_is_loopback(as_ipv4(address->addr));
}

bool smbrdma_address_same_host(const struct smbrdma_address *a, const struct smbrdma_address *b)
{
	return a->family == b->family && a->scope == b->scope &&
	       !memcmp(a->addr, b->addr, sizeof(a->addr));
}

bool smbrdma_networks_valid(const struct smbrdma_network *networks, unsigned int count)
{
	if (count > SMBRDMA_MAX_NETWORKS)
		return false;

	for (; count; count--, networks++) {
		bool ipv4 = networks->family == AF_INET;

		if (!ipv4 && networks->family != AF_INET6)
			return false;
		if (networks->prefix_length > (ipv4 ? 32 : 128))
			return false;
	}
	return true;
}

bool smbrdma_networks_contain(const struct smbrdma_network *networks, unsigned int count,
			      const struct smbrdma_address *address)
{
	struct in6_addr bits = as_ipv6(address->addr);

	/* An IPv4 address fills the leading bytes, so the IPv6 comparison serves both. */
	for (; count; count--, networks++) {
		struct in6_addr prefix = as_ipv6(networks->addr);

		if (networks->family == address->family &&
		    ipv6_prefix_equal(&prefix, &bits, networks->prefix_length))
			return true;
	}
	return false;
}
