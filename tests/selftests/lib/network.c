// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "network.h"

/* In shared memory, since each case is a process of its own. */
static int *ports_used;

static void __attribute__((constructor)) share_port_count(void)
{
	ports_used = mmap(NULL, sizeof(*ports_used), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(ports_used != MAP_FAILED);
}

int fresh_port(void)
{
	return 20000 + __atomic_fetch_add(ports_used, 1, __ATOMIC_RELAXED) % 10000;
}

const char *environment(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		die("%s is not set", name);
	return value;
}

bool on_iwarp(void)
{
	return !strcmp(environment("SMBRDMA_DRIVER"), "siw");
}

union address address_of(const char *text, int port)
{
	union address address;

	memset(&address, 0, sizeof(address));
	address.in.sin_port = htons(port);
	if (inet_pton(AF_INET, text, &address.in.sin_addr) == 1)
		address.any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, text, &address.in6.sin6_addr) == 1)
		address.any.sa_family = AF_INET6;
	else
		die("'%s' is no address", text);
	return address;
}

union address device_address(int family, int port)
{
	return address_of(environment(family == AF_INET ? "SMBRDMA_ADDR4" : "SMBRDMA_ADDR6"), port);
}

socklen_t address_length(const union address *address)
{
	return address->any.sa_family == AF_INET ? sizeof(address->in) : sizeof(address->in6);
}

int address_port(const union address *address)
{
	return ntohs(address->in.sin_port);
}

void expect_address(union address seen, union address wanted)
{
	CHECK_EQ(seen.any.sa_family, wanted.any.sa_family);
	CHECK_EQ(address_port(&seen), address_port(&wanted));
	expect_bytes(&seen, &wanted, address_length(&wanted));
}

void spare_netdev_add(void)
{
	shell("printf '%%s\\n' 'link add %s mtu 9000 up type dummy' 'address add %s/24 dev %s' | ip -b -",
	      SPARE_NETDEV, SPARE_ADDR4, SPARE_NETDEV);
}

static bool spare_has_gid(void)
{
	char path[128], gid[64];
	bool found = false;

	for (int i = 0; i < 8 && !found; i++) {
		FILE *file;

		snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/gids/%d",
			 SPARE_DEVICE, i);
		file = fopen(path, "r");
		if (!file)
			continue;
		found = fgets(gid, sizeof(gid), file) && strstr(gid, "ffff:c633:6401");
		fclose(file);
	}
	return found;
}

void spare_device_add(void)
{
	shell("rdma link add %s type %s netdev %s", SPARE_DEVICE, environment("SMBRDMA_DRIVER"),
	      SPARE_NETDEV);
	WAIT_UNTIL(on_iwarp() || spare_has_gid());
}

void spare_device_delete(void)
{
	shell("rdma link del %s", SPARE_DEVICE);
}

void spare_remove(void)
{
	if (!access("/sys/class/infiniband/" SPARE_DEVICE, F_OK))
		spare_device_delete();
	if (!access("/sys/class/net/" SPARE_NETDEV, F_OK))
		shell("ip link del %s", SPARE_NETDEV);
}

union address spare_silent_address(void)
{
	union address address = address_of(SPARE_ADDR4, fresh_port());
	int fd;

	/* On RoCE any other address will do: the dummy interface drops its packets. */
	if (!on_iwarp())
		return address_of("198.51.100.99", fresh_port());

	/* siw would retry a lost SYN for minutes, so listen with a mute TCP socket. */
	fd = MUST(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
	MUST(bind(fd, &address.any, address_length(&address)));
	MUST(listen(fd, 64));
	return address;
}
