/* SPDX-License-Identifier: GPL-2.0 */
/* IP addresses and networks, as the module, the socket calls and people write them. */
#ifndef CTL_LIB_ADDRESS_H
#define CTL_LIB_ADDRESS_H

#include <linux/smbrdma.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#include "error.h"

#define SMB_TCP_PORT 445
#define ADDRESS_TEXT_SIZE 80
/* How many of a name's addresses a command tries */
#define MAX_RESOLVED_ADDRESSES 8

/* These evaluate to text that lasts until the end of the enclosing block. */
#define address_text(address) address_format(address, (char[ADDRESS_TEXT_SIZE]){})
#define address_host_text(address) address_format_host(address, (char[ADDRESS_TEXT_SIZE]){})
#define network_text(network) network_format(network, (char[ADDRESS_TEXT_SIZE]){})

/* "192.0.2.1:445" or "[2001:db8::1]:445"; the host alone if the port is 0; "-" if unknown. */
char *address_format(const struct smbrdma_address *address, char *text);
char *address_format_host(const struct smbrdma_address *address, char *text);
char *network_format(const struct smbrdma_network *network, char *text);

/* These return 0 or -EINVAL. An address is numeric, and its port is 0 if it gives none. */
int address_parse(const char *text, struct smbrdma_address *address, struct error *error);
int network_parse(const char *text, struct smbrdma_network *network, struct error *error);
int port_parse(const char *text, uint16_t *port, struct error *error);

/*
 * As address_parse(), but it also takes a host name, which it does not look up. Then @address has
 * only its port, and the name is in @name, in lower case; otherwise @name is empty.
 */
int address_parse_or_name(const char *text, struct smbrdma_address *address, char *name,
			  size_t name_size, struct error *error);
/* As address_parse(), but resolves host names too. Returns the count, which is at most @room. */
int address_resolve(const char *text, struct smbrdma_address *addresses, int room,
		    struct error *error);

socklen_t address_to_sockaddr(const struct smbrdma_address *address, struct sockaddr_storage *to);
/* An IPv4-mapped address becomes IPv4. */
void address_from_sockaddr(struct smbrdma_address *address, const struct sockaddr *from);

bool address_same_host(const struct smbrdma_address *a, const struct smbrdma_address *b);
bool address_equal(const struct smbrdma_address *a, const struct smbrdma_address *b);
bool address_is_any(const struct smbrdma_address *address);
bool address_is_loopback(const struct smbrdma_address *address);
bool address_is_link_local(const struct smbrdma_address *address);
bool network_contains(const struct smbrdma_network *network, const struct smbrdma_address *address);

#endif
