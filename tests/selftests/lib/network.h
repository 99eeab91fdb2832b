/* SPDX-License-Identifier: GPL-2.0 */
/* The soft device that lib.sh describes in the environment, and a spare one. */
#ifndef SELFTESTS_NETWORK_H
#define SELFTESTS_NETWORK_H

#include <netinet/in.h>
#include <stdbool.h>

/* An interface that cases create and destroy, with a device of the same driver */
#define SPARE_NETDEV "smbrdma1"
#define SPARE_DEVICE "smbrdma_spare"
#define SPARE_ADDR4 "198.51.100.1"
#define SPARE_SECOND_ADDR4 "198.51.100.2"
#define SPARE_ADDR6 "2001:db8:100::1"

union address {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

const char *environment(const char *name);
bool on_iwarp(void);

/* A port that no earlier case of this program has used */
int fresh_port(void);
union address address_of(const char *text, int port);
union address device_address(int family, int port);
socklen_t address_length(const union address *address);
int address_port(const union address *address);
void expect_address(union address seen, union address wanted);

void spare_netdev_add(void);
void spare_device_add(void);
void spare_device_delete(void);
void spare_remove(void);
/* An address behind the spare device where connection requests go unanswered */
union address spare_silent_address(void);

#endif
