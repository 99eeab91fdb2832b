// SPDX-License-Identifier: GPL-2.0
/* Parses, formats and compares IP addresses and networks. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "address.h"
#include "units.h"

#define HOST_SIZE 256
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."

static bool is_ip(unsigned int family)
{
	return family == AF_INET || family == AF_INET6;
}

/* An IPv6 scope is shown as an index, so that no address contains an interface's name. */
char *address_format_host(const struct smbrdma_address *address, char *text)
{
	if (!is_ip(address->family)) {
		snprintf(text, ADDRESS_TEXT_SIZE, "-");
		return text;
	}
	inet_ntop(address->family, address->addr, text, INET6_ADDRSTRLEN);
	if (address->scope && address->family == AF_INET6 && address_is_link_local(address))
		sprintf(text + strlen(text), "%%%u", address->scope);
	return text;
}

char *address_format(const struct smbrdma_address *address, char *text)
{
	if (!address->port || !is_ip(address->family))
		return address_format_host(address, text);
	snprintf(text, ADDRESS_TEXT_SIZE, address->family == AF_INET6 ? "[%.64s]:%u" : "%.64s:%u",
		 address_host_text(address), address->port);
	return text;
}

char *network_format(const struct smbrdma_network *network, char *text)
{
	char host[INET6_ADDRSTRLEN] = "-";

	inet_ntop(network->family, network->addr, host, sizeof(host));
	snprintf(text, ADDRESS_TEXT_SIZE, "%s/%u", host, network->prefix_length);
	return text;
}

int port_parse(const char *text, uint16_t *port, struct error *error)
{
	uint64_t number;

	if (count_parse(text, &number, error) || number < 1 || number > UINT16_MAX)
		return error_set(error, EINVAL, "'%.64s' is not a port from 1 to 65535", text);
	*port = number;
	return 0;
}

static int split_port(const char *text, char *host, uint16_t *port, struct error *error)
{
	const char *start = text, *end = strchr(text, ':'), *rest;

	if (*text == '[') {
		end = strchr(++start, ']');
		if (!end || (end[1] && end[1] != ':'))
			return error_set(error, EINVAL,
					 "'%.64s' is not [ADDRESS] or [ADDRESS]:PORT", text);
		rest = end + 1;
	} else {
		if (!end || strchr(end + 1, ':'))
			end = text + strlen(text);
		rest = end;
	}
	if (end - start >= HOST_SIZE)
		return error_set(error, EINVAL, "'%.64s...' is too long for an address", text);
	snprintf(host, HOST_SIZE, "%.*s", (int)(end - start), start);
	*port = 0;
	return *rest ? port_parse(rest + 1, port, error) : 0;
}

static void unmap_ipv4(struct smbrdma_address *address)
{
	static const uint8_t prefix[12] = { [10] = 0xff, 0xff };

	if (address->family != AF_INET6 || memcmp(address->addr, prefix, sizeof(prefix)))
		return;
	address->family = AF_INET;
	address->scope = 0;
	memcpy(address->addr, address->addr + sizeof(prefix), 4);
	memset(address->addr + 4, 0, sizeof(prefix));
}

static int parse_scope(const char *text, struct smbrdma_address *address, struct error *error)
{
	uint64_t index;

	if (count_parse(text, &index, error) || index > INT32_MAX)
		index = if_nametoindex(text);
	if (!index)
		return error_set(error, EINVAL, "there is no interface '%.64s'", text);
	address->scope = index;
	return 0;
}

/* inet_pton() refuses forms such as "10.1" and "010.0.0.1", which getaddrinfo() would misread. */
static int parse_host(char *host, struct smbrdma_address *address, struct error *error)
{
	int family = strchr(host, ':') ? AF_INET6 : AF_INET;
	char *scope = family == AF_INET6 ? strchr(host, '%') : NULL;

	*address = (struct smbrdma_address){ .family = family };
	if (scope)
		*scope++ = '\0';
	if (inet_pton(family, host, address->addr) != 1)
		return error_set(error, EINVAL, "'%.64s' is not an IPv4 or IPv6 address", host);
	if (scope && parse_scope(scope, address, error))
		return -EINVAL;
	unmap_ipv4(address);
	return 0;
}

int address_parse(const char *text, struct smbrdma_address *address, struct error *error)
{
	char host[HOST_SIZE] = "";
	uint16_t port = 0;

	if (split_port(text, host, &port, error) || parse_host(host, address, error))
		return -EINVAL;
	address->port = port;
	return 0;
}

/* Mistyped addresses count too, such as "192.0.2", "0xc0.1" and "192.0.2.l". */
static bool is_meant_as_address(const char *host)
{
	size_t numeric = strspn(host, "0123456789."), dots = 0;

	for (size_t i = 0; i < numeric; i++)
		dots += host[i] == '.';
	return !host[numeric] || strchr(host, ':') || inet_aton(host, &(struct in_addr){}) ||
	       (dots == 3 && !strchr(host + numeric, '.'));
}

int address_parse_or_name(const char *text, struct smbrdma_address *address, char *name,
			  size_t name_size, struct error *error)
{
	char host[HOST_SIZE] = "";
	uint16_t port = 0;

	*name = '\0';
	if (split_port(text, host, &port, error))
		return -EINVAL;
	if (*text == '[' || is_meant_as_address(host))
		return address_parse(text, address, error);
	for (char *at = host; *at; at++)
		*at = tolower((unsigned char)*at);
	if (host[strspn(host, NAME_CHARACTERS)] || strchr("-.", *host) || strstr(host, "..") ||
	    strlen(host) >= name_size)
		return error_set(error, EINVAL, "'%.64s' is neither an address nor a host name",
				 text);
	snprintf(name, name_size, "%s", host);
	*address = (struct smbrdma_address){ .port = port };
	return 0;
}

