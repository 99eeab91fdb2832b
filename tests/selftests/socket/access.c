// SPDX-License-Identifier: GPL-2.0
/* Who may have a socket, a low port and pinned memory. */
#include <grp.h>
#include <sched.h>
#include <sys/resource.h>

#include "suite.h"

#define ORDINARY_ID 54321
#define PERMITTED_GROUP 54322

SUITE(privilege)

static void become_user(gid_t group, gid_t extra_group)
{
	MUST(setgroups(1, &extra_group));
	MUST(setresgid(group, group, group));
	MUST(setresuid(ORDINARY_ID, ORDINARY_ID, ORDINARY_ID));
}

static void become_member(void)
{
	host_set(SMBRDMA_SETTING_ALLOWED_GROUP, PERMITTED_GROUP);
	become_user(ORDINARY_ID, PERMITTED_GROUP);
}

static void expect_no_socket(void)
{
	MUST_FAIL(socket(AF_INET, SOCK_STREAM, IPPROTO_SMBRDMA), EPERM);
	MUST_FAIL(socket(AF_INET6, SOCK_STREAM, IPPROTO_SMBRDMA), EPERM);
}

TEST_F(privilege, ordinary_user_gets_no_socket)
{
	become_user(ORDINARY_ID, ORDINARY_ID);
	expect_no_socket();
}

TEST_F(privilege, other_group_gets_no_socket)
{
	host_set(SMBRDMA_SETTING_ALLOWED_GROUP, PERMITTED_GROUP);
	become_user(ORDINARY_ID, PERMITTED_GROUP + 1);
	expect_no_socket();
}

TEST_F(privilege, user_namespace_gains_nothing)
{
	MUST(unshare(CLONE_NEWUSER | CLONE_NEWNET));
	MUST(socket(AF_INET, SOCK_RAW, IPPROTO_ICMP));
	expect_no_socket();
}

TEST_F(privilege, supplementary_group_is_enough)
{
	become_member();
	expect_exchange(pair_new());
}

TEST_F(privilege, primary_group_is_enough)
{
	host_set(SMBRDMA_SETTING_ALLOWED_GROUP, PERMITTED_GROUP);
	become_user(PERMITTED_GROUP, ORDINARY_ID);
	expect_exchange(pair_new());
}

TEST_F(privilege, sockets_outlast_their_creators_privilege)
{
	union address address = device_address(AF_INET, 446);
	int listener = listen_on(address, NULL), client = sock_new(AF_INET, NULL);

	become_user(ORDINARY_ID, ORDINARY_ID);
	MUST(sock_connect(client, address));
	expect_exchange((struct pair){ client, sock_accept(listener) });
}

TEST_F(privilege, low_ports_need_a_capability)
{
	int fd;

	become_member();
	MUST_FAIL(sock_bind(sock_new(AF_INET, NULL), device_address(AF_INET, 445)), EACCES);
	MUST_FAIL(sock_bind(sock_new(AF_INET6, NULL), address_of("::", 1023)), EACCES);

	fd = sock_new(AF_INET, NULL);
	MUST(set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, 1));
	MUST_FAIL(sock_bind(fd, device_address(AF_INET, 2000)) ?: listen(fd, 1), EACCES);
}

TEST_F(privilege, low_port_cannot_be_slipped_in_after_bind)
{
	int fd;

	become_member();
	fd = sock_new(AF_INET, OPTIONS(SET(PORT, fresh_port()), SET(IWARP_PORT, fresh_port())));
	MUST(set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, 1));
	EXPECT_EQ(-1, sock_bind(fd, device_address(AF_INET, 0))				   ?:
			      set_option(fd, SOL_SMBRDMA, SMBRDMA_SETTING_PORT, 446)	   ?:
			      set_option(fd, SOL_SMBRDMA, SMBRDMA_SETTING_IWARP_PORT, 446) ?:
			      listen(fd, 1));
	EXPECT_EQ(0, host_endpoints(device_address(AF_INET, 446)));
}

TEST_F(privilege, pinned_memory_counts_against_the_limit)
{
	size_t page = getpagesize();
	struct rlimit limit = { 16 * page, 16 * page };
	uint8_t *memory = map_memory(32 * page);
	struct pair pair = pair_new();
	uint32_t handle;

	MUST(setrlimit(RLIMIT_MEMLOCK, &limit));
	MUST(add_buffer(pair.client, memory, 32 * page, 0, &handle));
	MUST(remove_buffer(pair.client, handle));

	become_user(ORDINARY_ID, ORDINARY_ID);
	MUST_FAIL(add_buffer(pair.client, memory + 1, 16 * page, 0, NULL), ENOMEM);
	MUST(add_buffer(pair.client, memory, 16 * page, 0, &handle));
	MUST_FAIL(add_buffer(pair.server, memory, 1, 0, NULL), ENOMEM);
	MUST(remove_buffer(pair.client, handle));
	MUST(add_buffer(pair.server, memory, 16 * page, 0, NULL));
	close(pair.server);
	WAIT_UNTIL(!add_buffer(pair.client, memory, 16 * page, 0, NULL) || errno != ENOMEM);
}

TEST_F(privilege, network_namespaces_are_apart)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);

	MUST(unshare(CLONE_NEWNET));
	EXPECT_EQ(0, host_endpoints(address));
	MUST_FAIL(sock_connect(sock_new(AF_INET, NULL), address), ENETUNREACH);
	EXPECT_EQ(0, poll_for(listener, POLLIN, 0));
}

/* On x86-64 and arm64, these are the addresses in the kernel's half. */
static void expect_no_kernel_address(const void *data, size_t length)
{
	for (size_t offset = 0; offset + sizeof(uint64_t) <= length; offset += 4) {
		uint64_t word;

		memcpy(&word, (const uint8_t *)data + offset, sizeof(word));
		if (word >= 0xffff800000000000 && word < 0xffffffffff000000)
			die("%#llx at byte %zu looks like an address", (unsigned long long)word,
			    offset);
	}
}

TEST_F(privilege, reports_hold_no_kernel_address)
{
	union address address = device_address(AF_INET, fresh_port());
	struct pair pair = pair_through(listen_on(address, NULL), address);
	struct smbrdma_info info = sock_info(pair.server);

	expect_no_kernel_address(&info, sizeof(info));
	host_list_all(expect_no_kernel_address);
}