int address_resolve(const char *text, struct smbrdma_address *addresses, int room,
		    struct error *error)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	char host[HOST_SIZE] = "";
	uint16_t port = 0;
	int count = 0, err;

	if (split_port(text, host, &port, error))
		return -EINVAL;
	if (strchr(host, ':') || !host[strspn(host, "0123456789.")])
		return address_parse(text, addresses, error) ?: 1;
	err = getaddrinfo(host, NULL, &hints, &found);
	if (err)
		return error_set(error, ENOENT, "cannot look up '%s': %s", host, gai_strerror(err));
	for (struct addrinfo *one = found; one && count < room; one = one->ai_next) {
		address_from_sockaddr(&addresses[count], one->ai_addr);
		addresses[count++].port = port;
	}
	freeaddrinfo(found);
	return count;
}

static uint8_t prefix_mask(unsigned int prefix_length, unsigned int byte)
{
	if (prefix_length <= byte * 8)
		return 0;
	return prefix_length >= byte * 8 + 8 ? 0xff : 0xff00 >> (prefix_length % 8);
}

int network_parse(const char *text, struct smbrdma_network *network, struct error *error)
{
	const char *slash = strchrnul(text, '/');
	unsigned int bits = strchr(text, ':') ? 128 : 32;
	struct smbrdma_address address;
	uint64_t length = bits;
	char host[HOST_SIZE];

	snprintf(host, sizeof(host), "%.*s", (int)(slash - text), text);
	if (strchr(host, '%') || parse_host(host, &address, error))
		return error_set(error, EINVAL, "'%.64s' is not a network such as 192.0.2.0/24",
				 text);
	if (*slash && (count_parse(slash + 1, &length, error) || length > bits))
		return error_set(error, EINVAL, "the prefix length in '%.64s' is not from 0 to %u",
				 text, bits);
	if (address.family == AF_INET && bits == 128)
		return error_set(error, EINVAL, "write '%.64s' as an IPv4 network", text);
	network->family = address.family;
	network->prefix_length = length;
	for (size_t i = 0; i < sizeof(network->addr); i++)
		network->addr[i] = address.addr[i] & prefix_mask(length, i);
	return 0;
}

socklen_t address_to_sockaddr(const struct smbrdma_address *address, struct sockaddr_storage *to)
{
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(address->port) };
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(address->port) };

	memset(to, 0, sizeof(*to));
	if (address->family == AF_INET) {
		memcpy(&v4.sin_addr, address->addr, sizeof(v4.sin_addr));
		memcpy(to, &v4, sizeof(v4));
		return sizeof(v4);
	}
	memcpy(&v6.sin6_addr, address->addr, sizeof(v6.sin6_addr));
	v6.sin6_scope_id = address->scope;
	memcpy(to, &v6, sizeof(v6));
	return sizeof(v6);
}

void address_from_sockaddr(struct smbrdma_address *address, const struct sockaddr *from)
{
	struct sockaddr_in6 v6;
	struct sockaddr_in v4;

	memset(address, 0, sizeof(*address));
	if (from->sa_family == AF_INET) {
		memcpy(&v4, from, sizeof(v4));
		address->family = AF_INET;
		address->port = ntohs(v4.sin_port);
		memcpy(address->addr, &v4.sin_addr, sizeof(v4.sin_addr));
	} else if (from->sa_family == AF_INET6) {
		memcpy(&v6, from, sizeof(v6));
		address->family = AF_INET6;
		address->port = ntohs(v6.sin6_port);
		address->scope = v6.sin6_scope_id;
		memcpy(address->addr, &v6.sin6_addr, sizeof(v6.sin6_addr));
		unmap_ipv4(address);
	}
}

bool address_same_host(const struct smbrdma_address *a, const struct smbrdma_address *b)
{
	return a->family == b->family && !memcmp(a->addr, b->addr, sizeof(a->addr)) &&
	       (!a->scope || !b->scope || a->scope == b->scope);
}

bool address_equal(const struct smbrdma_address *a, const struct smbrdma_address *b)
{
	return address_same_host(a, b) && a->port == b->port;
}

bool address_is_any(const struct smbrdma_address *address)
{
	return !memcmp(address->addr, &in6addr_any, sizeof(address->addr));
}

bool address_is_loopback(const struct smbrdma_address *address)
{
	if (address->family == AF_INET)
		return address->addr[0] == IN_LOOPBACKNET;
	return !memcmp(address->addr, &in6addr_loopback, sizeof(address->addr));
}

bool address_is_link_local(const struct smbrdma_address *address)
{
	if (address->family == AF_INET)
		return address->addr[0] == 169 && address->addr[1] == 254;
	return address->addr[0] == 0xfe && (address->addr[1] & 0xc0) == 0x80;
}

bool network_contains(const struct smbrdma_network *network, const struct smbrdma_address *address)
{
	for (size_t i = 0; i < sizeof(network->addr); i++)
		if ((network->addr[i] ^ address->addr[i]) & prefix_mask(network->prefix_length, i))
			return false;
	return network->family == address->family;
}
